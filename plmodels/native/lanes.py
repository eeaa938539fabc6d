"""Eight doubles as one value in kernels, which LLVM maps to whatever vector registers the processor has.

Its own vectoriser needs long loops. On rows of a few dozen numbers most of its time goes to their remainders.
A number stands for eight copies of it. Here are the operations in Python, and `compiling/vectors.py` has them
in machine code.
"""

from typing import Any

import numpy as np

WIDTH = 8


def spread(number: float) -> Any:
    return np.full(WIDTH, number, float)


def places(start: int) -> Any:
    """start, start + 1, …"""
    return np.arange(start, start + WIDTH, dtype=float)


def larger(left: Any, right: Any) -> Any:
    return np.where(left > right, left, right)


def where_below(left: Any, right: Any, value: Any) -> Any:
    """The value where left < right, and 0 elsewhere."""
    return np.where(left < right, value, 0.0)


def any_positive(values: Any) -> bool:
    return bool((values > 0).any())


def load(table: np.ndarray, row: int, start: int) -> Any:
    """table[row, start : start + 8], which must lie within the table."""
    return table[row, start : start + WIDTH].copy()


def store(table: np.ndarray, row: int, start: int, value: Any) -> None:
    table[row, start : start + WIDTH] = value
