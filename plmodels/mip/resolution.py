"""Whether outside solvers can resolve a problem's numbers. Where they cannot, their bounds are not passed on.

They take anything below about 1e-7 for zero, in units where every column has size one. If a pattern that
small is in the data, coefficients that are large in those units can turn it into a far better fit, and no
solver notices. HiGHS, CBC and GLPK then agree on the wrong answer. Each limit here keeps a factor of a
hundred or more from their tolerances.
"""

from collections.abc import Iterator

import numpy as np

from plmodels import shape
from plmodels.conditioning import outlying_cell
from plmodels.errors import listing
from plmodels.losses import Floats
from plmodels.problem import Problem

_FINEST_PATTERN = 1e-5  # in a column, or in a combination of columns, over their size
_WIDEST_WEIGHTS = 1e5
_SMALLEST_OBJECTIVE = 1e-5  # over the loss of a constant; for squared loss, in residuals
_LARGEST_COEFFICIENT = 1e5  # that a limit or a kink may stand at, over the natural size
_PURSUIT_STEPS = 4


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


def _suspect_sets(columns: Floats) -> Iterator[np.ndarray]:
    """Sets of columns in which to look for a dependence: all together or, if that always has one, small ones."""
    n, p = columns.shape
    if p < n - 1:
        yield np.arange(p)
        return
    for j in range(p):  # orthogonal matching pursuit from each column
        chosen = [j]
        target, others = columns[:, j].copy(), columns.copy()
        for _ in range(min(_PURSUIT_STEPS, n - 2)):
            length = np.linalg.norm(others, axis=0)
            score = np.abs(target @ others) / np.maximum(length, 1e-12)
            score[chosen] = -1
            chosen.append(int(score.argmax()))
            unit = others[:, chosen[-1]] / max(length[chosen[-1]], 1e-12)
            target, others = target - unit * (unit @ target), others - np.outer(unit, unit @ others)
            if np.linalg.norm(target) < 10 * _FINEST_PATTERN:
                yield np.array(sorted(chosen))
                break


def _thin_dependence(problem: Problem, loose: np.ndarray) -> str | None:
    """Columns that are almost dependent, though not exactly, among those whose coefficients may be huge."""
    from plmodels.rational.dependence import null_vectors

    sample, (mean, spread) = problem.sample, problem.unit_scaling
    columns = (sample.X[:, loose] - mean[loose]) / spread[loose]
    columns = (columns - problem.intercept * (sample.share @ columns)) * np.sqrt(sample.share)[:, None]
    varying = columns.any(axis=0)
    columns, features = columns[:, varying], loose[varying]
    for chosen in _suspect_sets(columns) if len(features) > 1 else ():
        _, lengths, directions = np.linalg.svd(np.linalg.qr(columns[:, chosen], mode="r"))
        thin = directions[np.count_nonzero(lengths > _FINEST_PATTERN) :]
        involved = features[chosen[np.abs(thin).max(axis=0, initial=0.0) > 1e-6]]
        table = np.hstack((np.ones((len(columns), int(problem.intercept))), sample.X[:, involved]))
        if len(thin) and null_vectors(table).ncols() < len(thin):
            return f"{listing([problem.feature_names[j] for j in involved])} are almost exactly dependent"
    return None


def unresolved(problem: Problem, objective: float) -> str | None:
    """What outside solvers cannot resolve here, if anything. `objective` is that of some feasible point."""
    natural = problem.response_scale * problem.sample.scale / problem.unit_scaling[1]
    reach = np.minimum(shape.affordable(problem, objective), np.abs(problem.box).max(axis=0))
    loose = (reach > 0.1 * natural).nonzero()[0]
    if reason := _uneven_column(problem) or _uneven_weights(problem) or _thin_dependence(problem, loose):
        return reason
    share = objective / problem.loss_scale
    if (np.sqrt(share) if problem.loss == "squared" else share) < _SMALLEST_OBJECTIVE:
        return f"the objective is only {share:.1g} of a constant fit's loss"
    return None
