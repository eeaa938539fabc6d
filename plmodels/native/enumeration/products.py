"""The inner products of the features and the response, each scaled to length one."""

from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats, Mask
from plmodels.native.enumeration.state import ABSENT, PRESENT
from plmodels.native.relaxations.audit import sum_error
from plmodels.native.units import Prepared, Units
from plmodels.problem import Problem

_SPECK = 1e-13  # a coefficient that only rounding keeps from 0


class Found(NamedTuple):
    """A subset and its least-squares fit, in the user's units."""

    support: Mask
    coef: Floats
    intercept: float
    bound: float
    objective: float  # with all that rounding could add


class Products:
    def __init__(self, problem: Problem) -> None:
        self._units = units = Units(problem)
        columns, share = units.columns, problem.sample.share
        if problem.intercept:
            units.centre_again(share)
        columns[-1] = units.target
        columns *= np.sqrt(share)
        self.matrix = columns @ columns.T  # the response comes last
        squares = self.matrix.diagonal() + np.append(units.ridge(problem), 0.0)
        self._length = np.sqrt(np.where(squares > 0, squares, 1.0))
        self.matrix /= self._length
        self.matrix /= self._length[:, None]
        np.fill_diagonal(self.matrix, squares > 0)
        self.rows, self.unit = len(share), units.yardstick * float(self._length[-1]) ** 2  # of an objective

    @classmethod
    def of(cls, problem: Problem, prepared: Prepared) -> Products:
        if cls not in prepared:
            prepared[cls] = cls(problem)
        return prepared[cls]

    def shift(self, features: int) -> float:
        """More than rounding does to the products of so many features and to their factorisation."""
        return (features + 1) * sum_error(self.rows + 2 * features)

    def fitted(self, subsets: np.ndarray, bounds: Floats) -> list[Found]:
        """For subsets of one size, given as rows of roles."""
        count, p = subsets.shape
        each, chosen = np.arange(count)[:, None], (subsets != ABSENT).nonzero()[1].reshape(count, -1)
        present, size = subsets[each, chosen] == PRESENT, chosen.shape[1]
        gram = self.matrix[chosen[:, :, None], chosen[:, None, :]] * present[:, :, None] * present[:, None, :]
        gram[:, range(size), range(size)] = 1.0
        moment = self.matrix[p, chosen] * present
        w = np.linalg.solve(gram, moment[:, :, None])
        w[np.abs(w) < _SPECK] = 0.0
        gained = (w[:, :, 0] * (2 * moment - (gram @ w)[:, :, 0])).sum(axis=1)
        losses = self.matrix[p, p] - gained + self.shift(size) * (1 + np.square(w).sum(axis=(1, 2)))
        v = np.zeros((count, 1, p + 1))
        v[each, 0, chosen] = w[:, :, 0] * self._length[p] / self._length[chosen]
        return [
            Found(support, *self._units.coefficients(point), bound * self.unit, loss * self.unit)  # type: ignore[arg-type]
            for support, point, bound, loss in zip(
                subsets != ABSENT, v, bounds.tolist(), losses.tolist(), strict=True
            )
        ]
