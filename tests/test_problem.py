"""Stating a problem, and the check that every answer passes."""

import numpy as np
import pandas as pd
import pytest

import plmodels
from plmodels import InputError, Problem, SolverError
from plmodels.control import Control
from plmodels.solution import Candidate, verify
from plmodels.studies import designs

X = np.array([[1.0, 0.0], [2.0, 1.0], [3.0, -1.0], [4.0, 0.5]])
Y = np.array([1.0, 2.5, 2.0, 5.0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lam": -1}, "lambda must be"),
        ({"lam": np.nan}, "lambda must be"),
        ({"gamma": 1.5}, "gamma must be"),
        ({"epsilon": -0.1}, "epsilon must be"),
        ({"loss": "hing"}, "Did you mean 'hinge'"),
        ({"X": np.where(X == 3, np.inf, X)}, "row 3, column 1"),
        ({"y": [1, None, 2, 3]}, "row 2"),
        ({"y": pd.array(["a", "b", None, "a"], dtype="string")}, "row 3"),
        ({"y": [1, 2]}, "each of the 4 rows"),
        ({"y": ["a"] * 4}, "one class"),
        ({"y": ["a", "b", "a", "a"], "weight": [1, 0, 1, 1]}, "one class"),
        ({"y": ["a", "b", "a", "b"], "loss": "squared"}, "numeric response"),
        ({"loss": "hinge"}, "does not look like class labels"),
        ({"y": [0, 1, 0, 1], "penalty": "supnorm"}, "use l1"),
        ({"weight": [0, 0, 0, 0]}, "Every weight is zero"),
        ({"lower": {"x3": 0}}, "no feature 'x3'"),
        ({"lower": 1, "upper": 0}, "lower bound 1"),
        ({"budget": 2}, "not both"),
        ({"max_features": 1.5}, "whole number"),
        ({"penalty": "piecewise", "breakpoints": [1], "slopes": [1]}, "need 2 slopes"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        Problem(**{"X": X, "y": Y, "lam": 0.1, **changes})


@pytest.mark.parametrize(
    ("y", "loss"),
    [
        (["a", "b"] * 20, "hinge"),
        ([3, 7] * 20, "hinge"),
        ([0.5, 1, 1.5, 2] * 10, "squared"),
        (list(range(20)) * 2, "squared"),
    ],
)
def test_the_loss_follows_from_the_response(y, loss):
    assert Problem(np.ones((40, 1)), y).loss == loss


@pytest.mark.parametrize("values", [[1, 2, 3, 1], [5.0, 6.0, 7.0, 9.0]])
def test_a_few_whole_numbers_need_a_loss(values):
    with pytest.raises(InputError, match=r"--loss.*squared.*poisson.*logistic or hinge"):
        Problem(np.ones((40, 1)), values * 10)
    assert Problem(np.ones((40, 1)), values * 10, class_weight="balanced").multiclass


def test_only_a_guessed_loss_gives_way_to_the_logistic():
    guessed = Problem(X, np.median(Y) < Y)
    for problem in (guessed, guessed.at(0.1), guessed.replace(standardize=True).subset(slice(1, None), [0])):
        assert (problem.loss, problem.preferring_logistic().loss) == ("hinge", "logistic")
    for problem in (guessed.replace(loss="hinge"), Problem(X, guessed.y, "hinge").subset(), Problem(X, Y)):
        assert problem.preferring_logistic() is problem


@pytest.mark.parametrize("solver", ["native", "highs"])
def test_a_column_that_is_constant_up_to_rounding_is_constant(solver):
    y = np.array([1.0, 9, 2, 8, 3, 7, 4])
    dose = np.where(y > 5, 0.1 + 0.2, 0.3)[:, None]
    solution = plmodels.solve(Problem(dose, y, "absolute", lam=1e-4, standardize=True), solver)
    assert (solution.status, solution.selected) == ("optimal", [])
    assert solution.objective == pytest.approx(np.abs(y - np.median(y)).mean())
    assert len(set(dose.ravel())) == 2  # the user's array is untouched


@pytest.mark.parametrize(
    ("start", "step"), [(1.7e12, 1), (1.7e15, 1), (1.7e18, 256), (1.7e9, 1e-3), (0, 1e-30)]
)
def test_a_column_that_varies_a_little_is_kept(start, step):
    column = start + step * np.array([[0.0], [1], [0], [1], [0]])
    assert np.array_equal(Problem(column, np.arange(5) / 2).sample.X, column)


def test_the_label_that_sorts_last_is_positive():
    solution = plmodels.solve(Problem(pd.DataFrame({"dose": X[:, 0]}), ["no", "no", "yes", "yes"], lam=0.01))
    assert solution.to_dict()["coef"]["dose"] > 0
    assert solution.predict([[0], [9]]).tolist() == ["no", "yes"]


@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_standardize_and_weights_equal_doing_it_by_hand(loss):
    features, y = designs.linear(30, 0)
    features = features * np.geomspace(1e-3, 1e3, 8) + 7
    counts = np.arange(30) % 3
    solution = plmodels.solve(Problem(features, y, loss, lam=0.1, gamma=0.3, weight=counts, standardize=True))
    repeated = features.repeat(counts, axis=0)
    scaled = (repeated - repeated.mean(axis=0)) / repeated.std(axis=0)
    by_hand = plmodels.solve(Problem(scaled, y.repeat(counts), loss, lam=0.1, gamma=0.3))
    assert solution.objective == pytest.approx(by_hand.objective)
    assert solution.predict(repeated) == pytest.approx(by_hand.predict(scaled))


def test_adaptive_factors_come_from_an_l2_fit():
    problem = Problem(*designs.four_class(60, 0), "hinge", "supnorm", 0.01)
    pilot = plmodels.solve(problem.replace(penalty="l2", lam=0.01))
    by_hand = plmodels.solve(problem.replace(penalty_factor=1 / np.abs(pilot.coef).max(axis=0)))
    assert plmodels.solve(problem.replace(adaptive=True)).objective == pytest.approx(by_hand.objective)


def test_a_binding_m_is_reported():
    solution = plmodels.solve(Problem(X, Y, lam=0.01, big_m=0.9))
    assert solution.coef[0] == pytest.approx(0.9)
    assert "M = 0.9 binds for x1" in solution.notes[0]


@pytest.mark.parametrize(
    ("bound", "stop", "status"),
    [
        (0.8, "finished", "optimal"),
        (0.79, "finished", "local"),
        (0.79, "time_limit", "time_limit"),
        (0.81, "finished", "local"),
        (0.8, "local", "local"),
    ],
)
def test_a_status_must_be_earned(bound, stop, status):
    problem = Problem(X, Y, "absolute", "l1", 0.175)
    solution = verify(problem, Candidate(np.array([1.0, 0.0]), 0.0, bound, stop, "a solver"), Control())
    assert solution.objective == pytest.approx(2.5 / 4 + 0.175)
    assert solution.status == status


@pytest.mark.parametrize(
    "rule", [{"upper": 0.5}, {"max_features": 1}, {"intercept": False}, {"budget": 1, "lam": None}]
)
def test_an_answer_that_breaks_a_constraint_is_refused(rule):
    problem = Problem(X, Y, **{"lam": 0.1, **rule})
    with pytest.raises(SolverError, match="break"):
        verify(problem, Candidate(np.ones(2), 1.0, 0.0, "finished", "a solver"), Control())
