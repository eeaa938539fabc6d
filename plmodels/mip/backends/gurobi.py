"""Gurobi, in this process."""

import math
from typing import Any

import gurobipy
import numpy as np
from gurobipy import GRB
from scipy import sparse

from plmodels.errors import LicenceError, NumericalError, SolverError
from plmodels.mip.backends.base import Answer, Backend, Ending, Task, refused, run_aside, typed
from plmodels.mip.programs.program import Program

_UNLICENSED = (GRB.Error.NO_LICENSE, GRB.Error.SIZE_LIMIT_EXCEEDED)
_LIMITS = (
    GRB.INTERRUPTED,
    GRB.TIME_LIMIT,
    GRB.NODE_LIMIT,
    GRB.SOLUTION_LIMIT,
    GRB.ITERATION_LIMIT,
    GRB.WORK_LIMIT,
    GRB.USER_OBJ_LIMIT,
)
_ENDINGS: dict[int, Ending] = {
    GRB.OPTIMAL: "finished",
    **dict.fromkeys(_LIMITS, "time_limit"),
}


def _load(model: gurobipy.Model, program: Program) -> Any:
    kinds = np.where(program.integer, GRB.INTEGER, GRB.CONTINUOUS)
    x = model.addMVar(len(kinds), lb=program.lower, ub=program.upper, vtype=kinds)
    model.setMObjective(sparse.diags_array(program.squares, format="csr"), program.cost, program.offset)
    for sense, rows, limits in program.sides():
        model.addMConstr(program.rows[rows], x, sense, limits)
    for row in program.curved_rows:
        squares = sparse.diags_array(program.row_squares[[row]].toarray()[0], format="csr")
        model.addMQConstr(squares, program.rows[[row]].toarray()[0], "<", program.row_upper[row])
    return x


def _configure(model: gurobipy.Model, task: Task) -> None:
    options = {"TimeLimit": task.seconds, "MIPGap": task.gap, "MIPGapAbs": 0, "Threads": task.threads}
    options |= {"IntFeasTol": 1e-9, "FeasibilityTol": 1e-8, "OptimalityTol": 1e-8, "BarQCPConvTol": 1e-8}
    options |= {"Presolve": 0, "NumericFocus": 3} if task.careful else {}
    for name, value in options.items():
        model.setParam(name, value)
    known = {name.lower(): name for name in dir(GRB.Param) if name[0] != "_"}
    for name, value in task.options.items():
        try:
            model.setParam(known[name.lower()], typed(value))
        except KeyError, TypeError, ValueError, gurobipy.GurobiError:
            raise refused("Gurobi", name, value, known.values()) from None
    if task.log:
        model.setParam("LogToConsole", 0)
        model.setParam("OutputFlag", 1)


def _run(model: gurobipy.Model, program: Program, task: Task) -> Answer:
    x, mixed = _load(model, program), program.integer.any()
    _configure(model, task)
    if task.start is not None and mixed:
        x.Start = task.start
    latest = [-math.inf, 0.0]

    def note(_: Any, where: int) -> None:
        if where == GRB.Callback.MIP:
            latest[:] = model.cbGet(GRB.Callback.MIP_OBJBND), model.cbGet(GRB.Callback.MIP_NODCNT)
        elif where == GRB.Callback.MESSAGE and task.log:
            task.log(model.cbGet(GRB.Callback.MSG_STRING))

    aside = run_aside(
        lambda: model.optimize(note),
        model.terminate,
        lambda: task.watch(latest[0], int(latest[1])),
        may_abandon=False,
    )
    nodes = int(model.NodeCount) if mixed else 0
    if model.Status in (GRB.INFEASIBLE, GRB.INF_OR_UNBD):
        return Answer("finished", None, math.inf, nodes)
    if model.Status not in _ENDINGS:
        raise NumericalError(f"Gurobi failed with status {model.Status}.")
    bound = model.ObjBound if mixed else model.ObjVal if model.Status == GRB.OPTIMAL else -math.inf
    return Answer(
        "interrupted" if aside.interrupted else _ENDINGS[model.Status],
        x.X if model.SolCount else None,
        bound,
        nodes,
    )


def solve(program: Program, task: Task) -> Answer:
    try:
        with gurobipy.Env(params={"OutputFlag": 0}) as environment, gurobipy.Model(env=environment) as model:
            return _run(model, program, task)
    except gurobipy.GurobiError as error:
        kind = LicenceError if error.errno in _UNLICENSED else SolverError
        too_large = error.errno == GRB.Error.SIZE_LIMIT_EXCEEDED  # its own text for this can be empty
        reason = "the model is too large for its licence. Choose another solver" if too_large else str(error)
        raise kind(f"Gurobi stopped: {reason.rstrip('.') or f'error {error.errno}'}.") from None


BACKEND = Backend(solve, takes_squares=True)
