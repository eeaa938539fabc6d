"""One node of a search, settled exactly: its bound, its best point in doubles, and where to split it."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.conditioning import blame_rounding, usual_noise
from plmodels.problem import Problem
from plmodels.rational import rounding
from plmodels.rational.programs import Gram
from plmodels.rational.relaxation import BUDGET_SLACK, Node, Relaxation
from plmodels.rules import IN, OUT
from plmodels.solution import Fit

# As a split: into "the feature is zero" and "it counts towards max_features".
ZERO_OR_COUNTED = -1.0
# As the lower end of an interval: any magnitude but zero.
NONZERO = 1e-300

_LARGEST_TERM = 1e150  # in a score: its square must not overflow
_HUGE_SHARE = 1e-3  # of the largest term: such a coefficient takes part in a cancellation
# A fit whose own predictions would be off by this share of its objective is charged for it.
_TELLING_NOISE = 0.05
_TOO_LARGE = "Rounding hides the proof, and the fit has too many coefficients or rows for exact arithmetic."


class Outcome(NamedTuple):
    bound: float
    fit: Fit | None = None
    split: tuple[int, float] | None = None  # (feature, magnitude); None if splitting cannot help
    note: str | None = None  # why the bound may stay short of the fit


def root(problem: Problem) -> Node:
    lower, upper = problem.box
    return Node(np.zeros(len(lower)), np.full(len(lower), np.inf), (lower > 0) | (upper < 0))


def obeying(problem: Problem, node: Node) -> Node | None:
    """The node with all that the rules force in it; None if they leave nothing of it."""
    if not problem.ruled:
        return node
    if (status := problem.rules.status_of(node.counted, node.high < 0)) is None:
        return None
    inside, outside = (status[problem.rules.group_of] == each for each in (IN, OUT))
    low = np.maximum(node.low, NONZERO * (inside & (problem.penalty_function.jump > 0)))
    return Node(low * ~outside, np.where(outside, ZERO_OR_COUNTED, node.high), inside)


def _rule_split(problem: Problem, node: Node, sizes: Floats, importance: Floats) -> int | None:
    """A feature to decide, if the point breaks a rule or brings in features that are not paid for."""
    free, present = ~node.counted & (node.high >= 0), node.counted | (sizes > 0)
    inside = problem.rules.closure(present)
    row = problem.rules.broken(inside)
    if row is None and not (problem.penalty_function.jump and (inside != present).any()):
        return None
    score = free * (
        (sizes > 0) * (2 + importance) + np.isin(np.arange(len(free)), row.features if row else ())
    )
    return int(score.argmax()) if score.any() else None


def around(problem: Problem, fit: Fit) -> Node:
    """A node that holds these coefficients, and in which the problem is convex."""
    size, whole = (
        problem.penalty_function.magnitudes(np.atleast_2d(fit.coef) * problem.sample.scale),
        root(problem),
    )
    size = np.maximum(size, NONZERO * problem.members(fit.coef, fit.own))
    ends = np.concatenate(([NONZERO], np.maximum(problem.penalty_function.kinks, NONZERO), [np.inf]))
    piece, curved = (
        np.searchsorted(ends, size, side="right").clip(1),
        shape.penalised(problem) & (not problem.penalty_function.convex),
    )
    low, high = np.where(curved & (size > 0), ends[piece - 1], 0.0), np.where(curved, ends[piece], np.inf)
    return Node(
        low,
        np.where((size == 0) & (curved | (problem.cap < len(size) or problem.ruled)), 0.0, high),
        whole.counted | (size > 0),
    )


def _shortfalls(relaxation: Relaxation, sizes: Floats) -> Floats:
    """How much less than its penalty each feature is charged."""
    problem, result = relaxation.problem, np.zeros(len(sizes))
    if not problem.penalty_function.convex:
        true = relaxation.weight * problem.penalty_function.values(sizes)
        for j in relaxation.features:
            result[j] = true[j] - relaxation.hull(j)(sizes[j] / problem.sample.scale[j])
        result[result <= 1e-11 * true] = 0.0
    return result


def _cut(problem: Problem, low: float, high: float, size: float) -> float:
    """The last kink inside the interval or, on a curved piece, the point itself if it is not near an end."""
    kinks = problem.penalty_function.kinks
    inner = kinks[((kinks > low * (1 + 1e-12)) | (low == 0)) & (kinks < high * (1 - 1e-12))]
    if len(inner) or high == np.inf:
        return float(inner[-1] if len(inner) else 2 * size)
    return float(np.clip(size, 0.8 * low + 0.2 * high, 0.2 * low + 0.8 * high))


def _charged_for_noise(problem: Problem, fit: Fit) -> Fit:
    noise = usual_noise(problem, fit.coef, fit.intercept, fit.loss)
    telling = noise > _TELLING_NOISE * fit.objective > 0
    return fit._replace(objective=fit.objective + noise, loss=fit.loss + noise) if telling else fit


class Settler:
    """Settles nodes of problems that share their data."""

    def __init__(self, problem: Problem) -> None:
        self._gram = Gram(problem)

    def settle(
        self, problem: Problem, node: Node, start: Fit, cutoff: float, tolerance: float
    ) -> Generator[float, None, Outcome]:
        """Yields nominal seconds. `start` only saves time; `tolerance` is the relative error allowed."""
        relaxation = Relaxation(problem, self._gram, node, start, tolerance)
        if (ending := (yield from relaxation.solve())) != "solved":
            return Outcome(np.inf) if ending == "infeasible" else Outcome(0.0, note=_TOO_LARGE)
        if (bound := max(relaxation.minimum.bound, 0.0)) >= cutoff:
            return Outcome(bound)
        sizes = problem.penalty_function.magnitudes(relaxation.coef * problem.sample.scale)
        terms = np.abs(relaxation.coef).max(axis=0) * problem.column_sizes
        if terms.max() > _LARGEST_TERM:
            return Outcome(bound, note=blame_rounding(problem, relaxation.coef / terms.max(), 0.0))

        shortfalls, undecided, split = _shortfalls(relaxation, sizes), (sizes > 0) & ~node.counted, None
        importance = np.abs(relaxation.coef).max(axis=0) * problem.unit_scaling[1]
        if problem.ruled and (undecided_feature := _rule_split(problem, node, sizes, importance)) is not None:
            return Outcome(bound, relaxation.fit(), (undecided_feature, ZERO_OR_COUNTED))
        if shortfalls.sum() > (
            tolerance * bound if problem.budget is None else BUDGET_SLACK * problem.budget
        ):
            j = int(((shortfalls > 0) * (shortfalls * importance + 1e-300)).argmax())
            cut = _cut(problem, relaxation.low[j], relaxation.high[j], sizes[j])
            split = j, ZERO_OR_COUNTED if problem.ruled and cut == 0 else cut
        elif np.count_nonzero(sizes) > problem.cap:
            split = int((undecided * (importance + 1e-300)).argmax()), ZERO_OR_COUNTED

        value = bound + shortfalls.sum() * (problem.budget is None)
        enough = value * (1 + 2 * tolerance) if value < cutoff else np.inf
        good, nearest = enough * (1 + 3 * tolerance), relaxation.fit()
        fit = yield from rounding.best_doubles(relaxation, enough)
        if nearest.objective > good:  # rounding errors that cancel on these rows will not on new ones
            fit = _charged_for_noise(problem, fit)
        if fit.objective <= good or fit.objective == np.inf:
            return Outcome(bound, fit, split)
        # Doubles cannot hold this point, and a better fit may lie where one of the huge coefficients is zero.
        if split is None and (huge := undecided & (terms > _HUGE_SHARE * terms.max())).any():
            split = int((terms * huge).argmax()), ZERO_OR_COUNTED
        return Outcome(bound, fit, split, blame_rounding(problem, fit.coef, fit.intercept))
