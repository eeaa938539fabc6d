"""The template route: render a Pyomo model, bound its coefficients, and solve it with HiGHS, CBC or GLPK.

Pyomo, Jinja and the solvers load on the first call that needs them.
"""

from typing import TYPE_CHECKING, Any

from plmodels.aliases import FilePath
from plmodels.control import Control
from plmodels.mip.backends import SolverInfo, pick, solvers
from plmodels.mip.language.recipe import FORMULATIONS, formulations, recipe_for
from plmodels.problem import Problem
from plmodels.solution import Candidate

if TYPE_CHECKING:
    from plmodels.formats.dat.schema import Declaration

__all__ = [
    "FORMULATIONS",
    "SolverInfo",
    "build",
    "declarations",
    "export",
    "formulations",
    "solve",
    "solvers",
    "unresolved",
]


def solve(
    problem: Problem,
    solver: str,
    formulation: str | None,
    template: FilePath | None,
    control: Control,
    start: Candidate | None = None,
) -> Candidate:
    """The best solution and bound within the limits; never worse than a feasible `start`.

    A custom template may forbid `start`, so there it is not used.
    """
    from plmodels.mip.search.driver import Driver

    return Driver(problem, solver, formulation, template, control).solve(start)


def unresolved(problem: Problem, solver: str, formulation: str | None, objective: float) -> str | None:
    """Why no bound from this solver could be trusted, if so. A wrong solver or formulation is an error."""
    from plmodels.mip.search import resolution

    if reason := resolution.unresolved(problem, objective):
        recipe_for(problem, formulation)
        pick(solver)
    return reason


def build(problem: Problem, formulation: str | None = None, template: FilePath | None = None) -> Any:
    """The Pyomo instance, with the problem's optimum as its own."""
    from plmodels.mip.backends import plugin  # noqa: F401  (registers the solver for the instance's user)
    from plmodels.mip.writers.standalone import stand_alone

    return stand_alone(problem, formulation, template).instance()


def export(
    problem: Problem, path: FilePath, formulation: str | None = None, template: FilePath | None = None
) -> tuple[str, ...]:
    """Write an .lp, .mps, .nl or .py file, and return what its user should know."""
    from plmodels.mip.writers.files import write

    return write(problem, path, formulation, template)


def declarations(template: FilePath) -> "list[Declaration]":
    """The sets and parameters that a user's template adds to the stock ones."""
    from plmodels.mip.language.custom import declared_by

    return declared_by(template)
