"""Why a user's model has no optimum: which constraints conflict, or which variables run off."""

import time
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

from plmodels.aliases import Floats
from plmodels.errors import InputError, NumericalError, listing
from plmodels.mip.backends import highs
from plmodels.mip.backends.base import Task
from plmodels.mip.programs import convex
from plmodels.mip.programs.model import OBJECTIVE_SIZE, Model
from plmodels.mip.programs.outer import Tangents
from plmodels.mip.programs.program import Program
from plmodels.mip.search.completion import FEASIBILITY

_MOST_SHOWN = 12
_SMALLEST_SECONDS = 5.0  # for showing that no smaller set conflicts
_CUTS = 50


class _OutOfTime(Exception):
    pass


def any_solution(program: Program, seconds: float) -> Floats | None:
    """A point that satisfies the program, or None if there is none."""
    program, deadline = program.aimless(), time.monotonic() + seconds
    tangents = Tangents(program)
    for _ in range(_CUTS):
        answer = highs.solve(tangents.linearised(program), Task(0.0, max(deadline - time.monotonic(), 0.0)))
        if answer.stop == "interrupted":
            raise KeyboardInterrupt
        if answer.bound == np.inf:
            return None
        if answer.x is None:
            raise _OutOfTime
        if not tangents.cut(x := answer.x[: len(program.cost)], 1e-9 * OBJECTIVE_SIZE):
            break
    return x


def shown_infeasible(program: Program, seconds: float) -> bool:
    try:
        return any_solution(program, seconds) is None
    except (_OutOfTime, NumericalError):
        return False


class _Conflicts:
    """Sets of a user's rows. All other rows and all bounds always hold."""

    def __init__(self, program: Program, rows: list[int], seconds: float) -> None:
        self._program, self._rows = program, rows
        self.deadline = time.monotonic() + seconds

    def _solution(self, rows: list[int]) -> Floats | None:
        kept = np.ones(self._program.rows.shape[0], bool)
        kept[self._rows], kept[rows] = False, True
        if (left := self.deadline - time.monotonic()) <= 0:
            raise _OutOfTime
        return any_solution(self._program.only(kept), left)

    def irreducible(self, held: list[int], open_: list[int], grew: bool = True) -> list[int]:
        """Those of `open_` that conflict beside `held`, none of them spare (Junker's QuickXplain)."""
        if grew and self._solution(held) is None:
            return []
        if len(open_) <= 1:
            return open_
        first, second = open_[: len(open_) // 2], open_[len(open_) // 2 :]
        late = self.irreducible(held + first, second)
        return self.irreducible(held + late, first, bool(late)) + late

    def smallest(self, known: list[int]) -> list[int]:
        """Every conflict holds a row that any given point breaks. So a smallest set that meets the broken
        rows of all points so far is either a smallest conflict, or has a solution, which is a new point."""
        rows, broken = np.array(self._rows), []
        chosen: list[int] = []
        while len(chosen) < len(known):
            if (x := self._solution(chosen)) is None:
                return chosen
            broken.append(self._program.violations(x)[rows] > FEASIBILITY)
            meets = LinearConstraint(sparse.csr_array(np.array(broken, float)), lb=1)
            seconds = max(self.deadline - time.monotonic(), 0.0)
            result = milp(
                np.ones(len(rows)), constraints=meets, integrality=1, options={"time_limit": seconds}
            )
            if not result.success:
                raise _OutOfTime
            chosen = rows[result.x > 0.5].tolist()
        return known


def conflict(model: Model, program: Program, seconds: float) -> tuple[tuple[str, ...], str]:
    """A smallest set of a user's constraints that leaves no solution, and a note that names them."""
    owner = {row: name for name, rows in model.own_rows.items() for row in rows.tolist()}
    conflicts, smallest = _Conflicts(program, list(owner), seconds), False
    try:
        rows = conflicts.irreducible([], list(owner))
    except (_OutOfTime, NumericalError):
        return (), "There was no time left to find which of your constraints conflict."
    try:
        conflicts.deadline = min(conflicts.deadline, time.monotonic() + _SMALLEST_SECONDS)
        rows, smallest = conflicts.smallest(rows) if len(rows) > 1 else rows, True
    except (_OutOfTime, NumericalError):
        pass
    if not rows:
        return (
            (),
            "Even without your constraints there is no solution: see the bounds, budget and max_features.",
        )
    names = tuple(model.row_label(owner[row], row) for row in sorted(rows))
    claim = "no fewer do" if smallest else "without any one of them, the others can hold"
    given = "given the bounds on the variables and the problem's settings"
    if len(names) == 1:
        return names, f"Your constraint {names[0]} cannot hold, {given}."
    return names, f"Your constraints {listing(names, _MOST_SHOWN)} conflict, {given}; {claim}."


def refuse_unbounded(model: Model, seconds: float) -> None:
    """Look for a direction in which the objective falls for ever, and no constraint stands in the way."""
    program = model.program
    curved = (program.squares > 0) | (program.row_squares.sum(axis=0) > 0)
    cone = replace(
        program.relaxed(),
        offset=0.0,
        squares=0.0 * program.squares,
        row_squares=sparse.csr_array(program.rows.shape),
        row_lower=np.where(np.isinf(program.row_lower), -np.inf, 0.0),
        row_upper=np.where(np.isinf(program.row_upper), np.inf, 0.0),
        lower=-1.0 * (np.isinf(program.lower) & ~curved),
        upper=1.0 * (np.isinf(program.upper) & ~curved),
    )
    ray = convex.minimise(cone, seconds)
    if ray is None or cone.value(ray.x) > -1e-6 * OBJECTIVE_SIZE or shown_infeasible(program, seconds):
        return
    variables = {"w": model.instance.w} | model.own_variables
    moves = {name: np.abs(ray.x[model.columns(each.local_name)]) for name, each in variables.items()}
    names = [name for name, move in moves.items() if move.max(initial=0.0) > 1e-6] or ["b"]
    raise InputError(
        f"Your objective has no least value: it falls without limit as {listing(names)} moves.", "model"
    )
