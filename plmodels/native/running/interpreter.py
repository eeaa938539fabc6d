"""Kernels as plain Python: a thousand times slower than machine code, but with nothing to compile."""

import ctypes
import math
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

import numpy as np

from plmodels.native.reference import address

_MOST_BYTES = 1 << 23  # in the arguments: more come from a problem that is too large to try
_deadline = ContextVar("deadline", default=math.inf)  # on the thread's own clock, which ignores other load


class Unfinished(Exception):
    """The call needs machine code. Its arguments are as they were."""


def watched(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def run(*arguments: Any, **named: Any) -> Any:
        if time.thread_time() > _deadline.get():
            raise Unfinished
        return function(*arguments, **named)

    return run


@cache
def record_type(fields: np.dtype) -> Any:
    """Kernels read fields as attributes, at which NumPy's own records are very slow."""
    members = [(name, np.ctypeslib.as_ctypes_type(fields[name])) for name in fields.names or ()]
    layout = {"_layout_": "ms", "_pack_": fields.alignment, "_fields_": members}
    return type("Record", (ctypes.Structure,), layout)


def _as_kernels_see(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_as_kernels_see, value))
    if isinstance(value, np.void):
        return record_type(value.dtype).from_address(address(value))
    if isinstance(value, np.ndarray) and value.dtype.names:
        return (record_type(value.dtype) * len(value)).from_buffer(value)
    return np.float64(value) if isinstance(value, float) else value  # it may be divided by zero


def _memory(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for each in value:
            yield from _memory(each)
    elif isinstance(value, np.void):
        yield np.ctypeslib.as_array((ctypes.c_uint8 * value.nbytes).from_address(address(value)))
    elif isinstance(value, np.ndarray):
        yield value


def run(function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> Any:
    """All of the call or none of it, since a search that stops midway has no valid bound."""
    arrays = list(_memory(arguments))
    if sum(array.nbytes for array in arrays) > _MOST_BYTES:
        raise Unfinished
    before = [(array, array.copy()) for array in arrays if array.flags.writeable]
    try:
        with _deadline.set(time.thread_time() + seconds), np.errstate(all="ignore"):
            return function(*_as_kernels_see(arguments))
    except BaseException as error:
        for array, content in before:
            array[...] = content
        if isinstance(error, Exception):  # out of time, or machine code would have gone on with inf or NaN
            raise Unfinished from error
        raise
