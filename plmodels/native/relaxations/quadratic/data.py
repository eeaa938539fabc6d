"""Squared loss as the quadratic relaxation reads it."""

from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.reference import by_reference
from plmodels.native.relaxations.audit import sum_error
from plmodels.native.relaxations.quadratic.gram import Gram, add_ridge, new_gram, own_cache, shifted
from plmodels.native.relaxations.quadratic.splitting import split
from plmodels.native.units import Units
from plmodels.problem import Problem

# Below this share of the response's variance, a loss is the difference of two nearly equal sums.
_CLOSE_FIT = 1e-5


@by_reference
class QuadraticData(NamedTuple):
    """The loss is total − 2 moment·u + u'Gu, where u = v − origin."""

    gram: Gram  # with the weights folded in
    origin: Floats  # zero, unless a few large coefficients explain nearly all of the response
    moment: Floats
    total: float
    length: Floats  # of each column, with its ridge
    curvature: Floats  # gram − diag(curvature) is positive semidefinite
    distinctness: Floats  # the length of what the other columns leave unexplained
    lower: Floats
    upper: Floats
    grain: Floats


def _dominant_part(gram: Gram, moment: Floats, total: float) -> Floats:
    """The large coefficients of a least-squares fit, if they leave almost nothing of the response."""
    p, n = gram.columns.shape
    fit: np.ndarray = np.zeros(p)
    if gram.complete and p < n:
        fit = np.linalg.solve(shifted(gram.rows, 1e-14 * p), moment)
    elif gram.diagonal[best := np.abs(moment).argmax()] > 0:
        fit[best] = moment[best] / gram.diagonal[best]
    left = total - float(fit @ moment)
    if left > _CLOSE_FIT or np.abs(fit).sum() > 100:  # large terms that cancel would make a worse origin
        return 0 * fit
    return fit * (np.abs(fit) > 10 * np.sqrt(max(left, 1e-15)))


def prepare(problem: Problem, units: Units, lower: Floats, upper: Floats, prove: bool) -> QuadraticData:
    columns, share = units.columns[:-1], problem.sample.share
    (p, n), root = columns.shape, np.sqrt(share)
    if problem.intercept:
        units.centre_again(share)
    columns *= root  # in place: a wide table leaves no room for a copy
    gram, ridge = new_gram(columns), units.ridge(problem)
    curvature, distinctness = np.zeros(p), np.ones(p)
    if prove and not problem.convex and gram.complete and p < n:
        curvature, distinctness = split(problem, columns, gram.rows, sum_error(n + p))
    length = np.sqrt(gram.diagonal + ridge)
    length[gram.diagonal < 0.5] = np.hypot(
        columns[gram.diagonal < 0.5].any(axis=1), length[gram.diagonal < 0.5]
    )
    add_ridge(gram, ridge)

    target = units.target * root
    moment, total = columns @ target, float(target @ target)
    origin = _dominant_part(gram, moment, total)
    if origin.any():
        # Rounding shifts v by its last digit about the origin, which must not carry it over a limit.
        origin[
            (origin < lower[:p] + 1e-3 * np.abs(origin)) | (origin > upper[:p] - 1e-3 * np.abs(origin))
        ] = 0.0
        target = units.residuals(problem, origin) * root
        moment, total = columns @ target - ridge * origin, float(target @ target + ridge @ origin**2)
    limits = (lower[:p], upper[:p], np.append(units.grain, units.response_grain))
    return QuadraticData(gram, origin, moment, total, length, curvature + ridge, distinctness, *limits)


def blank(room: int) -> QuadraticData:
    """Room for a quadratic model, which a kernel writes."""
    gram = new_gram(np.zeros((0, 1)))._replace(
        diagonal=np.zeros(room), rows=np.empty((room, room | 1)), row_of=np.arange(room)
    )
    origin, moment, length, curvature, distinctness, lower, upper = np.zeros((7, room))
    return QuadraticData(gram, origin, moment, 0.0, length, curvature, distinctness, lower, upper, length)


def for_another_thread(data: QuadraticData) -> QuadraticData:
    return data._replace(gram=own_cache(data.gram))
