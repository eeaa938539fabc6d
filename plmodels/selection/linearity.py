"""Which problems have an optimal objective that is piecewise linear in λ."""

from plmodels.errors import InputError
from plmodels.fields import SETTINGS
from plmodels.losses import Kind
from plmodels.mip import Blueprint
from plmodels.problem import Problem

_WHAT_WORKS = (
    "An exact path takes the hinge, absolute or quantile loss with no ridge and the l1, supnorm, l0l1, l0 or "
    "piecewise penalty, or else any loss with l0 at epsilon 0. A grid of lambdas works for every problem."
)
_COUNTED_IN_FULL = (
    "epsilon is 0 here, so that every feature counts in full: its default would curve this path. "
    "To repeat a fit, give epsilon 0."
)


def _curved_fit(problem: Problem, own_loss: bool) -> str | None:
    if problem.ridge:
        return "a ridge"
    return None if own_loss or problem.loss_function.kind is Kind.KINKED else f"the {problem.loss} loss"


def _curved_penalty(problem: Problem, own_penalty: bool) -> str | None:
    penalty = problem.penalty_function
    curved = not own_penalty and (penalty.curved or penalty.square or penalty.euclidean)
    return f"the {problem.penalty} penalty" if curved or penalty.holds_lambda else None


def _own_parts(problem: Problem, blueprint: Blueprint) -> tuple[Problem, bool, bool, bool]:
    """(the problem as a user's model has it, whether the loss is theirs, the penalty is, all is linear)"""
    if not blueprint.custom:
        return problem, False, False, True
    from plmodels.mip.writers.standalone import stand_alone

    model = stand_alone(problem.at(1.0), blueprint.stating(None), bounded=False).model
    rendering = model.rendering
    if rendering.speaks_of("lambda", "lam"):
        raise InputError("An exact path takes no model or template that uses lambda. A grid of lambdas does.")
    counted = problem.with_rows(() if rendering.speaks_of("used") else None)
    return counted, rendering.recipe.own_loss, rendering.recipe.own_penalty, model.plain.linear


def piecewise_linear(problem: Problem, blueprint: Blueprint) -> tuple[Problem, tuple[str, ...]]:
    """The problem to follow, and a note if its ε was changed. One whose path is curved is refused.

    The pieces are finitely many if the objective is piecewise linear in the coefficients, or if the penalty
    only counts them: there is then one line for each support.
    """
    if problem.budget is not None:
        raise InputError("A path varies lambda, so it takes no budget.", "budget")
    stated, own_loss, own_penalty, linear = _own_parts(problem, blueprint)
    cause = _curved_penalty(problem, own_penalty) or _curved_fit(problem, own_loss)
    cause = cause or (None if linear else "the squares in this template")
    if cause is None:
        return problem, ()
    if own_penalty or problem.penalty_function.l1_share != 0:
        raise InputError(f"With {cause}, the objective is curved in lambda. {_WHAT_WORKS}")
    if stated.counting_size == 0:
        return problem, ()
    if problem.epsilon is SETTINGS["epsilon"].default:  # the very object: a written 0.01 is another
        return problem.replace(epsilon=0.0), (_COUNTED_IN_FULL,)
    raise InputError(
        f"With {cause}, this path is curved wherever a coefficient lies below epsilon = {problem.epsilon:g}. "
        "Give epsilon 0 for an exact path, or use a grid of lambdas.",
        "epsilon",
    )
