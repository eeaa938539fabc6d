"""Where plmodels chooses λ, the penalty measures coefficients against the spread of the response.

Each such problem is restated in ordinary settings, so that `solve` can repeat it as it stands.
"""

from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import Any

import numpy as np

from plmodels.problem import Problem

# As many as the commands print: a value can be retyped exactly, and its rounding changes no model.
PRINTED_DIGITS = 7
_RESTATED = ("gamma", "epsilon", "mcp_a", "breakpoints", "pilot_lambda", "penalty_factor")


def rounded(value: float, digits: int = PRINTED_DIGITS, rounding: str = ROUND_HALF_EVEN) -> float:
    return float(Context(digits, rounding).create_decimal(value))


def _share(part: float, rest: float) -> float:
    """part / (part + rest). Near 1, the digits that matter are those of its distance from 1."""
    if part <= rest:
        return rounded(part / (part + rest))
    return float(1 - Decimal(repr(rounded(rest / (part + rest)))))


def unit_free(problem: Problem) -> Problem:
    """The problem whose penalty acts as this one's would on a response of spread one. Apply it only once.

    Whatever λ absorbs is left alone, so l1, l2 and lq need nothing. Limits on the coefficients, the ridge
    and `huber_delta` are no part of the penalty, and keep the user's units.
    """
    spread, penalty = problem.response_scale, problem.penalty_function
    if spread == 1:
        return problem
    # The loss is in the response's units to its degree. A square, SCAD and MCP are in them to the second.
    excess = spread ** (2 - problem.loss_function.degree)
    changes: dict[str, Any] = {}
    if penalty.l1_share is not None and penalty.l1_share < 1 and problem.counting_size:
        changes["epsilon"] = rounded(problem.epsilon * spread)
    if hasattr(penalty, "gamma"):
        changes["gamma"] = _share(problem.gamma, (1 - problem.gamma) * spread)
    if getattr(penalty, "breakpoints", None):
        changes["breakpoints"] = [rounded(size * spread) for size in problem.breakpoints]
    if excess != 1:
        if problem.adaptive:
            changes["pilot_lambda"] = rounded(problem.pilot_lambda / excess)
        if hasattr(penalty, "mcp_a"):
            changes["mcp_a"] = rounded(problem.mcp_a * excess)
        elif penalty.holds_lambda:  # SCAD's λ is both a size and a slope, so it cannot absorb a unit
            changes["penalty_factor"] = [rounded(factor / excess) for factor in problem.penalty_factor]
    return problem.replace(**changes)


def restated(given: Problem, fitted: Problem) -> dict[str, Any]:
    """The settings in which `unit_free` has made `fitted` differ from `given`, as plain values."""
    before, after = given.settings(), fitted.settings()
    if fitted.feature_names != given.feature_names:  # screening has left only some
        before["penalty_factor"] = given.penalty_factor[np.isin(given.feature_names, fitted.feature_names)]
    changed = (name for name in _RESTATED if not np.array_equal(before[name], after[name]))
    return {name: np.asarray(after[name]).tolist() for name in changed}


def lambda_unit(problem: Problem) -> float:
    """The natural size of λ. In a `unit_free` problem, each multiple of it gives one model in any units."""
    spread, penalty = problem.response_scale, problem.penalty_function
    if problem.loss_function.labelled:
        return 1.0
    if penalty.holds_lambda:
        return spread ** (problem.loss_function.degree - 1) if hasattr(penalty, "mcp_a") else spread
    # What a feature pays for a coefficient as large as the spread. Adaptive factors divide by that size.
    price = 1.0 if problem.adaptive else float(penalty.values(np.array([spread]))[0])
    return problem.loss_scale / (price or spread)
