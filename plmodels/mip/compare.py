"""Solve one problem in every formulation that suits it, and say whether the answers agree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from plmodels.aliases import FilePath
from plmodels.control import Control
from plmodels.mip.language.recipe import formulations
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Solution, relative_gap, verify

_ROOT_SECONDS = 30.0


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

    def _extremes(self) -> tuple[Run, Run] | None:
        """The best run and the worst proved one, if they lie farther apart than the gap."""
        proved = [run for run in self.runs if run.solution.proved]
        if not proved:
            return None
        low = min((run for run in self.runs if run.solution.found), key=lambda run: run.solution.objective)
        high = max(proved, key=lambda run: run.solution.objective)
        spread = relative_gap(high.solution.objective, low.solution.objective)
        return (low, high) if spread > max(self.gap, SMALLEST_GAP) else None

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
        if not self.agree:
            unproved = [
                f"{run.label} ({run.solution.status})" for run in self.runs if not run.solution.proved
            ]
            return f"No agreement is shown. Not proved: {', '.join(unproved)}."
        optimum = f"{min(run.solution.objective for run in self.runs):.7g}"
        if len(self.runs) == 1:
            return f"Only one formulation suits this problem; it proves the optimum {optimum}."
        tie = len({tuple(run.solution.selected) for run in self.runs}) > 1
        ending = " They select different features, which tie." if tie else ""
        return f"All {len(self.runs)} runs agree on the optimum {optimum}.{ending}"

    def to_dict(self) -> dict[str, Any]:
        return {"agree": self.agree, "verdict": self.verdict, "runs": [run.to_dict() for run in self.runs]}


def _run(problem: Problem, solver: str, formulation: str, template: FilePath | None, control: Control) -> Run:
    from plmodels.mip.programs import convex
    from plmodels.mip.search.driver import Driver

    driver = Driver(problem, solver, formulation, template, control)
    solution = verify(problem, driver.solve(), control)
    if driver.model is None:
        return Run(solution)
    program = driver.model.program
    root = None if solution.status == "interrupted" else convex.minimise(program, _ROOT_SECONDS)
    root_bound = None if root is None else program.value(root.x) * driver.model.objective_unit
    return Run(solution, len(program.cost), int(program.integer.sum()), program.rows.shape[0], root_bound)


def run_formulations(
    problem: Problem, solvers: Sequence[str], template: FilePath | None, new_control: Callable[[], Control]
) -> list[Run]:
    """Each formulation on each solver. The runs share nothing, and Ctrl-C ends the list."""
    runs = []
    for solver in solvers:
        for formulation in formulations(problem):
            runs.append(_run(problem, solver, formulation, template, new_control()))
            if runs[-1].solution.status == "interrupted":
                return runs
    return runs
