"""Functions that kernels call. Each runs in Python, and tells the compiler what to make of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import update_wrapper
from typing import Any

import numpy as np

ANY_ORDER, IN_ORDER = frozenset({"reassoc", "contract", "nsz"}), frozenset({"contract"})


@dataclass(frozen=True, eq=False)
class Source:
    function: Callable[..., Any]
    inline: bool = False
    fastmath: frozenset[str] = ANY_ORDER


class Part:
    """Python runs `in_python`. The compiler asks `source_for` the arguments' types."""

    def __init__(self, in_python: Callable[..., Any], source_for: Callable[..., Source]) -> None:
        update_wrapper(self, in_python)
        self.in_python, self.source_for = in_python, source_for

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.in_python(*arguments, **named)


class Callback(int):
    """Stands for the address of method(record, ...), which is compiled only when machine code needs it."""

    method: Callable[..., Any]
    fields: np.dtype
    machine_address: Callable[[], int]
