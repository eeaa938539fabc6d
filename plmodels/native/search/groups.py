"""What the tree asks of the rules: whether a fit obeys them, what a group costs, which to branch on."""

from plmodels.native import curves
from plmodels.native.jit import HUGE, kernel
from plmodels.native.penalty import Penalty, cost
from plmodels.native.relaxations.interface import Relaxation, charged, steepest
from plmodels.native.relaxations.state import Fit
from plmodels.native.search.decisions import (
    NO_GROUP,
    Decisions,
    decide,
    members,
    put_in,
    retract,
    status,
    wanted,
)
from plmodels.rules import FREE, IN

NO_SHORTFALL = 1e-11  # of a penalty: rounding error, which no split would remove


@kernel
def price(decisions: Decisions, relaxation: Relaxation, penalty: Penalty, group: int) -> float:
    """What putting a group in surely adds to the bound: the prices of all that it brings in, where the
    relaxation charges nothing for them yet."""
    mark, total = decisions.state.decided, 0.0
    if not decide(decisions, group, IN):
        return HUGE
    for brought in decisions.trail[mark : decisions.state.decided]:
        for j in members(decisions, brought):
            if (
                decisions.groups[brought].status == IN
                and steepest(relaxation, j) <= penalty.curves[curves.TAIL, j]
            ):
                total += penalty.curves[curves.HEIGHT, j]
    retract(decisions, mark)
    return total


@kernel
def _obeys(decisions: Decisions, fit: Fit) -> bool:
    """Whether the solution's features may be in as they are, with no others to be paid for."""
    mark = decisions.state.decided
    obeys = put_in(decisions, fit.active[: fit.state.active]) and wanted(decisions) == NO_GROUP
    for brought in decisions.trail[
        mark : decisions.state.decided if obeys and decisions.state.priced else mark
    ]:
        for j in members(decisions, brought):
            obeys = obeys and (decisions.groups[brought].status != IN or fit.value[j] != 0.0)
    retract(decisions, mark)
    return obeys


@kernel
def _needed(decisions: Decisions, place: int) -> int:
    """The free group that the owner of an entry needs, if that is all the entry's row says; or NO_GROUP."""
    entry = decisions.entries[place]
    first, end = decisions.rows[entry.other].first_entry, decisions.rows[entry.other + 1].first_entry
    if entry.weight > 0.0 and end == first + 2:
        for other in decisions.entries[first:end]:
            if other.weight < 0.0 and decisions.groups[other.other].status == FREE:
                return other.other
    return NO_GROUP


@kernel
def choose(decisions: Decisions, relaxation: Relaxation, penalty: Penalty) -> int:
    """The free group to branch on; NO_GROUP if the relaxation already charges for all and obeys the rules.

    A group scores by what its features matter to the fit, times the share of their price that is unpaid,
    and by the scores of the groups that need it, which go out with it, times the square of its rows:
    so the parents of many are decided first, and a parent of one in its turn.
    """
    fit, groups = relaxation.fit, decisions.groups
    active, asked, obeys = fit.active[: fit.state.active], False, True
    for number in range(len(groups)):
        groups[number].score = 0.0
    chosen, best_score = NO_GROUP, 0.0
    for j in active:
        group = groups[decisions.group_of[j]]
        if status(decisions, j) != FREE:
            continue
        true, height = cost(penalty, j, abs(fit.value[j])), penalty.curves[curves.HEIGHT, j]
        shortfall = true - charged(relaxation, j) if decisions.state.priced else 0.0
        unpaid = shortfall / height if height > 0.0 and shortfall > NO_SHORTFALL * true else 0.0
        if group.tied and unpaid < 1.0:
            if not asked:
                asked, obeys = True, _obeys(decisions, fit)
            unpaid = unpaid if obeys else 1.0
        score = (fit.importance[j] + 1e-300) * unpaid
        for place in range(group.first_entry - 1, groups[decisions.group_of[j] + 1].first_entry):
            number = decisions.group_of[j] if place < group.first_entry else _needed(decisions, place)
            if number != NO_GROUP:
                rows = groups[number + 1].first_entry - groups[number].first_entry
                groups[number].score += score * (1 if place < group.first_entry else rows * rows)
                if groups[number].score > best_score:
                    chosen, best_score = number, groups[number].score
    return wanted(decisions) if chosen == NO_GROUP and not (asked and obeys) else chosen
