"""The quadratic relaxation's state, and the updates of its Cholesky factor as features come and go.

Invariant: the free features are `free[:k]`, each with a sign and on one piece of its curve, and
`table[:k, :k]` is the upper Cholesky factor of G on them, less `concavity` on the diagonal. Every other
feature rests at zero or at a bound.
"""

import math
from typing import NamedTuple

import numpy as np

from plmodels.native import curves, lanes
from plmodels.native.curves import Curve
from plmodels.native.jit import HUGE, add_multiple, copy, dot, kernel
from plmodels.native.reference import by_reference
from plmodels.native.relaxations import state
from plmodels.native.relaxations.quadratic import gram
from plmodels.native.relaxations.quadratic.data import QuadraticData
from plmodels.native.relaxations.state import Basis, Fit

BATCH = 48  # features freed at a time, at most: they share one renewal of the gradient
# A dependent feature gets this pivot, which turns the Newton step into a ray along the dependence.
_SMALLEST_PIVOT = 1e-14

# The pieces of a curve: up to its bend, from there to its flat, and beyond.
_STEEP, _CURVED, _BEYOND = range(3)
_NO_BLOCKER = -1


@by_reference
class Quadratic(NamedTuple):
    data: QuadraticData
    basis: Basis  # k rows and columns are in use
    fit: Fit
    reach: np.ndarray
    curves: np.ndarray
    threshold: np.ndarray  # each curve's slope at zero
    value: np.ndarray
    sign: np.ndarray  # ±1 for a free feature, otherwise 0
    free: np.ndarray
    piece: np.ndarray  # by place in `free`
    concavity: np.ndarray
    descent: np.ndarray  # by place: minus half the objective's gradient
    step: np.ndarray
    offset: np.ndarray  # u, the point less the data's origin
    moved: np.ndarray  # scratch: the features where u is not zero
    gradient: np.ndarray  # half the loss's gradient, Gu − moment
    entering: np.ndarray
    violation: np.ndarray
    inverse: np.ndarray  # scratch


def new(data: QuadraticData) -> Quadratic:
    p, room = len(data.moment), len(data.gram.rows)
    basis, (value, sign, free, piece, concavity) = state.new_basis(
        room, room, [p, p, room, room, room], np.empty
    )
    value[:] = np.clip(0.0, data.lower, data.upper)
    places = (free.view(np.int64), piece.view(np.int64), concavity, np.zeros(room), np.zeros(room))
    rest = (np.zeros(p), np.zeros(p, np.int64), np.zeros(p), np.zeros(BATCH, np.int64), np.zeros(BATCH))
    return Quadratic(
        data,
        basis,
        state.new_fit(p),
        np.array([data.upper, -data.lower]),
        np.zeros((5, p)),
        np.zeros(p),
        value,
        sign,
        *places,
        *rest,
        np.zeros((room, lanes.WIDTH)),
    )


@kernel
def _solve_transposed(table: np.ndarray, vector: np.ndarray, k: int, first: int) -> None:
    for i in range(first, k):
        vector[i] /= table[i, i]
        add_multiple(vector[i + 1 :], -vector[i], table[i, i + 1 :], k - i - 1)


@kernel
def piece_at(curve: Curve, size: float) -> int:
    return _BEYOND if size >= curve.flat else (_CURVED if size >= curve.bend else _STEEP)


@kernel
def _concavity(curve: Curve, piece: int) -> float:
    """Minus half the curve's second derivative."""
    return curve.height / (curve.flat**2 - curve.bend**2) if piece == _CURVED else 0.0


@kernel
def release(qp: Quadratic, j: int, sign: float, piece: int, descent: float) -> None:
    table, k, column = qp.basis.table, qp.basis.used.rows, qp.step
    for place in range(k):
        column[place] = gram.entry(qp.data.gram, qp.free[place], j)
    _solve_transposed(table, column, k, 0)
    for place in range(k):
        table[place, k] = column[place]
    qp.concavity[k] = _concavity(curves.load(qp.curves, j), piece)
    pivot = qp.data.gram.diagonal[j] - qp.concavity[k] - dot(column, column, k)
    table[k, k] = math.sqrt(max(pivot, _SMALLEST_PIVOT))
    qp.free[k], qp.piece[k], qp.descent[k], qp.sign[j] = j, piece, descent, sign
    qp.basis.used.rows = qp.basis.used.width = k + 1
    qp.fit.state.work += k * (k + 60) + 100


@kernel
def fix(qp: Quadratic, place: int) -> None:
    """Take a feature out of the factor, and restore the triangle by Givens rotations."""
    table, k = qp.basis.table, qp.basis.used.rows - 1
    qp.sign[qp.free[place]] = 0.0
    for row in range(place + 1):
        for column in range(place, k):
            table[row, column] = table[row, column + 1]
    for row in range(place, k):
        top, bottom = table[row, row:], table[row + 1, row + 1 :]
        length = math.sqrt(top[0] ** 2 + bottom[0] ** 2)
        cosine, sine = top[0] / length, bottom[0] / length
        top[0] = length
        for i in range(1, k - row):
            above, beneath = top[i], bottom[i]
            top[i], bottom[i - 1] = cosine * above + sine * beneath, cosine * beneath - sine * above
        qp.free[row], qp.piece[row] = qp.free[row + 1], qp.piece[row + 1]
        qp.concavity[row], qp.descent[row] = qp.concavity[row + 1], qp.descent[row + 1]
    qp.basis.used.rows = qp.basis.used.width = k
    qp.fit.state.work += (k - place) * (2 * k + 60) + 100


@kernel
def adopt_curves(qp: Quadratic) -> None:
    """Restore the invariant after curves have changed. An infinitely steep feature drops to zero."""
    for place in range(qp.basis.used.rows - 1, -1, -1):
        j = qp.free[place]
        curve, sign = curves.load(qp.curves, j), qp.sign[j]
        piece = piece_at(curve, abs(qp.value[j]))
        qp.piece[place] = piece
        if curve.tail >= HUGE or _concavity(curve, piece) != qp.concavity[place]:
            fix(qp, place)
            if curve.tail < HUGE:
                release(qp, j, sign, piece, 0.0)
    for j in range(len(qp.value)):
        if qp.curves[curves.TAIL, j] >= HUGE:
            qp.value[j] = 0.0


@kernel
def blocked(qp: Quadratic, j: int, direction: float) -> bool:
    return qp.value[j] >= qp.data.upper[j] if direction > 0 else qp.value[j] <= qp.data.lower[j]


@kernel
def _ratio_test(qp: Quadratic) -> tuple[float, int, float]:
    """(share of the Newton step, the place that stops it or _NO_BLOCKER, the magnitude at which it stops)."""
    share, blocker, resting = 1.0, _NO_BLOCKER, 0.0
    for place in range(qp.basis.used.rows):
        j, piece = qp.free[place], qp.piece[place]
        curve, sign = curves.load(qp.curves, j), qp.sign[j]
        growth = sign * qp.step[place]
        if growth > 0:
            end = curve.bend if piece == _STEEP else (curve.flat if piece == _CURVED else HUGE)
            end = min(end, qp.data.upper[j] if sign > 0 else -qp.data.lower[j])
        else:
            end = 0.0 if piece == _STEEP else (curve.bend if piece == _CURVED else curve.flat)
            end = max(end, qp.data.lower[j] if sign > 0 else -qp.data.upper[j])
        distance = max((end - sign * qp.value[j]) * np.sign(growth), 0.0)
        if distance < share * abs(growth):
            share, blocker, resting = distance / abs(growth), place, end
    return share, blocker, resting


@kernel
def newton_step(qp: Quadratic) -> bool:
    """Step towards the minimum on the current pieces. True if it gets there."""
    table, k, step = qp.basis.table, qp.basis.used.rows, qp.step
    copy(step, qp.descent, k)
    _solve_transposed(table, step, k, 0)
    for i in range(k - 1, -1, -1):
        step[i] = (step[i] - dot(table[i, i + 1 :], step[i + 1 :], k - i - 1)) / table[i, i]
    share, blocker, resting = _ratio_test(qp)
    for place in range(k):
        qp.value[qp.free[place]] += share * step[place]
        qp.descent[place] *= 1.0 - share
    qp.fit.state.work += k * (k + 150) + 100
    if blocker == _NO_BLOCKER:
        return True
    j, descent = qp.free[blocker], qp.descent[blocker]
    sign, direction = qp.sign[j], step[blocker]
    piece = qp.piece[blocker] + (1 if sign * direction > 0 else -1)
    qp.value[j] = sign * resting
    fix(qp, blocker)
    if resting > 0.0 and not blocked(qp, j, direction):
        release(qp, j, sign, piece, descent)
    return False


@kernel
def measure_unexplained(qp: Quadratic) -> None:
    """Put in `step` the length of what the other free features leave of each."""
    table, k, rows = qp.basis.table, qp.basis.used.rows, qp.inverse
    for first in range(0, k, lanes.WIDTH):  # eight rows of the factor's inverse at a time
        places, squares = lanes.places(first), lanes.spread(0.0)
        for i in range(first, k):
            lanes.store(rows, i, 0, lanes.where_below((places - i) * (places - i), 1.0, 1.0))
        for i in range(first, k):
            solved = lanes.load(rows, i, 0) * (1.0 / table[i, i])
            squares = squares + solved * solved
            for later in range(i + 1, k):
                lanes.store(rows, later, 0, lanes.load(rows, later, 0) - solved * table[i, later])
        lanes.store(rows, 0, 0, squares)
        for place in range(first, min(first + lanes.WIDTH, k)):
            qp.step[place] = 1.0 / math.sqrt(rows[0, place - first])
    qp.fit.state.work += k * (k * k // 16 + 2 * k + 50)
