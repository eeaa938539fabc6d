"""Optima of tiny problems in rational arithmetic, by enumeration. Nothing here comes from the product.

Float solvers can all be wrong together, so proofs are tested against this. Each feature's coefficient is put,
in every way, on one piece of its penalty. What remains is a linear or quadratic function plus hinges, whose
minimum is a stationary point on some intersection of kinks and limits; all such points are tried.
"""

from fractions import Fraction
from itertools import combinations, product
from math import lcm
from typing import NamedTuple

import numpy as np


class Optimum(NamedTuple):
    value: float
    in_doubles: float  # the exact objective of the optimum rounded to doubles


def _exact(values):
    return [Fraction(value) for value in np.asarray(values, float).ravel().tolist()]


def _dot(left, right):
    return sum((a * b for a, b in zip(left, right, strict=True) if a and b), Fraction(0))


def solve_linear(rows):
    """The solution of a square system given as rows with their right-hand sides last; None if singular."""
    table = []
    for row in rows:
        common = lcm(*(entry.denominator for entry in row))
        table.append([entry.numerator * (common // entry.denominator) for entry in row])
    previous = 1
    for k in range(len(table)):
        pivot = next((i for i in range(k, len(table)) if table[i][k]), None)
        if pivot is None:
            return None
        table[k], table[pivot] = table[pivot], table[k]
        lead = table[k]
        for i, row in enumerate(table):
            if i != k:
                table[i] = [(a * lead[k] - b * row[k]) // previous for a, b in zip(row, lead, strict=True)]
        previous = lead[k]
    return [Fraction(row[-1], previous) for row in table]


class Exact:
    """A problem's numbers as fractions. The unknowns z are, for each class but a dependent last, the
    coefficients and then the intercept."""

    def __init__(self, problem):
        sample = problem.sample
        self.problem, self.p = problem, sample.X.shape[1]
        self.classes = problem.scores
        self.free, self.block = max(self.classes - 1, 1), self.p + problem.intercept
        self.size = self.free * self.block
        self.X = [_exact(row) + [Fraction(1)] * problem.intercept for row in sample.X]
        self.y, self.scale = _exact(sample.y), _exact(sample.scale)
        weight = _exact(problem.weight[sample.rows])
        self.share = [each / sum(weight) for each in weight]
        self.factor, self.lam = _exact(problem.penalty_factor), Fraction(problem.lam or 0)
        self.limits = []
        for lower, upper, scale in zip(problem.lower, problem.upper, self.scale, strict=True):
            most = np.inf if problem.big_m is None else Fraction(problem.big_m) / scale
            lower, upper = (Fraction(at) if np.isfinite(at) else at for at in (lower, upper))
            self.limits.append((max(lower, -most), min(upper, most)))
        self.gamma = Fraction({"l0": 0, "l1": 1, "supnorm": 1}.get(problem.penalty, problem.gamma))

    def for_class(self, k, row):
        """A linear function of one class's coefficients, as a function of z."""
        signs = [-1] * self.free if k == self.free else [int(c == k) for c in range(self.free)]
        return [sign * entry for sign in signs for entry in row]

    def coefficient(self, j, k=0):
        return self.for_class(k, [Fraction(int(j == other)) for other in range(self.block)])

    def hinges(self):
        """(row, target, slope below, slope above) for each kink of the loss."""
        loss, tau = self.problem.loss, Fraction(self.problem.quantile)
        for x, y, share in zip(self.X, self.y, self.share, strict=True):
            if self.classes > 1:
                yield from ((self.for_class(k, x), -1, 0, share) for k in range(self.classes) if k != y)
            elif loss == "hinge":
                yield (x, y, -share * (y > 0), share * (y < 0))
            elif loss != "squared":
                yield (x, y, -share, share) if loss == "absolute" else (x, y, -share * tau, share * (1 - tau))

    def pieces(self):
        """(from, constant, slope, curvature) for each piece of the penalty in |w| > 0, with λ in SCAD's."""
        problem, lam, gamma = self.problem, self.lam, self.gamma
        if problem.penalty == "l2":
            return [(0, 0, 0, 1)]
        if problem.penalty == "scad":
            a = Fraction(problem.scad_a)
            middle = (lam, -(lam**2) / (2 * (a - 1)), a * lam / (a - 1), -1 / (2 * (a - 1)))
            return [(0, 0, lam, 0), middle, (a * lam, (a + 1) * lam**2 / 2, 0, 0)]
        if problem.penalty == "mcp":
            a = Fraction(problem.mcp_a)
            return [(0, 0, lam, -1 / (2 * a)), (a * lam, a * lam**2 / 2, 0, 0)]
        if problem.penalty == "piecewise":
            result = []
            for start, slope in zip([0, *_exact(problem.breakpoints)], _exact(problem.slopes), strict=True):
                height = result[-1][1] + result[-1][2] * start if result else 0
                result.append((start, height - slope * start, slope, 0))
            return result
        epsilon = Fraction(problem.epsilon)
        steep = [(0, 0, (1 - gamma) / epsilon + gamma, 0)] if epsilon and gamma < 1 else []
        return [*steep, (epsilon * len(steep), 1 - gamma, gamma, 0)]

    def penalty(self, size):
        if not size:
            return 0
        if self.problem.penalty == "lq":  # irrational, but right to the last digit of a double
            return Fraction(float(size) ** self.problem.lq_q)
        _, constant, slope, curvature = [piece for piece in self.pieces() if piece[0] <= size][-1]
        return constant + slope * size + curvature * size**2

    def by_class(self, z):
        rows = [z[c * self.block : (c + 1) * self.block] for c in range(self.free)]
        return rows + [[-sum(column) for column in zip(*rows, strict=True)]] * (self.classes > 1)

    def row_loss(self, scores, y):
        loss, tau = self.problem.loss, Fraction(self.problem.quantile)
        if self.classes > 1:
            return sum(max(0, 1 + f) for k, f in enumerate(scores) if k != y)
        residual, margin = y - scores[0], y * scores[0]
        if loss == "dwd":
            return 1 - margin if 2 * margin <= 1 else 1 / (4 * margin)
        if loss == "hinge":
            return max(0, 1 - margin)
        if loss == "quantile":
            return max(tau * residual, (tau - 1) * residual)
        return residual**2 if loss == "squared" else abs(residual)

    def objective(self, rows, slack=0):
        """Of one row of coefficients a class. Infinite if they break a rule by over the share `slack`."""
        problem, penalty, squares, used = self.problem, 0, 0, 0
        for j, (lower, upper) in enumerate(self.limits):
            own = [row[j] for row in rows]
            if not all(lower <= c + slack * abs(c) and c - slack * abs(c) <= upper for c in own):
                return np.inf
            sizes = [abs(c) * self.scale[j] for c in own]
            each = sizes if problem.penalty in ("l1", "l2") else [max(sizes)]
            penalty += self.factor[j] * sum(map(self.penalty, each))
            squares, used = squares + sum(size**2 for size in sizes), used + any(own)
        if problem.max_features is not None and used > problem.max_features:
            return np.inf
        if problem.budget is not None and penalty > Fraction(problem.budget) * (1 + slack):
            return np.inf
        losses = [
            self.row_loss([_dot(row, x) for row in rows], y) for x, y in zip(self.X, self.y, strict=True)
        ]
        price = 1 if problem.penalty in ("scad", "mcp") else self.lam
        return _dot(self.share, losses) + price * penalty + Fraction(problem.ridge) * squares

    def planes(self, j):
        """Where a coefficient of feature j is zero, at a limit, or at a corner that may be convex."""
        assert self.classes <= 3  # of three that sum to zero, two tie in size only where the third is zero
        corners = [piece[0] for piece in self.pieces()] if self.problem.penalty == "piecewise" else [0]
        places = {sign * Fraction(at) / self.scale[j] for at in corners for sign in (1, -1)}
        places |= {at for at in self.limits[j] if abs(at) < np.inf}
        return [[*self.coefficient(j, k), at] for k in range(self.classes) for at in sorted(places)]

    def local_forms(self, j):
        """Feature j's penalty as (constant, slopes in z, curvature), on each piece and side, and at zero."""
        factor, scale, forms = self.factor[j], self.scale[j], {}
        twice = (
            2 if self.classes > 1 and self.problem.penalty == "l1" else 1
        )  # their sum is twice the largest
        for (_, constant, slope, curvature), k, sign in product(self.pieces(), range(self.classes), (1, -1)):
            slopes = tuple(twice * factor * slope * scale * sign * entry for entry in self.coefficient(j, k))
            forms[factor * constant, slopes, factor * curvature * scale**2] = None
        return [*forms, (0, (Fraction(0),) * self.size, 0)]

    def budget_plane(self, forms):
        constants, slopes, _ = zip(*forms, strict=True)
        return [*map(sum, zip(*slopes, strict=True)), Fraction(self.problem.budget) - sum(constants)]

    def vertices(self):
        planes = [[*row, Fraction(target)] for row, target, _, _ in self.hinges()]
        planes += [plane for j in range(self.p) for plane in self.planes(j)]
        yield from map(solve_linear, combinations(planes, self.size))
        for forms in (
            product(*map(self.local_forms, range(self.p))) if self.problem.budget is not None else ()
        ):
            for chosen in combinations(planes, self.size - 1):
                yield solve_linear([*chosen, self.budget_plane(forms)])

    def placements(self, j):
        """(form, planes): free on a piece, or held, where only a budget or a second class needs the form."""
        forms, planes = self.local_forms(j), self.planes(j)
        matters = self.problem.budget is not None or self.classes > 1
        held = [chosen for count in range(self.free) for chosen in combinations(planes, count + 1)]
        return [*product(forms[:-1] or forms, [()]), *product(forms if matters else forms[-1:], held)]

    def stationary_points(self):
        problem, hinges, size = self.problem, list(self.hinges()), self.size
        squared = list(zip(self.X, self.y, self.share, strict=True)) * (problem.loss == "squared")
        hessian = [
            [sum(2 * s * x[a] * x[b] for x, _, s in squared) for b in range(size)] for a in range(size)
        ]
        moment = [sum((2 * s * x[a] * y for x, y, s in squared), Fraction(0)) for a in range(size)]
        price = 1 if problem.penalty in ("scad", "mcp") else self.lam
        for placed in product(*map(self.placements, range(self.p))):
            forms, curved, force = [form for form, _ in placed], [row[:] for row in hessian], moment
            for j, (_, slopes, curvature) in enumerate(forms):
                force = [f - price * slope for f, slope in zip(force, slopes, strict=True)]
                bend = 2 * (price * curvature + Fraction(problem.ridge) * self.scale[j] ** 2)
                for unit in (self.coefficient(j, k) for k in range(self.classes)):
                    for a, b in product(range(size), repeat=2):
                        curved[a][b] += bend * unit[a] * unit[b]
            planes = [plane for _, chosen in placed for plane in chosen]
            spent = [[]] if problem.budget is None else [[], [self.budget_plane(forms)]]
            for sides, more in product(product((-1, 0, 1), repeat=len(hinges)), spent):
                if sides.count(0) + len(planes + more) > size:
                    continue
                held, pull = planes + more, force
                for (row, at, below, above), side in zip(hinges, sides, strict=True):
                    if not side:
                        held.append([*row, Fraction(at)])
                    elif slope := above if side > 0 else below:
                        pull = [f - slope * entry for f, entry in zip(pull, row, strict=True)]
                top = [[*curved[a], *(plane[a] for plane in held), pull[a]] for a in range(size)]
                both = solve_linear(top + [[*plane[:-1], *[0] * len(held), plane[-1]] for plane in held])
                if both and all(
                    side * (_dot(row, both[:size]) - at) >= 0
                    for (row, at, _, _), side in zip(hinges, sides, strict=True)
                ):
                    yield both[:size]


def optimum(problem):
    """Not for the DWD loss, an l2 budget, or lq with a square or a budget, whose optima are irrational."""
    exact = Exact(problem)
    curved = problem.loss == "squared" or problem.ridge or problem.penalty == "l2"
    points = {tuple(z) for z in (exact.stationary_points() if curved else exact.vertices()) if z is not None}
    scored = [(exact.objective(exact.by_class(z)), z) for z in points]
    value = min((value for value, _ in scored), default=np.inf)
    rounded = ([Fraction(float(entry)) for entry in z] for own, z in scored if own == value < np.inf)
    slack = Fraction(1, 10**12)
    return Optimum(
        float(value), float(min((exact.objective(exact.by_class(z), slack) for z in rounded), default=np.inf))
    )


def objective_of(solution):
    """The exact objective of a solution's coefficients."""
    problem = solution.problem
    rows = np.column_stack((np.atleast_2d(solution.coef), solution.intercept))[
        :, : problem.X.shape[1] + problem.intercept
    ]
    return float(Exact(problem).objective([_exact(row) for row in rows], Fraction(1, 10**7)))
