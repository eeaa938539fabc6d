"""The doubles that best stand for exact coefficients."""

from collections.abc import Generator, Iterator

import numpy as np
from flint import fmpq_mat

from plmodels.aliases import Floats
from plmodels.rational import numbers
from plmodels.rational.relaxation import Relaxation
from plmodels.solution import Fit

_SAMPLED_ROWS = 100
_PRECISION_BITS = 60
# Moving a coefficient by one last digit costs this share of the most that a last digit moves the scores,
# which keeps it within about 1e-11 of where it was.
_DRIFT_BITS = 30
_STRETCHES = 2.0 ** np.arange(-50, 1, 4)
_MOST_FIXED = 4


def _last_digits(values: Floats) -> Floats:
    """The spacing of each row's grid. Several classes share one, on which they can sum to exactly zero."""
    if values.shape[1] == 1:
        return np.spacing(np.abs(values[:, 0]))
    return 2 * np.spacing(np.abs(values).sum(axis=1))


def _nearest(exact: fmpq_mat) -> Floats:
    values = numbers.doubles(exact)
    spacing = _last_digits(values)[:, None]
    return np.round(values / spacing) * spacing


def _cancelling(exact: fmpq_mat, design: Floats, share: Floats, movable: np.ndarray) -> Floats:
    """Doubles whose rounding errors cancel in the scores, as they can where columns are nearly dependent.

    The doubles near a point form a lattice. Reducing its basis together with the wanted correction leaves
    that correction less the nearest lattice vector (Babai's method, by Kannan's embedding).
    """
    values = _nearest(exact)
    spacing = _last_digits(values)[movable]
    wanted = numbers.doubles(exact - numbers.matrix(values))[movable] / spacing[:, None]
    effect = design[:, movable] * np.sqrt(share)[:, None] * spacing
    largest = np.argsort(-np.abs(effect).sum(axis=1), kind="stable")[:_SAMPLED_ROWS]
    effect = effect[np.union1d(largest, np.arange(0, len(effect), 1 + len(effect) // _SAMPLED_ROWS))]
    if not effect.any():
        return values
    count, whole = len(spacing), np.frompyfunc(int, 1, 1)
    drift = 2 ** (_PRECISION_BITS - _DRIFT_BITS)
    scaled = np.ldexp(effect.T, _PRECISION_BITS - np.frexp(np.abs(effect).max())[1])
    basis = whole(np.hstack((scaled, drift * np.eye(count), np.zeros((count, 1)))))
    for k, shares in enumerate(wanted.T):
        target = whole(np.ldexp(shares, _PRECISION_BITS)) @ basis >> _PRECISION_BITS
        target[-1 - count :] = [0] * count + [4**_PRECISION_BITS]
        left = numbers.cells(numbers.whole_matrix(np.vstack((basis, target))).lll())[-1]
        moves = [-int(entry) // drift for entry in left[-1 - count : -1]]
        values[movable, k] += np.array(moves, float) * (1 if left[-1] > 0 else -1) * spacing
    return values


def _roundings(relaxation: Relaxation) -> Iterator[Floats]:
    problem, exact = relaxation.problem, relaxation.exact
    inside = (
        (relaxation.coef > relaxation.lower)
        & (relaxation.coef < relaxation.upper)
        & relaxation.coef.any(axis=0)
    )
    movable = np.append(inside.all(axis=0)[relaxation.features], np.ones(int(problem.intercept), bool))
    yield _nearest(exact)
    yield _cancelling(exact, relaxation.program.design, problem.sample.share, movable)
    if problem.classes is not None:  # wider margins can cost less than margins that rounding cuts short
        yield from (_nearest(exact * numbers.fraction(1 + stretch)) for stretch in _STRETCHES)


def best_doubles(relaxation: Relaxation, enough: float) -> Generator[float, None, Fit]:
    """The best rounding found of the relaxation's minimum. The search ends at an objective that is `enough`.

    If no rounding will do, the coefficient whose last digit matters most is fixed, and the rest are refitted.
    """
    problem, fits = relaxation.problem, []
    for _ in range(1 + _MOST_FIXED):
        for values in _roundings(relaxation):
            relaxation.take(values)
            fits.append(relaxation.fit())
            if fits[-1].objective <= enough or (len(fits) == 1 and fits[0].objective == np.inf):
                return fits[-1]
        relaxation.take(_nearest(relaxation.exact))
        terms = np.abs(relaxation.coef[0]) * problem.column_sizes * (relaxation.lower < relaxation.upper)
        if problem.multiclass or not terms.any():
            break
        j = int(terms.argmax())
        relaxation.lower[j] = relaxation.upper[j] = np.clip(
            relaxation.coef[0, j], relaxation.lower[j], relaxation.upper[j]
        )
        if (yield from relaxation.solve()) != "solved":
            break
    return min(fits, key=lambda fit: fit.objective)
