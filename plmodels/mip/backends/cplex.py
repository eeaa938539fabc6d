"""CPLEX, in this process."""

import math
from functools import reduce
from types import SimpleNamespace
from typing import Any

import cplex
import numpy as np
from cplex.exceptions import CplexError

from plmodels.errors import LicenceError, NumericalError, SolverError
from plmodels.mip.backends.base import Answer, Backend, Ending, Task, refused, run_aside, typed
from plmodels.mip.programs.program import Program, row_entries

_TOO_LARGE_FOR_LICENCE = cplex.exceptions.error_codes.CPXERR_RESTRICTED_VERSION
_SENSES = {"<": "L", ">": "G", "=": "E"}
_INFEASIBLE = ("infeasible", "infeasible_or_unbounded", "MIP_infeasible", "MIP_infeasible_or_unbounded")
_OPTIMAL = ("optimal", "MIP_optimal", "optimal_tolerance")


def _load(model: cplex.Cplex, program: Program) -> None:
    lower, upper = np.clip([program.lower, program.upper], -cplex.infinity, cplex.infinity).tolist()
    kinds = "".join("CI"[int(each)] for each in program.integer) if program.integer.any() else ""
    model.variables.add(obj=program.cost.tolist(), lb=lower, ub=upper, types=kinds)
    model.objective.set_offset(float(program.offset))
    if program.squares.any():
        model.objective.set_quadratic((2 * program.squares).tolist())
    for sense, rows, limits in program.sides():
        entries = [row_entries(program.rows, row) for row in rows]
        model.linear_constraints.add(entries, _SENSES[sense] * len(rows), limits.tolist())
    for row in program.curved_rows:
        columns, weights = row_entries(program.row_squares, row)
        limit = float(program.row_upper[row])
        model.quadratic_constraints.add(
            row_entries(program.rows, row), (columns, columns, weights), "L", limit
        )


def _configure(model: cplex.Cplex, task: Task) -> None:
    options = {"timelimit": min(task.seconds, 1e75), "threads": task.threads, "barrier.qcpconvergetol": 1e-8}
    options |= {
        "mip.tolerances.mipgap": task.gap,
        "mip.tolerances.absmipgap": 0,
        "mip.tolerances.integrality": 1e-9,
    }
    options |= {"simplex.tolerances.feasibility": 1e-8, "simplex.tolerances.optimality": 1e-8}
    options |= {"preprocessing.presolve": 0, "emphasis.numerical": 1} if task.careful else {}
    for name, value in {**options, **task.options}.items():
        try:
            reduce(getattr, name.lower().removeprefix("parameters.").split("."), model.parameters).set(
                typed(value)
            )
        except AttributeError, TypeError, CplexError:
            known = (
                repr(parameter).removeprefix("parameters.") for parameter, _ in model.parameters.get_all()
            )
            raise refused("CPLEX", name, value, known) from None


def _run(model: cplex.Cplex, program: Program, task: Task) -> Answer:
    stream = SimpleNamespace(write=task.log, flush=lambda: None) if task.log else None
    for redirect in (
        model.set_log_stream,
        model.set_results_stream,
        model.set_warning_stream,
        model.set_error_stream,
    ):
        redirect(stream)
    _load(model, program)
    _configure(model, task)
    mixed, latest = program.integer.any(), [-math.inf, 0]
    if task.start is not None and mixed:
        start = (list(range(len(task.start))), program.rounded(task.start).tolist())
        model.MIP_starts.add(start, model.MIP_starts.effort_level.solve_fixed)

    def note(context: Any) -> None:
        latest[:] = (
            context.get_double_info(context.info.best_bound),
            context.get_long_info(context.info.node_count),
        )

    if mixed:
        model.set_callback(SimpleNamespace(invoke=note), cplex.callbacks.Context.id.global_progress)
    aborter = model.use_aborter(cplex.Aborter())
    aside = run_aside(
        model.solve, aborter.abort, lambda: task.watch(latest[0], int(latest[1])), may_abandon=False
    )
    solution = model.solution
    status, nodes = (
        solution.status[solution.get_status()],
        solution.progress.get_num_nodes_processed() if mixed else 0,
    )
    if status in _INFEASIBLE:
        return Answer("finished", None, math.inf, nodes)
    stop: Ending = "finished" if status in _OPTIMAL else "time_limit"
    if stop != "finished" and "lim" not in status and "abort" not in status:
        raise NumericalError(f"CPLEX failed: {solution.get_status_string()}.")
    x = np.array(solution.get_values()) if solution.is_primal_feasible() else None
    bound = (
        solution.MIP.get_best_objective()
        if mixed
        else solution.get_objective_value()
        if stop == "finished"
        else -math.inf
    )
    return Answer("interrupted" if aside.interrupted else stop, x, bound, nodes)


def solve(program: Program, task: Task) -> Answer:
    try:
        with cplex.Cplex() as model:
            return _run(model, program, task)
    except CplexError as error:
        kind = LicenceError if _TOO_LARGE_FOR_LICENCE in error.args[2:] else SolverError
        raise kind(f"CPLEX stopped: {str(error).strip().rstrip('.')}.") from None


BACKEND = Backend(solve, takes_squares=True)
