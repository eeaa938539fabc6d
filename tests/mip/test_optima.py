"""The template route against optima found by other means."""

import numpy as np
import pytest
from cases import case_id, cases, problem_of
from mip.oracle import SOLVERS, enumerated, enumerated_scad, random_data, random_problem, solve
from scipy.optimize import minimize

from plmodels import InputError, Problem, mip
from plmodels.solution import Candidate

L0L1 = ("3p-binary", "p-binary", "tight")
QUICK = [case for case in cases("small")[::5] + cases("trap") if case["path"].exists()]


@pytest.mark.parametrize(("turn", "case"), list(enumerate(QUICK)), ids=map(case_id, QUICK))
def test_reference_cases(turn, case):
    for offset, solver in enumerate(SOLVERS):
        solution = solve(problem_of(case), solver, L0L1[(turn + offset) % 3])
        assert solution.status == "optimal" or (case["gamma"] == 0 and solution.proved)
        assert solution.objective == pytest.approx(case["objective"], rel=1e-6)
        if case["gamma"] > 0:
            assert solution.selected == case["selected"]


@pytest.mark.parametrize("case", cases("multiclass"), ids=case_id)
def test_multiclass_reference_cases(case):
    solution = solve(problem_of(case))
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(case["objective"], rel=1e-6))


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_papers_m_does_not_leak(solver):
    case = cases("trap")[0]
    solution = solve(problem_of(case).replace(big_m=1000), solver, "p-binary")
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(case["objective"], rel=1e-6))


@pytest.mark.parametrize("seed", range(45))
def test_random_problems_agree_with_enumeration(seed):
    problem = random_problem(seed)
    suitable = mip.formulations(problem)
    solution = solve(problem, SOLVERS[seed % len(SOLVERS)], suitable[seed // 3 % len(suitable)])
    assert solution.proved
    assert solution.objective == pytest.approx(enumerated(problem), rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_scad_is_global(seed):
    rng, loss = np.random.default_rng(seed), ("squared", "absolute")[seed % 2]
    problem = Problem(*random_data(rng, loss, 10, 3), loss, "scad", 0.3)
    solution = solve(problem, "highs", mip.formulations(problem)[seed % 3])
    assert (solution.status, solution.objective) == (
        "optimal",
        pytest.approx(enumerated_scad(problem), rel=1e-6),
    )


def test_a_start_is_never_lost():
    problem = Problem(*random_data(np.random.default_rng(0), "squared", 20, 3), "squared", "scad", 0.05)
    best = solve(problem)
    start = Candidate(best.coef, best.intercept, 0.0, "local", "native")
    assert solve(problem, start=start, time_limit=1e-6).objective == best.objective


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_l2_budget_meets_ridge_regression(solver):
    X, y = random_data(np.random.default_rng(1), "squared", 40, 5)
    X, y = X - X.mean(axis=0), y - y.mean()
    w = np.linalg.solve(X.T @ X / 40 + np.eye(5), X.T @ y / 40)
    solution = solve(Problem(X, y, "squared", "l2", budget=w @ w), solver)
    assert (solution.status, solution.objective) == (
        "optimal",
        pytest.approx(np.mean((y - X @ w) ** 2), rel=1e-6),
    )


def test_dwd_meets_a_smooth_optimiser():
    problem = Problem(*random_data(np.random.default_rng(2), "dwd", 30, 3), "dwd", "l2", 0.05)
    peer = minimize(lambda v: problem.evaluate(v[1:], v[0])[0], np.zeros(4), tol=1e-9)
    solution = solve(problem)
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(peer.fun, rel=1e-6))


@pytest.mark.parametrize("formulation", ["incremental", "multiple-choice", "logarithmic"])
def test_l0l1_stated_piecewise(formulation):
    case = cases("small")[6]
    problem = problem_of(case).replace(penalty="piecewise", breakpoints=[0.01], slopes=[99.01, 0.01])
    assert solve(problem, "highs", formulation).objective == pytest.approx(case["objective"], rel=1e-6)


def test_a_bound_is_assumed_only_where_none_exists():
    separable, overlapping = (problem_of(cases("small")[place]) for place in (2, 7))
    assert [solve(problem).status for problem in (separable, overlapping)] == ["optimal_within_m", "optimal"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_contradictory_rules_are_infeasible(solver):
    X, y = random_data(np.random.default_rng(0), "absolute", 10, 3)
    assert solve(Problem(X, y, lam=0.1, lower=1, upper=2, max_features=1), solver).status == "infeasible"


def test_a_senseless_combination_names_what_works():
    with pytest.raises(InputError, match="incremental, multiple-choice, logarithmic"):
        solve(Problem(np.eye(3), [1.0, 2, 4], penalty="scad", lam=1), "highs", "3p-binary")
