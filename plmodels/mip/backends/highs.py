"""HiGHS, in this process: as a mixed-integer solver, and as the driver's own warm-started simplex."""

import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import highspy
import numpy as np
from highspy import HighsModelStatus as Status

from plmodels.aliases import Floats
from plmodels.errors import NumericalError, SolverError
from plmodels.mip import clock
from plmodels.mip.backends.base import Answer, Aside, Backend, Ending, Task, refused, run_aside
from plmodels.mip.programs.program import Indices, Program

_PRIMAL_SIMPLEX = 4
_ENDINGS: dict[Status, Ending] = {
    Status.kOptimal: "finished",
    **dict.fromkeys(
        (
            Status.kTimeLimit,
            Status.kSolutionLimit,
            Status.kIterationLimit,
            Status.kObjectiveTarget,
            Status.kInterrupt,
        ),
        "time_limit",
    ),
}


def _configure(highs: highspy.Highs, **options: Any) -> None:
    for name, value in options.items():
        if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise SolverError(f"HiGHS refused its option {name} = {value}.")


def _load(program: Program) -> highspy.Highs:
    highs, rows = highspy.Highs(), program.rows
    _configure(highs, output_flag=False, small_matrix_value=1e-12)
    status = highs.passModel(
        *(rows.shape[1], rows.shape[0], rows.nnz, int(highspy.MatrixFormat.kRowwise), 1, program.offset),
        *(program.cost, program.lower, program.upper, program.row_lower, program.row_upper),
        *(rows.indptr, rows.indices, rows.data, program.integer.astype(np.int32)),
    )
    if status == highspy.HighsStatus.kError:
        raise NumericalError("The model's numbers span too wide a range for the solvers.")
    return highs


def write_mps(program: Program, path: Path) -> None:
    """The program as a free-format MPS file, for the solvers that run in a process of their own."""
    if (
        _load(program).writeModel(str(path)) == highspy.HighsStatus.kError
        or b"ENDATA" not in path.read_bytes()[-20:]
    ):
        raise SolverError(f"Cannot write the solver's input in {path.parent}. Is the disk full?")


def _run_aside(highs: highspy.Highs, tick: Callable[[], None], callbacks: list[Any]) -> Aside:
    halt = threading.Event()

    def run() -> None:
        for callback in callbacks:
            callback.subscribe(lambda event: event.interrupt(halt.is_set()))
        highs.run()
        for callback in callbacks:
            callback.clear()

    return run_aside(run, halt.set, tick)


def _apply_wishes(highs: highspy.Highs, task: Task) -> None:
    if log := task.log:
        _configure(highs, output_flag=True, log_to_console=False)
        highs.cbLogging.subscribe(lambda event: log(event.message))
    for name, value in task.options.items():
        if highs.setOptionValue(name, str(value)) != highspy.HighsStatus.kOk:
            raise refused("HiGHS", name, value, dir(highs.getOptions()))


def solve(program: Program, task: Task) -> Answer:
    highs, mixed = _load(program), program.integer.any()
    _configure(highs, threads=task.threads, time_limit=task.seconds, mip_rel_gap=task.gap, mip_abs_gap=0.0)
    _configure(highs, mip_feasibility_tolerance=1e-8, primal_feasibility_tolerance=1e-8)
    if task.careful:
        _configure(highs, presolve="off")
    if task.start is not None and mixed:
        highs.setSolution(len(task.start), np.arange(len(task.start), dtype=np.int32), task.start)
        # The start is nearly always optimal, so searching sub-problems for a better one wastes time.
        _configure(highs, mip_heuristic_run_rins=False, mip_heuristic_run_rens=False)
        _configure(highs, mip_heuristic_run_root_reduced_cost=False, mip_heuristic_run_feasibility_jump=False)
    _apply_wishes(highs, task)
    latest = [-math.inf, 0]

    def note(event: Any) -> None:
        latest[:] = event.data_out.mip_dual_bound, event.data_out.mip_node_count

    highs.cbMipInterrupt.subscribe(note)
    best: list[Floats] = []
    highs.cbMipImprovingSolution.subscribe(lambda event: best.append(np.array(event.data_out.mip_solution)))
    callbacks = [highs.cbMipInterrupt] if mixed else [highs.cbSimplexInterrupt, highs.cbIpmInterrupt]
    aside = _run_aside(highs, lambda: task.watch(latest[0], int(latest[1])), callbacks)
    if aside.abandoned:
        return Answer(aside.stop, best[-1] if best else None, latest[0], int(latest[1]))

    status, info, interrupted = highs.getModelStatus(), highs.getInfo(), aside.interrupted
    nodes = max(info.mip_node_count, 0)
    if status in (Status.kInfeasible, Status.kUnboundedOrInfeasible):  # an unbounded model was refused before
        return Answer("interrupted" if interrupted else "finished", None, math.inf, nodes)
    if status not in _ENDINGS:
        raise NumericalError(f"HiGHS failed: {highs.modelStatusToString(status)}.")
    found = status == Status.kOptimal or info.primal_solution_status == highspy.kSolutionStatusFeasible
    bound = (
        info.mip_dual_bound
        if mixed
        else info.objective_function_value
        if status == Status.kOptimal
        else -math.inf
    )
    x = np.array(highs.getSolution().col_value) if found else None
    return Answer("interrupted" if interrupted else _ENDINGS[status], x, bound, nodes)


BACKEND = Backend(solve)


class Simplex:
    """A linear program that is changed a little and solved again from its last basis."""

    def __init__(self, program: Program, primal: bool = False) -> None:
        clock.check()
        self._highs = _load(program.relaxed())
        self._large = program.large
        if primal:  # for a run of changes to the costs; it can stall, above all at tight tolerances
            _configure(self._highs, simplex_strategy=_PRIMAL_SIMPLEX, presolve="off")
            _configure(self._highs, simplex_iteration_limit=1000 + 5 * sum(program.rows.shape))
        else:
            _configure(self._highs, primal_feasibility_tolerance=1e-9, dual_feasibility_tolerance=1e-8)

    def set_costs(self, cost: Floats) -> None:
        self._highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)

    def set_bounds(self, columns: Indices, lower: Floats, upper: Floats) -> None:
        self._highs.changeColsBounds(len(columns), columns.astype(np.int32), lower, upper)

    def add_row(self, entries: Floats, limit: float) -> int:
        """Add entries·x ≤ limit, and return the row's number."""
        columns = entries.nonzero()[0].astype(np.int32)
        self._highs.addRow(-math.inf, limit, len(columns), columns, entries[columns])
        return self._highs.getNumRow() - 1

    def set_row(self, row: int, columns: Indices, entries: Floats, limit: float) -> None:
        for column, entry in zip(columns.tolist(), entries.tolist(), strict=True):
            self._highs.changeCoeff(row, column, entry)
        self._highs.changeRowBounds(row, -math.inf, limit)

    def run(self, seconds: float) -> Literal["optimal", "infeasible", "unknown"]:
        status = self._run(seconds)
        if status == Status.kUnknown:  # the primal method can fail to confirm infeasibility from an old basis
            self._highs.clearSolver()
            status = self._run(seconds)
        return (
            "optimal"
            if status == Status.kOptimal
            else "infeasible"
            if status == Status.kInfeasible
            else "unknown"
        )

    def _run(self, seconds: float) -> Any:
        highs = self._highs
        _configure(highs, time_limit=highs.getRunTime() + seconds)  # its clock runs on from solve to solve
        if not self._large:
            highs.run()
        else:
            _run_aside(highs, lambda: None, [highs.cbSimplexInterrupt]).or_raise()
        return highs.getModelStatus()

    def value(self) -> float:
        return self._highs.getObjectiveValue()

    def solution(self) -> tuple[Floats, Floats]:
        """The variables' values and reduced costs."""
        solution = self._highs.getSolution()
        return np.array(solution.col_value), np.array(solution.col_dual)
