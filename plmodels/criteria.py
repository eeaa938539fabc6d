"""AIC, BIC and EBIC: minus twice the log-likelihood, plus a charge for the parameters.

AIC and BIC equal R's for `lm` and `glm`, weights included. A ridge counts as part of the loss.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plmodels.errors import InputError
from plmodels.problem import Problem
from plmodels.solution import Solution

CRITERIA = ("aic", "bic", "ebic")


def has_likelihood(problem: Problem) -> bool:
    return problem.loss_function.link is not None or problem.loss_function.log_spread is not None


def group_widths(problem: Problem) -> np.ndarray:
    """How many parameters each group adds: beside an intercept, a factor has one fewer than its levels."""
    key = "group_widths", str(problem.groups)
    if key not in problem.memo:
        groups, (mean, spread) = problem.group_of, problem.unit_scaling
        widths = np.bincount(groups)
        for group in (widths > 1).nonzero()[0]:
            mine = groups == group
            widths[group] = max(
                np.linalg.matrix_rank((problem.sample.X[:, mine] - mean[mine]) / spread[mine], rtol=1e-9), 1
            )
        problem.memo[key] = widths
    return problem.memo[key]


@dataclass(frozen=True)
class Criterion:
    """A score for a model of some size and number of features. It rises with the objective."""

    name: str
    problem: Problem

    def __post_init__(self) -> None:
        if not has_likelihood(self.problem):
            other = "Use the logistic loss, or let" if self.problem.loss_function.labelled else "Let"
            raise InputError(
                f"The {self.problem.loss} loss has no likelihood, so it has no {self.name.upper()}. "
                f"{other} `tune` choose the size."
            )

    @cached_property
    def _line(self) -> tuple[float, float]:
        """(slope, constant) of −2 log L, in the objective or, if errors have a spread, in its logarithm."""
        problem, loss = self.problem, self.problem.loss_function
        y, share = problem.sample.y, problem.sample.share
        if loss.log_spread is None:  # weights count cases
            cases = 2 * float(problem.weight.sum())
            return cases, cases * float(share @ loss.saturated(y))
        slope = 2 * len(y) / loss.degree  # weights are precisions
        return slope, slope * (loss.log_spread - float(np.log(len(y) * share).mean()))

    def _charge(self, size: int, features: int) -> float:
        problem = self.problem
        parameters = (features + problem.intercept) * max(problem.scores - 1, 1)
        parameters += problem.loss_function.log_spread is not None
        if self.name == "aic":
            return 2.0 * parameters
        choices = math.comb(problem.group_count, min(size, problem.group_count)) if self.name == "ebic" else 1
        return parameters * math.log(len(problem.sample.y)) + 2 * math.log(choices)

    def score(self, objective: float, size: int, features: int) -> float:
        if self.problem.loss_function.log_spread is not None:
            objective = math.log(objective) if objective else -math.inf
        return self._line[0] * objective + self._line[1] + self._charge(size, features)

    def objective(self, score: float, size: int, features: int) -> float:
        """What such a model needs for this score."""
        value = (score - self._line[1] - self._charge(size, features)) / self._line[0]
        return value if self.problem.loss_function.log_spread is None else math.exp(min(value, 700.0))


def information(solution: Solution, name: str) -> float:
    problem = solution.problem
    groups = np.unique(problem.group_of[solution.support])
    return Criterion(name, problem).score(
        solution.objective, len(groups), int(group_widths(problem)[groups].sum())
    )
