"""A penalty as it acts in a problem: with its price and each feature's factor."""

import numpy as np

from plmodels.aliases import Floats, Mask
from plmodels.problem import Problem


def price(problem: Problem) -> float:
    """What multiplies the penalty: in the objective or, in the budget form, in the constraint."""
    return 1.0 if problem.penalty_function.holds_lambda or problem.budget is not None else problem.lam or 0.0


def penalised(problem: Problem) -> Mask:
    return (problem.penalty_factor > 0) & (problem.budget is not None or bool(problem.lam))


def square_prices(problem: Problem) -> Floats:
    """What multiplies each w² in the objective."""
    return problem.ridge + problem.penalty_function.square * (problem.lam or 0.0) * problem.penalty_factor


def straight_prices(problem: Problem) -> Floats:
    """What multiplies each feature's size, however large that is."""
    return price(problem) * problem.penalty_function.tail.slope * problem.penalty_factor


def affordable(problem: Problem, objective: float) -> Floats:
    """A bound on each |wⱼ| in any solution that scores `objective` or less, from the penalty alone."""
    charged = penalised(problem)
    allowance = np.full(len(charged), np.inf)
    total = objective if problem.budget is None else problem.budget
    allowance[charged] = total / (price(problem) * problem.penalty_factor[charged])
    reach = problem.penalty_function.reach(allowance)
    return np.minimum(reach, np.sqrt(objective / problem.ridge)) if problem.ridge else reach
