"""Features that floating point takes for combinations of others.

An exact dependence makes one feature idle. One that holds only to rounding error, such as a total of
decimals, is searched in the same way, although huge coefficients could turn its remainder into one more
feature. So the subsets that hold it are bounded apart, with that remainder worked out exactly as a column.
"""

from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.conditioning import blame_rounding
from plmodels.native.enumeration.products import Products
from plmodels.native.enumeration.state import INVOLVED
from plmodels.problem import Problem

_MOST_INEXACT = 12  # each costs a search


class Inexact(NamedTuple):
    members: np.ndarray
    remainder: Floats
    caveat: str  # why doubles cannot make use of it


class Dependences:
    def __init__(self, problem: Problem, products: Products, within: Dependences | None = None) -> None:
        """`within` is for a problem that `holding` made."""
        self._problem, self._products = problem, products
        self.circuits: np.ndarray = within.circuits if within else np.zeros(0, np.int64)
        self.inexact: list[Inexact] = []
        self._room: int = (within._room - len(within.inexact)) // 2 if within else _MOST_INEXACT
        # What the root's shift, for the three or more features of any search that inverts, has to spare.
        self._margin: float = within._margin if within else products.shift(3)

    def _add(self, members: np.ndarray) -> None:
        self.circuits = np.concatenate((self.circuits, [len(members)], members))

    def learn(self, suspects: np.ndarray, last: int) -> bool:
        """Why `last` depends on the other suspects, which are independent. False if that fails."""
        from plmodels.rational.dependence import circuits, unexplained

        problem, X, matrix = self._problem, self._problem.sample.X, self._products.matrix
        if problem.ridge:  # even an exact copy of a feature then lowers the objective
            return False
        exact = [members for members, _ in circuits(X[:, suspects], np.arange(len(X)), problem.intercept)]
        if any(last in suspects[members] for members in exact):
            for members in exact:
                self._add(suspects[members])
            return True
        others = suspects[suspects != last]
        weights = np.linalg.lstsq(matrix[np.ix_(others, others)], matrix[others, last])[0]
        others, weights = others[np.abs(weights) > INVOLVED], weights[np.abs(weights) > INVOLVED]
        if exact or not len(others) or len(self.inexact) >= self._room:
            return False
        remainder = unexplained(
            np.hstack((np.ones((len(X), int(problem.intercept))), X[:, others])), X[:, [last]]
        )
        # Taking it for exact moves a column by the remainder, which the lowered diagonal must cover.
        left = remainder[:, 0] / problem.unit_scaling[1][last]
        self._margin -= float(np.sqrt(problem.sample.share @ left**2)) / min(np.abs(weights).min(), 1.0)
        if not self._margin >= 0:
            return False
        coef = np.zeros(X.shape[1])
        coef[others], coef[last] = weights, -1.0
        caveat = blame_rounding(problem, coef / problem.unit_scaling[1], 0.0)
        self.inexact.append(Inexact(np.append(others, last), left / np.abs(left).max(), caveat))
        self._add(self.inexact[-1].members)
        return True

    def holding(self, dependence: Inexact) -> Problem:
        """A problem whose subsets hold this dependence and all remainders, and obey no other rule."""
        sample, p = self._problem.sample, self._problem.X.shape[1]
        X = np.column_stack((sample.X, *(each.remainder for each in self.inexact)))
        include = [*dependence.members.tolist(), *range(p, X.shape[1])]
        return Problem(
            X, sample.y, "squared", weight=sample.share, intercept=self._problem.intercept, include=include
        )
