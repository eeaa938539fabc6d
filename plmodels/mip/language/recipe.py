"""Which formulations suit a problem, and the settings that its templates are rendered with."""

from typing import NamedTuple

import numpy as np

from plmodels.errors import InputError, choose
from plmodels.losses import Kind
from plmodels.problem import Problem

CONVEX = "convex"
CONVEX_PIECES = "convex-piecewise"
NO_LOSS = "none"
COUNTING = ("3p-binary", "p-binary", "tight")
PIECEWISE = ("incremental", "multiple-choice", "logarithmic")
FORMULATIONS = (*COUNTING, *PIECEWISE, CONVEX)
_DEFAULTS = (CONVEX, "tight", "incremental")


class Recipe(NamedTuple):
    """Everything that a rendered model's text depends on. None of it is the user's data."""

    loss: str = "hinge"
    penalty: str = "l0l1"
    formulation: str = "tight"
    penalty_part: str = "l0l1"  # the file under templates/penalties
    loss_part: str = "hinge"  # and that under templates/losses
    labelled: bool = True
    multiclass: bool = False
    intercept: bool = True
    budget: bool = False
    priced: bool = True  # λ multiplies the penalty
    chords: bool = False  # of a curved penalty
    ridge: bool = False
    exact_count: bool = False
    capped: bool = False
    indicators: bool = False
    ruled: bool = False  # `used` means that a feature is in, and pays
    rule_rows: bool = False
    standardized: bool = False
    centred: bool = False
    sized: bool = False  # with each coefficient's size, for deriving bounds
    # What a user's files bring, which `Rendering` finds out.
    translated: bool = False  # a .mod file
    mod_loss: bool = False
    mod_penalty: bool = False
    own_loss: bool = False  # from a .mod file or a template
    own_penalty: bool = False
    stock_penalty: bool = False  # in spite of the template's
    terms: bool = False  # added to the objective

    @property
    def changes_objective(self) -> bool:
        return self.own_loss or self.own_penalty or self.terms


def formulations(problem: Problem) -> list[str]:
    """The formulations that can state this problem."""
    penalty = problem.penalty_function
    if penalty.l1_share is not None and not (penalty.linear and problem.multiclass):
        return [*COUNTING[problem.multiclass :], *[CONVEX] * penalty.linear]
    if penalty.convex:
        return [CONVEX]
    return [] if penalty.jump else list(PIECEWISE)


def _loss_part(problem: Problem) -> str:
    if problem.loss_function.kind is Kind.SMOOTH:
        return "softmax" if problem.multiclass else "tangents"
    return "multiclass" if problem.multiclass else problem.loss


def _penalty_part(problem: Problem, formulation: str) -> str:
    penalty = problem.penalty_function
    if formulation != CONVEX:
        return "l0l1" if formulation in COUNTING else "piecewise"
    if penalty.linear:
        return {1: "l1", 2: "group-l2", np.inf: "supnorm"}[penalty.norm]
    return "l2" if penalty.square else CONVEX_PIECES


def _formulation(problem: Problem, wanted: str | None) -> str:
    if not (suitable := formulations(problem)):
        raise InputError(f"No template can state the {problem.penalty} penalty.", "penalty")
    default = next(name for name in _DEFAULTS if name in suitable)
    if wanted is None:
        return default
    wanted = choose("formulation", wanted, FORMULATIONS)
    if wanted in suitable:
        return wanted
    if (
        wanted in PIECEWISE and _penalty_part(problem, default) == CONVEX_PIECES
    ):  # without binaries, the three are one
        return default
    classes = " with three or more classes" if problem.multiclass else ""
    raise InputError(
        f"The {wanted} formulation cannot state the {problem.penalty} penalty{classes}. "
        f"Choose from: {', '.join(suitable)}.",
        "formulation",
    )


def recipe_for(problem: Problem, formulation: str | None) -> Recipe:
    capped = problem.cap < len(problem.feature_names)
    formulation = _formulation(problem, formulation)
    return Recipe(
        loss=problem.loss,
        penalty=problem.penalty,
        formulation=formulation,
        penalty_part=_penalty_part(problem, formulation),
        loss_part=_loss_part(problem),
        labelled=problem.loss_function.labelled,
        multiclass=problem.multiclass,
        intercept=problem.intercept,
        budget=problem.budget is not None,
        priced=problem.budget is None and not problem.penalty_function.holds_lambda,
        chords=problem.penalty_function.curved is not None,
        ridge=problem.ridge > 0,
        exact_count=problem.counting_size == 0,
        capped=capped,
        indicators=capped or problem.ruled,
        ruled=problem.ruled,
        rule_rows=problem.ruled and bool(problem.rules.rows),
        standardized=problem.standardize,
    )
