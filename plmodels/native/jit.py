"""How kernels are compiled and cached, and the memory that they work in."""

import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import numba
import numpy as np
import platformdirs
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic, register_jitable

# Kernels never allocate, so they run without reference counts, which would cost more than a small pivot.
OPTIONS: Any = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}
# Stands for infinity in kernels, where 0 × ∞ must be 0.
HUGE = 1e150


class _Part(JITCodeLibrary):
    """A function that is only ever linked into an entry. Numba would optimise it and make machine code of it,
    and again in each of its callers, and in each of theirs."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)


class _PartCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _Part(target.codegen(), "part"), *rest)


PART: Any = {**OPTIONS, "pipeline_class": _PartCompiler}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that only other kernels call."""
    return register_jitable(**PART)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small function of an inner loop into each caller. On large ones that is slow to compile."""
    return register_jitable(forceinline=True, **PART)(function)


def pasted(function: Callable[..., Any]) -> Any:
    """Paste a function into its callers' source, as one that returns a slice must be."""
    return numba.njit(inline="always", **OPTIONS)(function)


@cache
def _cache_folder() -> str:
    """A writable folder named after all the engine's source: Numba itself watches one file a function."""
    here = Path(__file__).parent
    files = [*here.rglob("*.py"), *(here.parent / "losses").glob("*.py")]
    source = b"".join(file.read_bytes() for file in sorted(files))
    base = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("plmodels"))  # type: ignore[attr-defined]
    folder = base / hashlib.sha256(source).hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return ""
    return os.fspath(folder)


class _Compiler(event.Listener):
    """Says once why the first solve is slow, and times the compiler."""

    said = False
    depth = 0
    seconds = 0.0

    @property
    def busy(self) -> bool:
        return self.depth > 0

    def on_start(self, started: Any) -> None:
        if self.depth == 0:
            self.since = time.monotonic()
        self.depth += 1
        if not self.said and str(started.data["dispatcher"].py_func.__module__).startswith(__package__):
            self.said = True
            kept = "the result is kept" if _cache_folder() else "set NUMBA_CACHE_DIR to keep the result"
            print(f"Compiling the native engine for this machine (under a minute; {kept}).", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.monotonic() - self.since


compiler = _Compiler()
event.register("numba:compile", compiler)


@contextmanager
def _caching() -> Iterator[dict[str, Any]]:
    """The options under which Numba keeps what it compiles in our own folder."""
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, _cache_folder()
    try:
        yield {"cache": bool(_cache_folder())}
    finally:
        config.CACHE_DIR = users_folder


def entry(function: Callable[..., Any]) -> Any:
    """Compile and cache a kernel that Python calls. It releases the GIL."""
    with _caching() as options:
        return numba.njit(nogil=True, **options, **OPTIONS)(function)


def rebound(function: Any, variant: str, **names: Any) -> Any:
    """A copy of a function that sees other global names, and is cached apart."""
    copy = FunctionType(function.__code__, function.__globals__ | names)
    copy.__qualname__ = f"{function.__name__}_{variant}"
    return copy


@cache
def c_function(
    method: Callable[..., Any], fields: np.dtype, arguments: tuple[Any, ...] = (numba.float64,)
) -> Any:
    """Compile method(self, ...), for a `self` that is a record. Kernels `call` it without recompiling."""
    with _caching() as options:
        signature = numba.float64(numba.from_dtype(fields), *arguments)
        return numba.cfunc(signature, error_model="numpy", **options)(method)


def _call(typing: Any, method: Any, record: Any, rest: Any) -> Any:
    """In a kernel: call(the method's address, the record's address, a tuple of the other arguments)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(numba.types.voidptr)
        values = [builder.inttoptr(arguments[1], pointer), *cgutils.unpack_tuple(builder, arguments[2])]
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in values]).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], function), values)

    return numba.float64(numba.int64, numba.int64, rest), generate


call: Any = intrinsic(_call)


@cache
def _version(function: Any, kind: type, known: int) -> Any:
    versions = [
        version.entry_point
        for version in list(function.overloads.values())[:known]
        if any(getattr(argument, "instance_class", None) is kind for argument in version.signature.args)
    ]
    return versions[0] if len(versions) == 1 else function


def without_dispatch(function: Any, kind: type) -> Any:
    """The version of an entry that has just been called with a `kind`, for more calls with the same types.

    Working out the types of nested tuples takes longer than a small solve.
    """
    return _version(function, kind, len(function.overloads))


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


@inline
def dot(left: np.ndarray, right: np.ndarray, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += left[i] * right[i]
    return total


@inline
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray, length: int) -> None:
    for i in range(length):
        target[i] += factor * source[i]


@inline
def copy(target: np.ndarray, source: np.ndarray, length: int) -> None:
    for i in range(length):
        target[i] = source[i]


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
