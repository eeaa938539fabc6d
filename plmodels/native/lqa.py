"""A curved penalty by local quadratic approximation: repeated weighted ridge regressions, from an L2 fit.

|r| ≈ r² / (2|r₀|) + |r₀| / 2  and  p(|w|) ≈ p(|w₀|) + p′(|w₀|) (w² − w₀²) / (2|w₀|).
A coefficient that becomes tiny is dropped, and never returns.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.control import DEFAULT_GAP, Control, Steps
from plmodels.losses import Kind
from plmodels.native import engine
from plmodels.native.units import Units
from plmodels.problem import Problem
from plmodels.solution import Candidate, Stop

# All in the engine's units.
_DROPPED = 1e-4  # a shrinking coefficient only nears zero, so it has to be cut off
_SETTLED = 1e-6  # a step this short changes the objective by about the default gap
_SMALLEST_RESIDUAL = 1e-6  # caps the weight of a row that is at its kink
_SMALLEST_RIDGE = 1e-9  # keeps the system regular where the penalty is flat
_MOST_STEPS = 500  # convergence is linear, and can be very slow at a kink
_SECONDS_A_CELL, _SECONDS_A_PRODUCT = 3e-9, 4e-11  # nominal


def step_seconds(rows: int, features: int) -> float:
    return rows * features * (_SECONDS_A_CELL + _SECONDS_A_PRODUCT * min(rows, features))


def _weighted_ridge(columns: Floats, weight: Floats, target: Floats, ridge: Floats) -> np.ndarray:
    """Minimise Σ weight (target − v·columns)² + Σ ridge v², by the smaller of the two linear systems."""
    features, n = columns.shape
    if features <= n:
        weighted = columns * weight
        return np.linalg.solve(weighted @ columns.T + np.diag(ridge), weighted @ target)
    spread = columns / ridge[:, None]
    return spread @ np.linalg.solve(columns.T @ spread + np.diag(1.0 / weight), target)


class LocalQuadratic:
    def __init__(self, problem: Problem) -> None:
        self.units, self._pilot = Units(problem), problem.replace(penalty="l2", lam=problem.pilot_lambda)
        self.v = np.zeros(len(self.units.columns))
        self._start: Floats | None = None

    def _loss_model(self, problem: Problem, scores: Floats) -> tuple[Floats, Floats]:
        """Weights and targets of the quadratic that touches the loss at these scores."""
        if problem.loss_function.kind is Kind.SQUARED:
            return problem.sample.share, self.units.target
        up, down = problem.loss_slopes
        distance = np.maximum(np.abs(scores - self.units.target), _SMALLEST_RESIDUAL)
        return (up - down) / (4.0 * distance), self.units.target - distance * (up + down) / (up - down)

    def _step(self, problem: Problem, v: Floats) -> Floats:
        units, kept = self.units, v.nonzero()[0]
        unit, factor = np.append(units.unit, 1.0)[kept], np.append(problem.penalty_factor, 0.0)[kept]
        size, columns = np.abs(v[kept]), units.columns[kept]
        slope = (
            factor
            * problem.penalty_function.slope_at(size * unit)
            * unit
            * shape.price(problem)
            / units.yardstick
        )
        ridge = slope / (2.0 * size) + np.append(units.ridge(problem), 0.0)[kept] + _SMALLEST_RIDGE
        fitted = _weighted_ridge(columns, *self._loss_model(problem, v[kept] @ columns), ridge)
        following = np.zeros(len(v))
        following[kept] = np.where((np.abs(fitted) < np.minimum(_DROPPED, size)) & (slope > 0), 0.0, fitted)
        following[-1] = following[-1] or problem.intercept * _SETTLED**3  # the intercept is never dropped
        return following

    def _first_fit(self, control: Control) -> Stop:
        """The L2 fit, which serves every λ unless it was cut short."""
        with control.aside(gap=DEFAULT_GAP, progress=None, work_limit=None) as plain:
            first: Any = engine(self._pilot, "exact").solve(self._pilot, plain)
        self.v = self.units.point(first.coef, first.intercept)[0] * self.units.columns.any(axis=1)
        self._start = self.v if first.stop == "finished" else None
        return first.stop

    def steps(self, problem: Problem, control: Control) -> Steps:
        """Yields nominal seconds, and leaves the latest point in `v`."""
        if self._start is not None:
            self.v = self._start
        elif self._first_fit(control) == "interrupted":
            raise KeyboardInterrupt
        yield 0.0
        lengths: list[float] = []
        # If the weights outgrow doubles, the latest point is the answer.
        with suppress(np.linalg.LinAlgError):
            while len(lengths) < _MOST_STEPS:
                before, self.v = self.v, self._step(problem, self.v)
                lengths.append(np.abs(self.v - before).max())
                yield step_seconds(len(problem.sample.y), int(np.count_nonzero(before)))
                # Leaving a kink begins with short steps too, but those grow.
                if len(lengths) > 2 and lengths[-1] <= min(lengths[-2], _SETTLED):
                    return

    def _candidate(self, stop: Stop = "local") -> Candidate:
        return Candidate(*self.units.coefficients(self.v[None]), 0.0, stop, "native")

    def solve(self, problem: Problem, control: Control) -> Candidate:
        def figures() -> tuple[float, float, int]:
            return problem.evaluate(*self.units.coefficients(self.v[None]))[0], 0.0, 0

        stop = control.run(self.steps(problem, control), figures, answer=self._candidate)
        return self._candidate(stop if stop == "interrupted" else "local")
