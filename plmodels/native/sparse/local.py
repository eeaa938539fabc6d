"""Local fits. Features come and go in batches; if few are left, the dense engine refines the choice."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import diags_array

from plmodels import shape
from plmodels.aliases import Floats, Mask
from plmodels.control import DEFAULT_GAP, Control
from plmodels.matrices import cell_columns, with_ones
from plmodels.native import supervisor
from plmodels.native.sparse.newton import ProximalNewton
from plmodels.native.sparse.rows import Rows
from plmodels.problem import Problem
from plmodels.solution import Candidate, Fit, Stop, fit_of, least_fit

_FIRST_BATCH, _REFIT_GAP = 4, 1e-4
_REFIT_WORK, _REFIT_WORK_A_CELL = 0.05, 2e-6
_MOST_REFINED = 30  # features: the dense search grows with their cube
_NEW_CELLS, _FEWEST_NEW, _MOST_NEW = 400_000, 10, 200  # for the newcomers of one refinement
_LENGTHS = (0.5, 1.0, 3.0)  # of a Newton step, which a rare feature can exceed by far
_FLATTEST = 1e-9
_TINY = 1e-300


class LocalSearch:
    def __init__(self, problem: Problem, control: Control) -> None:
        self._problem, self._control = problem, control
        self._rows, (mean, spread) = Rows(problem), problem.unit_scaling
        self._columns = with_ones(problem.sample.X, mean, spread, False)[0][:, :-1] @ diags_array(spread)
        self._cells = self._columns.indices, cell_columns(self._columns)
        self._allowed = control.work_done + (control.work_limit or np.inf)
        self._stop: Stop = "local"
        self._best = least_fit(problem)

    @property
    def _ended(self) -> bool:
        control = self._control
        return self._stop == "interrupted" or control.work_done >= self._allowed or not control.remaining

    def _inside(self) -> Mask:
        return self._problem.members(self._best.coef)

    def _worth(self, errors: Floats, coef: Floats, change: Floats) -> Floats:
        """What the objective would gain if one feature alone changed so, for each feature."""
        problem, sample, (rows, features) = self._problem, self._problem.sample, self._cells
        moved = errors[rows] + self._columns.data[:, None] * change.T[features]
        shaped = (lambda values: values) if problem.multiclass else np.ravel
        before = problem.row_losses(shaped(errors))[rows]
        gain = sample.share[rows] * (before - problem.loss_function.values(sample.y[rows], shaped(moved)))
        total, penalty = np.bincount(features, gain, coef.shape[1]), problem.penalty_function
        for sign, w in ((1, coef * sample.scale), (-1, (coef + change) * sample.scale)):
            charge = shape.price(problem) * problem.penalty_factor * penalty.values(penalty.magnitudes(w))
            total += sign * (charge + problem.ridge * np.square(w).sum(axis=0))
        return total

    def _gains(self) -> tuple[Floats, Floats]:
        """(what each feature would gain by coming or going, its size when in), if no other moved."""
        problem, sample, coef = self._problem, self._problem.sample, np.atleast_2d(self._best.coef)
        errors = sample.X @ coef.T + self._best.intercept - problem.targets[:, None]
        terms, inside = self._rows.at(errors), self._inside()
        gradient = (self._columns.T @ terms.slopes).T
        gradient -= problem.multiclass * gradient.mean(axis=0)
        curvature = terms.curvatures.mean(axis=1) @ self._columns**2 + 2 * problem.ridge * sample.scale**2
        newton = -gradient / np.maximum(curvature, _FLATTEST * problem.column_sizes**2)
        changes = np.array([np.where(inside, -coef, length * newton) for length in _LENGTHS])
        gains = np.array([self._worth(errors, coef, change) for change in changes])
        entering = np.take_along_axis(changes, gains.argmax(axis=0)[None, None], 0)[0]
        return gains.max(axis=0), problem.penalty_function.magnitudes(
            np.where(inside, coef, entering) * sample.scale
        )

    def _offer(
        self, columns: np.ndarray, solve: Callable[[Candidate, Control], Candidate], **limits: Any
    ) -> bool:
        """Run a solve on some columns, from the best fit. True if it gains."""
        best, work = self._best, min(self._allowed - self._control.work_done, limits.pop("work", np.inf))
        with self._control.aside(work_limit=work, progress=None, **limits) as own:
            found = solve(Candidate(best.coef[..., columns], best.intercept, 0.0, "local", "native"), own)
        self._stop = "interrupted" if found.stop == "interrupted" else "local"
        coef = np.zeros_like(best.coef)
        coef[..., columns] = found.coef
        return self._adopt(fit_of(self._problem, coef, found.intercept))

    def _adopt(self, fit: Fit) -> bool:
        gains = fit.objective < self._best.objective * (1 - DEFAULT_GAP)
        self._best = min(self._best, fit, key=lambda each: each.objective)
        return gains

    def _flip(self, batch: int) -> bool:
        """Refit with the most promising changes, under the penalty's tangent."""
        problem, (gain, size) = self._problem, self._gains()
        inside = self._inside()
        flips = np.argsort(-gain, kind="stable")[: min(batch, int((gain > 0).sum()))]
        room = problem.cap - int(inside.sum()) + int(inside[flips].sum())
        flips = flips[inside[flips] | (np.cumsum(~inside[flips]) <= room)]
        inside[flips] = ~inside[flips]
        if not len(flips) or not len(columns := inside.nonzero()[0]):
            return False
        slopes = (
            shape.price(problem) * problem.penalty_factor * problem.penalty_function.slope_at(size + _TINY)
        )
        spherical = problem.multiclass and problem.penalty != "l1"
        tangent = problem.narrowed(columns, penalty_factor=slopes[columns]).replace(
            penalty="group-l2" if spherical else "l1", lam=1.0, max_features=None
        )
        return self._offer(
            columns,
            lambda start, control: ProximalNewton(tangent, start).solve(tangent, control),
            gap=_REFIT_GAP,
            work=_REFIT_WORK + _REFIT_WORK_A_CELL * tangent.X.size,
        )

    def _refine(self) -> bool:
        problem, (gain, _) = self._problem, self._gains()
        kept = self._inside()
        count = int(np.clip(_NEW_CELLS // len(problem.sample.y), _FEWEST_NEW, _MOST_NEW))
        kept[np.argsort(np.where(kept, np.inf, -gain), kind="stable")[:count]] = True
        small = problem.narrowed(columns := kept.nonzero()[0]).densified()
        return self._offer(
            columns, lambda start, control: supervisor.engine(small, "local", start).solve(small, control)
        )

    def solve(self, start: Candidate | None) -> Candidate:
        try:
            if start is not None and start.coef is not None:
                self._adopt(fit_of(self._problem, start.coef, start.intercept))
            batch = _FIRST_BATCH
            while batch and not self._ended:
                batch = 2 * batch if self._flip(batch) else batch // 4
                self._control.report(self._best.objective, 0.0, 0)
            while self._inside().sum() <= _MOST_REFINED and not self._ended and self._refine():
                self._control.report(self._best.objective, 0.0, 0)
        except KeyboardInterrupt:
            self._stop = "interrupted"
        return Candidate(self._best.coef, self._best.intercept, 0.0, self._stop, "native")
