"""Exact linear algebra on a table's columns."""

from collections.abc import Generator, Iterator

import numpy as np
from flint import fmpq_mat

from plmodels.aliases import Floats
from plmodels.control import Resumable
from plmodels.rational import numbers

SECONDS_A_CELL = 3e-7  # nominal, to make a cell exact and use it once
_MOST_COLUMNS = 500  # past this, one exact elimination outlasts a time limit


def gram(table: Floats, share: Floats, first: int = 0) -> Generator[float, None, fmpq_mat]:
    """The weighted inner products of every column with each from `first` on."""
    total, heaviest = fmpq_mat(table.shape[1], table.shape[1] - first), share.max()
    for block in numbers.row_blocks(*table.shape):
        whole, shift = numbers.integers(table[block])
        weight, weight_shift = numbers.integers(share[block] / heaviest)  # equal weights then add no digits
        weighted = numbers.whole_matrix(whole[:, first:] * weight[:, None])
        total += fmpq_mat(numbers.whole_matrix(whole.T) * weighted) / 2 ** (2 * shift + weight_shift)
        yield SECONDS_A_CELL * whole.size
    return total * numbers.fraction(heaviest)


def _inner_products(table: Floats) -> fmpq_mat:
    return Resumable(gram(table, np.ones(len(table)))).finish()


def null_vectors(table: Floats) -> fmpq_mat:
    """A basis, one vector a column, of the combinations of the table's columns that are exactly zero."""
    basis, nullity = _inner_products(table).numer_denom()[0].nullspace()
    return numbers.from_cells(numbers.cells(basis)[:, :nullity])


def nullity(table: Floats) -> int:
    """How many independent combinations of the table's columns are exactly zero."""
    return table.shape[1] - _inner_products(table if len(table) >= table.shape[1] else table.T).rank()


def unexplained(base: Floats, others: Floats) -> Floats:
    """What the independent columns of `base` leave of each other column, rounded once."""
    table, count = np.hstack((base, others)), base.shape[1]
    products = numbers.cells(_inner_products(table))[:count]
    fit = numbers.from_cells(products[:, :count]).solve(numbers.from_cells(products[:, count:]))
    keep = np.eye(others.shape[1], dtype=int).astype(object)
    return numbers.product(table, numbers.from_cells(np.vstack((-numbers.cells(fit), keep))))


def circuits(X: Floats, rows: np.ndarray, intercept: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(columns, other rows) for each exact dependence that holds on `rows`, and fails on just those others.

    The last of the columns is a combination of the rest and, if there is one, the intercept.
    """
    if not X.shape[1] or not len(rows) or X.shape[1] > _MOST_COLUMNS:
        return
    varying = X[rows] - intercept * X[rows[0]]
    varying /= np.maximum(np.linalg.norm(varying, axis=0), 1e-300)
    if np.linalg.matrix_rank(varying) == X.shape[1]:  # far cheaper than finding nothing exactly
        return
    table = np.hstack((np.ones((len(X), int(intercept))), X))
    vectors = null_vectors(table[rows])
    broken = (
        numbers.product(table, vectors) != 0 if len(rows) < len(X) else np.zeros((0, vectors.ncols()), bool)
    )
    for weights, exceptions in zip(numbers.cells(vectors)[int(intercept) :].T, broken.T, strict=True):
        yield (weights != 0).nonzero()[0], exceptions.nonzero()[0]
