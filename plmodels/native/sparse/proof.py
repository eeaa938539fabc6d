"""A bound from the loss's tangents, valid for the user's own numbers.

No loss is negative, so it lies above any share of a tangent. The shares are chosen so that the intercepts
have no slope, and so that no feature's slope exceeds its price. A ridge pays for any excess instead.
"""

import numpy as np

from plmodels import shape
from plmodels.accuracy import UNIT_ROUNDOFF
from plmodels.aliases import Floats
from plmodels.losses import Kind
from plmodels.problem import Problem

_MARGIN = 16  # operations on each term, besides its sum
_LARGEST_DOUBT = 0.01  # up to here its higher powers are covered


def is_spherical(problem: Problem) -> bool:
    """Whether there are classes, and no direction among them is cheaper than another."""
    return problem.multiclass and (problem.penalty_function.norm == 2 or not problem.lam)


def pulls(gradient: Floats, spherical: bool) -> Floats:
    """How fast the loss falls as each feature leaves zero. Over classes its coefficients sum to zero."""
    if gradient.shape[1] == 1:
        return np.abs(gradient[:, 0])
    if spherical:
        return np.linalg.norm(gradient - gradient.mean(axis=1, keepdims=True), axis=1)
    return np.ptp(gradient, axis=1) / 2


def _equal_totals(problem: Problem, slopes: Floats, error: float) -> tuple[Floats, float]:
    """Each class's slopes must have one sum or, with one score, the positive and the negative ones."""
    if problem.multiclass:
        totals = slopes.sum(axis=0)
        return totals.min() / (totals + 1e-300), 4 * error
    rising = slopes > 0
    up, down = float(slopes[rising].sum()), -float(slopes[~rising].sum())
    return min(up, down) / (np.where(rising, up, down) + 1e-300), 4 * error


def _balanced_flows(problem: Problem, slopes: Floats, error: float) -> tuple[Floats, float]:
    """Under softmax each class gives probability to its rivals, and must get as much back.

    The classes' shares are a Markov chain's stationary vector. By the tree theorem, flows that change by a
    share ε change it by 2ε for each class at most.
    """
    own, count = problem.sample.y.astype(np.intp), problem.scores
    flows = np.array([np.bincount(own, each, count) for each in slopes.T]).T
    np.fill_diagonal(flows, 0.0)
    system = np.vstack(((flows - np.diag(flows.sum(axis=1))).T / (flows.max() + 1e-300), np.ones(count)))
    shares = np.linalg.lstsq(system, np.append(np.zeros(count), count))[0]
    shares = np.maximum(shares / shares.max(), 0.0)
    flows *= shares[:, None]
    surplus = np.abs(flows.sum(axis=0) - flows.sum(axis=1)).sum() + 4 * error * flows.sum()
    # Each class can settle its surplus with one hub, through the larger of the two flows between them.
    links = np.maximum(flows, flows.T) + np.diag(np.full(count, np.inf))
    doubt = 5 * count * surplus / (links.min(axis=1).max() + 1e-300)
    return shares[own, None], doubt if doubt < _LARGEST_DOUBT else 1.0


def bound(problem: Problem, errors: Floats, slopes: Floats, values: Floats | None) -> float:
    """The tangents have these slopes, and these values at `errors`. Those of a kinked loss need no values."""
    sample, (n, scores) = problem.sample, slopes.shape
    error = (n + problem.X.shape[1] + _MARGIN * scores) * UNIT_ROUNDOFF
    shares, doubt = np.ones((1, 1)), 0.0  # exact shares lie within `doubt` of these
    if problem.intercept:
        softmax = problem.multiclass and problem.loss_function.kind is Kind.SMOOTH
        shares, doubt = (_balanced_flows if softmax else _equal_totals)(problem, slopes, error)
    slopes, doubt = slopes * shares, doubt + error
    parts = [-slopes * problem.targets[:, None]]
    if values is not None:
        parts += [values[:, None] * shares, -slopes * errors]
    height = sum(part.sum() for part in parts)
    height -= doubt * (
        sum(np.abs(part).sum() for part in parts) + (values is not None) * np.abs(slopes).sum()
    )

    if "sizes" not in problem.memo:
        problem.memo["sizes"] = abs(sample.X)
    mass = problem.memo["sizes"].T @ np.abs(slopes).sum(axis=1)
    price = shape.straight_prices(problem) * (1 - error)
    ridge, spherical = shape.square_prices(problem), is_spherical(problem)
    gradient = (sample.X.T @ slopes) / sample.scale[:, None]
    slack = doubt * mass / sample.scale
    pull, straight = pulls(gradient, spherical) + slack, ridge == 0
    share = min(float((price[straight] / (pull[straight] + 1e-300)).min(initial=1.0)), 1.0)
    if spherical or scores == 1:
        excess = np.maximum(share * pull - price, 0.0)
    else:
        excess = _distances(share * gradient, price) + slack
    return max(
        share * height - (1 + error) * float(np.square(excess[~straight]) @ (0.25 / ridge[~straight])), 0.0
    )


def _distances(gradient: Floats, price: Floats) -> Floats:
    """At least the length of what each price leaves of a gradient, under the best common shift."""
    low, high = gradient.min(axis=1), gradient.max(axis=1)
    for _ in range(30):
        left = gradient - ((low + high) / 2)[:, None]
        left -= np.clip(left, -price[:, None], price[:, None])
        low, high = np.where(left.sum(axis=1) > 0, ((low + high) / 2, high), (low, (low + high) / 2))
    return np.linalg.norm(left, axis=1)
