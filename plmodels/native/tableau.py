"""A dense simplex tableau for  min Σ over terms of (up × value if value > 0, else down × value).

A term is a data row, whose value is its score less its target, or a working variable in a slot, whose
value is its coefficient. Variables outside the slots are zero. There are as many *held* terms as slots:
each is pinned at its kink, or a variable at its bound, and together they fix the point.

Invariant: `table[c, t]` is how term t moves when the c-th held term moves by one and the other held terms
stay; `gradient[c]` is `table[c] · slope`; `slope` is zero for held terms. Every basis is feasible, so any
slopes can be minimised from any basis.
"""

from typing import NamedTuple

import numpy as np

from plmodels.native.jit import HUGE, add_multiple, aligned, copy, dot, fill, inline, kernel, padded
from plmodels.native.state import Basis, new_basis

_SMALLEST_PIVOT = 1e-11


class Tableau(NamedTuple):
    basis: Basis  # shape: (slots in use, terms rounded up)
    rows: int  # data rows; slot s is term rows + s
    value: np.ndarray
    side: np.ndarray  # +1 or −1: which side of its kink a term is on; 0 if held
    slope: np.ndarray
    up: np.ndarray
    down: np.ndarray
    gradient: np.ndarray
    norm: np.ndarray  # squared length of each table row, for steepest-edge pricing
    held: np.ndarray
    variable: np.ndarray  # what each slot holds
    lower: np.ndarray  # each slot's bounds
    upper: np.ndarray
    bounded: bool
    pivot_row: np.ndarray  # scratch
    keys: np.ndarray  # scratch for the line search
    leaders: np.ndarray


def new_tableau(rows: int, slots: int, bounded: bool) -> Tableau:
    stride = padded(rows + slots)
    basis, vectors = new_basis(slots, stride, [stride] * 5 + [padded(slots)] * 6)
    value, side, slope, up, down, gradient, norm, held, variable, lower, upper = vectors
    indices = (held.view(np.int64), variable.view(np.int64))
    scratch = (aligned(stride), aligned(stride).view(np.int64), np.zeros(stride // 32, np.int64))
    return Tableau(
        basis, rows, value, side, slope, up, down, gradient, norm, *indices, lower, upper, bounded, *scratch
    )  # type: ignore[call-arg]


@inline
def place(tab: Tableau, term: int, side: float) -> None:
    tab.side[term] = side
    tab.slope[term] = tab.up[term] if side > 0 else (tab.down[term] if side < 0 else 0.0)


@inline
def _resize(tab: Tableau, slots: int) -> None:
    tab.basis.shape[0], tab.basis.shape[1] = slots, (tab.rows + slots + 31) & ~31


@kernel
def empty(tab: Tableau, target: np.ndarray) -> None:
    """Start again from zero, with no variables."""
    _resize(tab, 0)
    for term in range(len(tab.value)):
        tab.value[term] = -target[term] if term < tab.rows else 0.0
        place(tab, term, np.sign(tab.value[term]))


@inline
def one_sided_slopes(tab: Tableau, term: int) -> tuple[float, float]:
    """A held term's own slopes to its right and to its left."""
    if not tab.bounded or term < tab.rows:
        return tab.up[term], tab.down[term]
    value, slot = tab.value[term], term - tab.rows
    right = HUGE if value >= tab.upper[slot] else (tab.up[term] if value >= 0 else tab.down[term])
    left = -HUGE if value <= tab.lower[slot] else (tab.down[term] if value <= 0 else tab.up[term])
    return right, left


@kernel
def admit(tab: Tableau, variable: int, lower: float, upper: float) -> None:
    """Give a slot to a variable, held at zero, whose data column the caller has put in the next table row."""
    slot, old_width = tab.basis.shape[0], tab.basis.shape[1]
    _resize(tab, slot + 1)
    table, width, term = tab.basis.table, tab.basis.shape[1], tab.rows + slot
    column = table[slot]
    fill(column[tab.rows :], 0.0, width - tab.rows)
    for c in range(slot):
        fill(table[c, old_width:], 0.0, width - old_width)
        if tab.held[c] < tab.rows:
            add_multiple(column, -column[tab.held[c]], table[c], width)
    column[term] = 1.0
    tab.value[term] = tab.side[term] = tab.slope[term] = 0.0
    tab.held[slot], tab.variable[slot], tab.lower[slot], tab.upper[slot] = term, variable, lower, upper
    tab.gradient[slot], tab.norm[slot] = dot(column, tab.slope, width), dot(column, column, width)


@kernel
def dismiss(tab: Tableau, c: int) -> None:
    """Free the slot of the variable that column c holds at zero. The last column and slot fill the gaps."""
    table, last = tab.basis.table, tab.basis.shape[0] - 1
    term, last_term = tab.held[c], tab.rows + last
    copy(table[c], table[last], tab.basis.shape[1])
    tab.held[c], tab.gradient[c], tab.norm[c] = tab.held[last], tab.gradient[last], tab.norm[last]
    for other in range(last):
        table[other, term] = table[other, last_term]
        table[other, last_term] = 0.0
        if tab.held[other] == last_term:
            tab.held[other] = term
    for by_term in (tab.value, tab.side, tab.slope, tab.up, tab.down):
        by_term[term] = by_term[last_term]
        by_term[last_term] = 0.0
    slot = term - tab.rows
    tab.variable[slot], tab.lower[slot], tab.upper[slot] = (
        tab.variable[last],
        tab.lower[last],
        tab.upper[last],
    )
    _resize(tab, last)


@inline
def set_slopes(tab: Tableau, term: int, up: float, down: float) -> None:
    before = tab.slope[term]
    tab.up[term], tab.down[term] = up, down
    place(tab, term, tab.side[term])
    if tab.slope[term] != before:
        for c in range(tab.basis.shape[0]):
            tab.gradient[c] += (tab.slope[term] - before) * tab.basis.table[c, term]


@inline
def _steepest_edge(tab: Tableau, tolerance: float) -> tuple[int, float, float]:
    """(column, direction, rate of change) of the best way down; column −1 at the minimum."""
    best, best_score = -1, 0.0
    for c in range(tab.basis.shape[0]):
        right, left = one_sided_slopes(tab, tab.held[c])
        fall = max(-(tab.gradient[c] + right), tab.gradient[c] + left, 0.0)
        score = (fall * fall - tolerance * tolerance * (1.0 + 1e-4 * tab.norm[c])) / tab.norm[c]
        if score > best_score:
            best, best_score = c, score
    if best < 0:
        return -1, 0.0, 0.0
    right, left = one_sided_slopes(tab, tab.held[best])
    if tab.gradient[best] + right < 0:
        return best, 1.0, tab.gradient[best] + right
    return best, -1.0, -(tab.gradient[best] + left)


@inline
def _first_bound(tab: Tableau, c: int, direction: float) -> tuple[int, float, float]:
    """(term, step, bound) of the first variable to reach a bound."""
    first, shortest, limit = -1, HUGE, 0.0
    for slot in range(tab.basis.shape[0] if tab.bounded else 0):
        term = tab.rows + slot
        speed = direction * tab.basis.table[c, term]
        bound = tab.upper[slot] if speed > 0 else tab.lower[slot]
        if tab.side[term] != 0 and abs(speed) > _SMALLEST_PIVOT and abs(bound) < HUGE:
            step = max((bound - tab.value[term]) / speed, 0.0)
            if step < shortest:
                first, shortest, limit = term, step, bound
    return first, shortest, limit


@inline
def _largest(keys: np.ndarray, length: int) -> int:
    largest = 0
    for i in range(length):
        largest = max(largest, keys[i])
    return largest


@inline
def _rank_kinks(tab: Tableau, column: np.ndarray, direction: float, mask: int) -> None:
    """Key each term by 1 / (step to its kink), with its index in the low bits: a maximum then finds both."""
    side, value, keys = tab.side, tab.value, tab.keys
    for term in range(tab.basis.shape[1]):
        speed = -direction * side[term] * column[term]
        nearness = np.float64(speed / max(side[term] * value[term], 1e-100))
        keys[term] = (nearness.view(np.int64) & ~mask) | term if speed > _SMALLEST_PIVOT else 0


@inline
def _line_search(
    tab: Tableau, c: int, direction: float, rate: float, tolerance: float
) -> tuple[int, float, float]:
    """Pass kinks while the objective falls (Barrodale and Roberts). Returns (term, step, its new value)."""
    column, width = tab.basis.table[c], tab.basis.shape[1]
    mask, shift = 63, 5
    while mask < width:
        mask = 2 * mask + 1
    while 4 ** (shift + 1) < width:
        shift += 1
    _rank_kinks(tab, column, direction, mask)
    block, blocks = 1 << shift, ((width - 1) >> shift) + 1
    for b in range(blocks):  # a two-level tournament, so that each kink costs √width
        tab.leaders[b] = _largest(tab.keys[b << shift :], min(block, width - (b << shift)))
    blocker, room, bound = _first_bound(tab, c, direction)
    while True:
        key = _largest(tab.leaders, blocks)
        term = key & mask
        step = max(-tab.value[term] / (direction * column[term]), 0.0) if key > 0 else HUGE
        if step >= room:
            return blocker, room, bound
        rate += (tab.up[term] - tab.down[term]) * abs(column[term])
        if rate >= -tolerance:
            return term, step, 0.0
        place(tab, term, -tab.side[term])
        tab.keys[term] = 0
        start = term >> shift << shift
        tab.leaders[term >> shift] = _largest(tab.keys[start:], min(block, width - start))


@inline
def _exchange(tab: Tableau, c: int, term: int) -> None:
    """Make column c hold `term`, and renew every gradient and norm in the same pass."""
    table, width, slope = tab.basis.table, tab.basis.shape[1], tab.slope
    pivot_row, scale = tab.pivot_row, 1.0 / table[c, term]
    for t in range(width):  # a copy outside the table, or the loop below would not be vectorised
        pivot_row[t] = table[c, t] * scale
        table[c, t] = 0.0
    pivot_row[term], tab.held[c] = 1.0, term
    for other in range(tab.basis.shape[0]):
        row = table[other]
        factor, gradient, norm = -1.0 if other == c else row[term], 0.0, 0.0
        for t in range(width):
            entry = row[t] - factor * pivot_row[t]
            row[t] = entry
            gradient += entry * slope[t]
            norm += entry * entry
        tab.gradient[other], tab.norm[other] = gradient, norm


@inline
def rounding_level(tab: Tableau) -> float:
    """A smaller rate of change is rounding error. It shrinks with the slopes, as separable classes need."""
    mass = 0.0
    for term in range(tab.basis.shape[1]):
        mass += abs(tab.slope[term])
    return 1e-11 * min(mass, 1.0) + 1e-15


@kernel
def descend(tab: Tableau, most: int) -> int:
    """Pivot to the minimum. Returns the number of pivots: `most` if it ran out, −1 if there is no minimum."""
    for pivots in range(most):
        tolerance = rounding_level(tab)
        c, direction, rate = _steepest_edge(tab, tolerance)
        if c < 0:
            return pivots
        released = tab.held[c]
        place(tab, released, np.sign(tab.value[released]) if tab.value[released] != 0 else direction)
        term, step, resting = _line_search(tab, c, direction, rate, tolerance)
        if term < 0:
            return -1
        add_multiple(tab.value, direction * step, tab.basis.table[c], tab.basis.shape[1])
        tab.value[term] = resting
        place(tab, term, 0.0)
        _exchange(tab, c, term)
    return most
