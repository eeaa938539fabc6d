"""A dense simplex tableau for  min Σ over terms of (up × value if value > 0, else down × value).

A term is a data row, whose value is its score less its target, or a working variable in a slot, whose
value is its coefficient. Variables outside the slots are zero. There are as many nonbasic terms as slots:
each is pinned at its kink, or a variable at its bound, and together they fix the point.

Invariant: `table[c, t]` is how term t moves when the c-th nonbasic term moves by one and the others stay;
`reduced_cost[c]` is `table[c] · slope`; `slope` is zero for nonbasic terms. Every basis is feasible, so any
slopes can be minimised from any basis.
"""

from typing import Any, NamedTuple

import numpy as np

from plmodels.native.jit import HUGE, add_multiple, aligned, copy, dot, fill, inline, kernel, padded
from plmodels.native.reference import by_reference
from plmodels.native.relaxations.state import Basis, new_basis

NO_TERM = NO_COLUMN = NO_SAMPLE = -1
UNBOUNDED = -1  # in place of a number of pivots

_SMALLEST_PIVOT = 1e-11  # entries are about 1, so a smaller one is mostly rounding error
_DUAL_TOLERANCE = 1e-11  # over the slopes' total: a few hundred pivots' rounding error
_LONG_EDGE = 1e-4  # past a length of 100, an edge's reduced cost is less exact in proportion

_STATE = np.dtype(
    [
        ("rows", np.int64),  # data rows; slot s is term rows + s
        ("origin", np.int64),  # which sample they are
    ]
)


@by_reference
class Tableau(NamedTuple):
    basis: Basis  # one row for each slot in use; its width is the number of terms, rounded up
    state: Any
    case: np.ndarray  # which of the problem's rows each data row is
    value: np.ndarray
    side: np.ndarray  # +1 or −1: which side of its kink a term is on; 0 if nonbasic
    slope: np.ndarray
    up: np.ndarray
    down: np.ndarray
    reduced_cost: np.ndarray
    norm: np.ndarray  # squared length of each table row, for steepest-edge pricing
    nonbasic: np.ndarray
    variable: np.ndarray  # what each slot holds
    lower: np.ndarray  # each slot's bounds
    upper: np.ndarray
    bounded: bool  # a nonbasic variable may rest away from zero
    sampled: bool  # the data rows are a sample
    pivot_row: np.ndarray  # scratch; after UNBOUNDED, the direction in which the terms can move for ever
    keys: np.ndarray  # scratch for the ratio test
    leaders: np.ndarray


def new_tableau(rows: int, slots: int, bounded: bool, sampled: bool) -> Tableau:
    stride = padded(rows + slots)
    basis, vectors = new_basis(slots, stride, [stride] * 5 + [padded(slots)] * 6 + [stride * sampled])
    value, side, slope, up, down, reduced_cost, norm, nonbasic, variable, lower, upper, case = vectors
    state = basis.header[2:4].view(_STATE)[0]
    state["rows"] = 0 if sampled else rows
    indices = (nonbasic.view(np.int64), variable.view(np.int64))
    scratch = (aligned(stride), aligned(stride).view(np.int64), np.zeros(stride // 32, np.int64))
    return Tableau(
        basis,
        state,
        case.view(np.int64) if sampled else np.arange(rows),
        value,
        side,
        slope,
        up,
        down,
        reduced_cost,
        norm,
        *indices,
        lower,
        upper,
        bounded or sampled,
        sampled,
        *scratch,
    )  # type: ignore[call-arg]


@kernel
def place(tab: Tableau, term: int, side: float) -> None:
    tab.side[term] = side
    tab.slope[term] = tab.up[term] if side > 0 else (tab.down[term] if side < 0 else 0.0)


@inline
def slope_at(tab: Tableau, term: int, value: float) -> float:
    return tab.up[term] if value > 0 else tab.down[term]


@inline
def appraise(tab: Tableau, c: int) -> None:
    column, width = tab.basis.table[c], tab.basis.used.width
    tab.reduced_cost[c], tab.norm[c] = dot(column, tab.slope, width), dot(column, column, width)


@kernel
def _resize(tab: Tableau, slots: int) -> None:
    tab.basis.used.rows, tab.basis.used.width = slots, (tab.state.rows + slots + 31) & ~31


@kernel
def empty(tab: Tableau, target: np.ndarray) -> None:
    """Start again from zero, with no variables."""
    if tab.sampled:
        tab.state.rows, tab.state.origin = 0, NO_SAMPLE
    _resize(tab, 0)
    for term in range(len(tab.value)):
        tab.value[term] = -target[term] if term < tab.state.rows else 0.0
        place(tab, term, np.sign(tab.value[term]))


@kernel
def _shift(tab: Tableau, by_term: np.ndarray, before: int, length: int) -> None:
    slots = tab.basis.used.rows
    copy(tab.pivot_row, by_term[before:], slots)
    fill(by_term, 0.0, length)
    copy(by_term[tab.state.rows :], tab.pivot_row, slots)


@kernel
def set_rows(tab: Tableau, rows: int) -> None:
    """Make way for this many other data rows, all blank, and keep what concerns the slots."""
    before, tab.state.rows = tab.state.rows, rows
    _resize(tab, tab.basis.used.rows)
    for by_term in (tab.value, tab.side, tab.slope, tab.up, tab.down):
        _shift(tab, by_term, before, len(by_term))
    for c in range(tab.basis.used.rows):
        _shift(tab, tab.basis.table[c], before, tab.basis.used.width)
        tab.nonbasic[c] += (rows - before) * (tab.nonbasic[c] >= before)


@kernel
def unpin(tab: Tableau) -> None:
    """Make every variable nonbasic where it is. The data rows are then out of date."""
    rows, slots = tab.state.rows, tab.basis.used.rows
    for slot in range(slots):
        fill(tab.basis.table[slot, rows:], 0.0, slots)
        tab.basis.table[slot, rows + slot], tab.nonbasic[slot] = 1.0, rows + slot
        place(tab, rows + slot, 0.0)


@kernel
def coefficients(
    tab: Tableau, atoms: np.ndarray, values: np.ndarray, coef: np.ndarray, size: np.ndarray
) -> None:
    """Write each class's coefficients, and each feature's size, for these values of the slots."""
    fill(size, 0.0, len(size))
    for k in range(len(coef)):
        fill(coef[k], 0.0, coef.shape[1])
    for slot in range(tab.basis.used.rows):
        j, atom = divmod(tab.variable[slot], len(atoms))
        size[j] += abs(values[slot])
        for k in range(len(coef)):
            coef[k, j] += values[slot] * atoms[atom, k]


@kernel
def multipliers(tab: Tableau, speck: float, result: np.ndarray, terms: int) -> None:
    """Write those of the first so many terms. A data row's lies within its slopes, and is no mere speck."""
    copy(result, tab.slope, terms)
    for c in range(tab.basis.used.rows):
        term, multiplier = tab.nonbasic[c], -tab.reduced_cost[c]
        if term < tab.state.rows:
            result[term] = min(max(multiplier * (abs(multiplier) > speck), tab.down[term]), tab.up[term])
        elif term < terms:
            result[term] = multiplier


@kernel
def one_sided_slopes(tab: Tableau, term: int) -> tuple[float, float]:
    """A nonbasic term's own slopes to its right and to its left."""
    if not tab.bounded or term < tab.state.rows:
        return tab.up[term], tab.down[term]
    value, slot = tab.value[term], term - tab.state.rows
    right = HUGE if value >= tab.upper[slot] else (tab.up[term] if value >= 0 else tab.down[term])
    left = -HUGE if value <= tab.lower[slot] else (tab.down[term] if value <= 0 else tab.up[term])
    return right, left


@kernel
def add_variable(tab: Tableau, variable: int, lower: float, upper: float) -> None:
    """Give a slot to a variable at zero, whose data column the caller has put in the next table row."""
    slot, old_width = tab.basis.used.rows, tab.basis.used.width
    _resize(tab, slot + 1)
    table, width, term = tab.basis.table, tab.basis.used.width, tab.state.rows + slot
    column = table[slot]
    fill(column[tab.state.rows :], 0.0, width - tab.state.rows)
    for c in range(slot):
        fill(table[c, old_width:], 0.0, width - old_width)
        if tab.nonbasic[c] < tab.state.rows:
            add_multiple(column, -column[tab.nonbasic[c]], table[c], width)
    column[term] = 1.0
    tab.value[term] = tab.side[term] = tab.slope[term] = 0.0
    tab.nonbasic[slot], tab.variable[slot], tab.lower[slot], tab.upper[slot] = term, variable, lower, upper
    appraise(tab, slot)


@kernel
def drop_variable(tab: Tableau, c: int) -> None:
    """Free the slot of the variable that column c holds at zero. The last column and slot fill the gaps."""
    table, last = tab.basis.table, tab.basis.used.rows - 1
    term, last_term = tab.nonbasic[c], tab.state.rows + last
    copy(table[c], table[last], tab.basis.used.width)
    tab.nonbasic[c], tab.reduced_cost[c], tab.norm[c] = (
        tab.nonbasic[last],
        tab.reduced_cost[last],
        tab.norm[last],
    )
    for other in range(last):
        table[other, term] = table[other, last_term]
        table[other, last_term] = 0.0
        if tab.nonbasic[other] == last_term:
            tab.nonbasic[other] = term
    for by_term in (tab.value, tab.side, tab.slope, tab.up, tab.down):
        by_term[term] = by_term[last_term]
        by_term[last_term] = 0.0
    slot = term - tab.state.rows
    tab.variable[slot], tab.lower[slot], tab.upper[slot] = (
        tab.variable[last],
        tab.lower[last],
        tab.upper[last],
    )
    _resize(tab, last)


@kernel
def set_slopes(tab: Tableau, term: int, up: float, down: float) -> None:
    before = tab.slope[term]
    tab.up[term], tab.down[term] = up, down
    place(tab, term, tab.side[term])
    if tab.slope[term] != before:
        for c in range(tab.basis.used.rows):
            tab.reduced_cost[c] += (tab.slope[term] - before) * tab.basis.table[c, term]


@kernel
def _steepest_edge(tab: Tableau, tolerance: float) -> tuple[int, float, float]:
    """(column, direction, rate of change) of the best way down; NO_COLUMN at the minimum."""
    best, best_score = NO_COLUMN, 0.0
    for c in range(tab.basis.used.rows):
        right, left = one_sided_slopes(tab, tab.nonbasic[c])
        fall = max(-(tab.reduced_cost[c] + right), tab.reduced_cost[c] + left, 0.0)
        score = (fall * fall - tolerance * tolerance * (1.0 + _LONG_EDGE * tab.norm[c])) / tab.norm[c]
        if score > best_score:
            best, best_score = c, score
    if best == NO_COLUMN:
        return NO_COLUMN, 0.0, 0.0
    right, left = one_sided_slopes(tab, tab.nonbasic[best])
    if tab.reduced_cost[best] + right < 0:
        return best, 1.0, tab.reduced_cost[best] + right
    return best, -1.0, -(tab.reduced_cost[best] + left)


@kernel
def _first_bound(tab: Tableau, c: int, direction: float) -> tuple[int, float, float]:
    """(term, step, bound) of the first variable to reach a bound."""
    first, shortest, limit = NO_TERM, HUGE, 0.0
    for slot in range(tab.basis.used.rows if tab.bounded else 0):
        term = tab.state.rows + slot
        speed = direction * tab.basis.table[c, term]
        bound = tab.upper[slot] if speed > 0 else tab.lower[slot]
        if tab.side[term] != 0 and abs(speed) > _SMALLEST_PIVOT and abs(bound) < HUGE:
            step = max((bound - tab.value[term]) / speed, 0.0)
            if step < shortest:
                first, shortest, limit = term, step, bound
    return first, shortest, limit


@kernel
def _largest(keys: np.ndarray, length: int) -> int:
    largest = 0
    for i in range(length):
        largest = max(largest, keys[i])
    return largest


@kernel
def _rank_kinks(tab: Tableau, column: np.ndarray, direction: float, mask: int) -> None:
    """Key each term by 1 / (step to its kink), with its index in the low bits: a maximum then finds both."""
    side, value, keys = tab.side, tab.value, tab.keys
    for term in range(tab.basis.used.width):
        speed = -direction * side[term] * column[term]
        nearness = np.float64(speed / max(side[term] * value[term], 1e-100))
        keys[term] = (nearness.view(np.int64) & ~mask) | term if speed > _SMALLEST_PIVOT else 0


@kernel
def _ratio_test(
    tab: Tableau, c: int, direction: float, rate: float, tolerance: float
) -> tuple[int, float, float]:
    """Pass kinks while the objective falls (the long step). Returns (term, step, its new value)."""
    column, width = tab.basis.table[c], tab.basis.used.width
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


@kernel
def _pivot(tab: Tableau, c: int, term: int) -> None:
    """Make column c hold `term`, and renew every reduced cost and norm in the same pass."""
    table, width, slope = tab.basis.table, tab.basis.used.width, tab.slope
    pivot_row, scale = tab.pivot_row, 1.0 / table[c, term]
    for t in range(width):  # a copy outside the table, or the loop below would not be vectorised
        pivot_row[t] = table[c, t] * scale
        table[c, t] = 0.0
    pivot_row[term], tab.nonbasic[c] = 1.0, term
    for other in range(tab.basis.used.rows):
        row = table[other]
        factor, cost, norm = -1.0 if other == c else row[term], 0.0, 0.0
        for t in range(width):
            entry = row[t] - factor * pivot_row[t]
            row[t] = entry
            cost += entry * slope[t]
            norm += entry * entry
        tab.reduced_cost[other], tab.norm[other] = cost, norm


@kernel
def rounding_level(tab: Tableau) -> float:
    """A smaller rate of change is rounding error. It shrinks with the slopes, as separable classes need."""
    mass = 0.0
    for term in range(tab.basis.used.width):
        mass += abs(tab.slope[term])
    return _DUAL_TOLERANCE * min(mass, 1.0) + 1e-15


@kernel
def descend(tab: Tableau, most: int) -> int:
    """Pivot to the minimum. Returns the number of pivots: `most` if it ran out, or UNBOUNDED."""
    for pivots in range(most):
        tolerance = rounding_level(tab)
        c, direction, rate = _steepest_edge(tab, tolerance)
        if c == NO_COLUMN:
            return pivots
        released = tab.nonbasic[c]
        place(tab, released, np.sign(tab.value[released]) if tab.value[released] != 0 else direction)
        term, step, resting = _ratio_test(tab, c, direction, rate, tolerance)
        if term == NO_TERM:
            fill(tab.pivot_row, 0.0, tab.basis.used.width)
            add_multiple(tab.pivot_row, direction, tab.basis.table[c], tab.basis.used.width)
            return UNBOUNDED
        add_multiple(tab.value, direction * step, tab.basis.table[c], tab.basis.used.width)
        tab.value[term] = resting
        place(tab, term, 0.0)
        _pivot(tab, c, term)
    return most
