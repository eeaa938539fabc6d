"""Why a user's model has no optimum: which constraints conflict, or which variables run off."""

import time
from dataclasses import replace

import numpy as np
from scipy import sparse

from plmodels.aliases import Floats, Mask
from plmodels.conflicts import OutOfTime, find_conflict
from plmodels.errors import InputError, NumericalError, listing
from plmodels.mip.backends import highs
from plmodels.mip.backends.base import Task
from plmodels.mip.programs import convex
from plmodels.mip.programs.model import OBJECTIVE_SIZE, Model
from plmodels.mip.programs.outer import Tangents
from plmodels.mip.programs.program import Program
from plmodels.mip.search.completion import FEASIBILITY

_CUTS = 50
NO_TIME = "There was no time left to find which of your constraints conflict."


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
            raise OutOfTime
        if not tangents.cut(x := answer.x[: len(program.cost)], 1e-9 * OBJECTIVE_SIZE):
            break
    return x


def shown_infeasible(program: Program, seconds: float) -> bool:
    try:
        return any_solution(program, seconds) is None
    except OutOfTime, NumericalError:
        return False


def conflict(model: Model, program: Program, seconds: float) -> tuple[tuple[str, ...], str]:
    """A smallest set of a user's constraints that leaves no solution, and a note that names them."""
    rows = np.concatenate([np.empty(0, np.intp), *model.own_rows.values()])
    labels = [model.row_label(name, row) for name, own in model.own_rows.items() for row in own.tolist()]

    def trial(chosen: list[int], left: float) -> Mask | None:
        kept = np.ones(program.rows.shape[0], bool)
        kept[rows], kept[rows[chosen]] = False, True
        x = any_solution(program.only(kept), left)
        return None if x is None else program.violations(x)[rows] > FEASIBILITY

    try:
        found = find_conflict(len(rows), trial, seconds)
    except OutOfTime, NumericalError:
        return (), NO_TIME
    if not found.members:
        return (), "Even without your constraints there is no solution: see the bounds and the settings."
    given = ", given the bounds on the variables and the problem's settings"
    return found.names(labels), found.note(labels, "constraint", given)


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
