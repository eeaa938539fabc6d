"""No false proof on awkward numbers, on any route, by the judgement of exact arithmetic."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exact_oracle import Optimum, objective_of, optimum
from hard_numbers import FAMILIES, hard_problem, templates_alone, verdict
from mip.oracle import SOLVERS

import plmodels
from plmodels import Problem
from plmodels.studies import designs

FOLDER = Path(__file__).parent / "proofs"
CASES = json.loads((FOLDER / "cases.json").read_text())
HONEST = ("proved", "unproved", "beyond doubles")


def problem_of(case):
    table = pd.read_csv(FOLDER / case["file"], dtype=str)
    y = table.iloc[:, -1].map(lambda cell: cell if cell.isalpha() else float(cell))
    return Problem(table.iloc[:, :-1].map(float), y, **case["problem"])


@cache
def sample(first, count):
    """Seeded problems with their optima. Enumerating several classes is slow, so those get a test apart."""
    problems = (hard_problem(seed) for seed in range(first, first + count))
    return [(problem, optimum(problem)) for problem in problems if not problem.multiclass]


@pytest.mark.parametrize("solver", ["auto", *SOLVERS])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_recorded_case(case, solver):
    truth = Optimum(case["optimum"], case["in_doubles"])
    solution = plmodels.solve(problem_of(case), solver)
    assert verdict(solution, truth) in ("proved", "beyond doubles")
    assert solution.objective == pytest.approx(truth.value, rel=1e-6)


@pytest.mark.parametrize("first", range(0, 360, 90))
def test_hard_numbers_get_the_optimum_and_its_proof(first):
    verdicts = {verdict(plmodels.solve(problem), truth) for problem, truth in sample(first, 90)}
    assert verdicts <= {"proved", "beyond doubles"}


def test_hard_numbers_with_three_classes():
    problems = (hard_problem(seed) for seed in range(400))
    small = [problem for problem in problems if problem.multiclass and problem.X.size <= 4]
    assert len(small) > 10
    assert {verdict(plmodels.solve(problem)) for problem in small} <= {"proved", "beyond doubles"}


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_outside_solver_makes_no_false_claim(solver):
    alone = [(templates_alone(problem, solver), truth) for problem, truth in sample(0, 90)[:36]]
    verdicts = [verdict(solution, truth) for solution, truth in alone if solution]
    assert set(verdicts) <= set(HONEST)
    assert "proved" in verdicts


def test_a_withheld_bound_names_the_cell():
    solution = templates_alone(problem_of(CASES[0]), "highs")
    assert (solution.status, solution.bound) == ("local", 0)
    assert "in row" in solution.notes[0]


def test_a_coefficient_forced_far_out_is_beyond_the_outside_solvers():
    solution = templates_alone(Problem(*designs.linear(20, 0), lam=0.1, lower={"x3": 1e8}), "highs")
    assert (solution.status, solution.bound) == ("local", 0)
    assert "a bound holds x3" in solution.notes[0]


def test_filip_reaches_the_certified_residual_sum_of_squares():
    solution = plmodels.solve(plmodels.read(FOLDER / "filip.csv", degree=10, lam=0))
    assert solution.status == "optimal"
    assert 82 * solution.loss == pytest.approx(0.795851382172941e-3, rel=5e-7)


def test_a_missing_value_code_in_real_data():
    """With one feature the best SVM has its margins on two rows, so all pairs of rows are tried."""
    problem = plmodels.read(FOLDER.parents[1] / "data" / "wdbc.csv", lam=0, max_features=1)
    problem = problem.subset(slice(0, 120), [2, 7, 20, 22, 27])
    X, y = problem.X.copy(), problem.sample.y
    X[0, 3] = 999999999
    positive, negative = X[y > 0, None], X[None, y < 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = 1 + 2 * (X[:, None, None] - positive) / (positive - negative)
        best = np.nanmin(np.maximum(0, 1 - y[:, None, None, None] * scores).mean(axis=0))
    solution = plmodels.solve(problem.replace(X=X))
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(best, rel=1e-6)


def repeated_column(distance):
    """The response is the difference of two columns, which only huge coefficients can recover."""
    first, hidden, noise = np.random.default_rng(0).normal(size=(3, 20))
    return np.column_stack((first, first + distance * hidden)), hidden + 0.1 * noise


@pytest.mark.parametrize("solver", ["native", "highs"])
@pytest.mark.parametrize("loss", ["absolute", "squared"])
@pytest.mark.parametrize(("distance", "penalty"), [(1e-9, "l0"), (1e-11, "l0l1"), (0, "l0"), (1e-3, "l0")])
def test_a_nearly_repeated_column_is_proved(distance, penalty, loss, solver):
    assert (
        verdict(plmodels.solve(Problem(*repeated_column(distance), loss, penalty, 0.001), solver)) == "proved"
    )


@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_rounding_noise_is_not_fitted_and_the_note_names_its_columns(loss):
    inches, other, noise = np.random.default_rng(1).normal(size=(3, 15))
    table = pd.DataFrame({"inches": inches, "other": other, "cm": 2.54 * inches})
    problem = Problem(table, inches + other + noise, loss, "l0", 1e-6, epsilon=0)
    solution = plmodels.solve(problem)
    assert (solution.status, verdict(solution)) == ("local", "beyond doubles")
    assert "inches, cm" in solution.notes[0]
    assert solution.objective <= optimum(problem.subset(columns=[0, 1])).value * (1 + 1e-6)
    assert np.abs(solution.coef).max() < 10


def test_only_residuals_at_rounding_level_are_called_exact():
    X = np.random.default_rng(0).normal(size=(10, 2))
    exact, close = (
        plmodels.solve(Problem(X, X @ [1e6, 0.3] + error * np.arange(10) ** 2, lam=0)) for error in (0, 1e-6)
    )
    assert (exact.status, exact.objective, exact.gap) == ("optimal", 0, 0)
    assert "The fit is exact" in exact.notes[0]
    assert (verdict(close), close.notes) == ("proved", ())


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_data_without_noise_is_fitted_exactly(loss):
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(40, 3))
        solution = plmodels.solve(Problem(X, -0.116 * X[:, 0], loss, lam=0))
        assert (solution.status, solution.objective) == ("optimal", 0)


@pytest.mark.parametrize("family", range(0, 18, 3))
def test_no_nearby_point_undercuts_the_bound_on_an_irrational_optimum(family):
    random = np.random.default_rng(family)
    X, y = designs.linear(12, family)
    X = X[:, :3].copy()
    FAMILIES[family](random, X, y)
    for problem in (
        Problem(X, y > np.median(y), "dwd", "l2", 0.05),
        Problem(X, y, "absolute", "l2", budget=2.0),
    ):
        solution = plmodels.solve(problem)
        assert solution.proved or "needs more digits" in solution.notes[0]
        assert objective_of(solution) == pytest.approx(solution.objective, rel=1e-9)
        for shrink in 1 - np.geomspace(1e-6, 1, 30)[:, None] * random.random((30, 3)):
            moved = solution.intercept + np.median(X, axis=0) @ (solution.coef * (1 - shrink))
            assert problem.evaluate(solution.coef * shrink, moved)[0] >= solution.bound


@pytest.mark.parametrize("first", [0, 90])
def test_the_local_method_is_no_worse_than_any_subset_of_its_own_columns(first):
    for problem, _ in sample(first, 90):
        if problem.penalty in ("l0", "l0l1", "l1") and not plmodels.native.refusal(problem, "local"):
            solution = plmodels.solve(problem, method="local")
            if solution.found and solution.support.any():
                best = optimum(problem.subset(columns=solution.support))
                assert solution.objective <= best.in_doubles * (1 + 1e-5), problem
