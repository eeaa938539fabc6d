"""A model as arrays: the one form that every solver is handed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from plmodels.aliases import Floats

Indices = NDArray[np.intp]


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

    def rescaled(self, unit: Floats, objective_unit: float) -> Self:
        """The program in variables x / unit, each row divided by its largest continuous coefficient.

        Solvers' tolerances are absolute, so this is what makes them mean the same for any data. Integer
        columns do not count: a big M there would loosen the whole row.
        """
        rows = self.rows @ sparse.diags_array(unit)
        row_squares = self.row_squares @ sparse.diags_array(unit**2)
        largest = np.zeros(rows.shape[0])
        for part in (rows @ sparse.diags_array(~self.integer * 1.0), row_squares, rows):
            cells, widest = part.tocoo(), np.zeros_like(largest)
            np.maximum.at(widest, cells.row, np.abs(cells.data))
            largest = np.where(largest > 0, largest, widest)
        largest[largest == 0] = 1.0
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
