"""Convex fits, by Newton's method on the loss with the penalty kept as it is."""

from collections.abc import Generator

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.control import Control, Steps
from plmodels.matrices import with_ones
from plmodels.native.search import clock
from plmodels.native.sparse import proof, steps
from plmodels.native.sparse.rows import Rows, Terms
from plmodels.native.sparse.sweeps import Model
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate

_FORCING = 0.1  # of the steepest slope: the most that a step leaves of it
_ROW_WORK = 600
_SUFFICIENT, _ROUNDING = 1e-3, 1e-14
_MOST_HALVINGS = 40
_SMOOTH_STALLS, _KINKED_STALLS = 20, 300  # steps that do not narrow the gap
_SLOW, _STIFFER, _STIFFEST = 0.3, 1.5, 1e4
_LEAST_DAMPING, _SLIGHT_DAMPING, _KINKED_DAMPING = 1e-10, 1e-4, 0.1


class ProximalNewton:
    """Solves one problem at one λ after another. `v` is for columns of size one, intercept last."""

    def __init__(self, problem: Problem, start: Candidate | None = None) -> None:
        sample, (mean, self._spread) = problem.sample, problem.unit_scaling
        self._columns, self._centre = with_ones(sample.X, mean, self._spread, problem.intercept)
        self._places = self._columns.indptr.astype(np.int64), self._columns.indices.astype(np.uint32)
        self._rows, self._v = Rows(problem), np.zeros((sample.X.shape[1] + 1, problem.scores))
        self._v[-1] = problem.constant_score
        if start is not None and start.coef is not None:
            self._v[:-1] = (np.atleast_2d(start.coef) * self._spread).T
            self._v[-1] = start.intercept + start.coef @ self._centre
        self._objective, self._bound, self._best = np.inf, 0.0, self._v.copy()

    def _set_prices(self, problem: Problem) -> None:
        unit = problem.sample.scale / self._spread
        self._threshold = np.append(shape.straight_prices(problem) * unit, 0.0)
        self._ridge = np.append(shape.square_prices(problem) * unit**2, 0.0)
        self._spherical = proof.is_spherical(problem)

    def _model(self, terms: Terms, damping: float) -> Model:
        """Its working features are those in use, and those that would enter."""
        v, gradient = self._v, self._columns.T @ terms.slopes
        working = np.flatnonzero(v.any(axis=1) | (proof.pulls(gradient, self._spherical) > self._threshold))
        return Model(
            *self._places,
            self._columns.data,
            self._threshold,
            self._ridge,
            self._spherical,
            v,
            gradient,
            terms.curvatures,
            terms.blend,
            damping,
            working,
            v[working],
        )

    def _step(
        self, model: Model, errors: Floats, terms: Terms, forcing: float
    ) -> Generator[float, None, float]:
        """Move `v` towards the model's minimum. Returns the share of the way that it went."""
        if not len(model.working):
            return 1.0
        if self._threshold.any():
            end, change = yield from steps.by_coordinates(model, forcing)
        else:
            end, change = yield from steps.by_gradients(model, self._columns, forcing)
        start = self._v[model.working]
        first = terms.values.sum() + steps.charge(model, start)
        promise = np.vdot(terms.slopes, change) + steps.charge(model, end) - steps.charge(model, start)
        for share in 0.5 ** np.arange(_MOST_HALVINGS):
            point = end if share == 1 else start + share * (end - start)
            value = self._rows.at(errors + share * change).values.sum() + steps.charge(model, point)
            if value <= first + _SUFFICIENT * share * min(promise, 0.0) + _ROUNDING * abs(first):
                self._v[model.working] = point
                return share
        return 0.0

    def _steps(self, problem: Problem, gap: float) -> Steps:
        rows, natural = self._rows, problem.loss_scale / problem.response_scale**2
        damping = _KINKED_DAMPING if rows.kinked else _LEAST_DAMPING
        stalls, closest, earlier_excess = 0, np.inf, np.inf
        while stalls < (_KINKED_STALLS if rows.kinked else _SMOOTH_STALLS):
            errors = self._columns @ self._v - problem.targets[:, None]
            terms = rows.at(errors)
            model, loss = self._model(terms, damping * natural), rows.loss(errors, terms)
            objective = loss + steps.charge(model, self._v[model.working])
            if objective <= self._objective * (1 + _ROUNDING):
                self._objective, self._best = objective, self._v.copy()
            bound = proof.bound(problem, errors, terms.slopes, None if rows.kinked else terms.values)
            self._bound = max(self._bound, bound)
            if (distance := self._objective - self._bound) <= gap * self._objective:
                return
            stalls, closest = (0, distance) if distance < 0.99 * closest else (stalls + 1, closest)
            cells = _ROW_WORK * len(errors) + 2 * steps.CELL_WORK * self._columns.nnz
            yield 3 * steps.CALL_WORK + cells * errors.shape[1]
            excess = loss - np.vdot(terms.slopes, errors) if rows.kinked else 0.0
            if objective - bound < 2 * excess:  # the rounding of the kinks is most of what is left
                rows.stiffness = min(
                    rows.stiffness * (_STIFFER if excess > _SLOW * earlier_excess else 1.0), _STIFFEST
                )
                rows.anchor, earlier_excess = terms.slopes, excess
                model = self._model(terms := rows.at(errors), model.damping)
            forcing = _FORCING if rows.kinked else min(_FORCING, (distance / objective) ** 0.5)
            if (yield from self._step(model, errors, terms, forcing)) == 1:
                damping = max(damping / 4, _LEAST_DAMPING)
            else:
                damping = min(max(4 * damping, _SLIGHT_DAMPING), 1.0)

    def solve(self, problem: Problem, control: Control) -> Candidate:
        """It stops as `local` where it can get no closer to a proof."""
        self._set_prices(problem)
        self._objective, self._bound = np.inf, 0.0
        self._rows.stiffness, gap = 1.0, 0.9 * max(control.gap, SMALLEST_GAP)
        stop = clock.run(self._steps(problem, gap), control, lambda: (self._objective, self._bound, 1))
        if stop == "finished" and self._objective - self._bound > gap * self._objective:
            stop = "local"
        coef = self._best[:-1].T / self._spread + 0.0
        intercept = self._best[-1] - coef @ self._centre
        if not problem.multiclass:
            return Candidate(coef[0], float(intercept[0]), self._bound, stop, "native", nodes=1)
        return Candidate(coef, intercept - intercept.mean(), self._bound, stop, "native", nodes=1)
