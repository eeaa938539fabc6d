"""The sizes that a model's variables are likely to have, which is what they are scaled by."""

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats, Mask
from plmodels.mip.bounds.box import coefficient_units
from plmodels.mip.programs.program import Program, largest_terms
from plmodels.problem import Problem


def likely_sizes(problem: Problem, expected: float) -> Floats:
    """Each coefficient's natural size, or less where the penalty cannot afford that much."""
    natural, most = coefficient_units(problem), shape.affordable(problem, expected)
    return np.where(most > 0, np.minimum(natural, most), natural)


def capped(program: Program, unit: Floats) -> Floats:
    """No unit above its variable's bounds, and 1 for integers."""
    reach = np.maximum(-program.lower, program.upper)
    return np.where(program.integer, 1.0, np.where(reach > 0, np.minimum(unit, reach), unit))


def inferred(program: Program, unit: Floats, unknown: Mask) -> Floats:
    """Give each `unknown` variable the size at which it balances the other terms of its rows.

    Continuous terms and constants speak first. Integer ones, which may carry a big M, come last.
    """
    unit, unknown, columns = unit.copy(), unknown & ~program.integer, program.rows.tocsc()
    columns.eliminate_zeros()
    limits = np.abs(np.nan_to_num([program.row_lower, program.row_upper], posinf=0.0, neginf=0.0)).max(axis=0)
    while unknown.any():
        continuous = largest_terms(program.rows, unit * ~(unknown | program.integer))
        for balance in (continuous, limits, largest_terms(program.rows, program.integer.astype(float))):
            speaks = (balance > 0)[columns.indices] * 1.0
            logarithm = np.log(np.where(balance > 0, balance, 1.0)[columns.indices] / np.abs(columns.data))
            column = np.repeat(np.arange(len(unit)), np.diff(columns.indptr))
            count, total = (np.bincount(column, each, len(unit)) for each in (speaks, speaks * logarithm))
            if (found := unknown & (count > 0)).any():
                unit[found] = np.exp(total[found] / count[found])
                unit, unknown = capped(program, unit), unknown & ~found
                break
        else:
            break
    return unit
