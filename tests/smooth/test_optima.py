"""The smooth losses, and a ridge with any loss, against enumeration, the templates and scikit-learn."""

import numpy as np
import pytest
from precise_oracle import hard_smooth, verdict
from sklearn.datasets import load_iris
from sklearn.linear_model import HuberRegressor, LogisticRegression, PoissonRegressor
from sklearn.svm import SVC, LinearSVC
from smooth_oracle import SMOOTH, awkward_classes, awkward_smooth, best_found, objective

import plmodels
from plmodels import Problem
from plmodels.control import Control
from plmodels.rational import search as rational
from plmodels.studies import designs


def agree(ours, theirs):
    assert ours.proved
    assert theirs.proved
    assert ours.objective == pytest.approx(theirs.objective, rel=2e-6, abs=1e-12)


@pytest.mark.parametrize("loss", SMOOTH)
def test_awkward_problems_against_enumeration(loss):
    met = 0
    for seed in range(12):
        problem = awkward_smooth(seed, [loss], columns=(1, 4))
        solution, best = plmodels.solve(problem, time_limit=20), best_found(problem)
        if solution.status == "infeasible":
            assert best == np.inf
            continue
        assert solution.proved
        assert solution.bound <= best * (1 + 1e-9)
        assert objective(problem, solution.coef, solution.intercept) == pytest.approx(
            solution.objective, 1e-8, 1e-12
        )
        met += best == pytest.approx(solution.objective, rel=1e-5)
    assert met >= 8  # SciPy can stop short with separable rows or a curved penalty, but not often


@pytest.mark.parametrize("first", range(0, 36, 12))
def test_hard_numbers_by_the_judgement_of_many_digits(first):
    solutions = (plmodels.solve(hard_smooth(seed), time_limit=20) for seed in range(first, first + 12))
    assert set(map(verdict, solutions)) == {"proved"}


@pytest.mark.parametrize("loss", [*SMOOTH, "hinge", "absolute", "quantile"])
def test_the_templates_agree(loss):
    for seed in range(3):
        problem = awkward_smooth(seed, [loss], rows=(15, 30), columns=(2, 5))
        problem = problem if loss in SMOOTH else problem.replace(ridge=0.05)
        theirs = plmodels.solve(problem, "highs")
        agree(plmodels.solve(problem, "native"), theirs)
        assert theirs.solver == "highs"


@pytest.mark.parametrize("seed", range(12))
def test_the_templates_agree_on_three_or_more_classes(seed):
    problem = awkward_classes(seed)
    ours = plmodels.solve(problem, "native")
    agree(ours, plmodels.solve(problem, "highs"))
    if problem.loss == "logistic":
        assert objective(problem, ours.coef, ours.intercept) == pytest.approx(ours.objective, rel=1e-9)


@pytest.mark.parametrize(
    ("loss", "penalty"), [("logistic", "l0l1"), ("logistic", "group-l2"), ("hinge", "group-l2")]
)
def test_exact_arithmetic_agrees_on_three_classes(loss, penalty):
    X = np.random.default_rng(0).normal(size=(9, 2)) + np.outer(np.arange(9) % 3, [1, 0])
    problem = Problem(X, np.arange(9) % 3, loss, penalty, 0.05)
    assert rational.solve(problem, Control()).bound == pytest.approx(
        plmodels.solve(problem).objective, rel=2e-6
    )


@pytest.mark.parametrize("loss", [*SMOOTH, "hinge"])
def test_rules_and_costs_against_the_supports_that_obey_them(loss):
    X, y = designs.overlapping(60, 1, p=4)
    y = (y > 0) + 1.0 * (X[:, 3] > 0) if loss in ("huber", "poisson") else y
    plain = Problem(X, y, loss, "l2", 0.01)
    ruled = Problem(X, y, loss, "l0", 0.01, ridge=0.01, at_most_one=[[0, 1]], groups=[[2, 3]], needs=[(0, 2)])
    supports = ([1], [2, 3], [0, 2, 3], [1, 2, 3])
    best = min(
        plmodels.solve(plain.subset(columns=each), "highs").objective + 0.01 * len(each) for each in supports
    )
    assert plmodels.solve(ruled, "native").objective == pytest.approx(best, rel=2e-6)


@pytest.mark.parametrize("loss", ["logistic", "squared-hinge", "hinge"])
def test_fixing_by_one_dual_point_loses_no_optimum(loss):
    """Most of these features are fixed unseen. Without the rest, the templates can confirm the answer."""
    X, y = designs.weston(40, 3, p=300)
    problem = Problem(X, y, loss, "l0", 0.04, epsilon=0, ridge=0.15, standardize=True)
    solution = plmodels.solve(problem)
    ranked = np.argsort(-np.abs((y - y.mean()) @ problem.sample.standardized()))
    kept = np.union1d(ranked[:7], solution.support.nonzero()[0])
    agree(solution, plmodels.solve(problem.subset(columns=kept), "highs"))


def unpenalised(X, y, loss, **settings):
    solution = plmodels.solve(Problem(X, y, loss, lam=0, **settings))
    assert solution.status == "optimal"
    return solution


@pytest.mark.parametrize("classes", [2, 4])
def test_unpenalised_logistic_regression_matches_scikit_learn(classes):
    X, y = designs.four_class(200, 0, p=4)
    y, weight = np.unique(y, return_inverse=True)[1] % classes, 1 + np.arange(200) % 3
    theirs = LogisticRegression(alpha=0, solver="newton-cg", tol=1e-12).fit(X, y, weight)
    ours = unpenalised(X, y, "logistic", weight=weight)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


def test_poisson_with_an_offset_matches_scikit_learn_on_rates():
    random = np.random.default_rng(0)
    X, exposure = random.normal(size=(150, 3)), random.uniform(0.2, 5, 150)
    y = random.poisson(exposure * np.exp(0.3 + X[:, 0] / 2))
    theirs = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12).fit(X, y / exposure, exposure)
    ours = unpenalised(X, y, "poisson", offset=np.log(exposure))
    np.testing.assert_allclose(ours.predict(X, np.log(exposure)), exposure * theirs.predict(X), rtol=1e-7)


def test_huber_and_the_squared_hinge_match_scikit_learn():
    X, y = designs.linear(150, 0)
    theirs = HuberRegressor(alpha=0, tol=1e-12, max_iter=1000).fit(X, y)
    ours = unpenalised(X, y, "huber", huber_delta=theirs.epsilon * theirs.scale_)
    reached = ours.problem.evaluate(theirs.coef_, theirs.intercept_)[0]  # it stops by its objective
    assert ours.bound <= reached == pytest.approx(ours.objective, rel=1e-7)
    X, y = designs.overlapping(150, 0)
    theirs = LinearSVC(C=1e9, dual=False, tol=1e-12).fit(X, y)
    np.testing.assert_allclose(unpenalised(X, y, "squared-hinge").coef, theirs.coef_[0], atol=1e-5)


@pytest.mark.parametrize("shape", [(3000, 10), (160, 400), (500, 4000)], ids=["tall", "reduced", "by ascent"])
def test_large_svms_match_libsvm(shape):
    X, y = designs.overlapping(shape[0], 0, p=shape[1])
    problem = Problem(X + 3, y, "hinge", "l2", 0.05)
    theirs = SVC(C=1 / (2 * 0.05 * len(y)), kernel="linear", tol=1e-8).fit(problem.X, y)
    ours = plmodels.solve(problem)
    assert ours.status == "optimal"
    assert ours.bound <= problem.evaluate(theirs.coef_[0], theirs.intercept_[0])[0]
    np.testing.assert_allclose(ours.coef, theirs.coef_[0], atol=2e-3 * np.abs(ours.coef).max())


@pytest.mark.parametrize("classes", [2, 4])
def test_a_wide_ridge_logistic_fit_matches_scikit_learn(classes):
    X, y = designs.four_class(40, 0, p=300)
    y = np.unique(y, return_inverse=True)[1] % classes
    theirs = LogisticRegression(alpha=2 * 0.1 * 40, solver="newton-cg", tol=1e-12).fit(X, y)
    ours = plmodels.solve(Problem(X, y, "logistic", "l2", 0.1))
    assert ours.status == "optimal"
    np.testing.assert_allclose(np.atleast_2d(ours.coef), theirs.coef_, atol=1e-6)


@pytest.mark.parametrize("loss", ["logistic", "exponential", "dwd"])
@pytest.mark.parametrize("lam", [0, 0.01])
def test_separable_classes_have_no_optimum(loss, lam):
    X = np.column_stack((np.arange(20.0), np.cos(np.arange(20))))
    problem = Problem(X, X[:, 0] > 8, loss, "l0", lam, epsilon=0)
    solution = plmodels.solve(problem)
    assert (solution.status, solution.objective) == ("unattained", pytest.approx(lam, abs=1e-8))
    assert "x1" in solution.notes[0]
    assert (solution.predict(X) == problem.y).all()
    for finite in ({"ridge": 1e-3}, {"big_m": 5}, {"penalty": "l0l1", "lam": 0.01}):
        solution = plmodels.solve(problem.replace(**finite))
        assert (solution.status, any("separated" in note for note in solution.notes)) == ("optimal", False)


def test_a_level_or_a_class_that_is_separable_by_itself():
    level, y = np.arange(30) < 6, np.where(np.arange(30) < 6, 0, np.arange(30) % 3 == 0)
    entropy = -(np.log(1 / 3) + 2 * np.log(2 / 3)) / 3
    for loss, rest in (("logistic", entropy), ("poisson", np.log(3) / 3)):
        solution = plmodels.solve(Problem(level[:, None], y, loss, lam=0))
        assert (solution.status, solution.objective) == ("unattained", pytest.approx(0.8 * rest, rel=1e-6))
    X, y = load_iris(return_X_y=True)
    overlapping = unpenalised(X[y > 0], y[y > 0], "logistic").objective
    solution = plmodels.solve(Problem(X, y, "logistic", lam=0))
    assert (solution.status, solution.objective) == (
        "unattained",
        pytest.approx(2 / 3 * overlapping, rel=1e-6),
    )
