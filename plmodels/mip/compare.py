"""Solve one problem in every formulation that suits it, and say whether the answers agree."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plmodels.aliases import FilePath
from plmodels.conflicts import OutOfTime
from plmodels.control import Control
from plmodels.errors import InputError, LicenceError, SolverError
from plmodels.mip import clock
from plmodels.mip.ampl.translation import START_UP
from plmodels.mip.language.blueprint import Blueprint
from plmodels.mip.language.recipe import formulations
from plmodels.mip.programs import convex
from plmodels.mip.programs.model import Model
from plmodels.mip.search.driver import Driver, rendered
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Solution, relative_gap, verify

_ROOT_SECONDS = 30.0
_WARM_UP_SECONDS, _WARM_UP_ROWS = 1.0, 10
_WARM_UP_SHARE = 0.02  # of the time limit


@dataclass(frozen=True)
class Run:
    """One solve and the model behind it. `root_bound` is the model's optimum with its binaries relaxed."""

    solution: Solution
    variables: int | None = None
    binaries: int | None = None
    constraints: int | None = None
    root_bound: float | None = None

    @property
    def label(self) -> str:
        solution = self.solution
        return f"{solution.formulation} on {solution.solver}" if solution.formulation else solution.solver

    def to_dict(self) -> dict[str, Any]:
        sizes = ("variables", "binaries", "constraints", "root_bound")
        return self.solution.to_dict() | {name: getattr(self, name) for name in sizes}


@dataclass(frozen=True)
class Comparison:
    runs: Sequence[Run]
    gap: float
    notes: Sequence[str] = ()

    @property
    def _best(self) -> Run:
        return min((run for run in self.runs if run.solution.found), key=lambda run: run.solution.objective)

    @property
    def right(self) -> list[Run]:
        """The proved runs that no other run contradicts."""
        return [
            run
            for run in self.runs
            if run.solution.proved
            and relative_gap(run.solution.objective, self._best.solution.objective, run.solution.own)
            <= max(self.gap, SMALLEST_GAP)
        ]

    def _extremes(self) -> tuple[Run, Run] | None:
        """The best run and the worst proved one, if they lie farther apart than the gap."""
        proved = [run for run in self.runs if run.solution.proved]
        if len(proved) == len(self.right):
            return None
        return self._best, max(proved, key=lambda run: run.solution.objective)

    @property
    def agree(self) -> bool:
        """Every run is proved, and their objectives lie within the gap."""
        return bool(self.runs) and all(run.solution.proved for run in self.runs) and not self._extremes()

    @property
    def verdict(self) -> str:
        if extremes := self._extremes():
            low, high = extremes
            return (
                f"The runs disagree: {low.label} reaches {low.solution.objective:.10g}, "
                f"but {high.label} claims that {high.solution.objective:.10g} is optimal."
            )
        if all(run.solution.status == "infeasible" for run in self.runs):
            return "Every run finds that the constraints admit no solution."
        refusing = [run.label for run in self.runs if run.solution.status == "infeasible"]
        if refusing and (other := next((run for run in self.runs if run.solution.found), None)):
            return f"The runs disagree: {other.label} has a solution, but {refusing[0]} finds none."
        if not self.agree:
            unproved = [
                f"{run.label} ({run.solution.status})" for run in self.runs if not run.solution.proved
            ]
            return f"No agreement is shown. Not proved: {', '.join(unproved)}."
        optimum = f"{min(run.solution.objective for run in self.runs):.7g}"
        if len(self.runs) == 1:
            return f"Only one formulation was run; it proves the optimum {optimum}."
        tie = len({tuple(run.solution.selected) for run in self.runs}) > 1
        ending = " They select different features, which tie." if tie else ""
        return f"All {len(self.runs)} runs agree on the optimum {optimum}.{ending}"

    def to_dict(self) -> dict[str, Any]:
        return {"agree": self.agree, "verdict": self.verdict, "runs": [run.to_dict() for run in self.runs]}


def contestants(problem: Problem, base: Blueprint, wanted: Sequence[FilePath]) -> list[Blueprint]:
    """Stock formulations, then the user's. A file that states the penalty counts as one of those."""
    own: list[Blueprint] = []
    if (place := rendered(problem, base).blocks.get("penalty")) is not None:
        whole = next((path for path in base.models if place.startswith(f"{path}, line ")), None)
        if whole:  # its constraints belong to its penalty, so the stock runs go without them
            base = replace(base, models=tuple(path for path in base.models if path != whole))
            own = [base.stating(whole)]
        else:
            own, base = [base], replace(base, stock_penalty=True)
    named = list(dict.fromkeys(map(base.stating, wanted)))
    stock = [each for each in named if not each.restatement] or list(map(base.stating, formulations(problem)))
    if not stock:
        raise InputError(f"No template can state the {problem.penalty} penalty.", "penalty")
    return list(dict.fromkeys(stock + own + named))


def warm_up_problem(problem: Problem) -> Problem:
    """A few rows of each class and two columns: the same code runs, in no time."""
    sample = problem.sample
    groups = (
        [sample.rows] if sample.classes is None else [sample.rows[sample.y == k] for k in np.unique(sample.y)]
    )
    return problem.without_rules().subset(np.concatenate([rows[:_WARM_UP_ROWS] for rows in groups]), slice(2))


def _warm_up(problem: Problem, solver: str, blueprints: Sequence[Blueprint], control: Control) -> None:
    """Do what only a first run pays for: loading code, compiling templates, translating and screening."""
    control.restart()
    with contextlib.suppress(SolverError):
        small = Control(time_limit=_WARM_UP_SECONDS, threads=control.threads)
        if Driver(warm_up_problem(problem), solver, Blueprint(), small).solve().stop == "interrupted":
            raise KeyboardInterrupt
    with clock.limited(_WARM_UP_SHARE * control.remaining), contextlib.suppress(OutOfTime):
        for blueprint in blueprints:
            Driver(problem, solver, blueprint, Control(time_limit=_WARM_UP_SECONDS)).prepare()


def _root_bound(model: Model, control: Control) -> float | None:
    seconds = min(control.remaining, _ROOT_SECONDS) or clock.PATIENCE * (not model.program.large)
    with clock.limited(seconds), contextlib.suppress(OutOfTime):
        if root := convex.minimise(model.program, seconds):
            return model.program.value(root.x) * model.objective_unit
    return None


def _run(problem: Problem, solver: str, blueprint: Blueprint, control: Control) -> Run:
    control.restart()
    driver = Driver(problem, solver, blueprint, control)
    driver.problem.memo[START_UP] = 0.0
    solution = verify(driver.problem, driver.solve(), control)
    solution = replace(solution, seconds=solution.seconds - driver.problem.memo[START_UP])
    if driver.model is None:
        return Run(solution)
    program = driver.model.program
    try:
        root_bound = None if solution.status == "interrupted" else _root_bound(driver.model, control)
    except KeyboardInterrupt:
        solution, root_bound = replace(solution, status="interrupted"), None
    return Run(solution, len(program.cost), int(program.integer.sum()), program.rows.shape[0], root_bound)


def _unstarted(problem: Problem, solver: str, blueprint: Blueprint, control: Control) -> Run:
    driver = Driver(problem, solver, blueprint, control)
    with clock.limited(0.0):
        return Run(verify(driver.problem, driver.concluded("interrupted"), control))


def run_formulations(
    problem: Problem, solvers: Sequence[str], blueprints: Sequence[Blueprint], control: Control
) -> tuple[list[Run], list[str]]:
    """Each formulation on each solver, and notes. The runs share no solution, and Ctrl-C ends the list."""
    runs: list[Run] = []
    notes: list[str] = []
    for solver in solvers:
        try:
            _warm_up(problem, solver, blueprints, control)
        except KeyboardInterrupt:
            return [*runs, _unstarted(problem, solver, blueprints[0], control)], notes
        for blueprint in blueprints:
            try:
                runs.append(_run(problem, solver, blueprint, control))
            except LicenceError as error:
                if len(solvers) == 1:
                    raise
                notes.append(f"A run on {solver} is left out. {error}")
                continue
            if runs[-1].solution.status == "interrupted":
                return runs, notes
    return runs, notes
