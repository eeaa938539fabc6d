"""How Python hands its arguments to machine code: as eight-byte words, with each tuple's fields in a row.

Numba would pass a tuple as all its scalars, seven for each array, so a relaxation would take hundreds of
arguments in every call. That is slow to run, and far slower to compile.
"""

import struct
from ctypes import addressof, c_char
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from plmodels.native.running.parts import Callback


@dataclass(frozen=True, eq=False)
class Layout:
    """The type of an argument. There is one object for each, so that they are quick to compare."""

    kind: type  # bool, int, float, np.void, np.ndarray or a kind of tuple
    dtype: Any = None
    dimensions: int = 0
    order: Any = ""
    fields: tuple[Layout, ...] = ()


layout = cache(Layout)
_ARRAYS = [struct.Struct(f"{1 + 2 * dimensions}q") for dimensions in range(8)]


class Referenced:
    """A tuple never changes, and its arrays never move, so these are worked out once."""

    @cached_property
    def _layout(self: Any) -> Layout:
        return _tuple_layout(self)

    @cached_property
    def _words(self: Any) -> bytes:
        return b"".join(map(words, self))

    def __getstate__(self) -> None:
        """A copy's arrays lie elsewhere."""


def by_reference[Tuple: type](kind: Tuple) -> Tuple:
    """Kernels may read the fields of such a NamedTuple by name, and pass it on. Only Python can make one."""
    names = {"__module__": kind.__module__, "__doc__": kind.__doc__}
    return type(kind.__name__, (kind, Referenced), names)  # type: ignore[return-value]


def _tuple_layout(value: tuple[Any, ...]) -> Layout:
    return layout(type(value), None, 0, "", tuple(map(layout_of, value)))


@cache
def _number_layout(kind: Any) -> Layout:
    return layout(
        {"b": bool, "i": int, "u": int, "f": float}[np.dtype(int if kind is Callback else kind).kind]
    )


def layout_of(value: Any) -> Layout:
    if isinstance(value, tuple):
        return value._layout if isinstance(value, Referenced) else _tuple_layout(value)
    if isinstance(value, np.ndarray):
        order = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "A"
        return layout(np.ndarray, value.dtype, value.ndim, order)
    if isinstance(value, np.void):
        return layout(np.void, value.dtype)
    return _number_layout(value.__class__)


def address(memory: Any) -> int:
    if memory.flags.carray and memory.size and not memory.dtype.names:  # in a third of the time
        return addressof(c_char.from_buffer(memory))
    return (memory if isinstance(memory, np.ndarray) else np.frombuffer(memory, np.uint8)).ctypes.data


def words(value: Any) -> bytes:
    """An array is its address, shape and strides. They are good only while the value lives."""
    if isinstance(value, tuple):
        return value._words if isinstance(value, Referenced) else b"".join(map(words, value))
    if isinstance(value, np.ndarray):
        return _ARRAYS[value.ndim].pack(address(value), *value.shape, *value.strides)
    if isinstance(value, (float, np.floating)):
        return struct.pack("d", value)
    if isinstance(value, np.void):
        return struct.pack("q", address(value))
    return struct.pack("q", value.machine_address() if isinstance(value, Callback) else int(value))
