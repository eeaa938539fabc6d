"""Calls from Python to kernels: the cache's machine code, or else Python until compiling is worth it."""

import ctypes
import hashlib
import inspect
import marshal
import struct
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import update_wrapper
from typing import Any

import llvmlite.binding as llvm

from plmodels.native.reference import Layout, layout_of, words
from plmodels.native.running import cache, interpreter

SYMBOL = "run"  # the one function that a file of machine code exports
# Seconds of Python before a version is compiled: in this process, and in all that share the cache.
_PATIENCE, _SHARED_PATIENCE = 2.0, 10.0
_Packed = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p, ctypes.c_char_p)


class _Compiler:
    """What this process has done for want of machine code."""

    def __init__(self) -> None:
        self.seconds = 0.0  # a one-off, which a solve's clock leaves out
        self.may_interpret = True
        self.silent = False
        self._said: set[str] = set()
        self.interpreted: dict[str, float] = defaultdict(float)
        self.loaded: set[str] = set()
        self._lock = threading.Lock()

    @property
    def busy(self) -> bool:
        return self._lock.locked()

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._lock:
            started = time.monotonic()
            try:
                yield
            finally:
                self.seconds += time.monotonic() - started

    def say_once(self, text: str) -> None:
        if not self.silent and text not in self._said:
            self._said.add(text)
            print(text, file=sys.stderr)


compiler = _Compiler()


def _name(function: Callable[..., Any], layouts: tuple[Layout, ...]) -> str:
    version = hashlib.sha256(repr((function.__module__, layouts)).encode()).hexdigest()[:12]
    return f"{function.__qualname__}-{version}".replace("<locals>.", "")


def _load(function: Callable[..., Any], layouts: tuple[Layout, ...], packed: bool) -> tuple[int, str]:
    """(the address of its machine code, the format of its result)."""
    name = _name(function, layouts)
    if (stored := cache.read(name)) is None:
        from plmodels.native.compiling.linker import machine_code

        compiler.say_once("Compiling the native engine, once. `plmodels compile` does all of it ahead.")
        if not cache.write(name, stored := marshal.dumps(machine_code(function, layouts, packed))):
            compiler.say_once(cache.advice())
    result, *object_files = marshal.loads(stored)
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
    for code in object_files:
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = engine.get_function_address(SYMBOL)
    engine.detach()  # it owns the code's memory, which is needed for as long as the process lives
    compiler.loaded.add(name)
    # The two round differently, and a process that has had machine code gives only its digits from then on.
    compiler.may_interpret = False
    return address, result


def callback_address(method: Callable[..., Any], layouts: tuple[Layout, ...]) -> int:
    with compiler.working():
        return _load(method, layouts, packed=False)[0]


class Entry:
    """It has a version for each layout of its arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = function
        parameters = inspect.signature(function).parameters.values()
        self._reals = [place for place, each in enumerate(parameters) if each.annotation is float]
        self.versions: dict[tuple[Layout, ...], tuple[Any, struct.Struct]] = {}

    def _interpreted(self, name: str, arguments: tuple[Any, ...]) -> Any:
        left = _PATIENCE - compiler.interpreted[name]
        if left <= 0 or cache.read(name) or cache.tally(name) >= _SHARED_PATIENCE:
            raise interpreter.Unfinished
        started = time.thread_time()
        try:
            return interpreter.run(self.function, arguments, left)
        finally:
            compiler.interpreted[name] += (seconds := time.thread_time() - started)
            cache.add_to_tally(name, seconds)

    def __call__(self, *given: Any) -> Any:
        arguments = list(given)
        for place in self._reals:  # an integer there would make another version
            arguments[place] = float(arguments[place])
        layouts = tuple(map(layout_of, arguments))
        if layouts not in self.versions:
            with compiler.working():
                if compiler.may_interpret:
                    with suppress(interpreter.Unfinished):
                        return self._interpreted(_name(self.function, layouts), tuple(arguments))
                address, result = _load(self.function, layouts, packed=True)
                self.versions[layouts] = _Packed(address), struct.Struct(result)
        run, form = self.versions[layouts]
        if run(b"".join(map(words, arguments)), written := (ctypes.c_char * form.size)()):
            raise RuntimeError(f"The kernel {self.function.__name__} failed.")
        values = form.unpack(written)
        return values if len(values) > 1 else next(iter(values), None)
