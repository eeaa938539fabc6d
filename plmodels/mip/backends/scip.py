"""SCIP, in this process."""

import math
import os
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from typing import Any

import numpy as np
import pyscipopt
from scipy import sparse

from plmodels.aliases import Floats
from plmodels.conflicts import OutOfTime
from plmodels.errors import NumericalError
from plmodels.mip import clock
from plmodels.mip.backends import process
from plmodels.mip.backends.base import (
    Answer,
    Aside,
    Backend,
    Ending,
    Task,
    in_new_thread,
    refused,
    run_aside,
    typed,
)
from plmodels.mip.programs.program import Program, row_entries

_ENDINGS: dict[str, Ending] = {"optimal": "finished", "gaplimit": "finished", "userinterrupt": "time_limit"}
_TRUTHS = {"true": True, "false": False}


@cache
def _idle_threads(_process: int) -> list[SimpleQueue[Callable[[], None]]]:
    """The inbox of each."""
    return []


def _in_reused_thread(work: Callable[[], None]) -> None:
    """SCIP crashes once it has taken squares in some dozens of different threads."""
    idle = _idle_threads(os.getpid())

    def serve() -> None:
        while True:
            inbox.get()()
            idle.append(inbox)

    try:
        inbox = idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        in_new_thread(serve)
    inbox.put(work)


def _sum(matrix: sparse.csr_array, row: int, terms: Any) -> Any:
    return pyscipopt.quicksum(weight * terms(j) for j, weight in zip(*row_entries(matrix, row), strict=True))


def _load(model: pyscipopt.Model, program: Program) -> list[Any]:
    """SCIP's objective is linear, so each square in it gets a variable above it, after the program's."""
    limits = np.clip([program.lower, program.upper], -model.infinity(), model.infinity()).tolist()
    x = [
        model.addVar(vtype="CI"[integer], lb=lower, ub=upper, obj=cost)
        for integer, lower, upper, cost in zip(
            program.integer.tolist(), *limits, program.cost.tolist(), strict=True
        )
    ]
    model.addObjoffset(program.offset)
    for row, (lower, upper) in enumerate(
        zip(program.row_lower.tolist(), program.row_upper.tolist(), strict=True)
    ):
        clock.check()
        body = _sum(program.rows, row, x.__getitem__) + _sum(program.row_squares, row, lambda j: x[j] * x[j])
        model.addCons(pyscipopt.ExprCons(body, max(lower, -model.infinity()), min(upper, model.infinity())))
    for j in program.squares.nonzero()[0]:
        x.append(model.addVar(obj=1.0))
        model.addCons(float(program.squares[j]) * x[j] * x[j] <= x[-1])
    return x


def _configure(model: pyscipopt.Model, task: Task) -> None:
    model.setParams(
        {"limits/time": min(task.seconds, 1e20), "limits/gap": task.gap, "misc/catchctrlc": False}
    )
    model.setParam("numerics/feastol", 1e-7)  # any tighter, and its linear solver refuses a retry aloud
    if task.careful:
        model.setPresolve(pyscipopt.SCIP_PARAMSETTING.OFF)
    known = model.getParams() if task.options else {}
    for name, value in task.options.items():
        try:
            kind = type(known[name])
            model.setParam(name, kind(_TRUTHS.get(str(value).lower(), typed(value))))
        except Exception:  # PySCIPOpt raises plain ones
            raise refused("SCIP", name, value, known) from None


def _start(model: pyscipopt.Model, program: Program, variables: list[Any], start: Floats) -> None:
    solution, squares = model.createSol(), (program.squares * start**2)[program.squares > 0]
    for variable, value in zip(variables, np.append(start, squares).tolist(), strict=True):
        model.setSolVal(solution, variable, value)
    model.addSol(solution)


def _run(model: pyscipopt.Model, task: Task) -> tuple[Aside, float, int]:
    """Also returns the last bound and node count that SCIP told of."""
    latest = [-math.inf, 0]

    def note(*_: Any) -> None:
        latest[:] = model.getDualbound(), model.getNTotalNodes()

    def optimise() -> None:
        try:
            model.optimizeNogil()
        finally:
            model.setLogfile(None)

    model.attachEventHandlerCallback(note, [pyscipopt.SCIP_EVENTTYPE.DUALBOUNDIMPROVED])
    with process.workspace("SCIP") as folder, (folder / "log").open("w+", errors="replace") as log:
        model.setLogfile(log.name if task.log else None)

        def tick() -> None:
            task.watch(latest[0], int(latest[1]))
            if task.log:
                task.log(log.read())

        try:
            aside = run_aside(optimise, model.interruptSolve, tick, _in_reused_thread)
            return aside, latest[0], int(latest[1])
        except Exception as error:
            raise NumericalError(f"SCIP failed: {error}") from None
        finally:
            if task.log:
                task.log(log.read())


def solve(program: Program, task: Task) -> Answer:
    model = pyscipopt.Model()
    model.hideOutput()
    _configure(model, task)
    try:
        variables = _load(model, program)
    except OutOfTime:
        raise
    except Exception:  # PySCIPOpt raises plain ones
        raise NumericalError("The model's numbers span too wide a range for SCIP.") from None
    if task.start is not None:
        _start(model, program, variables, task.start)
    aside, bound, nodes = _run(model, task)
    if aside.abandoned:
        return Answer(aside.stop, None, bound, nodes)
    status, nodes = model.getStatus(), model.getNTotalNodes()
    if status in ("infeasible", "inforunbd"):
        return Answer("finished", None, math.inf, nodes)
    if status not in _ENDINGS and not status.endswith("limit"):
        raise NumericalError(f"SCIP failed: {status}.")
    x = (
        np.array([model.getVal(each) for each in variables[: len(program.cost)]])
        if model.getNSols()
        else None
    )
    return Answer(
        "interrupted" if aside.interrupted else _ENDINGS.get(status, "time_limit"),
        x,
        model.getDualbound(),
        nodes,
    )


BACKEND = Backend(solve, takes_squares=True)
