"""A table is a NumPy array or, if it is large and mostly zeros, a SciPy matrix stored by column."""

from itertools import pairwise
from typing import Any

import numpy as np

from plmodels.aliases import Floats

_FEWEST_CELLS, _DENSEST = 500_000, 0.2  # any other table is quicker dense, and takes little more memory


def is_sparse(X: Any) -> bool:
    return hasattr(X, "toarray")


def dense(X: Any) -> Floats:
    return X.toarray() if is_sparse(X) else X


def stays_sparse(X: Any) -> bool:
    if not is_sparse(X) or X.ndim != 2:
        return False
    cells = X.shape[0] * X.shape[1]
    return cells > _FEWEST_CELLS and X.nnz < _DENSEST * cells


def by_column(X: Any) -> Any:
    """With no cell stored twice. The caller's matrix is left as it is."""
    from scipy.sparse import csc_array

    columns = csc_array(X, dtype=float)
    if not columns.has_canonical_format:
        columns = columns.copy()
        columns.sum_duplicates()
    return columns


def cell_columns(X: Any) -> np.ndarray:
    """The column of each stored cell."""
    return np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))


def with_ones(X: Any, mean: Floats, spread: Floats, intercept: bool) -> tuple[Any, Floats]:
    """(a sparse X over its spreads, with the intercept's column last; what was taken off each column first)

    Only a mean beyond the spread is taken off. Such a column is mostly filled, so that adds few cells.
    """
    from scipy import sparse

    centre, ones = np.where(np.abs(mean) > spread, mean, 0.0), sparse.csc_array(np.ones((X.shape[0], 1)))
    scaled = (X - ones @ sparse.csc_array(centre[None])) @ sparse.diags_array(1 / spread)
    return sparse.hstack((scaled, ones * intercept), format="csc"), centre


def row_ranks(X: Any) -> np.ndarray:
    """Numbers that are equal for equal rows of a sparse X, and do not depend on the rows' order."""
    rows = X.tocsr(copy=True)
    rows.eliminate_zeros()
    keys = [
        rows.indices[start:end].tobytes() + rows.data[start:end].tobytes()
        for start, end in pairwise(rows.indptr)
    ]
    return np.unique_inverse(np.array(keys, dtype=object))[1]
