"""The default recipe: its quick fits, its choice, and its limits."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from plmodels import Problem, solve, tune
from plmodels.selection import recipe
from plmodels.selection.candidates import Lassos
from plmodels.selection.fitting import Fitter
from plmodels.selection.result import Trial
from plmodels.selection.scoring import Errors
from plmodels.selection.stepwise import Stepwise
from plmodels.studies import four_class, linear, overlapping


def test_each_forward_step_takes_the_feature_that_a_refit_would():
    X, y = linear(50, 0)
    problem = Problem(X, y, standardize=True)
    Z, chosen = problem.sample.standardized(), []

    def objective(features):
        peer = Ridge(0.1 * 50).fit(Z[:, features], y)
        return np.mean((peer.predict(Z[:, features]) - y) ** 2) + 0.1 * peer.coef_ @ peer.coef_

    for coef, intercept in zip(*Stepwise(problem).fits([1, 2, 3, 4, 5], 0.1), strict=True):
        chosen.append(min(set(range(8)) - set(chosen), key=lambda j: objective([*chosen, j])))
        assert coef[0].nonzero()[0].tolist() == sorted(chosen)
        assert problem.replace(ridge=0.1).evaluate(coef[0], intercept[0])[0] == pytest.approx(
            objective(chosen)
        )


@pytest.mark.parametrize("kind", ["two", "four", "counts"])
def test_a_smooth_fit_is_the_optimum_on_its_features(kind):
    X, y = four_class(120, 1, p=6) if kind == "four" else overlapping(120, 1)
    y = np.random.default_rng(0).poisson(np.exp(0.3 * X[:, 0])) if kind == "counts" else y
    problem = Problem(X, y, "poisson" if kind == "counts" else "logistic", standardize=True, ridge=0.01)
    (coef,), (intercept,) = Stepwise(problem).fits([3], 0.01)
    Z, w = problem.sample.standardized()[:, coef.any(axis=0)], np.zeros(coef.shape)
    peer = (
        PoissonRegressor(alpha=0.02, tol=1e-9)
        if kind == "counts"
        else LogisticRegression(alpha=0.02 * len(y), tol=1e-9)
    )
    w[:, coef.any(axis=0)] = peer.fit(Z, y).coef_
    w /= problem.sample.scale
    ours, theirs = (
        problem.evaluate(each.squeeze(), b.squeeze())[0]
        for each, b in ((coef, intercept), (w, peer.intercept_ - w @ problem.sample.center))
    )
    assert Z.shape[1] == 3 and ours == pytest.approx(theirs, rel=1e-4)


def test_the_recipe_finds_a_sparse_truth_and_proves_it():
    X, y = linear(300, 4)
    tuning = tune(Problem(X, y))
    assert tuning.recipe and tuning.solution.status == "optimal"
    assert tuning.solution.selected == ["x1", "x2", "x5"]
    np.testing.assert_allclose(tuning.coef, solve(tuning.solution.problem).coef)
    assert {trial.max_features is None for trial in tuning.trials} == {True, False}


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_no_unit_changes_the_model(loss):
    X, y = linear(60, 2, p=5)
    units = np.array([1, 1370, 0.003, 7, 1])
    one, other = tune(Problem(X, y, loss), folds=3), tune(Problem(X * units, y * 1370, loss), folds=3)
    np.testing.assert_allclose(other.coef * units / 1370, one.coef, rtol=1e-4)


@pytest.mark.parametrize(
    ("settings", "options"),
    [({"penalty": "l1"}, {}), ({"ridge": 0.1}, {}), ({"penalty_factor": 2}, {}), ({}, {"prove": "all"})],
)
def test_a_stated_penalty_is_tuned_as_stated(settings, options):
    tuning = tune(Problem(*linear(40, 3, p=5), **settings), folds=2, **options)
    assert not tuning.recipe and tuning.proved_fits == tuning.fits


def test_a_subset_is_set_back_by_the_noise_in_its_lead():
    subset, lasso, worse = ([Errors(mean, 0, 1) for mean in means] for means in ([1, 4], [2, 3], [5, 5]))
    trials = [Trial(0, None, score, 0, 1, 0, share=share) for score, share in ((2.5, None), (2.5, 1), (5, 1))]
    assert recipe.handicaps(trials, [subset, lasso, worse]) == [pytest.approx(2.0), 0, 0]


def test_a_time_limit_drops_folds_and_says_so():
    tuning = tune(Problem(*linear(60, 5)), time_limit=1e-4)
    assert tuning.folds == 1 and "only 1 of the 5 folds" in tuning.solution.notes[-1]


@pytest.mark.parametrize("kind", ["squared", "hinge", "logistic"])
def test_a_capped_lasso_keeps_the_largest_coefficients_and_is_the_lasso_on_those(kind):
    X, y = {"squared": linear(60, 1), "hinge": overlapping(60, 1), "logistic": four_class(60, 1, p=8)}[kind]
    problem = Problem(X, y, kind, penalty="l1", standardize=True)
    part = Lassos([(0.01, 1.0), (0.01, 0.5)], {})
    lasso, capped = part.solutions(Fitter(), problem, 1.0)
    sizes = np.linalg.norm(np.atleast_2d(lasso.coef), axis=0) * X.std(axis=0)
    kept = np.sort(np.argsort(-sizes)[: -(-len(lasso.selected) // 2)])
    alone = solve(Problem(X[:, kept], y, kind, penalty="l1", lam=0.01, standardize=True))
    assert capped.problem.max_features == len(kept) and set(capped.support.nonzero()[0]) <= set(kept)
    assert capped.objective == pytest.approx(alone.objective, rel=1e-3) and not capped.proved
    assert capped.bound <= solve(capped.problem).objective <= capped.objective * (1 + 1e-6)
    np.testing.assert_array_equal(part.fits(Fitter(), problem, 1.0).coef[1].squeeze(), capped.coef)
