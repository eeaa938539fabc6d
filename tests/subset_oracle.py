"""The K best subsets by enumeration, and small problems to try them on."""

import itertools

import numpy as np
import random_rules
from flint import fmpq, fmpq_mat
from hard_numbers import FAMILIES
from scipy.optimize import minimize
from scipy.special import logsumexp

import plmodels
from plmodels import Problem
from plmodels.native.enumeration.engine import Enumerator
from plmodels.native.enumeration.products import Products

LOSSES = ["squared", "absolute", "quantile", "hinge", "classes", "logistic", "softmax"]
LOSSES += ["squared-hinge", "exponential", "huber", "poisson"]


def _smooth_loss(problem, scores):
    y = problem.sample.y
    if problem.multiclass:
        return logsumexp(scores, axis=1) - scores[np.arange(len(y)), y.astype(int)]
    f = scores[:, 0]
    if problem.loss == "huber":
        size, delta = np.abs(y - f), problem.huber_delta
        return np.where(size <= delta, size**2, 2 * delta * size - delta**2)
    if problem.loss == "poisson":
        return np.exp(f) - y - y * (f - np.log(np.maximum(y, 1e-300)))
    return {
        "logistic": lambda margin: np.logaddexp(0, -margin),
        "squared-hinge": lambda margin: np.maximum(0, 1 - margin) ** 2,
        "exponential": lambda margin: np.exp(-margin),
    }[problem.loss](y * f)


def _smooth_fit(problem, inside):
    X, scores = problem.sample.standardized()[:, inside], problem.scores

    def objective(point):
        w, b = point[:-scores].reshape(-1, scores), point[-scores:] * problem.intercept
        return problem.sample.share @ _smooth_loss(problem, X @ w + b) + problem.ridge * (w**2).sum()

    return minimize(objective, np.zeros((X.shape[1] + 1) * scores), jac="3-point", tol=1e-10).fun


def _least_squares(problem, inside):
    sample, size = problem.sample, inside.sum()
    root = np.sqrt(sample.share)
    design = np.column_stack((sample.standardized()[:, inside], np.full(len(root), problem.intercept)))
    design = np.vstack((design * root[:, None], np.sqrt(problem.ridge) * np.eye(size, size + 1)))
    target = np.append(sample.y * root, np.zeros(size))
    return np.square(target - design @ np.linalg.lstsq(design, target, 1e-12)[0]).sum()


def fitted(problem, inside):
    if problem.loss == "squared" and not problem.bounded:
        return _least_squares(problem, inside)
    if problem.loss in ("squared", "absolute", "quantile", "hinge"):
        return random_rules._fitted(problem.without_rules().replace(lam=0, penalty="l1"), inside, None, 0.0)
    return _smooth_fit(problem, inside)


def every_subset(problem):
    """{features in: (size, objective)} for all that obey the rules."""
    case, found = random_rules.Case(problem, []), {}
    for inside in map(np.array, itertools.product((False, True), repeat=problem.X.shape[1])):
        if case.allows(inside):
            names = tuple(itertools.compress(problem.feature_names, inside))
            merged = sum(len(each) - 1 for each in (problem.groups or {}).values() if each[0] in names)
            found[names] = len(names) - merged, fitted(problem, inside)
    return found


def check(problem, solutions, best):
    """The solutions are distinct, proved, rightly valued, and the best of each size from 1 on."""
    truth = every_subset(problem)
    ranked = sorted(each for each in truth.values() if each[0])
    wanted = [
        each for _, some in itertools.groupby(ranked, lambda each: each[0]) for each in list(some)[:best]
    ]
    solutions = [each for each in solutions if each.found]
    assert [each.problem.max_features for each in solutions] == [size for size, _ in wanted]
    assert len({tuple(each.selected) for each in solutions}) == len(solutions)
    for solution, (size, objective) in zip(solutions, wanted, strict=True):
        own_size, own = truth[tuple(solution.selected)]
        assert solution.proved and own_size == size, solution
        np.testing.assert_allclose([own, solution.objective], objective, rtol=2e-6, atol=1e-9)


def random_problem(seed, loss, widest=5):
    """Copies, constants, indicators that sum to one and coarse values give ties; half have rules."""
    random = np.random.default_rng(seed)
    n, p = random.integers(40, 60), random.integers(3, widest + 1)
    X = random.normal(size=(n, p)) + random.normal(size=(n, 1)) * random.choice([0, 1.5])
    X = np.round(X * 2) if random.random() < 0.3 else X
    awkward = random.integers(6)
    if awkward < 3:
        X[:, -1] = [X[:, 0], 1.0, -2 * X[:, 1]][awkward]
    elif awkward == 3:
        X[:, -3:] = np.eye(3)[np.arange(n) % 3]
    signal = X @ (random.normal(size=p) * (random.random(p) < 0.7))
    y = signal / (signal.std() + 0.1) + 1.5 * random.normal(size=n)
    if loss in ("classes", "softmax"):
        y = np.argsort(np.argsort(y)) * 3 // n
    elif loss == "poisson":
        y = random.poisson(np.exp(1 + 0.3 * y))
    elif loss not in ("squared", "absolute", "quantile", "huber"):
        y = y > np.median(y)
    options = {"ridge": 0.05, "weight": random.integers(1, 4, n), "standardize": True, "intercept": False}
    settings = {name: value for name, value in options.items() if random.random() < 0.25}
    rules = {
        "groups": [random.permutation(p)[:2]],
        "at_most_one": [random.permutation(p)[:2]],
        "needs": [random.permutation(p)[:2]],
        "include": [random.integers(p)],
        "spending_cap": p + 1,
    }
    settings |= {name: value for name, value in rules.items() if random.random() < 0.15}
    settings |= {"cost": random.integers(0, 5, p)} if "spending_cap" in settings else {}
    return Problem(
        X, y, {"classes": "hinge", "softmax": "logistic"}.get(loss, loss), quantile=0.7, **settings
    )


def _exact_losses(X, y):
    """{size: every subset's least mean square, rising}, by elimination in fractions."""
    table = [[fmpq(*float(cell).as_integer_ratio()) for cell in row] for row in np.column_stack((X, y))]
    table = fmpq_mat([[fmpq(1), *row] for row in table])
    losses = {size: [] for size in range(X.shape[1] + 1)}

    def without_first(products):
        pivot, *row = products[0]
        return [
            [
                cell - (other[0] * above / pivot if pivot else 0)
                for cell, above in zip(other[1:], row, strict=True)
            ]
            for other in products[1:]
        ]

    def visit(products, size):
        if len(products) == 1:
            losses[size].append(float(products[0][0] / len(y)))
        else:
            visit(without_first(products), size + 1)
            visit([row[1:] for row in products[1:]], size)

    visit(without_first((table.transpose() * table).tolist()), 0)
    return {size: sorted(each) for size, each in losses.items()}


def hard_table(seed, p):
    """(problem, exact losses by size)"""
    random = np.random.default_rng(seed)
    X = random.normal(size=(3 * p, p)) + random.normal(size=(3 * p, 1))
    y = X @ random.normal(size=p) + random.normal(size=3 * p)
    FAMILIES[seed % len(FAMILIES)](random, X, y)
    return Problem(X, y, "squared"), _exact_losses(X, y)


def enumeration_faults(seed, p=9):
    """The sizes at which the enumeration's own bounds, with nothing to check them, lie above the truth."""
    (problem, truth), sizes, best = hard_table(seed, p), range(1, p + 1), 1 + seed // len(FAMILIES) % 3
    enumerator = Enumerator(problem, Products(problem), sizes, best, 1e-6)
    for size in sizes[:: 1 + seed % 5]:  # as after another search's good find
        enumerator.limit(size, 2 * truth[size][0])
    list(enumerator.steps())
    faults = []
    for size in sizes:
        bounds = sorted([each.bound for each in enumerator.found(size)] + [enumerator.bound(size)] * best)
        faults += [size] * any(
            bound > loss * (1 + 1e-12) for bound, loss in zip(bounds[:best], truth[size], strict=False)
        )
    return faults


def exact_faults(seed, p=5, best=2):
    """(the solutions that claim too much, whether all are proved), for a table of hard numbers."""
    problem, truth = hard_table(seed, p)
    ranked = [loss for size in range(1, p + 1) for loss in truth[size][:best]]
    solutions = plmodels.subsets(problem, best=best, time_limit=20)
    faults = [
        each
        for each, loss in zip(solutions, ranked, strict=True)
        if each.bound > loss * (1 + 1e-9) or (each.proved and each.objective > loss * (1 + 1.01e-6))
    ]
    return faults, all(each.proved for each in solutions)
