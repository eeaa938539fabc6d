"""Smooth losses on hard numbers, in arithmetic of 120 digits, where their optima are irrational."""

from decimal import Decimal, localcontext
from itertools import product

import numpy as np
from hard_numbers import FAMILIES
from smooth_oracle import SMOOTH

from plmodels import Problem

_DIGITS, _STEPS = 120, 150
_exact = np.frompyfunc(lambda value: Decimal(float(value)), 1, 1)


def _exp(value):
    return min(max(value, Decimal(-2000)), Decimal(2000)).exp()


def _row(problem, y, score):
    """(value, slope, curvature)"""
    margin, zero = y * score, Decimal(0)
    if problem.loss == "logistic":
        odds = _exp(-abs(margin))
        value = max(-margin, zero) + ((1 + odds).ln() if odds > 1e-50 else odds)
        return value, -y * (odds if margin > 0 else 1) / (1 + odds), odds / (1 + odds) ** 2
    if problem.loss == "exponential":
        return _exp(-margin), -y * _exp(-margin), _exp(-margin)
    if problem.loss == "squared-hinge":
        return ((1 - margin) ** 2, 2 * (score - y), 2) if margin < 1 else (zero, zero, zero)
    if problem.loss == "dwd":
        return (
            (1 - margin, -y, zero)
            if 2 * margin <= 1
            else (1 / margin / 4, -y / margin**2 / 4, 1 / margin**3 / 2)
        )
    if problem.loss == "huber":
        delta, error = Decimal(problem.huber_delta), score - y
        if abs(error) <= delta:
            return error**2, 2 * error, 2
        return 2 * delta * abs(error) - delta**2, 2 * delta.copy_sign(error), zero
    return _exp(score) - y - (y * (score - y.ln()) if y else 0), _exp(score) - y, _exp(score)


def _solved(matrix, side):
    table = np.column_stack((matrix, side))
    for k in range(len(side)):
        table[k] = table[k] / table[k, k]
        for other in set(range(len(side))) - {k}:
            table[other] = table[other] - table[other, k] * table[k]
    return table[:, -1]


class _Precise:
    """The last variable is the intercept. The penalty is l0l1 with ε = 0."""

    def __init__(self, problem):
        sample, self.problem = problem.sample, problem
        self.design = _exact(np.column_stack((sample.X, np.full(len(sample.y), problem.intercept))))
        self.y, self.share = _exact(sample.y), _exact(sample.share)
        scale, price = _exact(np.append(sample.scale, 0)), _exact(np.append(problem.penalty_factor, 0))
        price, gamma = price * Decimal(problem.lam), Decimal(problem.gamma)
        self.count, self.slope = price * (1 - gamma), price * gamma * scale
        self.ridge = Decimal(problem.ridge) * scale**2

    def _terms(self, z):
        rows = [_row(self.problem, y, score) for y, score in zip(self.y, self.design @ z, strict=True)]
        return np.array(rows, object).T * self.share

    def objective(self, z):
        return self._terms(z)[0].sum() + self.count @ (z != 0) + self.slope @ abs(z) + self.ridge @ z**2

    def minimum(self, sign, z):
        """By damped Newton steps from z, with the L1 part taken as linear for these signs."""
        free, linear = np.flatnonzero(sign), self.slope * sign
        z, columns, damping = z * (sign != 0), self.design[:, free], Decimal("1e-20")

        def smooth(point):
            return self._terms(point)[0].sum() + linear @ point + self.ridge @ point**2

        for _ in range(_STEPS if len(free) else 0):
            (_, slope, curvature), value = self._terms(z), smooth(z)
            gradient = slope @ columns + (linear + 2 * self.ridge * z)[free]
            hessian = columns.T * curvature @ columns + np.diag(2 * self.ridge[free])
            metric = columns.T * self.share @ columns
            metric += np.diag(metric.diagonal() * Decimal("1e-60") + Decimal("1e-90"))
            trial = z.copy()
            trial[free] -= _solved(hessian + damping * metric, gradient)
            gain = value - smooth(trial)
            if gain > 0:
                z = trial
            if abs(gain) < abs(value) * Decimal("1e-14") or value < Decimal("1e-40"):
                break
            damping = damping / 10 if gain > 0 else damping * 1000
        return self.objective(z)


def hard_smooth(seed):
    random = np.random.default_rng(seed)
    loss, (n, p) = str(random.choice(SMOOTH)), (random.integers(5, 13), random.integers(1, 4))
    X = random.normal(size=(n, p))
    y = X @ (random.normal(size=p) * (random.random(p) < 0.6)) + random.normal(size=n)
    FAMILIES[seed % len(FAMILIES)](random, X, y)
    rank = np.argsort(np.argsort(y))
    if loss == "poisson":
        y = np.round(np.exp(4 * rank / n - 1) * random.choice([1, 1, 1e6]))
    elif loss != "huber":
        y = 2 * rank // n
    options = {
        "lam": 10 ** random.uniform(-3, -0.5) * (random.random() < 0.9),
        "gamma": random.choice([0, 0, 0.01, 1]),
        "ridge": 10 ** random.uniform(-6, 0) * (random.random() < 0.3),
        "intercept": random.random() < 0.8,
        "standardize": random.random() < 0.25,
        "weight": 10.0 ** random.uniform(-12, 6, n) if random.random() < 0.1 else None,
        "max_features": random.integers(1, p + 1) if random.random() < 0.2 else None,
    }
    return Problem(X, y, loss, epsilon=0, **options)


def verdict(solution):
    """ "proved", "unproved", or what is false."""
    problem = solution.problem
    with localcontext(prec=_DIGITS):
        precise, ours = _Precise(problem), _exact(np.append(solution.coef, solution.intercept))
        signs = product(*[(0, 1, -1) if problem.gamma and problem.lam else (0, 1)] * len(solution.coef))
        signs = [
            np.array([*sign, problem.intercept], object)
            for sign in signs
            if np.count_nonzero(sign) <= problem.cap
        ]
        own = float(precise.objective(ours))
        polished = precise.minimum(
            np.append(np.sign(solution.coef).astype(int), problem.intercept).astype(object), ours
        )
        best = min(own, float(polished), *(float(precise.minimum(sign, 0 * ours)) for sign in signs))
    if solution.bound > best * (1 + 1e-9):
        return f"false: the bound {solution.bound} lies above {best}"
    if solution.loss and abs(own - solution.objective) > 1e-9 * own:
        return f"false: the objective is {own}, not {solution.objective}"
    return "proved" if solution.proved else "unproved"
