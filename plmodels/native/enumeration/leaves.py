"""The subsets themselves: the last two features of each are found in one pass over pairs.

A subset beats a loss U just if the forward table of its new features and the response, with U taken off the
response's own square, is not positive definite. With the response eliminated first, that takes no division.
"""

import math

from plmodels.aliases import Floats
from plmodels.native.enumeration import circuits
from plmodels.native.enumeration.state import ABSENT, IDLE, PRESENT, RUNNING, Enumeration
from plmodels.native.enumeration.tables import DIAGONAL, FIRST, MOMENT, PIVOT, TAG
from plmodels.native.jit import HUGE, copy, fill, inline, kernel
from plmodels.native.lanes import WIDTH, any_positive, larger, load, places, spread, store, where_below
from plmodels.native.search.decisions import NO_GROUP, Decisions, put_in, retract, wanted
from plmodels.rules import IN

_DIAGONAL, _MOMENT, _SCALED, _REST = range(4)  # rows of scratch
_SAME = 1e-9  # two scores of one subset differ by less
_TINY = 1e-200  # so that a test which comes to exactly 0 fails


@kernel
def _obeys(search: Enumeration, decisions: Decisions, size: int) -> bool:
    mark, inside = decisions.state.decided, 0
    obeys = put_in(decisions, search.path[:size]) and wanted(decisions) == NO_GROUP
    for group in range(len(decisions.groups) - 1 if obeys else 0):
        inside += decisions.groups[group].status == IN
    retract(decisions, mark)
    return obeys and inside == size


@kernel
def _listed(search: Enumeration, contest: int, score: float) -> bool:
    table, marks = search.places, search.marks
    for place in range(table.score.shape[1]):
        if abs(table.score[contest, place] - score) <= _SAME:
            subset, same = table.subsets[contest, table.slot[contest, place]], True
            for j in range(len(marks)):
                same &= (subset[j] == ABSENT) == (marks[j] == ABSENT)
            if same:
                return True
    return False


@kernel
def offer(search: Enumeration, decisions: Decisions, size: int, loss: float) -> None:
    """Give a place to the first `size` features of the path, if they earn one."""
    run, table = search.run, search.places
    if max(loss, 0.0) >= table.cutoff[size] or (
        decisions.state.ruled and not _obeys(search, decisions, size)
    ):
        return
    fill(search.marks, ABSENT, len(search.marks))
    for place in range(size):
        search.marks[search.path[place]] = search.role[place]
    contest, score = 0 if run.shared else size, max(loss, 0.0) * table.weight[size] + table.charge[size]
    scores, slots, place = table.score[contest], table.slot[contest], table.score.shape[1] - 1
    run.work += 10 * len(scores) + len(search.marks) + 300
    if _listed(search, contest, score):
        return
    slot = slots[place]
    while place > 0 and scores[place - 1] > score:
        scores[place], slots[place] = scores[place - 1], slots[place - 1]
        place -= 1
    scores[place], slots[place] = score, slot
    copy(table.subsets[contest, slot], search.marks, len(search.marks))
    for each in range(len(table.cutoff)) if run.shared else range(size, size + 1):
        needed = run.leeway * (scores[len(scores) - 1] - table.charge[each]) / table.weight[each]
        table.cutoff[each] = max(min(table.cutoff[each], needed), 0.0)


@inline
def step(search: Enumeration, size: int, j: int, pivot: float) -> float:
    """Make feature j the next of the path. Returns its row's scale, which is 0 if it is dependent."""
    search.path[size], search.role[size] = j, PRESENT if pivot > 0.0 else IDLE
    if pivot > 0.0:
        return 1.0 / math.sqrt(pivot)
    circuits.suspect_path(search, size)
    circuits.explains(search, j)
    return 0.0


@kernel
def _try_row(
    search: Enumeration, decisions: Decisions, table: Floats, row: int, size: int, loss: float, partners: int
) -> None:
    """This feature alone, and with each of those before it."""
    diagonal, moment, cutoff = search.scratch[_DIAGONAL], search.scratch[_MOMENT], search.places.cutoff
    scale = step(search, size, int(table[TAG, row]), diagonal[row])
    if search.run.stage != RUNNING:
        return
    explained = moment[row] * scale
    loss -= explained * explained
    offer(search, decisions, size + 1, loss)
    search.run.work += 20 * partners + 100
    for other in range(partners):
        entry = (table[FIRST + row, other] - table[PIVOT, row] * table[PIVOT, other]) * scale
        pivot, rest = diagonal[other] - entry * entry, moment[other] - entry * explained
        if pivot <= 0.0 or rest * rest >= (loss - cutoff[size + 2]) * pivot:
            rest *= step(search, size + 1, int(table[TAG, other]), pivot)
            if search.run.stage != RUNNING:
                return
            offer(search, decisions, size + 2, loss - rest * rest)


@kernel
def finish(
    search: Enumeration,
    decisions: Decisions,
    table: Floats,
    count: int,
    moment: float,
    size: int,
    loss: float,
    pairs: bool,
) -> None:
    """Try one more feature, and two, after eliminating the table's pivot, whose scaled moment is given."""
    scratch, cutoff = search.scratch, search.places.cutoff
    alone, together = loss - cutoff[size + 1], loss - cutoff[size + 2]
    scale = 1.0 / math.sqrt(together) if together > 0.0 else 0.0
    singles = spread(0.0)
    for start in range(0, count, WIDTH):
        pivot = load(table, PIVOT, start)
        diagonal, rest = (
            load(table, DIAGONAL, start) - pivot * pivot,
            load(table, MOMENT, start) - pivot * moment,
        )
        store(scratch, _DIAGONAL, start, diagonal)
        store(scratch, _MOMENT, start, rest)
        store(scratch, _SCALED, start, rest * scale)
        store(
            scratch,
            _REST,
            start,
            larger((diagonal - rest * rest * scale * scale) * (1.0 * (scale > 0.0)), -_TINY),
        )
        beats = larger(rest * rest - diagonal * alone + _TINY, _TINY - diagonal)
        singles = larger(singles, where_below(places(start), count, beats))
    search.run.work += 8 * count + 200
    for row in range(count if cutoff[size + 1] > 0.0 and any_positive(singles) else 0):
        length = scratch[_DIAGONAL, row]
        if search.run.stage == RUNNING and (length <= 0.0 or scratch[_MOMENT, row] ** 2 >= length * alone):
            _try_row(search, decisions, table, row, size, loss, 0)
    for row in range(1, count if pairs else 0):
        pivot_here, scaled_here, rest_here = table[PIVOT, row], scratch[_SCALED, row], scratch[_REST, row]
        worst = beats = spread(-HUGE)
        for start in range(0, row, WIDTH):
            worst = larger(worst, beats)
            entry = load(table, FIRST + row, start) - pivot_here * load(table, PIVOT, start)
            entry = entry - scaled_here * load(scratch, _SCALED, start)
            beats = entry * entry - rest_here * load(scratch, _REST, start)
        worst = larger(worst, where_below(places((row - 1) & -WIDTH), row, beats))
        if (rest_here <= 0.0 or any_positive(worst)) and search.run.stage == RUNNING:
            _try_row(search, decisions, table, row, size, loss, row)
    search.run.work += pairs * count * (0.3 * count + 20)
