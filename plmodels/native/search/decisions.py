"""Which groups of features are in and which out, with all that the rules force.

Invariant: `least`, `free` and `held` are those of the current statuses, and `trail[: state.decided]` lists
the groups that were decided since the root, in order.
"""

from typing import Any, NamedTuple

import numpy as np

from plmodels.native.jit import inline, kernel, record
from plmodels.native.reference import by_reference
from plmodels.problem import Problem
from plmodels.rules import FREE, IN, OUT, Rules

NO_GROUP = -1
# The size of a feature that is in although its coefficient is zero. As an interval's end: any size but zero.
NONZERO = 1e-300

_STATE = np.dtype(
    [
        ("ruled", np.bool_),
        ("priced", np.bool_),  # being in has a price of its own
        ("open", np.bool_),
        ("decided", np.int64),
        ("work", np.float64),  # not yet passed on to a relaxation's meter
    ],
    align=True,
)
_GROUP = np.dtype(
    [
        ("status", np.int64),
        ("first_member", np.int64),  # each span ends where the next group's or row's begins
        ("first_entry", np.int64),
        ("tied", np.bool_),  # to anything: it has several features, or stands in a row
        ("score", np.float64),  # scratch
    ],
    align=True,
)
_ROW = np.dtype(
    [
        ("first_entry", np.int64),
        ("limit", np.float64),
        ("widest", np.float64),
        ("least", np.float64),  # that the row can still come to
        ("free", np.int64),  # how many of its groups are
        ("held", np.float64),  # what it comes to if every free group is out
    ],
    align=True,
)
_ENTRY = np.dtype([("other", np.int64), ("weight", np.float64)], align=True)


@by_reference
class Decisions(NamedTuple):
    state: Any
    groups: np.ndarray
    rows: np.ndarray
    entries: np.ndarray  # those of the rows, and then the same by group
    group_of: np.ndarray
    members: np.ndarray
    trail: np.ndarray


def _starts(owners: np.ndarray, count: int) -> np.ndarray:
    return np.searchsorted(owners, np.arange(count + 1))


def _at_the_root(rules: Rules) -> tuple[np.ndarray, ...]:
    matrix, root = rules.matrix, rules.root
    assert root is not None
    groups, rows = np.zeros(rules.group_count + 1, _GROUP), np.zeros(len(matrix.limit) + 1, _ROW)
    by_group, members = np.argsort(matrix.column, kind="stable"), np.argsort(rules.group_of, kind="stable")
    entries = np.zeros(2 * len(by_group), _ENTRY)
    entries["other"] = np.append(matrix.column, matrix.row[by_group])
    entries["weight"] = np.append(matrix.weight, matrix.weight[by_group])
    groups["status"][:-1] = root
    groups["first_member"] = _starts(rules.group_of[members], rules.group_count)
    groups["first_entry"] = len(by_group) + _starts(matrix.column[by_group], rules.group_count)
    groups["tied"][:-1] = (np.diff(groups["first_member"]) > 1) | (np.diff(groups["first_entry"]) > 0)
    rows["first_entry"], rows["limit"][:-1] = _starts(matrix.row, len(matrix.limit)), matrix.limit
    rows["least"][:-1], rows["held"][:-1] = matrix.least(root), matrix.sums(root[matrix.column] == IN)
    rows["free"][:-1] = np.bincount(matrix.row[root[matrix.column] == FREE], minlength=len(matrix.limit))
    np.maximum.at(rows["widest"], matrix.row, np.abs(matrix.weight))
    return groups, rows, entries, rules.group_of, members, np.zeros(rules.group_count, np.int64)


_NO_RULES = (*(np.zeros(0, kind) for kind in (_GROUP, _ROW, _ENTRY)), *np.zeros((3, 0), np.int64))


def new_decisions(problem: Problem) -> Decisions:
    state = record(_STATE)
    if not problem.ruled:
        return Decisions(state, *_NO_RULES)
    state["ruled"], state["priced"], state["open"] = (
        True,
        problem.penalty_function.jump > 0,
        problem.rules.open,
    )
    return Decisions(state, *_at_the_root(problem.rules))


@kernel
def status(decisions: Decisions, j: int) -> int:
    """Of feature j."""
    return decisions.groups[decisions.group_of[j]].status


@inline
def members(decisions: Decisions, group: int) -> np.ndarray:
    return decisions.members[decisions.groups[group].first_member : decisions.groups[group + 1].first_member]


@kernel
def first_free(decisions: Decisions) -> int:
    for group in range(len(decisions.groups) - 1):
        if decisions.groups[group].status == FREE:
            return group
    return NO_GROUP


@kernel
def _count(decisions: Decisions, group: int, sign: float) -> None:
    """Put a decided group into its rows' sums or, with a negative sign, take it out."""
    inside = decisions.groups[group].status == IN
    for place in range(decisions.groups[group].first_entry, decisions.groups[group + 1].first_entry):
        weight, row = decisions.entries[place].weight, decisions.rows[decisions.entries[place].other]
        row.free -= int(sign)
        row.held += sign * weight * inside
        row.least += sign * abs(weight) * (inside == (weight > 0.0))
        decisions.state.work += 20


@kernel
def _set(decisions: Decisions, group: int, value: int) -> None:
    decisions.groups[group].status, decisions.trail[decisions.state.decided] = value, group
    decisions.state.decided += 1
    _count(decisions, group, 1.0)


@kernel
def retract(decisions: Decisions, mark: int) -> None:
    """Go back to when `mark` groups were decided."""
    while decisions.state.decided > mark:
        decisions.state.decided -= 1
        group = decisions.trail[decisions.state.decided]
        _count(decisions, group, -1.0)
        decisions.groups[group].status = FREE


@kernel
def _enforce(decisions: Decisions, number: int) -> bool:
    """Decide each group that a row has no room to leave free. False if the row cannot hold."""
    row = decisions.rows[number]
    room = row.limit - row.least
    if 0.0 <= room < row.widest and row.free > 0:
        for place in range(row.first_entry, decisions.rows[number + 1].first_entry):
            entry = decisions.entries[place]
            if abs(entry.weight) > room and decisions.groups[entry.other].status == FREE:
                _set(decisions, entry.other, OUT if entry.weight > 0.0 else IN)
            decisions.state.work += 10
    return room >= 0.0


@kernel
def decide(decisions: Decisions, group: int, value: int) -> bool:
    """Put a group in or out, with all that follows. If the rules forbid that, nothing changes."""
    if decisions.groups[group].status != FREE:
        return decisions.groups[group].status == value
    mark = cursor = decisions.state.decided
    _set(decisions, group, value)
    while cursor < decisions.state.decided:
        latest, cursor = decisions.trail[cursor], cursor + 1
        inside = decisions.groups[latest].status == IN
        for place in range(decisions.groups[latest].first_entry, decisions.groups[latest + 1].first_entry):
            entry = decisions.entries[place]
            if inside == (entry.weight > 0.0) and not _enforce(decisions, entry.other):
                retract(decisions, mark)
                return False
    return True


@kernel
def wanted(decisions: Decisions) -> int:
    """A free group that would help a row which fails if all free groups are out; NO_GROUP if no row does."""
    for number in range(len(decisions.rows) - 1 if decisions.state.open else 0):
        row = decisions.rows[number]
        for place in range(
            row.first_entry, decisions.rows[number + 1].first_entry if row.held > row.limit else 0
        ):
            entry = decisions.entries[place]
            if entry.weight < 0.0 and decisions.groups[entry.other].status == FREE:
                return entry.other
    return NO_GROUP


@kernel
def put_in(decisions: Decisions, features: np.ndarray) -> bool:
    """False if the rules forbid that. The caller retracts."""
    for j in features:  # noqa: SIM110  (Numba has no generators)
        if not decide(decisions, decisions.group_of[j], IN):
            return False
    return True


@kernel
def allows(decisions: Decisions, features: np.ndarray) -> bool:
    mark = decisions.state.decided
    allowed = put_in(decisions, features)
    retract(decisions, mark)
    return allowed


@kernel
def admit(decisions: Decisions, size: np.ndarray) -> bool:
    """Whether the rules allow these sizes. If so, each other feature that must be in becomes NONZERO."""
    mark, allowed, p = decisions.state.decided, True, len(decisions.group_of)
    for j in range(p):
        allowed = allowed and (size[j] == 0.0 or decide(decisions, decisions.group_of[j], IN))
    while allowed:
        group = wanted(decisions)
        if group == NO_GROUP:
            break
        allowed = decide(decisions, group, IN) or decide(decisions, group, OUT)
    for j in range(p if allowed else 0):
        if size[j] == 0.0 and status(decisions, j) == IN:
            size[j] = NONZERO
    retract(decisions, mark)
    return allowed
