"""The Gram matrix G as R + D, with D diagonal and R positive semidefinite for the user's own numbers."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.relaxations.quadratic.gram import shifted
from plmodels.problem import Problem

# A column that the others explain to this share of its squared length is too near them for floating point.
_THIN = 1e-9
_INVOLVED = 1e-5  # the least weight with which a column takes part in such a dependence
_MOST_INVOLVED = 400  # exact elimination of more would outlast most solves
_LARGE = 500  # columns: past this, routines that use the symmetry repay importing SciPy


def _inverse(matrix: Floats) -> np.ndarray:
    if len(matrix) > _LARGE:
        from scipy.linalg import lapack

        factor, failed = lapack.dpotrf(matrix.T)
        if not failed:
            upper = lapack.dpotri(factor, overwrite_c=True)[0]
            return upper + np.triu(upper, 1).T
    return np.linalg.inv(matrix)


def _largest_eigenvalue(matrix: Floats) -> float:
    """In size. Three digits will do, as the split is checked."""
    if len(matrix) <= _LARGE:
        return float(np.abs(np.linalg.eigvalsh(matrix)).max())
    from scipy.sparse.linalg import eigsh

    start = np.random.default_rng(0).normal(size=len(matrix))
    return abs(float(eigsh(matrix, 1, v0=start, tol=1e-3, return_eigenvectors=False)[0]))


def _diagonal(gram: Floats, error: float) -> tuple[Floats | None, Floats]:
    """(the largest valid multiple of what other columns leave unexplained or None, that part's length)."""
    margin = max(1e-12, 4 * error) * len(gram)
    inverse = _inverse(shifted(gram, margin))
    unexplained = 1.0 / np.maximum(np.abs(inverse.diagonal()), 1.0)
    root = np.sqrt(unexplained)
    largest = _largest_eigenvalue(inverse * root * root[:, None])
    diagonal = np.maximum(0.98 * unexplained / max(largest, 1.0) - 2.0 * margin, 0.0)
    try:  # the proof: no rounding error in G or in the factor can take away this much
        np.linalg.cholesky(shifted(gram, -diagonal - 2 * error * len(gram)))
    except np.linalg.LinAlgError:
        return None, root
    return diagonal, root


def _without_thin_columns(
    problem: Problem, columns: Floats, gram: Floats
) -> tuple[Floats, np.ndarray] | None:
    """(inner products of a better basis for the span, which of its first columns are untouched features).

    Each column that others nearly explain is replaced by what they leave of it, worked out exactly.
    """
    from scipy.linalg import lapack

    from plmodels.rational.dependence import unexplained

    order, rank = lapack.dpstrf(gram, tol=_THIN)[1:3]
    kept, thin = np.sort(order[:rank] - 1), order[rank:] - 1
    weights = np.linalg.solve(gram[np.ix_(kept, kept)], gram[np.ix_(kept, thin)])
    involved = np.abs(weights).max(axis=1, initial=0.0) > _INVOLVED
    if np.count_nonzero(involved) + len(thin) > _MOST_INVOLVED:
        return None
    sample = problem.sample
    base = np.hstack((np.ones((len(sample.y), int(problem.intercept))), sample.X[:, kept[involved]]))
    left = unexplained(base, sample.X[:, thin])
    left = left[:, left.any(axis=0)]
    left /= np.abs(left).max(axis=0)
    left = (left - problem.intercept * (sample.share @ left)) * np.sqrt(sample.share)[:, None]
    left /= np.linalg.norm(left, axis=0)
    cross = (columns @ left)[kept]
    return np.block([[gram[np.ix_(kept, kept)], cross], [cross.T, left.T @ left]]), np.where(
        involved, -1, kept
    )


def split(problem: Problem, columns: Floats, gram: Floats, error: float) -> tuple[Floats, Floats]:
    """(D, the length of what the other columns leave unexplained), for a G that is off by at most `error`."""
    live = (gram.diagonal() > 0) | columns.any(axis=1) if gram.diagonal().min() == 0 else slice(None)
    result, distinctness = np.zeros(len(gram)), np.full(len(gram), 1e-6)
    if not len(result[live]):
        return result, distinctness
    diagonal, distinctness[live] = _diagonal(gram[live][:, live], error)
    if diagonal is not None:
        result[live] = diagonal
    elif gram.any() and (better := _without_thin_columns(problem, columns, gram)):
        basis, features = better
        if (diagonal := _diagonal(basis, error)[0]) is not None:
            result[features[features >= 0]] = diagonal[: len(features)][features >= 0]
    return result, distinctness
