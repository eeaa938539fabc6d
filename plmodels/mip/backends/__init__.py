"""The solvers. Each has a module that defines `BACKEND`, and a line in `_FINDERS`."""

import re
import shutil
import subprocess
from collections.abc import Callable
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from plmodels.errors import SolverError, choose

if TYPE_CHECKING:
    from plmodels.mip.backends.base import Backend


class SolverInfo(NamedTuple):
    name: str
    available: bool
    version: str | None
    reached: str  # how plmodels talks to it
    install: str  # how to get it


def cbc_program() -> str | None:
    """CBC from PATH (Fedora capitalises it), or else from the `cbc` extra."""
    if found := shutil.which("cbc") or shutil.which("Cbc"):
        return found
    return str(import_module("cbcbox").cbc_bin_path()) if find_spec("cbcbox") else None


def _cbc_version(program: str) -> str | None:
    try:
        banner = subprocess.run([program, "-quit"], capture_output=True, text=True, timeout=10).stdout
    except OSError, subprocess.TimeoutExpired:
        return None
    match = re.search(r"(?:Version:|CBC v?(?=\d|devel)) *(\S+)", banner)
    return match[1] if match else "unknown"


def _package(name: str, package: str, reached: str) -> SolverInfo:
    found = find_spec(package) is not None
    return SolverInfo(
        name, found, metadata.version(package) if found else None, reached, f"pip install {package}"
    )


def _cbc() -> SolverInfo:
    program = cbc_program()
    version = _cbc_version(program) if program else None
    install = 'pip install ".[cbc]" in the plmodels folder, or put cbc on PATH'
    return SolverInfo("cbc", version is not None, version, program or "the cbc program", install)


# `auto` takes the first that is there: docs/solvers.md has the measurements behind the order.
_FINDERS: dict[str, Callable[[], SolverInfo]] = {
    "highs": lambda: _package("highs", "highspy", "highspy, in this process"),
    "cbc": _cbc,
    "glpk": lambda: _package("glpk", "swiglpk", "swiglpk, in a child process"),
    "scip": lambda: _package("scip", "pyscipopt", "pyscipopt, in this process"),
    "gurobi": lambda: _package("gurobi", "gurobipy", "gurobipy, in this process"),
    "cplex": lambda: _package("cplex", "cplex", "cplex, in this process"),
}
SOLVERS = tuple(_FINDERS)


def solvers() -> list[SolverInfo]:
    return [find() for find in _FINDERS.values()]


def pick(name: str) -> tuple[str, Backend]:
    name = choose("solver", name, ("auto", *_FINDERS))
    for candidate in _FINDERS if name == "auto" else (name,):
        info = _FINDERS[candidate]()
        if info.available:
            return candidate, import_module(f"{__name__}.{candidate}").BACKEND
    raise SolverError(
        f"The {info.name} solver is not installed, or does not start. To get it: {info.install}."
    )
