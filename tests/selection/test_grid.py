from itertools import combinations

import numpy as np
import pytest

from plmodels import InputError, Problem, solve
from plmodels.selection import lambda_grid, largest_lambda
from plmodels.studies import four_class, linear, overlapping


def test_the_lasso_threshold_is_the_closed_form():
    X, y = linear(80, 0)
    exact = 2 * np.abs((X - X.mean(0)).T @ y).max() / len(y)
    assert exact <= largest_lambda(Problem(X, y, "squared", "l1")) <= 1.011 * exact


@pytest.mark.parametrize("seed", range(4))
def test_the_l0_threshold_is_the_best_gain_per_feature(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 5))
    X[:, 1] = X[:, 0] + 0.2 * X[:, 1]  # the pair explains what neither does alone
    y = 5 * (X[:, 1] - X[:, 0]) + 0.5 * rng.normal(size=40)
    centred = X - X.mean(0)
    exact = max(
        np.var(centred[:, chosen] @ np.linalg.lstsq(centred[:, chosen], y)[0]) / size
        for size in range(1, 6)
        for chosen in combinations(range(5), size)
    )
    assert exact <= largest_lambda(Problem(X, y, "squared", "l0", epsilon=0)) <= 1.011 * exact


@pytest.mark.parametrize(
    ("design", "loss", "penalty"),
    [
        *((overlapping, "hinge", penalty) for penalty in ("l0l1", "l0", "l1", "scad")),
        *(
            (linear, loss, penalty)
            for loss in ("absolute", "quantile", "squared")
            for penalty in ("l0l1", "scad")
        ),
        (four_class, "hinge", "supnorm"),
        (four_class, "hinge", "l0l1"),
    ],
)
def test_the_top_selects_nothing_and_just_below_it_something(design, loss, penalty):
    problem = Problem(*design(60, 1, p=6), loss, penalty, quantile=0.3)
    top = largest_lambda(problem)
    assert solve(problem.replace(lam=top)).selected == []
    assert solve(problem.replace(lam=0.985 * top)).selected


def test_kept_features_do_not_count_as_selected():
    problem = Problem(*linear(80, 2), penalty_factor={"x1": 0}, lower={"x3": 0.5})
    top = largest_lambda(problem)
    assert solve(problem.replace(lam=top)).selected == ["x1", "x3"]
    assert len(solve(problem.replace(lam=0.985 * top)).selected) > 2


@pytest.mark.parametrize("penalty", ["l0l1", "l1", "scad"])
def test_the_grid_reaches_a_weak_feature_behind_a_dominant_one(penalty):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(100, 5))
    problem = Problem(X, 3000 * X[:, 0] + X[:, 1] + rng.normal(size=100), penalty=penalty)
    grid = lambda_grid(problem, 25)
    assert len(grid) == 25 and (np.diff(grid) < 0).all()
    assert "x2" in solve(problem.replace(lam=grid[-1])).selected


def test_the_l2_grid_runs_from_almost_nothing_to_almost_least_squares():
    X, y = linear(80, 4)
    problem = Problem(1000 * X, y, penalty="l2")
    first, last = (solve(problem.replace(lam=lam)).loss for lam in lambda_grid(problem, 2))
    least = np.linalg.lstsq(np.column_stack((X, np.ones(80))), y)[1][0] / 80
    assert first > 0.9 * y.var() and last == pytest.approx(least, rel=1e-4)


def test_a_narrow_grid_has_no_repeats():
    assert len(set(lambda_grid(Problem(*linear(50, 0)), 300, 0.9))) == 300


def test_a_constant_response_still_gets_a_grid():
    grid = lambda_grid(Problem(linear(30, 0)[0], np.ones(30)), 5)
    assert (grid > 0).all() and (np.diff(grid) < 0).all()


@pytest.mark.parametrize("options", [{"count": 0}, {"count": 2.5}, {"count": 10**9}, {"ratio": 1.0}])
def test_a_bad_grid_is_refused(options):
    with pytest.raises(InputError):
        lambda_grid(Problem(*linear(30, 0)), **options)


@pytest.mark.parametrize(
    "settings",
    [{"unit": 1e5}, {"unit": 1e5, "penalty": "l1"}, {"unit": 1.0, "penalty_factor": [1e-4, 1.0]}],
)
def test_the_grid_reaches_a_feature_behind_one_that_is_cheap(settings):
    settings = dict(settings)
    X = np.random.default_rng(5).normal(size=(40, 3))
    y = X @ [2.0, 2.0, 0.2]
    problem = Problem(X[:, :2] * [settings.pop("unit"), 1.0], y, **settings)
    least = np.linalg.lstsq(np.column_stack((X[:, :2], np.ones(40))), y)[1][0] / 40
    assert solve(problem.replace(lam=lambda_grid(problem)[-1])).loss == pytest.approx(least, rel=0.02)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("design", "loss"),
    [(linear, "squared"), (linear, "huber"), (overlapping, "logistic"), (four_class, "logistic")],
)
def test_the_lasso_top_from_the_gradient_is_where_the_first_feature_enters(design, loss, intercept):
    X, y = design(60, 1, p=6)
    factors, weight = np.linspace(2, 1, 6), np.linspace(1, 3, 60)
    settings = {"intercept": intercept, "standardize": True, "penalty_factor": factors, "weight": weight}
    problem = Problem(3 * X + 1, y, loss, "l1", **settings)
    top = largest_lambda(problem)
    assert solve(problem.replace(lam=top)).selected == []
    assert solve(problem.replace(lam=0.985 * top)).selected
