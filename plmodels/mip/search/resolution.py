"""Whether outside solvers can resolve a problem's numbers. Where they cannot, their bounds are not passed on.

They take anything below about 1e-7 for zero, in units where every column has size one. If a pattern that
small is in the data, coefficients that are large in those units can turn it into a far better fit, and no
solver notices. HiGHS, CBC and GLPK then agree on the wrong answer. Each limit here keeps a factor of a
hundred or more from their tolerances.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.conditioning import outlying_cell
from plmodels.errors import listing
from plmodels.mip.bounds.box import coefficient_units
from plmodels.objective import OwnTerms
from plmodels.problem import Problem
from plmodels.solution import vanishes

_FINEST_PATTERN = 1e-5  # in a column, or in a combination of columns, over their size
_WIDEST_WEIGHTS = 1e5
_SMALLEST_OBJECTIVE = 1e-5  # over the loss of a constant; for squared loss, in residuals
_SAFE_COEFFICIENT = 100.0  # over its natural size
_PURSUIT_STEPS, _PURSUED_TOGETHER = 4, 256


def _clumped(values: Floats, centred: bool) -> bool:
    """Whether most distinct values lie far closer together than the column's range suggests."""
    levels = np.unique(values if centred else np.append(values, 0.0))
    if len(levels) < 3:
        return False
    steps = np.sort(np.diff(levels))
    return bool(steps[(len(steps) - 1) // 2] * len(steps) < _FINEST_PATTERN * (levels[-1] - levels[0]))


def _uneven_column(problem: Problem) -> str | None:
    sample = problem.sample
    columns = list(zip(sample.X.T, problem.feature_names, strict=True))
    for values, name in columns + [(sample.y, "the response")] * (problem.classes is None):
        if _clumped(values, problem.intercept):
            cell = outlying_cell(problem, values, name)
            return (
                f"the cell {cell} dwarfs the rest"
                if cell
                else f"the values of {name} differ too little for their size"
            )
    return None


def _uneven_weights(problem: Problem) -> str | None:
    share = problem.sample.share
    if share.max() <= _WIDEST_WEIGHTS * share.min():
        return None
    heaviest, lightest = problem.sample.rows[[share.argmax(), share.argmin()]] + 1
    return f"row {heaviest} weighs {share.max() / share.min():.2g} times as much as row {lightest}"


def _forced_too_far(problem: Problem) -> str | None:
    """Beside such a coefficient, all that the others can do is below a solver's tolerance."""
    sizes = np.abs(np.clip(0.0, *problem.box)) / coefficient_units(problem)
    if sizes.max() * _FINEST_PATTERN <= 1:
        return None
    name = problem.feature_names[sizes.argmax()]
    return f"a bound holds {name} at {sizes.max():.2g} times the size that would fit the response"


def _small_dependences(columns: Floats) -> Iterator[np.ndarray]:
    """Sets of a few unit columns whose others almost explain the first, by forward selection from each."""
    n, p = columns.shape
    for start in range(0, p, _PURSUED_TOGETHER):
        chosen = [np.arange(start, min(start + _PURSUED_TOGETHER, p))]
        left, each = columns[:, chosen[0]].T.copy(), np.arange(len(chosen[0]))
        unexplained, pursued = np.ones((len(each), p)), np.ones(len(each), bool)
        basis: list[Floats] = []
        for _ in range(min(_PURSUIT_STEPS, n - 2, p - 1)):
            score = (left @ columns) ** 2 / np.maximum(unexplained, 1e-14)
            score[each, chosen] = -1.0
            chosen.append(score.argmax(axis=1))
            new = columns[:, chosen[-1]].T
            for earlier in basis:
                new = new - earlier * (earlier * new).sum(axis=1, keepdims=True)
            basis.append(new / np.maximum(np.linalg.norm(new, axis=1, keepdims=True), 1e-14))
            left -= basis[-1] * (basis[-1] * left).sum(axis=1, keepdims=True)
            unexplained -= (basis[-1] @ columns) ** 2
            found = pursued & (np.linalg.norm(left, axis=1) < 10 * _FINEST_PATTERN)
            yield from np.array(chosen).T[found]
            pursued &= ~found


def _almost_dependent(problem: Problem, columns: Floats, features: np.ndarray) -> np.ndarray:
    """The features of a dependence among these columns that is not exact; none if there is no such."""
    from plmodels.rational.dependence import nullity

    _, lengths, directions = np.linalg.svd(columns, full_matrices=False)
    rank = np.count_nonzero(lengths > _FINEST_PATTERN)
    if rank >= min(len(features), len(columns) - problem.intercept):
        return features[:0]
    involved = features[(directions[:rank] ** 2).sum(axis=0) < 1 - 1e-12]
    table = np.hstack((np.ones((len(columns), int(problem.intercept))), problem.sample.X[:, involved]))
    return involved if nullity(table) < len(features) - rank else features[:0]


def _thin_dependence(problem: Problem, loose: np.ndarray) -> str | None:
    """Wide data is dependent in more ways than can be searched, so there only small sets are looked for."""
    sample, (mean, spread) = problem.sample, problem.unit_scaling
    columns = (sample.X[:, loose] - mean[loose]) / spread[loose]
    columns = (columns - problem.intercept * (sample.share @ columns)) * np.sqrt(sample.share)[:, None]
    varying = columns.any(axis=0)
    columns, features = columns[:, varying], loose[varying]
    small = _small_dependences(columns) if len(features) >= len(columns) - 1 else ()
    for chosen in chain(small, [np.arange(len(features))] * (len(features) > 1)):
        if len(thin := _almost_dependent(problem, columns[:, chosen], features[chosen])):
            return f"{listing([problem.feature_names[j] for j in sorted(thin)])} are almost exactly dependent"
    return None


def loose_features(problem: Problem, objective: float, reach: Floats | float = np.inf) -> np.ndarray:
    """Those that a better solution might need so large that a solver's tolerance, times them, would tell."""
    known = np.minimum(shape.affordable(problem, objective), np.abs(problem.box).max(axis=0))
    return (np.minimum(known, reach) > _SAFE_COEFFICIENT * coefficient_units(problem)).nonzero()[0]


def unresolved(problem: Problem, objective: float, own: OwnTerms | None = None) -> str | None:
    """What outside solvers cannot resolve here, if anything. `objective` is that of some feasible point."""
    if own and own.changes_objective:
        share = abs(objective) / own.natural
        if share < _SMALLEST_OBJECTIVE**problem.loss_function.degree and not vanishes(objective, own):
            return f"the objective is only {share:.1g} of the size of its terms"
        objective = np.inf  # it says nothing of what the penalty can afford
    loose = loose_features(problem, objective)
    if (key := f"unresolved {loose.tobytes().hex()}") not in problem.memo:
        problem.memo[key] = (
            _uneven_column(problem)
            or _uneven_weights(problem)
            or _forced_too_far(problem)
            or _thin_dependence(problem, loose)
        )
    share = objective / problem.loss_scale
    if 0 < share ** (1 / problem.loss_function.degree) < _SMALLEST_OBJECTIVE:
        return problem.memo[key] or f"the objective is only {share:.1g} of a constant fit's loss"
    return problem.memo[key]
