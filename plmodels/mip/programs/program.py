"""A model as arrays: the one form that every solver is handed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from plmodels.aliases import Floats

Indices = NDArray[np.intp]

_LARGE = 20_000  # entries


def row_entries(rows: sparse.csr_array, row: int) -> tuple[list[int], list[float]]:
    span = slice(*rows.indptr[row : row + 2])
    return rows.indices[span].tolist(), rows.data[span].tolist()


def largest_terms(rows: sparse.csr_array, size: Floats) -> Floats:
    """The largest |entry| × its column's size, in each row."""
    largest, filled = np.zeros(rows.shape[0]), np.diff(rows.indptr) > 0
    if filled.any():
        largest[filled] = np.maximum.reduceat(
            np.abs(rows.data) * size[rows.indices], rows.indptr[:-1][filled]
        )
    return largest


@dataclass(frozen=True)
class Program:
    """Minimise offset + cost·x + squares·x²  subject to  row_lower ≤ rows x + row_squares x² ≤ row_upper.

    Squares have nonnegative weights, and a row that holds one has no lower limit: without `integer`,
    the program is convex.
    """

    offset: float
    cost: Floats
    squares: Floats
    rows: sparse.csr_array
    row_squares: sparse.csr_array
    row_lower: Floats
    row_upper: Floats
    lower: Floats
    upper: Floats
    integer: NDArray[np.bool_]

    @property
    def linear(self) -> bool:
        return not self.squares.any() and not self.row_squares.nnz

    @property
    def large(self) -> bool:
        """Whether one continuous solve can outlast a user's patience after Ctrl-C."""
        return self.rows.nnz > _LARGE

    @property
    def curved_rows(self) -> Indices:
        return np.diff(self.row_squares.indptr).nonzero()[0]

    def sides(self) -> Iterator[tuple[str, Indices, Floats]]:
        """The linear rows as (sense, rows, limits), for solvers that give a row one limit."""
        flat, equal = np.diff(self.row_squares.indptr) == 0, self.row_lower == self.row_upper
        for sense, limits in (("=", self.row_upper), ("<", self.row_upper), (">", self.row_lower)):
            if len(rows := (flat & (equal == (sense == "=")) & np.isfinite(limits)).nonzero()[0]):
                yield sense, rows, limits[rows]

    def value(self, x: Floats) -> float:
        return float(self.offset + self.cost @ x + self.squares @ x**2)

    def violations(self, x: Floats) -> Floats:
        activity = self.rows @ x + self.row_squares @ x**2
        return np.maximum(0.0, np.maximum(self.row_lower - activity, activity - self.row_upper))

    def limited(self, columns: Indices, lower: Floats | float, upper: Floats | float) -> Self:
        """The same program with new bounds on some variables."""
        new_lower, new_upper = self.lower.copy(), self.upper.copy()
        new_lower[columns], new_upper[columns] = lower, upper
        return replace(self, lower=new_lower, upper=new_upper)

    def relaxed(self) -> Self:
        return replace(self, integer=np.zeros_like(self.integer))

    def rounded(self, x: Floats) -> Floats:
        return np.where(self.integer, np.round(x), x)

    def settled(self, x: Floats) -> Self:
        """The convex program that remains once the integers take their values in x."""
        columns = self.integer.nonzero()[0]
        values = np.round(x[columns])
        return self.limited(columns, values, values).relaxed()

    def only(self, kept: NDArray[np.bool_]) -> Self:
        """The same program with every other row emptied, so that the rows keep their numbers."""
        mask = sparse.diags_array(kept * 1.0, shape=(len(kept),) * 2)
        return replace(
            self,
            rows=sparse.csr_array(mask @ self.rows),
            row_squares=sparse.csr_array(mask @ self.row_squares),
            row_lower=np.where(kept, self.row_lower, -np.inf),
            row_upper=np.where(kept, self.row_upper, np.inf),
        )

    def aimless(self) -> Self:
        """The question whether the program has any solution."""
        return replace(self, offset=0.0, cost=0.0 * self.cost, squares=0.0 * self.cost)

    def row_units(self, unit: Floats) -> Floats:
        """Each row's largest continuous coefficient, in variables x / unit.

        Integer columns do not count: a big M there would loosen the whole row.
        """
        largest = np.zeros(self.rows.shape[0])
        for part, size in ((self.rows, unit * ~self.integer), (self.row_squares, unit**2), (self.rows, unit)):
            largest = np.where(largest > 0, largest, largest_terms(part, size))
        return np.where(largest > 0, largest, 1.0)

    def rescaled(self, unit: Floats, objective_unit: float, row_unit: Floats | None = None) -> Self:
        """The program in variables x / unit, each row divided by `row_unit`, or else by its `row_units`.

        Solvers' tolerances are absolute, so this is what makes them mean the same for any data.
        """
        rows = self.rows @ sparse.diags_array(unit)
        row_squares = self.row_squares @ sparse.diags_array(unit**2)
        largest = self.row_units(unit) if row_unit is None else row_unit
        shrink = sparse.diags_array(1 / largest, shape=(len(largest),) * 2)
        return type(self)(
            self.offset / objective_unit,
            self.cost * unit / objective_unit,
            self.squares * unit**2 / objective_unit,
            sparse.csr_array(shrink @ rows),
            sparse.csr_array(shrink @ row_squares),
            self.row_lower / largest,
            self.row_upper / largest,
            self.lower / unit,
            self.upper / unit,
            self.integer,
        )
