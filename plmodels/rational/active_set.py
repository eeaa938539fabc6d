"""The exact minimum of a convex quadratic plus kinked linear terms, by an active-set method.

A *held* term is pinned at its kink. At the start each variable may be pinned too, by a term that costs
nothing. Invariant: the held terms are independent, and the quadratic curves upwards along every direction
that keeps them in place, so the optimality system is regular. The kinks are moved by about 2⁻¹⁰⁰ of their
last digit, which leaves no ties to cycle on; the bound and the point returned are for the true kinks.
"""

import heapq
from collections.abc import Generator
from functools import cmp_to_key
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, fmpz

from plmodels.aliases import Floats
from plmodels.rational import numbers

_SHAKE_BITS, _FINER_BITS = 30, 130
_NEAR = 1e-7  # of a term's size: at the hint, such a term is taken to be at its kink
_FREE_OF_KINKS = -1


class Quadratic(NamedTuple):
    """offset + cost·z + z'·hessian·z / 2"""

    offset: fmpq
    cost: fmpq_mat
    hessian: fmpq_mat | None


class Terms(NamedTuple):
    """Each costs up·e for e > 0 and down·e for e < 0, where e = row·z − kink. An infinite slope is a wall."""

    rows: Floats
    kink: Floats
    down: Floats
    up: Floats


class Minimum(NamedTuple):
    bound: float
    point: fmpq_mat
    dual_point: fmpq_mat  # the point with the kinks moved, whose gradient goes with the multipliers
    multipliers: Floats  # each term's slope or, if it is held, its dual value


class _Kink(NamedTuple):
    distance: fmpz
    speed: fmpz
    term: int


def _later(one: _Kink, other: _Kink) -> Any:
    return one.distance * other.speed - other.distance * one.speed


_SOONEST = cmp_to_key(_later)


def _inner(left: fmpq_mat, right: fmpq_mat) -> fmpq:
    return (left.transpose() * right)[0, 0]


def _column(entries: Any) -> fmpq_mat:
    return fmpq_mat(len(entries), 1, list(entries))


class _ActiveSet:
    """Terms and objective are multiplied by powers of two, so that rows and slopes are whole numbers."""

    def __init__(self, quadratic: Quadratic, terms: Terms, unit: Floats) -> None:
        self.terms, (self.count, self.width) = terms, terms.rows.shape
        rows, row_shift = numbers.integers(terms.rows)
        self.table = numbers.whole_matrix(rows)
        self.transposed = self.table.transpose()
        self.rows = np.vstack((rows, np.eye(self.width, dtype=int).astype(object)))
        self.length = np.append(np.abs(terms.rows * unit).max(axis=1, initial=0.0), unit)

        kink, kink_shift = numbers.integers(terms.kink)
        self.kink_shift = max(kink_shift, row_shift) + _FINER_BITS - row_shift
        self.true_kink = kink << (self.kink_shift + row_shift - kink_shift)
        shake = np.random.default_rng(0).integers(1, 1 << _SHAKE_BITS, self.count)
        self.kink = self.true_kink + np.where(terms.down == -np.inf, -shake, shake).astype(object)

        slopes = np.array([terms.down, terms.up])
        self.wall = np.isinf(slopes).any(axis=0)
        (self.down, self.up), slope_shift = numbers.integers(np.where(np.isinf(slopes), 0.0, slopes))
        self.slope_unit, self.row_unit = fmpz(2) ** slope_shift, fmpz(2) ** row_shift
        factor = self.slope_unit * self.row_unit
        self.offset, self.cost = quadratic.offset * factor, quadratic.cost * factor
        self.hessian = None if quadratic.hessian is None else quadratic.hessian * factor

    def _values(self, point: fmpq_mat) -> tuple[np.ndarray, fmpz]:
        """Each term's e, over one positive denominator."""
        top, bottom = point.numer_denom()
        scale = fmpz(2) ** self.kink_shift
        return numbers.cells(self.table * (top * scale))[:, 0] - self.kink * bottom, bottom * scale

    def _slopes(self) -> np.ndarray:
        return np.where(self.side > 0, self.up, np.where(self.side < 0, self.down, 0))

    def _gradient(self) -> fmpq_mat:
        gradient = self.cost + fmpq_mat(self.transposed * numbers.whole_matrix(self._slopes()[:, None]))
        return gradient if self.hessian is None else gradient + self.hessian * self.point

    def _system(self, held: list[int]) -> fmpq_mat:
        rows = self.rows[held]
        if self.hessian is None:
            return numbers.from_cells(rows)
        corner = np.zeros((len(held),) * 2, int).astype(object)
        return numbers.from_cells(np.block([[numbers.cells(self.hessian), rows.T], [rows, corner]]))

    def _respond(self, system: fmpq_mat, force: Any, move: Any) -> tuple[fmpq_mat, list[fmpq]]:
        """(step, multipliers) with  hessian·step + held'·multipliers = force  and  held·step = move."""
        if self.hessian is not None:
            both = system.solve(_column([*force, *move])).entries()
            return _column(both[: self.width]), both[self.width :]
        step = system.solve(_column(move)) if any(move) else _column(move)
        return step, system.transpose().solve(_column(force)).entries() if any(force) else force

    def _to_kinks(self, kink: np.ndarray) -> list[fmpq]:
        """How far each held term is from the given kinks."""
        now = (numbers.from_cells(self.rows[self.held]) * self.point).entries()
        scale = fmpz(2) ** self.kink_shift
        pairs = zip(self.held, now, strict=True)
        return [fmpq(kink[term], scale) - value if term < self.count else fmpq(0) for term, value in pairs]

    def _take_sides(self) -> bool:
        """Note which side of its kink each term is on. False if the point is behind a wall."""
        values, terms = self._values(self.point)[0], self.terms
        self.side = np.where((values > 0) | ((values == 0) & (terms.down == -np.inf)), 1, -1)
        self.side[[term for term in self.held if term < self.count]] = 0
        return not ((self.side > 0) & (terms.up == np.inf) | (self.side < 0) & (terms.down == -np.inf)).any()

    def start(self, hint: Floats, feasible: Floats) -> None:
        """Hold the terms that are at their kinks at `hint`. If that breaks a wall, start from `feasible`."""
        terms, pins = self.terms, list(range(self.count, self.count + self.width))
        size = np.abs(terms.rows) @ np.abs(hint) + np.abs(terms.kink)
        away = np.abs(terms.rows @ hint - terms.kink) / np.where(size > 0, size, 1.0)
        order = np.argsort(away, kind="stable")[: min(np.count_nonzero(away < _NEAR), 4 * self.width)]
        candidates = order.tolist() + pins
        self.held = [candidates[place] for place in numbers.pivot_columns(self.rows[candidates].T)]
        self.point = numbers.matrix(hint)
        self.point += numbers.from_cells(self.rows[self.held]).solve(_column(self._to_kinks(self.kink)))
        if not self._take_sides():
            self.held, self.point = pins, numbers.matrix(feasible)
            if not self._take_sides():
                raise ArithmeticError("The start is not feasible.")
        unpinned = [term for term in self.held if term < self.count]
        if self.hessian is not None:
            system = numbers.cells(self._system(unpinned).numer_denom()[0])
            if len(numbers.pivot_columns(system)) == len(system):
                self.held = unpinned

    def _advance(self, step: fmpq_mat, rate: fmpq) -> None:
        """Pass kinks along `step` while the objective falls, and hold the last one reached, if any."""
        curvature = fmpq(0) if self.hessian is None else _inner(step, self.hessian * step)
        (values, value_unit), (top, speed_unit) = self._values(self.point), step.numer_denom()
        speeds = numbers.cells(self.table * top)[:, 0]
        nearing = ((speeds > 0) & (self.side < 0) | (speeds < 0) & (self.side > 0)).nonzero()[0].tolist()
        queue = [_SOONEST(_Kink(abs(values[term]), abs(speeds[term]), term)) for term in nearing]
        heapq.heapify(queue)
        reached, length = _FREE_OF_KINKS, -rate / curvature if curvature else None
        while queue:
            distance, speed, term = heapq.heappop(queue).obj  # type: ignore[attr-defined]
            there = fmpq(distance * speed_unit, speed * value_unit)
            if rate + curvature * there >= 0:
                break
            reached, length = term, there
            self.side[term] *= -1
            if self.wall[term]:
                break
            rate += fmpq((self.up[term] - self.down[term]) * speed, speed_unit)
        if length is None:
            raise ArithmeticError("The objective has no minimum.")
        self.point += step * length
        if reached != _FREE_OF_KINKS:
            self.held.append(reached)
            self.side[reached] = 0

    def _worst(self, multipliers: list[fmpq]) -> tuple[int, int, fmpq] | None:
        """(place in `held`, direction, rate of change) of the best term to release; None at the minimum."""
        worst, steepest = None, fmpq(0)
        for place, (term, multiplier) in enumerate(zip(self.held, multipliers, strict=True)):
            pin = term >= self.count
            for direction, slopes, given in ((1, self.up, self.terms.up), (-1, self.down, self.terms.down)):
                if pin or np.isfinite(given[term]):
                    rate = direction * ((0 if pin else slopes[term]) - multiplier)
                    if rate < 0:
                        score = rate * numbers.fraction(self.length[term]) * (1 if pin else self.row_unit)
                        if worst is None or score < steepest:
                            worst, steepest = (place, direction, rate), score
        return worst

    def iterate(self) -> list[fmpq] | None:
        """Take one step down. At the minimum, return the held terms' multipliers instead."""
        system, gradient, still = self._system(self.held), self._gradient(), [0] * len(self.held)
        step, multipliers = self._respond(system, (-gradient).entries(), still)
        if any(step.entries()):
            self._advance(step, _inner(gradient, step))
            return None
        if (worst := self._worst(multipliers)) is None:
            return multipliers
        place, still[worst[0]], rate = worst
        step = self._respond(system, [0] * self.width, still)[0]
        if (released := self.held.pop(place)) < self.count:
            self.side[released] = still[place]
        self._advance(step, rate)
        return None

    def minimum(self, held_multipliers: list[fmpq]) -> Minimum:
        """The multipliers' dual value for the true kinks, and the point that holds the same terms there."""
        multipliers = self._slopes()
        dual = -fmpq((multipliers * self.true_kink).sum())
        as_doubles = np.where(self.side > 0, self.terms.up, self.terms.down)
        for term, multiplier in zip(self.held, held_multipliers, strict=True):
            if term < self.count:
                dual -= multiplier * self.true_kink[term]
                as_doubles[term] = numbers.quotient(multiplier.p, multiplier.q * self.slope_unit)
        dual = dual / fmpz(2) ** self.kink_shift + self.offset
        if self.hessian is not None:
            dual -= _inner(self.point, self.hessian * self.point) / 2
        step = self._respond(self._system(self.held), [0] * self.width, self._to_kinks(self.true_kink))[0]
        bound = numbers.quotient(dual.p, dual.q * self.slope_unit * self.row_unit)
        return Minimum(bound, self.point + step, self.point, as_doubles)


def minimize(
    quadratic: Quadratic, terms: Terms, unit: Floats, hint: Floats, feasible: Floats
) -> Generator[float, None, Minimum]:
    """Yields the nominal seconds of each step. `unit` is each variable's natural size."""
    method = _ActiveSet(quadratic, terms, unit)
    method.start(hint, feasible)
    count, width = terms.rows.shape
    seconds = 1e-4 + 2e-6 * count + 1e-7 * count * width + 5e-8 * width**3
    yield 3 * seconds
    while (multipliers := method.iterate()) is None:
        yield seconds
    return method.minimum(multipliers)
