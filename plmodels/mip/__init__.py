"""The template route: render a Pyomo model, bound its coefficients, and solve it with an outside solver.

Pyomo, Jinja and the solvers load on the first call that needs them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from plmodels.aliases import FilePath
from plmodels.control import Control
from plmodels.mip.backends import SOLVERS, SolverInfo, pick, solvers
from plmodels.mip.language.blueprint import Blueprint, Models, listed
from plmodels.mip.language.recipe import FORMULATIONS, Recipe, formulations, recipe_for
from plmodels.objective import OwnTerms
from plmodels.problem import Problem
from plmodels.solution import Candidate

if TYPE_CHECKING:
    from plmodels.mip.search.survey import Survey

__all__ = [
    "FORMULATIONS",
    "SOLVERS",
    "Blueprint",
    "Models",
    "SolverInfo",
    "build",
    "completed",
    "declared",
    "export",
    "formulations",
    "load",
    "solve",
    "solvers",
    "survey",
    "unread",
    "unresolved",
]

_KEPT_FROM_LOADING = 0.7  # seconds of a short limit that loading Pyomo does not use up


def load(control: Control) -> None:
    """Load Pyomo now. The clock is put back if that would use up a short limit."""
    kept = min(control.remaining, _KEPT_FROM_LOADING)
    import_module("plmodels.mip.search.driver")
    if kept and control.time_limit is not None:
        control.started += max(0.0, control.elapsed + kept - control.time_limit)


def solve(
    problem: Problem, solver: str, blueprint: Blueprint, control: Control, start: Candidate | None = None
) -> Candidate:
    """The best solution and bound within the limits; never worse than a feasible `start`."""
    load(control)
    from plmodels.mip.search.driver import Driver

    return Driver(problem, solver, blueprint, control).solve(start)


def unresolved(problem: Problem, solver: str, formulation: str | None, objective: float) -> str | None:
    """Why no bound from this solver could be trusted, if so. A wrong solver or formulation is an error."""
    from plmodels.mip.search import resolution

    if reason := resolution.unresolved(problem, objective):
        recipe_for(problem, formulation)
        pick(solver)
    return reason


def build(problem: Problem, blueprint: Blueprint) -> Any:
    """The Pyomo instance, with the problem's optimum as its own."""
    from plmodels.mip.backends import plugin  # noqa: F401  (registers the solver for the instance's user)
    from plmodels.mip.writers.standalone import stand_alone

    return stand_alone(problem, blueprint).model.instance


def export(problem: Problem, path: FilePath, blueprint: Blueprint) -> tuple[str, ...]:
    """Write the model in the format that the suffix names, and return what its user should know."""
    from plmodels.mip.writers.files import write

    return write(problem, path, blueprint)


def survey(problem: Problem, blueprint: Blueprint) -> Survey:
    """How much of a user's model is rules on which features are in."""
    from plmodels.mip.search import survey

    return survey.survey(problem, blueprint)


def completed(
    problem: Problem, blueprint: Blueprint, candidate: Candidate, control: Control
) -> OwnTerms | None:
    """What a user's model makes of another route's coefficients; None if it forbids them."""
    from plmodels.mip.search import survey

    return survey.completed(problem, blueprint, candidate, control)


def unread(problem: Problem, blueprint: Blueprint) -> list[str]:
    """The names in `problem.extra` that none of a user's files declares."""
    if not problem.extra or not (blueprint.custom or blueprint.restatement):
        return sorted(problem.extra)
    from plmodels.mip.language.custom import declared_by
    from plmodels.mip.search.driver import rendered

    return sorted(problem.extra.keys() - {each.name for each in declared_by(rendered(problem, blueprint))})


def declared(
    model: Models = None, template: FilePath | None = None, formulation: Models = None
) -> dict[str, Any]:
    """What `formats.load` must know of a user's files: their sets and parameters, and any data sections."""
    base = Blueprint.of(None, template, model)
    declarations: dict[str, Any] = {}
    sections = []
    for blueprint in (base, *map(base.stating, listed(formulation))):
        if blueprint.custom or blueprint.restatement:
            from plmodels.mip.language.custom import declared_by
            from plmodels.mip.language.render import Rendering

            rendering = Rendering(Recipe(), blueprint, provisional=True)
            declarations |= {each.name: each for each in declared_by(rendering)}
            sections += rendering.mod.sections
    return {"declarations": list(declarations.values()), "sections": list(dict.fromkeys(sections))}
