"""The native engine's optima against enumeration, recorded optima and the template route."""

import numpy as np
import pytest
from cases import case_id, cases, problem_of
from enumeration import awkward_problem, optimum

import plmodels
from plmodels import Problem
from plmodels.native.search import schedule
from plmodels.studies import designs


def assert_optimal(solution, expected):
    """The float oracles leave rounding noise where a fit is exact."""
    noise = 1e-11 * solution.problem.loss_scale * (solution.loss < 1e-11 * solution.problem.loss_scale)
    assert (solution.status, solution.solver) == ("optimal", "native")
    assert solution.objective == pytest.approx(expected, rel=1e-6, abs=noise)
    assert solution.bound <= expected * (1 + 1e-7) + noise


@pytest.fixture(params=["usual schedule", "every stage"])
def stages(request, monkeypatch):
    """Small problems end in the first stage unless its budgets are taken away."""
    if request.param == "every stage":
        for name, value in {
            "QUICK": 1,
            "_FEW_NODES": 0,
            "_ALONE": 1000,
            "_PASSES_ALONE": 0,
            "_LONG": 0,
        }.items():
            monkeypatch.setattr(schedule, name, value)
        for module in ("schedule", "team", "tightening"):
            monkeypatch.setattr(f"plmodels.native.search.{module}.SLICE", 3e4)


@pytest.mark.parametrize("case", cases("small", "trap", "medium", "multiclass"), ids=case_id)
def test_reference_case(case):
    solution = plmodels.solve(problem_of(case), "native")
    assert_optimal(solution, case["objective"])
    if "selected" in case and case["gamma"] > 0:
        assert solution.selected == case["selected"]


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_awkward_problems_match_enumeration(stages, first):
    for seed in range(first, first + 100):
        problem = awkward_problem(seed)
        solution, expected = plmodels.solve(problem, "native"), optimum(problem)
        if expected == np.inf:
            assert solution.status == "infeasible"
        else:
            assert_optimal(solution, expected)


@pytest.mark.parametrize("seed", range(30))
def test_path_matches_enumeration_in_the_order_given(seed):
    problem = awkward_problem(1000 + seed).replace(max_features=None)
    lambdas = [0.01, 1.0, 0.0003, 0.1, 0.01]
    for lam, solution in zip(lambdas, plmodels.path(problem, lambdas), strict=True):
        assert solution.problem.lam == lam
        assert_optimal(solution, optimum(problem.at(lam)))


@pytest.mark.parametrize("loss", ["hinge", "absolute", "squared"])
def test_larger_problem_matches_the_templates(stages, loss):
    X, y = (designs.overlapping if loss == "hinge" else designs.linear)(50, seed=3, p=11)
    problem = Problem(X, y, loss, lam=0.02, penalty_factor=np.linspace(0.5, 2, 11))
    assert_optimal(plmodels.solve(problem, "native"), plmodels.solve(problem, "highs").objective)


@pytest.mark.parametrize("classes", [3, 4, 5])
@pytest.mark.parametrize("penalty", ["l1", "supnorm", "l2", "l0l1"])
def test_multiclass_matches_the_templates(classes, penalty):
    random = np.random.default_rng(classes)
    y = np.arange(30) % classes
    X = random.normal(size=(30, 4)) + 2 * random.normal(size=(classes, 4))[y] * [1, 1, 0, 0]
    problem = Problem(X, y, "hinge", penalty, 0.05, weight=random.uniform(0.5, 2, 30), intercept=classes != 4)
    solution = plmodels.solve(problem, "native")
    assert_optimal(solution, plmodels.solve(problem, "highs").objective)
    assert np.abs(solution.coef.sum(axis=0)).max() < 1e-9


@pytest.mark.parametrize("loss", ["hinge", "absolute", "quantile", "squared", "dwd"])
@pytest.mark.parametrize(
    ("shape", "options"), [((30, 4), {"lower": -0.1}), ((8, 12), {"penalty_factor": {"x1": 0}})]
)
def test_l2_matches_the_templates(loss, shape, options):
    X, y = (designs.overlapping if loss in ("hinge", "dwd") else designs.linear)(
        shape[0], seed=1, p=max(8, shape[1])
    )
    problem = Problem(X[:, : shape[1]], y, loss, "l2", 0.3, quantile=0.3, **options)
    assert_optimal(plmodels.solve(problem, "native"), plmodels.solve(problem, "highs").objective)


def test_bound_tightening_keeps_the_optimum(monkeypatch):
    problem = Problem(*designs.linear(100, seed=5, p=35), "absolute", lam=0.06)
    tightened = plmodels.solve(problem)
    monkeypatch.setattr(schedule, "_LONGEST_ROUND", 0)
    plain = plmodels.solve(problem)
    assert_optimal(tightened, plain.objective)
    assert tightened.nodes < plain.nodes


def test_wide_l1_svm_matches_the_full_linear_program():
    from scipy.optimize import linprog

    X, y = designs.weston(30, seed=0, p=600)
    signed = X * y[:, None]
    rows = -np.hstack((signed, -signed, y[:, None], -y[:, None], np.eye(30)))
    for solution in plmodels.path(Problem(X, y, "hinge", "l1"), [0.01, 0.3, 2.0]):
        cost = np.repeat([solution.problem.lam, 0, 1 / 30], [1200, 2, 30])
        assert_optimal(solution, linprog(cost, rows, -np.ones(30)).fun)


def test_wide_lasso_matches_scikit_learn():
    from sklearn.linear_model import LassoLars

    X, y = designs.linear(40, seed=0, p=1500)  # wide enough that rows of the Gram matrix are made on demand
    for solution in plmodels.path(Problem(X, y, "squared", "l1"), [0.01, 0.3, 2.0]):
        peer = LassoLars(solution.problem.lam / 2).fit(X, y)
        assert_optimal(solution, solution.problem.evaluate(peer.coef_, peer.intercept_)[0])


def test_wide_l0_with_ridge_is_the_best_single_feature_or_pair():
    X, y = designs.linear(60, seed=2, p=1000)
    problem = Problem(X, y, "squared", "l0", 1.0, epsilon=0, ridge=0.5, max_features=2, intercept=False)
    gram, moment = X.T @ X / 60 + 0.5 * np.eye(1000), X.T @ y / 60
    own = gram.diagonal()
    determinant = np.outer(own, own) - gram**2 + np.diag(np.full(1000, np.inf))
    cross = np.outer(moment**2, own)
    pair_gain = (cross + cross.T - 2 * gram * np.outer(moment, moment)) / determinant
    expected = y @ y / 60 + min(0, 1 - (moment**2 / own).max(), 2 - pair_gain.max())
    assert_optimal(plmodels.solve(problem), expected)


@pytest.mark.parametrize("penalty", ["l1", "supnorm"])
def test_wide_multiclass_path_matches_the_full_linear_program(penalty):
    problem = Problem(*designs.four_class(24, seed=0, p=150), "hinge", penalty)
    for solution in plmodels.path(problem, [0.003, 0.1]):
        assert_optimal(solution, plmodels.solve(solution.problem, "highs").objective)


def test_tall_problem_matches_the_templates():
    problem = Problem(*designs.overlapping(1000, seed=0, p=4), lam=0.02)
    assert_optimal(plmodels.solve(problem, "native"), plmodels.solve(problem, "highs").objective)
