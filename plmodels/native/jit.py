"""What kernels are written with: their decorators, and the memory that they work in."""

import ctypes
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from plmodels.native.reference import layout
from plmodels.native.running import interpreter
from plmodels.native.running.entries import Entry, callback_address
from plmodels.native.running.entries import compiler as compiler
from plmodels.native.running.parts import ANY_ORDER, Callback, Part, Source

# Stands for infinity in kernels, where 0 × ∞ must be 0.
HUGE = 1e150


def kernel(function: Callable[..., Any]) -> Any:
    """Mark a function that only other kernels call."""
    source = Source(function)
    return Part(interpreter.watched(function), lambda *types: source)


def inline(function: Callable[..., Any], fastmath: frozenset[str] = ANY_ORDER) -> Any:
    """Compile a small function of an inner loop into each caller. On large ones that is slow to compile."""
    source = Source(function, True, fastmath)
    return Part(function, lambda *types: source)


def in_python(same: Callable[..., Any]) -> Callable[[Part], Any]:
    """Give a kernel a form that is quicker where it is not compiled."""
    return lambda part: Part(same, part.source_for)


def by_first_argument(choose: Callable[[type], Part]) -> Any:
    """A kernel that is one of several, by the kind of tuple that it is given first."""
    return Part(
        lambda first, *rest: choose(type(first))(first, *rest),
        lambda first, *rest: choose(first.instance_class).source_for(first, *rest),
    )


def entry(function: Callable[..., Any]) -> Any:
    """Mark a kernel that Python calls. It returns nothing or numbers, and its machine code frees the GIL."""
    return Entry(function)


def rebound(function: Any, variant: str, **names: Any) -> Any:
    """A copy of a function that sees other global names, and is cached apart."""
    copy = FunctionType(function.__code__, function.__globals__ | names)
    copy.__qualname__ = f"{function.__name__}_{variant}"
    return copy


@cache
def c_function(method: Callable[..., Any], fields: np.dtype, arguments: tuple[type, ...] = (float,)) -> int:
    """The address of method(self, ...), where `self` is a record. Kernels `call` it without recompiling."""
    handle = Callback(id(method))
    handle.method, handle.fields = method, fields
    layouts = (layout(np.void, fields), *map(layout, arguments))
    handle.machine_address = cache(lambda: callback_address(method, layouts))
    return handle


def call(method: Any, record: int, rest: tuple[Any, ...]) -> float:
    """In a kernel: the `c_function` of the record at this address, and of the other arguments."""
    return method.method(interpreter.record_type(method.fields).from_address(record), *rest)


def table_at(address: int, rows: int, columns: int) -> np.ndarray:
    """In a kernel: the doubles at this address."""
    return np.ndarray((rows, columns), float, (ctypes.c_double * (rows * columns)).from_address(address))


def record(dtype: np.dtype) -> Any:
    """Named scalars that kernels can change in place."""
    return np.zeros(1, dtype)[0]


def padded(length: int) -> int:
    """Round up to whole turns of a vectorised loop."""
    return (length + 31) & ~31


def aligned(length: int, make: Callable[[int], np.ndarray] = np.zeros) -> np.ndarray:
    """An array that starts on a cache line."""
    memory = make(length + 8)
    skip = -memory.ctypes.data // 8 % 8
    return memory[skip : skip + length]


def _dot(left: np.ndarray, right: np.ndarray, length: int) -> float:
    return left[: max(length, 0)] @ right[: max(length, 0)]


def _add_multiple(target: np.ndarray, factor: float, source: np.ndarray, length: int) -> None:
    target[: max(length, 0)] += factor * source[: max(length, 0)]


def _copy(target: np.ndarray, source: np.ndarray, length: int) -> None:
    target[: max(length, 0)] = source[: max(length, 0)]


def _fill(target: np.ndarray, value: float, length: int) -> None:
    target[: max(length, 0)] = value


@in_python(_dot)
@inline
def dot(left: np.ndarray, right: np.ndarray, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += left[i] * right[i]
    return total


@in_python(_add_multiple)
@inline
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray, length: int) -> None:
    for i in range(length):
        target[i] += factor * source[i]


@in_python(_copy)
@inline
def copy(target: np.ndarray, source: np.ndarray, length: int) -> None:
    for i in range(length):
        target[i] = source[i]


@in_python(_fill)
@inline
def fill(target: np.ndarray, value: float, length: int) -> None:
    for i in range(length):
        target[i] = value


@kernel
def shortlist(items: np.ndarray, scores: np.ndarray, count: int, room: int, item: int, score: float) -> int:
    """Keep the `room` highest scores, best first. Returns the new count."""
    if count == room and score <= scores[count - 1]:
        return count
    place = min(count, room - 1)
    while place > 0 and scores[place - 1] < score:
        items[place], scores[place] = items[place - 1], scores[place - 1]
        place -= 1
    items[place], scores[place] = item, score
    return min(count + 1, room)
