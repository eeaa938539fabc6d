"""A tall problem's tableau holds a weighted sample of the rows, so that a pivot does not pass over them all.

Near a point, the *origin*, a row's loss is a straight line until its error reaches the kink. The sample's
last row is the sum of those lines over all rows that were left out. A row that was drawn with the chance π
stands in for their kinks: its own is 1/π times as sharp. The rows nearest to their kinks are always drawn,
so this model is exact near the origin, and right on average far from it.

Its minimum becomes the next origin, which is several times nearer to the true minimum. A minimum at which the
true loss has not followed the model is given up for the best point on the way there.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from plmodels.native.jit import add_multiple, copy, dot, fill, kernel, record
from plmodels.native.reference import by_reference
from plmodels.native.relaxations.linear import tableau
from plmodels.native.relaxations.linear.data import LinearData, add_scores
from plmodels.native.relaxations.linear.tableau import Tableau

# Below any of these, pivots on all rows are as quick.
_FEWEST_ROWS, _FEWEST_CELLS, _FEWEST_ROWS_A_FEATURE = 5000, 400_000, 40
# Rows that are surely drawn, for each feature in use: the model's error is about the root of one over this.
_SURE_A_FEATURE = 12
_SURE_SHARES = 1 / 400, 1 / 8  # of all rows: the least and the most
_BINS, _BIN_SHIFT = 4096, 51  # a distance's bin is its square's exponent and first binary digit
_BLOCK = 512  # rows of the tableau that are made at a time
_LEAST_KEPT = 0.25  # of the model's gain: a step that keeps less is cut short
_BISECTIONS, _MOST_SHRINKINGS = 8, 60
_RAY = 4.0  # times the point's size: how far to follow a direction in which the model has no minimum
_FARTHEST = 1e11  # a larger coefficient shows that the true objective has none either
_PASS = 3.0  # work for each cell of a table that is too large for the cache
WORK_A_SOLVE = 40  # for each cell of the columns in use: five samples, of three passes each

_STATE = np.dtype(
    [
        ("origin", np.int64),  # counts them: a saved tableau with an earlier number needs a new sample
        ("features", np.int64),  # in use
        ("entering", np.int64),  # variables that the latest pricing found
        ("work", np.float64),
    ]
)


@by_reference
class Sample(NamedTuple):
    state: Any
    errors: np.ndarray  # by case
    dual: np.ndarray  # by case: the slope of each one's line or, if it was drawn, its multiplier
    origin: np.ndarray  # each term's value there
    leverage: (
        np.ndarray
    )  # by row: how far its error moves, as a sum of squares over the directions met so far
    met: np.ndarray  # by feature: whether that sum holds it
    # All the rest is scratch.
    bins: np.ndarray  # by case; for a nonbasic one, −1 − its column
    chances: np.ndarray  # by bin
    by_term: np.ndarray
    coef: np.ndarray  # (classes, features)
    size: np.ndarray
    features: np.ndarray  # those in use
    place: np.ndarray  # by slot: where its feature stands among them
    factors: np.ndarray  # (2, slots)
    cells: np.ndarray  # (features in use, _BLOCK)


@kernel
def _sure_rows(n: int, features: int) -> float:
    return min(max(_SURE_A_FEATURE * features, _SURE_SHARES[0] * n, 100.0), _SURE_SHARES[1] * n)


def most_rows(data: LinearData, slots: int) -> int:
    """That a sample can have; 0 if the tableau is to hold them all."""
    (features, n), classes = data.columns.shape, data.atoms.shape[1]
    if n < max(_FEWEST_ROWS, _FEWEST_ROWS_A_FEATURE * features) or classes * n * features < _FEWEST_CELLS:
        return 0
    sure = _sure_rows(n, features)
    return classes * math.ceil(sure * (2 + math.log(n / sure)) + 2) + slots + 1


def new_sample(data: LinearData, tab: Tableau) -> Sample:
    """For a tableau that holds every row, only `errors` and `dual` have any length."""
    features, n = (length * tab.sampled for length in data.columns.shape)
    slots, terms = (length * tab.sampled for length in tab.basis.table.shape)
    classes = data.atoms.shape[1]
    return Sample(
        record(_STATE),
        np.zeros(len(data.target)),
        np.zeros(len(data.target)),
        np.zeros(terms),
        np.ones(n),
        np.zeros(features),
        np.zeros(classes * n, np.int32),
        np.zeros(_BINS * tab.sampled),
        np.zeros(terms),
        np.zeros((classes, features)),
        np.zeros(features),
        np.zeros(features, np.int64),
        np.zeros(slots, np.int64),
        np.zeros((2, slots)),
        np.zeros((features, _BLOCK)),
    )


@kernel
def _add_scores(sample: Sample, tab: Tableau, data: LinearData, values: np.ndarray, to: np.ndarray) -> None:
    tableau.coefficients(tab, data.atoms, values, sample.coef, sample.size)
    sample.state.work += _PASS * add_scores(data, sample.coef, sample.size, to)


@kernel
def _take_errors(sample: Sample, tab: Tableau, data: LinearData) -> None:
    """At the tableau's point."""
    for case in range(len(sample.errors)):
        sample.errors[case] = -data.perturbed[case]
    _add_scores(sample, tab, data, tab.value[tab.state.rows :], sample.errors)
    for c in range(tab.basis.used.rows):
        if tab.nonbasic[c] < tab.state.rows:
            sample.errors[tab.case[tab.nonbasic[c]]] = 0.0


@kernel
def _list_features(sample: Sample, tab: Tableau, data: LinearData) -> None:
    count, places = 0, sample.size
    fill(places, -1.0, len(places))
    for slot in range(tab.basis.used.rows):
        j = tab.variable[slot] // len(data.atoms)
        if places[j] < 0.0:
            places[j], sample.features[count], count = count, j, count + 1
        sample.place[slot], column = int(places[j]), data.columns[j]
        for i in range(0 if sample.met[j] else len(column)):
            sample.leverage[i] += column[i] * column[i]
        sample.met[j] = 1.0
    sample.state.features = count


@kernel
def _draw_class(sample: Sample, tab: Tableau, data: LinearData, first: int, count: int) -> int:
    """Draw from the cases from `first` on, after `count` others. Returns the new count.

    Of two chances that add up, one falls with the rank of the distance to the kink. The other follows the
    leverage, or a column with few large cells might have none of them drawn.
    """
    n, chances, leverage = len(sample.leverage), sample.chances, sample.leverage
    bins, up, down = sample.bins[first:], data.up[first:], data.down[first:]
    sure, total, rank, due = _sure_rows(n, sample.state.features), 1e-300, 0.0, 0.5
    fill(chances, 0.0, _BINS)
    for i in range(n):
        chances[np.uint32(max(bins[i], 0))] += up[i] > down[i]
        total += (up[i] - down[i]) * leverage[i]
    for b in range(_BINS):
        rank += chances[b]
        chances[b] = sure / max(rank, sure)
    for i in range(n):
        chance = 1.0
        if bins[i] >= 0:
            by_rank = chances[np.uint32(bins[i])] * (up[i] > down[i])
            chance = min(by_rank + (up[i] - down[i]) * leverage[i] * (sure / total), 1.0)
        due += chance
        if due >= 1.0:
            tab.case[count], sample.by_term[count] = first + i, 1.0 / chance
            due, count = due - 1.0, count + 1
    return count


@kernel
def _draw(sample: Sample, tab: Tableau, data: LinearData) -> None:
    """Choose the rows, with the nonbasic ones among them, and state their terms and the sum of the others."""
    n, errors, dual, count = len(sample.leverage), sample.errors, sample.dual, 0
    for first in range(0, len(errors), n):
        own, bins = errors[first:], sample.bins[first:]
        for i in range(n):
            bins[i] = (
                np.float64(own[i] * own[i] / sample.leverage[i]).view(np.int64) >> _BIN_SHIFT & _BINS - 1
            )
    for c in range(tab.basis.used.rows):
        if tab.nonbasic[c] < tab.state.rows:
            sample.bins[tab.case[tab.nonbasic[c]]] = -1 - c
    for first in range(0, len(errors), n):
        count = _draw_class(sample, tab, data, first, count)
    tableau.set_rows(tab, count + 1)
    for case in range(len(errors)):
        up, down = data.up[case], data.down[case]
        dual[case] = up if errors[case] > 0.0 else down
    for term in range(count):
        case = tab.case[term]
        extra = (sample.by_term[term] - 1.0) * (data.up[case] - data.down[case])
        above, nonbasic = errors[case] > 0.0, sample.bins[case] < 0
        tab.up[term], tab.down[term] = data.up[case] + extra * (not above), data.down[case] - extra * above
        tab.value[term], dual[case] = errors[case], 0.0
        tableau.place(tab, term, 0.0 if nonbasic else (1.0 if above else -1.0))
        if nonbasic:
            tab.nonbasic[-1 - sample.bins[case]] = term
    mass = 1e-100  # as the sum's slope, it keeps the tableau's rounding level that of all the rows
    for case in range(len(dual)):
        mass += abs(dual[case])
    tab.up[count], tab.down[count], tab.value[count] = mass, mass, dot(dual, errors, len(dual)) / mass
    tableau.place(tab, count, 1.0)
    sample.state.work += 50 * len(errors)


@kernel
def _fill_block(sample: Sample, tab: Tableau, data: LinearData, start: int, count: int) -> None:
    """The table's entries for some terms of one class, from how each column moves the variables."""
    slots, features, n = tab.basis.used.rows, sample.state.features, len(sample.leverage)
    k, by_slot, by_feature = tab.case[start] // n, sample.factors[0], sample.factors[1]
    for place in range(features):
        column = data.columns[sample.features[place]]
        for t in range(count):
            sample.cells[place, t] = column[tab.case[start + t] - k * n]
    for slot in range(slots):
        by_slot[slot] = data.atoms[tab.variable[slot] % len(data.atoms), k]
    for c in range(slots):
        moves, entries = tab.basis.table[c, tab.state.rows :], tab.basis.table[c, start:]
        fill(by_feature, 0.0, features)
        for slot in range(slots):
            by_feature[sample.place[slot]] += moves[slot] * by_slot[slot]
        for place in range(features):
            add_multiple(entries, by_feature[place], sample.cells[place], count * (by_feature[place] != 0.0))
    sample.state.work += count * features * (slots + 100) + 10 * slots * slots


@kernel
def _fill_table(sample: Sample, tab: Tableau, data: LinearData) -> None:
    table, slots, rest, n = tab.basis.table, tab.basis.used.rows, tab.state.rows - 1, len(sample.leverage)
    start, gradient = 0, sample.factors[0]
    for term in range(1, rest + 1):
        if term == rest or term - start == _BLOCK or tab.case[term] // n != tab.case[start] // n:
            _fill_block(sample, tab, data, start, term - start)
            start = term
    for j in sample.features[: sample.state.features]:
        for k in range(len(sample.coef)):
            sample.coef[k, j] = dot(data.columns[j], sample.dual[k * n :], n) / tab.slope[rest]
    for slot in range(slots):
        j, atom = divmod(tab.variable[slot], len(data.atoms))
        gradient[slot] = 0.0
        for k in range(len(sample.coef)):
            gradient[slot] += data.atoms[atom, k] * sample.coef[k, j]
    for c in range(slots):
        table[c, rest] = dot(table[c, rest + 1 :], gradient, slots)
        for other in range(slots):
            table[c, tab.nonbasic[other]] = c == other
        tableau.appraise(tab, c)
    sample.state.work += _PASS * sample.state.features * len(sample.dual) + 3 * slots * rest


@kernel
def move_origin(sample: Sample, tab: Tableau) -> None:
    """To the tableau's point, at which the model must be exact."""
    copy(sample.origin, tab.value, tab.basis.used.width)
    sample.state.origin += 1
    tab.state.origin = sample.state.origin


@kernel
def redraw(sample: Sample, tab: Tableau, data: LinearData, errors_are_known: bool) -> None:
    """Make a new model around the tableau's point, and keep its basis."""
    if not errors_are_known:
        _take_errors(sample, tab, data)
    _list_features(sample, tab, data)
    _draw(sample, tab, data)
    _fill_table(sample, tab, data)
    move_origin(sample, tab)


@kernel
def take_multipliers(sample: Sample, tab: Tableau, data: LinearData, multipliers: np.ndarray) -> bool:
    """Put the drawn rows' into `dual`. True if all lie within the true slopes, as a bound needs."""
    within = True
    for term in range(tab.state.rows - 1):
        case = tab.case[term]
        sample.dual[case] = multipliers[term]
        within &= data.down[case] <= multipliers[term] <= data.up[case]
    return within


@kernel
def excess(sample: Sample, tab: Tableau, data: LinearData) -> float:
    """The true loss less the model's, at the tableau's point."""
    _take_errors(sample, tab, data)
    total = 0.0
    for case in range(len(sample.errors)):
        error, up, down = sample.errors[case], data.up[case], data.down[case]
        total += ((up if error > 0.0 else down) - sample.dual[case]) * error
    sample.state.work += 10 * len(sample.errors)
    return total


@kernel
def went_too_far(sample: Sample, tab: Tableau, multipliers: np.ndarray, excess: float) -> bool:
    """The model's gain is summed as each term's height above its tangent at the minimum, so none cancels."""
    gain = 0.0
    for term in range(tab.state.rows + tab.basis.used.rows):
        before, after = sample.origin[term], tab.value[term]
        gain += (tableau.slope_at(tab, term, before) - multipliers[term]) * before
        gain -= (tableau.slope_at(tab, term, after) - multipliers[term]) * after
    return excess > (1.0 - _LEAST_KEPT) * gain


@kernel
def _falls_at(sample: Sample, tab: Tableau, data: LinearData, step: np.ndarray, t: float) -> bool:
    """Whether the true objective does, at the share t of a step whose change of the errors is in `dual`."""
    rate = 0.0
    for case in range(len(sample.errors)):
        change, up, down = sample.dual[case], data.up[case], data.down[case]
        rate += (up if sample.errors[case] + t * change > 0.0 else down) * change
    for slot in range(tab.basis.used.rows):
        term = tab.state.rows + slot
        rate += tableau.slope_at(tab, term, tab.value[term] + t * step[slot]) * step[slot]
    sample.state.work += 6 * len(sample.errors)
    return rate < 0.0


@kernel
def _best_share(sample: Sample, tab: Tableau, data: LinearData, step: np.ndarray) -> float:
    """Just short of the minimum along the step."""
    low = high = 1.0
    for _ in range(_MOST_SHRINKINGS):
        if _falls_at(sample, tab, data, step, low):
            break
        low, high = 0.25 * low, low
    for _ in range(_BISECTIONS if low < high else 0):
        middle = 0.5 * (low + high)
        low, high = (middle, high) if _falls_at(sample, tab, data, step, middle) else (low, middle)
    return low


@kernel
def _add_leverage(sample: Sample, change: np.ndarray) -> None:
    """The model has misjudged this direction, so it counts as one more column."""
    n, leverage = len(sample.leverage), sample.leverage
    weight = n / (dot(change, change, len(change)) + 1e-200)
    for first in range(0, len(change), n):
        own = change[first:]
        for i in range(n):
            leverage[i] += weight * own[i] * own[i]


@kernel
def step_back(sample: Sample, tab: Tableau, data: LinearData, unbounded: bool) -> bool:
    """Start anew from the best point between the origin and the tableau's. False if there is no minimum."""
    slots, step = tab.basis.used.rows, sample.factors[0]
    values, ray = tab.value[tab.state.rows :], tab.pivot_row[tab.state.rows :]
    size, speed = 1.0, 1e-300
    for slot in range(slots):
        size, speed = max(size, abs(values[slot])), max(speed, abs(ray[slot]))
    for slot in range(slots):
        end = values[slot] + (_RAY * size * ray[slot] / speed if unbounded else 0.0)
        values[slot] = sample.origin[tab.state.rows + slot]
        step[slot] = min(max(end, tab.lower[slot]), tab.upper[slot]) - values[slot]
    tableau.unpin(tab)
    _take_errors(sample, tab, data)
    fill(sample.dual, 0.0, len(sample.dual))
    _add_scores(sample, tab, data, step, sample.dual)
    share, size = _best_share(sample, tab, data, step), 0.0
    for slot in range(slots):
        values[slot] = min(max(values[slot] + share * step[slot], tab.lower[slot]), tab.upper[slot])
        size = max(size, abs(values[slot]))
    add_multiple(sample.errors, share, sample.dual, len(sample.dual))
    _add_leverage(sample, sample.dual)
    redraw(sample, tab, data, True)
    return size < _FARTHEST
