"""Outer approximation: every square becomes a variable that lies above some of the square's tangents.

The result is linear and never overstates the program, so any solver can give a valid bound from it.
"""

import numpy as np
from scipy import sparse

from plmodels.aliases import Floats
from plmodels.mip.programs.model import OBJECTIVE_SIZE
from plmodels.mip.programs.program import Program

# Tangents at points in this ratio leave an error of at most 3% between them.
_LADDER = np.sqrt(0.5) ** np.arange(11)
_WIDELY = np.outer(2 * 3.0 ** np.arange(1, 6), [-1, 1]).ravel()  # in units of the root of the tolerance


class Tangents:
    """The cuts of one program. Square k is (stretch[k] × x[columns[k]])², which is in objective units."""

    def __init__(self, program: Program) -> None:
        self._program = program
        room = np.where(program.row_upper > 0, program.row_upper, 1.0)
        in_rows = program.row_squares.T @ (OBJECTIVE_SIZE / room)
        self._columns = ((program.squares > 0) | (in_rows > 0)).nonzero()[0]
        self._stretch = np.sqrt(np.maximum(program.squares, in_rows)[self._columns])
        self._square = np.empty(0, dtype=np.intp)  # for each tangent, its square and where it touches
        self._touch = np.empty(0)

    def _add(self, touch: Floats, precision: float) -> float:
        """Cut each square that is understated by more than `precision` at `touch`. Returns their sum."""
        error = touch**2
        np.minimum.at(error, self._square, (touch[self._square] - self._touch) ** 2)
        wanted = error > precision
        self._square = np.concatenate((self._square, wanted.nonzero()[0]))
        self._touch = np.concatenate((self._touch, touch[wanted]))
        return float(error[wanted].sum())

    def spread(self, ceiling: float) -> None:
        """Cover the whole range that a square can take while the objective stays under `ceiling`."""
        # With variables that subtract from the objective, as in 3p-binary, the offset says nothing.
        floor = self._program.offset if (self._program.cost >= 0).all() else 0.0
        for step in np.sqrt(max(ceiling - floor, 0.0)) * np.concatenate((_LADDER, -_LADDER)):
            self._add(np.full(len(self._columns), step), 0.0)

    def cut(self, x: Floats, tolerance: float) -> bool:
        """Bring the total error at x under `tolerance`. False if it already is."""
        precision = tolerance / max(len(self._columns), 1)
        return self._add(self._stretch * x[self._columns], precision) > 0

    def surround(self, x: Floats, tolerance: float, widely: bool) -> None:
        """Cut at x and close by on both sides, which holds the bound up although x is a little off.

        Chords of a curved penalty draw the solution away from x, so they need cuts `widely` around it.
        """
        precision = tolerance / max(len(self._columns), 1)
        for steps in (0, -2, 2, *(_WIDELY if widely else ())):
            self._add(self._stretch * x[self._columns] + steps * np.sqrt(precision), precision / 4)

    def lift(self, x: Floats) -> Floats:
        """A point of the program as a point of `linearised`."""
        return np.concatenate((x, (self._stretch * x[self._columns]) ** 2, [1.0]))

    def linearised(self, program: Program) -> Program:
        """`program`, which may differ from the first in its bounds only, with no squares and no offset.

        The offset becomes the cost of a last variable fixed at 1: solvers disagree on its sign in files.
        """
        width, count, cuts = len(program.cost), len(self._columns), len(self._touch)
        total = width + count + 1
        squares = program.row_squares[:, self._columns] @ sparse.diags_array(
            self._stretch**-2, shape=(count, count)
        )
        own = sparse.hstack((program.rows, squares, sparse.csr_array((squares.shape[0], 1))))
        values = np.concatenate((-2 * self._touch * self._stretch[self._square], np.ones(cuts)))
        places = (
            np.tile(np.arange(cuts), 2),
            np.concatenate((self._columns[self._square], width + self._square)),
        )
        rows = sparse.vstack((own, sparse.coo_array((values, places), shape=(cuts, total))), format="csr")
        return Program(
            offset=0.0,
            cost=np.concatenate(
                (program.cost, program.squares[self._columns] / self._stretch**2, [program.offset])
            ),
            squares=np.zeros(total),
            rows=rows,
            row_squares=sparse.csr_array(rows.shape),
            row_lower=np.concatenate((program.row_lower, -(self._touch**2))),
            row_upper=np.concatenate((program.row_upper, np.full(cuts, np.inf))),
            lower=np.concatenate((program.lower, np.zeros(count), [1.0])),
            upper=np.concatenate((program.upper, np.full(count, np.inf), [1.0])),
            integer=np.concatenate((program.integer, np.zeros(count + 1, dtype=bool))),
        )
