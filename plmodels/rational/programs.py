"""A node's convex relaxation on some of the features, as the active-set method takes it.

The variables are the coefficients in the user's units, then the intercept, then each row's *shift* under
softmax, then one *cost* for each penalty that is not a plain sum of kinks: a norm over the classes, or a part
of a budget. With several classes the last class's coefficient is minus the sum of the others.
"""

from collections.abc import Generator

import numpy as np
from flint import fmpq, fmpq_mat

from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.problem import Problem
from plmodels.rational import dependence, numbers
from plmodels.rational.active_set import Quadratic, Terms
from plmodels.rational.hulls import Hull

# A budget is widened by this share, so that rounding in its rows cannot shut out a point that meets it.
_BUDGET_SLACK = 1e-11


class Gram:
    """Exact inner products of the features, the intercept's column and the response, made as needed."""

    def __init__(self, problem: Problem) -> None:
        self._sample = problem.sample
        self._features: list[int] = []
        self._products = np.empty((0, 0), object)

    def of(self, features: list[int]) -> Generator[float, None, np.ndarray]:
        """Rows and columns: the response, the intercept, then these features."""
        sample, known = self._sample, len(self._products)
        listed = self._features + sorted(set(features) - set(self._features))
        if known < len(listed) + 2:
            table = np.column_stack((sample.y, np.ones(len(sample.y)), sample.X[:, listed]))
            added = numbers.cells((yield from dependence.gram(table, sample.share, known)))
            self._products = np.hstack((np.vstack((self._products, added[:known].T)), added))
            self._features = listed
        place = {j: place for place, j in enumerate(listed, 2)}
        chosen = [0, 1, *(place[j] for j in features)]
        return self._products[np.ix_(chosen, chosen)]


class Program:
    """Built by the `add_` methods. The data's terms come first, and a budget's last."""

    def __init__(self, problem: Problem, features: list[int]) -> None:
        self.problem, self.features = problem, features
        free = problem.scores - problem.multiclass
        self.classes = np.vstack((np.eye(free), -np.ones((int(problem.multiclass), free))))
        ones = np.ones((len(problem.sample.y), int(problem.intercept)))
        self.design = np.hstack((problem.sample.X[:, features], ones))
        self._shifts = len(ones) * (problem.multiclass and problem.loss_function.kind is Kind.SMOOTH)
        self.width = self.design.shape[1] * free + self._shifts  # before the costs
        self._blocks: list[tuple[int, Terms]] = []  # (the cost that each row subtracts or −1, the rows)
        self._costs = 0
        self._floor = 0.0
        self._squares = np.zeros(len(features))
        self._products: np.ndarray | None = None
        self.cases = np.empty(0, np.intp)

    def _add(self, rows: Floats, kink: Floats | float, down: Floats, up: Floats, cost: int = -1) -> None:
        sides = (np.broadcast_to(np.asarray(side, float), len(rows)) for side in (kink, down, up))
        self._blocks.append((cost, Terms(rows, *sides)))

    def _coefficients(self, place: int) -> Floats:
        """One row for each class's coefficient of a feature."""
        free = self.classes.shape[1]
        rows = np.zeros((len(self.classes), self.width))
        rows[:, place * free : (place + 1) * free] = self.classes
        return rows

    def add_kinked_loss(self, cases: np.ndarray, kink: Floats, down: Floats, up: Floats) -> None:
        """One term for each case, which numbers a (class, observation) as `Problem.loss_slopes` does."""
        scored, rows = np.divmod(cases, len(self.design))
        table = self.design[rows, :, None] * self.classes[scored, None, :]
        shifts = -1.0 * (rows[:, None] == np.arange(self._shifts))
        self._add(np.hstack((table.reshape(len(cases), self.width - self._shifts), shifts)), kink, down, up)
        self.cases = cases

    def add_squared_loss(self, products: np.ndarray) -> None:
        order = [*range(2, len(products)), *([1] if self.problem.intercept else []), 0]
        self._products = products[np.ix_(order, order)]

    def add_square(self, place: int, price: float) -> None:
        self._squares[place] = price

    def add_limits(self, place: int, lower: float, upper: float) -> None:
        if upper < np.inf:
            self._add(self._coefficients(place), np.array(upper), np.array(0.0), np.array(np.inf))
        if lower > -np.inf:
            self._add(self._coefficients(place), np.array(lower), np.array(-np.inf), np.array(0.0))

    def add_charge(self, place: int, hull: Hull, directions: Floats) -> None:
        """Charge the hull on each direction over the classes or, under a joint norm, on the largest."""
        rows, zero, penalty = (
            directions @ self._coefficients(place),
            np.array(0.0),
            self.problem.penalty_function,
        )
        joint = self.problem.multiclass and (penalty.norm == np.inf or penalty.euclidean)
        self._floor += hull.floor
        if not joint and self.problem.budget is None:
            for knot, rise in zip(hull.knots, hull.rises, strict=True):
                self._add(rows, knot, -rise if knot == 0 else zero, rise)
                if knot > 0:
                    self._add(rows, -knot, -rise, zero)
            return
        slopes, offsets = np.cumsum(hull.rises), np.cumsum(hull.rises * hull.knots)
        for group in ([rows] if joint else rows[:, None]) if len(slopes) else ():
            self._add(0 * group[:1], zero, zero, np.array(np.inf), self._costs)
            for slope, offset in zip(slopes, offsets, strict=True):
                self._add(slope * np.vstack((group, -group)), offset, zero, np.array(np.inf), self._costs)
            self._costs += 1

    def terms(self) -> Terms:
        parts = [Terms(np.empty((0, self.width + self._costs)), *np.empty((3, 0)))]
        for cost, block in self._blocks:
            subtracted = np.tile(-1.0 * (np.arange(self._costs) == cost), (len(block.rows), 1))
            parts.append(block._replace(rows=np.hstack((block.rows, subtracted))))
        if self.problem.budget is not None:
            spent = np.append(np.zeros(self.width), np.ones(self._costs))
            left = self.problem.budget * (1 + _BUDGET_SLACK) - self._floor
            parts.append(Terms(spent[None], *np.array([[left], [0.0], [np.inf]])))
        return Terms(*map(np.concatenate, zip(*parts, strict=True)))

    def quadratic(self) -> Quadratic:
        total, priced = self.width + self._costs, self.problem.budget is None
        cost = numbers.matrix(np.append(np.zeros(self.width), np.full(self._costs, float(priced))))
        offset, hessian = fmpq(numbers.fraction(self._floor * priced)), None
        if self._squares.any():
            squares = np.kron(np.diag(2 * self._squares), self.classes.T @ self.classes)
            hessian = numbers.matrix(np.pad(squares, (0, total - len(squares))))
        if self._products is not None:
            doubled = np.zeros((total, total + 1), int).astype(object)
            doubled[: self.width, [*range(self.width), -1]] = 2 * self._products[:-1]
            offset, cost = offset + self._products[-1, -1], cost - numbers.from_cells(doubled[:, -1:])
            hessian = numbers.from_cells(doubled[:, :-1]) + (
                fmpq_mat(total, total) if hessian is None else hessian
            )
        return Quadratic(offset, cost, hessian)

    def point(self, coef: Floats, intercept: Floats) -> Floats:
        """The variables for one row of coefficients a class, with each cost as low as it can safely be."""
        both = np.column_stack((coef[:, self.features], intercept))[:, : self.design.shape[1]]
        z, costs = both[: self.classes.shape[1]].T.ravel(), np.zeros(self._costs)
        if self._shifts:
            z = np.append(z, np.logaddexp.reduce(self.design @ both.T, axis=1))
        for cost, block in self._blocks:
            if cost >= 0:
                needed = block.rows @ z - block.kink + 1e-14 * (np.abs(block.rows) @ np.abs(z))
                costs[cost] = max(costs[cost], needed.max())
        return np.append(z, costs)

    def by_column(self, point: fmpq_mat) -> fmpq_mat:
        """One row for each column of the design, and one column for each class but a dependent last."""
        entries = point.entries()[: self.width - self._shifts]
        return fmpq_mat(self.design.shape[1], self.classes.shape[1], entries)
