"""Doubles as the exact fractions that they are, and back."""

import math
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat, nmod_mat

from plmodels.aliases import Floats

_MANTISSA_BITS = 53
_PRIME = 2**61 - 1
_BLOCK_CELLS = 1 << 18


def integers(values: Floats) -> tuple[np.ndarray, int]:
    """(whole numbers, shift) with values = whole numbers / 2^shift, and the shift as small as can be."""
    fraction, exponent = np.frexp(values)
    mantissa = np.ldexp(fraction, _MANTISSA_BITS).astype(np.int64)
    idle_bits = np.maximum(np.frexp(mantissa & -mantissa)[1] - 1, 0)
    exponent = np.where(mantissa != 0, exponent - _MANTISSA_BITS + idle_bits, 0)
    shift = -int(exponent.min(initial=0))
    return (mantissa >> idle_bits).astype(object) << (exponent + shift).astype(object), shift


def fraction(value: float) -> fmpq:
    return fmpq(*float(value).as_integer_ratio())


def whole_matrix(cells: np.ndarray) -> fmpz_mat:
    return fmpz_mat(len(cells), cells.shape[1], cells.ravel().tolist())


def matrix(values: Floats) -> fmpq_mat:
    """A table of doubles or, from a vector, one column."""
    cells, shift = integers(values[:, None] if values.ndim == 1 else values)
    return fmpq_mat(whole_matrix(cells)) / 2**shift


def cells(table: Any) -> np.ndarray:
    """A FLINT matrix as an array of its exact entries."""
    result = np.empty(table.nrows() * table.ncols(), object)
    result[:] = table.entries()
    return result.reshape(table.nrows(), table.ncols())


def from_cells(entries: np.ndarray) -> fmpq_mat:
    return fmpq_mat(len(entries), entries.shape[1], entries.ravel().tolist())


def quotient(top: Any, bottom: Any) -> float:
    """The double nearest to top / bottom, for a positive `bottom`."""
    try:
        return int(top) / int(bottom)
    except OverflowError:
        return math.inf if top > 0 else -math.inf


def doubles(table: fmpq_mat) -> Floats:
    nearest = [quotient(entry.p, entry.q) for entry in table.entries()]
    return np.array(nearest, float).reshape(table.nrows(), table.ncols())


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Exact numbers are bulky, so a tall table is converted a part at a time."""
    height = max(1, _BLOCK_CELLS // max(columns, 1))
    return [slice(start, start + height) for start in range(0, rows, height)]


def product(table: Floats, factors: fmpq_mat) -> Floats:
    """table × factors, with each entry rounded once."""
    top, bottom = factors.numer_denom()
    entries = []
    for block in row_blocks(*table.shape):
        whole, shift = integers(table[block])
        below = int(bottom) << shift
        entries += [quotient(entry, below) for entry in (whole_matrix(whole) * top).entries()]
    return np.array(entries, float).reshape(len(table), factors.ncols())


def pivot_columns(whole: np.ndarray) -> list[int]:
    """Independent columns, the earliest first. Working modulo a prime can miss one, but never adds one."""
    reduced, rank = nmod_mat(whole_matrix(whole), _PRIME).rref()
    pivots: list[int] = []
    for column in range(whole.shape[1]):
        if len(pivots) < rank and reduced[len(pivots), column] != 0:
            pivots.append(column)
    return pivots
