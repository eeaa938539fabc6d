"""Estimators at one λ. docs/estimators.md describes the parameters and attributes."""

import math
from typing import Any, Self

from plmodels import api
from plmodels.advice import constant_loss
from plmodels.control import DEFAULT_GAP, DEFAULT_TIME_LIMIT
from plmodels.estimators.base import Classifier, Logistic, Regressor, SparseModel, with_parameters
from plmodels.problem import Problem
from plmodels.selection.fitting import merge_rows, usable
from plmodels.selection.units import lambda_unit, rounded, unit_free
from plmodels.solution import at_chosen_lambda

# Without `lam`, a feature costs this share of a constant's loss.
DEFAULT_PRICE = 0.02
_SOLVE_OPTIONS: dict[str, Any] = {
    "solver": "auto",
    "method": "exact",
    "time_limit": DEFAULT_TIME_LIMIT,
    "work_limit": None,
    "gap": DEFAULT_GAP,
    "threads": 1,
}
_PARAMETERS: dict[str, Any] = {"lam": None, "standardize": None, **_SOLVE_OPTIONS}


def _at_default_lambda(problem: Problem) -> Problem:
    """As in `solve`, a cap on the features takes the place of the penalty."""
    if problem.max_features is not None or problem.spending_cap is not None:
        return problem.replace(lam=0.0)
    problem = unit_free(problem)
    level = DEFAULT_PRICE * (constant_loss(problem) if problem.classes is not None else 1.0)
    if problem.penalty_function.holds_lambda:  # SCAD and MCP level off near 2λ²
        level = math.sqrt(level / 2)
    return problem.replace(lam=rounded(level * lambda_unit(problem)))


class _AtOneLambda(SparseModel):
    lam: float | None
    budget: float | None
    standardize: bool | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        stated = self.lam is not None or self.budget is not None
        standardize = not stated if self.standardize is None else self.standardize
        problem = merge_rows(self._problem(X, y, sample_weight, offset, standardize=standardize))
        if not stated:
            problem = _at_default_lambda(problem)
        solution = usable(api.solve(problem, **{name: getattr(self, name) for name in _SOLVE_OPTIONS}))
        if not stated:
            solution = at_chosen_lambda(solution)
        self.lam_, self.gamma_, self.epsilon_ = problem.lam, problem.gamma, problem.epsilon
        self._adopt(solution, solution.coef, solution.support, "time_limit or work_limit")
        return self


@with_parameters(loss="squared", **_PARAMETERS)
class SparseRegressor(Regressor, _AtOneLambda):
    """Linear regression that minimises mean loss + `lam` × penalty, and proves the minimum."""


@with_parameters(loss="hinge", class_weight=None, **_PARAMETERS)
class SparseSVC(Classifier, _AtOneLambda):
    """A linear SVM, for two or more classes, that minimises mean loss + `lam` × penalty and proves it."""


@with_parameters(without=("loss",), class_weight=None, **_PARAMETERS)
class SparseLogistic(Logistic, _AtOneLambda):
    """Logistic regression for any number of classes that minimises log loss + `lam` × penalty, with proof."""
