"""Which formulations suit a problem, and the settings that its templates are rendered with."""

from typing import NamedTuple

import numpy as np

from plmodels.errors import InputError, choose
from plmodels.problem import Problem

CONVEX = "convex"
_L0L1 = ("3p-binary", "p-binary", "tight")
_PIECEWISE = ("incremental", "multiple-choice", "logarithmic")
FORMULATIONS = (*_L0L1, *_PIECEWISE, CONVEX)
_DEFAULTS = (CONVEX, "tight", "incremental")


class Recipe(NamedTuple):
    """Everything that a rendered model's text depends on. None of it is the user's data."""

    loss: str = "hinge"
    penalty: str = "l0l1"
    formulation: str = "tight"
    multiclass: bool = False
    intercept: bool = True
    budget: bool = False
    ridge: bool = False
    exact_count: bool = False
    capped: bool = False
    indicators: bool = False

    @property
    def penalty_part(self) -> str:
        """The file under templates/penalties."""
        if self.formulation in _L0L1:
            return "l0l1"
        if self.formulation in _PIECEWISE:
            return "piecewise"
        return "convex-piecewise" if self.penalty == "piecewise" else self.penalty


def formulations(problem: Problem) -> list[str]:
    """The formulations that can state this problem."""
    if problem.penalty in ("l0l1", "l0"):
        return list(_L0L1[1:] if problem.multiclass else _L0L1)
    if problem.penalty == "l1" and not problem.multiclass:
        return [*_L0L1, CONVEX]
    if problem.penalty == "scad" or (problem.penalty == "piecewise" and (np.diff(problem.slopes) < 0).any()):
        return list(_PIECEWISE)
    return [CONVEX]


def _formulation(problem: Problem, wanted: str | None) -> str:
    suitable = formulations(problem)
    default = next(name for name in _DEFAULTS if name in suitable)
    if wanted is None:
        return default
    wanted = choose("formulation", wanted, FORMULATIONS)
    if wanted in suitable:
        return wanted
    if problem.penalty == "piecewise" and wanted in _PIECEWISE:  # without binaries, the three are one
        return default
    classes = " with three or more classes" if problem.multiclass else ""
    raise InputError(
        f"The {wanted} formulation cannot state the {problem.penalty} penalty{classes}. "
        f"Choose from: {', '.join(suitable)}.",
        "formulation",
    )


def recipe_for(problem: Problem, formulation: str | None) -> Recipe:
    capped = problem.max_features is not None and problem.max_features < len(problem.feature_names)
    return Recipe(
        loss=problem.loss,
        penalty=problem.penalty,
        formulation=_formulation(problem, formulation),
        multiclass=problem.multiclass,
        intercept=problem.intercept,
        budget=problem.budget is not None,
        ridge=problem.ridge > 0,
        exact_count=problem.epsilon == 0,
        capped=capped,
        indicators=capped,
    )
