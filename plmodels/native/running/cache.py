"""Machine code on disk: a file for each version of an entry. A fault here only ever costs a compilation."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import llvmlite.binding as llvm
import platformdirs

from plmodels.errors import InputError

_PACKAGE = Path(__file__).parents[2]
# Numba's own cache watches one file a function. These hold every kernel, and every constant that one reads.
_SOURCES = ("native/**/*.py", "losses/*.py", "penalties/*.py", "accuracy.py", "rules.py")
_SETTINGS = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX", "NUMBA_BOUNDSCHECK")
_CHECKSUM_BYTES = 32
_TICK = 0.01  # seconds: a byte of a tally


@cache
def _build() -> str:
    """A name for all that decides the code. No path is part of it, so an install may move."""
    files = sorted(file for pattern in _SOURCES for file in _PACKAGE.glob(pattern))
    name, features, *rest = (os.environ.get(setting) for setting in _SETTINGS)
    if features is None and name != "generic":
        features = llvm.get_host_cpu_features().flatten()
    target = llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features, rest
    tools = repr((target, version("numba"), llvm.llvm_version_info)).encode()
    return hashlib.sha256(b"".join((tools, *map(Path.read_bytes, files)))).hexdigest()[:16]


def folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("plmodels"), _build())


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def read(name: str) -> bytes | None:
    """None unless the file is just as it was written: LLVM would crash on anything else."""
    with suppress(OSError):
        stored = (folder() / name).read_bytes()
        if stored[:_CHECKSUM_BYTES] == _checksum(name, stored[_CHECKSUM_BYTES:]):
            return stored[_CHECKSUM_BYTES:]
    return None


def write(name: str, content: bytes) -> bool:
    """False if the folder does not allow it."""
    from plmodels.formats.atomic import replacing

    with suppress(OSError, InputError):
        folder().mkdir(parents=True, exist_ok=True)
        with replacing(folder() / name) as draft:
            draft.write_bytes(_checksum(name, content) + content)
        return True
    return False


def advice() -> str:
    return f"Cannot keep the compiled engine in {folder()}. Set NUMBA_CACHE_DIR to a writable folder."


def tally(name: str) -> float:
    """The seconds that all processes have spent on this version for want of its machine code."""
    with suppress(OSError):
        return (folder() / f"{name}.tally").stat().st_size * _TICK
    return 0.0


def add_to_tally(name: str, seconds: float) -> None:
    """Its length is the count, so that processes can add to it at once and no content is wrong."""
    with suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
        with (folder() / f"{name}.tally").open("ab") as file:
            file.write(bytes(round(seconds / _TICK)))
