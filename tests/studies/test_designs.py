"""Each generator against a figure that follows from its source's description."""

import numpy as np
import pytest
from scipy.stats import norm

from plmodels import studies

N = 100_000


def close_to_rate(events, rate):
    return abs(events.mean() - rate) < 4 * np.sqrt(rate * (1 - rate) / len(events))


@pytest.mark.parametrize(("design", "sigma"), [(studies.separable, 0.4), (studies.overlapping, 0.8)])
def test_the_mixtures_have_their_bayes_error(design, sigma):
    X, y = design(N, 0)
    assert close_to_rate(np.sign(X[:, 0] + X[:, 1]) != y, norm.cdf(-1.5 / (sigma * np.sqrt(2))))
    np.testing.assert_allclose(X[:, 2:].std(axis=0), [3 * sigma] * 8, rtol=0.02)
    np.testing.assert_allclose(y @ X[:, :2] / N, [0.75, 0.75], atol=0.02)


def test_cubic_flips_only_near_the_boundary():
    X, y = studies.cubic(N, 0)
    np.testing.assert_allclose(X, np.hstack([X[:, :4] ** power for power in (1, 2, 3)]))
    f = X[:, 0] - X[:, 0] ** 3 - X[:, 1]
    flipped, near = np.sign(f) != y, np.abs(f) < 0.5
    assert not flipped[~near].any() and close_to_rate(flipped[near], 0.1)


def test_linear_has_its_coefficients_correlations_and_noise():
    X, y = studies.linear(N, 0)
    coef, (squares,), *_ = np.linalg.lstsq(X, y)
    np.testing.assert_allclose(coef, [3, 1.5, 0, 0, 2, 0, 0, 0], atol=0.04)
    np.testing.assert_allclose(np.cov(X.T), 0.5 ** np.abs(np.subtract.outer(range(8), range(8))), atol=0.02)
    assert squares / N == pytest.approx(4, rel=0.02)


def test_weston_has_its_means_and_noise():
    X, y = studies.weston(N, 0, p=4)
    np.testing.assert_allclose(y @ X / N, [2.1, 0.9, 0, 0], atol=0.06)
    np.testing.assert_allclose(X[:, 2:].var(axis=0), 20, rtol=0.02)


def test_four_class_has_the_published_bayes_error():
    X, y = studies.four_class(N, 0)
    quadrant = np.where(X[:, 1] > 0, np.where(X[:, 0] > 0, 1, 2), np.where(X[:, 0] > 0, 4, 3))
    assert close_to_rate(quadrant != y, 0.292) and np.bincount(y).tolist() == [0, *[N // 4] * 4]
