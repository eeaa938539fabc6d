"""Quick fits of every size, for the folds: forward selection under a ridge.

For a smooth loss, features are added on its quadratic model at the latest fit, and Newton's method refits.
"""

import time
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.matrices import dense, is_sparse, with_ones
from plmodels.problem import Problem

_DEPENDENT = 1e-9  # of a column's square: what the others must leave of it
_CONVERGED = 1e-4  # of the objective, as the gain that one more Newton step promises
_MOST_STEPS = 30
_FLATTEST = 1e-9  # a row's curvature


def takes(problem: Problem) -> bool:
    return problem.loss_function.kind is not Kind.KINKED and not (problem.ruled or problem.bounded)


class _Selection:
    """A Cholesky factor of the weighted inner products, which grows by the feature that gains most."""

    def __init__(self, columns: Floats, weight: Floats, ridge: Floats, moment: Floats, room: int) -> None:
        self._columns, self._weight, self._ridge = columns, weight, ridge
        squares = (
            columns**2 @ weight if is_sparse(columns) else np.einsum("ji,ji,i->j", columns, columns, weight)
        )
        self._left = squares + ridge
        self._floor, self._moment = _DEPENDENT * self._left + 1e-300, moment
        self.factor, self.explained = np.zeros((room, len(ridge))), np.zeros((room, moment.shape[1]))
        self.chosen: list[int] = []

    def start_with(self, chosen: list[int]) -> None:
        rows = dense((self._columns[chosen] * self._weight) @ self._columns.T)
        rows[range(len(chosen)), chosen] += self._ridge[chosen] + self._floor[chosen]
        inverse = np.linalg.inv(np.linalg.cholesky(rows[:, chosen]))
        np.matmul(inverse, rows, out=self.factor[: len(chosen)])
        self._extend(chosen, self.factor[: len(chosen)], inverse @ self._moment[chosen])

    def _extend(self, features: list[int], rows: Floats, explained: Floats) -> None:
        places = slice(len(self.chosen), len(self.chosen) + len(features))
        self.factor[places], self.explained[places] = rows, explained
        self._left -= np.einsum("kj,kj->j", rows, rows)
        self._left[features] = 0.0
        self._moment -= rows.T @ explained
        self.chosen += features

    def grow(self, count: int, gram: Floats | None = None) -> None:
        """To this many, unless all that are left depend on those chosen."""
        while (k := len(self.chosen)) < count:
            gains = np.square(self._moment).sum(axis=1) / np.where(self._left > self._floor, self._left, -1.0)
            j = int(gains.argmax())
            if not gains[j] > 0:
                return
            row = self._columns @ (dense(self._columns[j]) * self._weight) if gram is None else gram[j].copy()
            row[j] += self._ridge[j]
            row -= self.factor[:k, j] @ self.factor[:k]
            scale = self._left[j] ** -0.5
            self._extend([j], scale * row[None], scale * self._moment[[j]])


class Stepwise:
    """For a standardised problem. The last column is the intercept's, and is zero without one."""

    def __init__(self, problem: Problem, deadline: float = np.inf) -> None:
        self._deadline = deadline
        self._problem, sample = problem, problem.sample
        n, p = sample.X.shape
        self._first, self._center, self._width = [p] * problem.intercept, sample.center, p + 1
        if problem.sparse:  # the intercept, which is chosen first, does the centring
            columns, self._center = with_ones(sample.X, sample.center, sample.scale, problem.intercept)
            self._columns = columns.T
        else:
            self._columns = np.empty((p + 1, n))
            np.divide((sample.X - sample.center).T, sample.scale[:, None], out=self._columns[:p])
            self._columns[p] = problem.intercept
        self._centred_square = problem.loss_function.kind is Kind.SQUARED and not problem.sparse
        self._gram = (
            (self._columns * sample.share) @ self._columns.T if self._centred_square and p < n else None
        )

    def _ridges(self, ridge: float) -> Floats:
        return np.append(np.full(self._width - 1, ridge), 0.0)

    def _least_squares(self, sizes: Sequence[int], ridge: float) -> Floats:
        share, offset = self._problem.sample.share, self._problem.constant_score
        moment = self._columns @ (share * (self._problem.targets - offset))
        selection = _Selection(self._columns, share, self._ridges(ridge), moment[:, None], max(sizes))
        selection.grow(max(sizes), self._gram)
        chosen = selection.chosen
        steps = (
            np.linalg.inv(np.triu(selection.factor[: len(chosen), chosen]))
            * selection.explained[: len(chosen), 0]
        )
        fits = np.zeros((len(sizes), 1, self._width))
        fits[:, 0, chosen] = (np.arange(len(chosen)) < np.array(sizes)[:, None]) @ steps.T
        fits[:, 0, -1] = offset
        return fits

    def _terms(self, scores: Floats) -> tuple[float, Floats, Floats]:
        """(the mean loss, its slope in each score, its curvature in each pair of a row's scores)"""
        problem, (y, share) = self._problem, self._problem.sample[2:4]
        smooth: Any = problem.loss_function
        with np.errstate(over="ignore", invalid="ignore"):
            value, slope, curvature = smooth.terms(
                y, scores if problem.multiclass else scores[:, 0] - problem.targets
            )
            if problem.multiclass:
                # Curvature along the sum of the scores, in which the loss is flat, keeps that sum at zero.
                curvature = (
                    curvature[:, :, None] * (np.eye(problem.scores) - curvature[:, None]) + _FLATTEST**0.5
                )
            else:
                slope, curvature = slope[:, None], np.maximum(curvature, _FLATTEST)[:, None, None]
            return float(share @ value), share[:, None] * slope, share[:, None, None] * curvature

    def _refit(self, chosen: list[int], w: Floats, ridge: Floats) -> tuple[Floats, Floats, Floats]:
        """(coefficients by feature and score, the slopes and the curvatures there)"""
        design, scores = dense(self._columns[chosen]), w.shape[1]
        loss, slope, curvature = self._terms(design.T @ w)
        for _ in range(_MOST_STEPS if chosen else 0):
            objective, gradient = (
                loss + ridge @ np.square(w).sum(axis=1),
                design @ slope + 2 * ridge[:, None] * w,
            )
            hessian = np.empty((*w.shape, *w.shape))
            for k, other in combinations_with_replacement(range(scores), 2):
                hessian[:, k, :, other] = hessian[:, other, :, k] = (
                    design * curvature[:, k, other]
                ) @ design.T
            hessian = hessian.reshape(w.size, w.size) + np.diag(np.repeat(2 * ridge + _FLATTEST**2, scores))
            step = np.linalg.solve(hessian, gradient.ravel()).reshape(w.shape)
            promise = float(np.vdot(step, gradient))
            while True:
                loss, slope, curvature = self._terms(design.T @ (trial := w - step))
                if loss + ridge @ np.square(trial).sum(axis=1) <= objective * (1 + 1e-12):
                    break
                step /= 2
            w = trial
            if promise**2 <= _CONVERGED * objective**2:  # each step squares the error
                break
        return w, slope, curvature

    def _smooth(self, sizes: Sequence[int], ridge: float) -> Floats:
        problem, ridges, chosen = self._problem, self._ridges(ridge), list(self._first)
        fits = np.zeros((len(sizes), problem.scores, self._width))
        w = np.full((len(chosen), problem.scores), problem.constant_score)
        w, slope, curvature = self._refit(chosen, w, ridges[chosen])
        for fit, size in zip(fits, sizes, strict=True):
            if len(chosen) > len(self._first) and time.monotonic() > self._deadline:
                fit[:, chosen] = w.T  # a size is a cap, so the smaller fit will do
                continue
            weight = curvature.trace(axis1=1, axis2=2) / max(problem.scores - 1, 1)
            gradient = self._columns @ slope
            gradient[chosen] = 0.0
            selection = _Selection(self._columns, weight, 2 * ridges, gradient, size + len(self._first))
            selection.start_with(chosen)
            selection.grow(size + len(self._first))
            chosen = selection.chosen
            del selection  # on a wide table its factor is most of the memory in use
            w, slope, curvature = self._refit(
                chosen, np.pad(w, ((0, len(chosen) - len(w)), (0, 0))), ridges[chosen]
            )
            fit[:, chosen] = w.T
        return fits

    def fits(self, sizes: Sequence[int], ridge: float) -> tuple[Floats, Floats]:
        """(coefficients by size, score and feature; intercepts by size and score), in the user's units."""
        fits = (self._least_squares if self._centred_square else self._smooth)(sizes, ridge)
        if self._problem.multiclass:
            fits -= fits.mean(axis=1, keepdims=True)
        coef = fits[..., :-1] / self._problem.sample.scale
        return coef, fits[..., -1] - coef @ self._center
