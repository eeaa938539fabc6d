"""The notes on a feature that does not pay its price, and on a fit that is no better than a constant."""

import numpy as np
import pytest
from click.testing import CliRunner

from plmodels import Problem, solve
from plmodels.advice import CONSTANT, UNPAID, constant_loss
from plmodels.cli import main

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
Y = X @ [2.0, 1.0] + RNG.normal(size=60)
WIDE_APART = X * [1e5, 1.0]


def note(problem, opening):
    return " ".join(text for text in solve(problem).notes if text.startswith(opening))


def test_a_coefficient_below_epsilon_is_named():
    text = note(Problem(WIDE_APART, Y, lam=0.1), UNPAID)
    assert "x1." in text and "x2" not in text and "epsilon = 0.01" in text


@pytest.mark.parametrize(
    "settings",
    [{"standardize": True}, {"epsilon": 0}, {"penalty": "l1"}, {"lam": 0}, {"penalty_factor": [0, 1]}],
)
def test_nothing_is_said_where_no_price_is_dodged(settings):
    assert not note(Problem(WIDE_APART, Y, **{"lam": 0.1} | settings), UNPAID)


def test_an_empty_model_says_so_unless_it_was_asked_for():
    assert "smaller lambda" in note(Problem(X, Y, lam=100), CONSTANT)
    assert not note(Problem(X, Y, lam=0.1), CONSTANT)
    assert not note(Problem(X, Y, max_features=0), CONSTANT)


def test_rare_positives_under_the_hinge_loss_are_pointed_to_other_losses():
    rare = Problem(X, np.arange(60) < 4, "hinge", max_features=1)
    assert "logistic" in note(rare, CONSTANT)
    assert not note(rare.replace(loss="logistic"), CONSTANT)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_the_loss_of_a_constant_is_that_of_the_empty_fit(loss, classes, intercept):
    problem = Problem(X, np.arange(60) % 7 % classes, loss, lam=100, intercept=intercept)
    assert constant_loss(problem) == pytest.approx(solve(problem).loss, rel=1e-6)


@pytest.mark.parametrize(
    ("options", "unpaid", "constant"),
    [("--lambdas 1e9,3,2,0.1", 1, 0), ("--lambdas 1e9,1e8", 0, 1), ("--no-standardize --count 6", 0, 0)],
)
def test_a_path_gives_each_note_once_at_most(tmp_path, options, unpaid, constant):
    file = tmp_path / "t.csv"
    np.savetxt(file, np.column_stack((WIDE_APART, Y)), delimiter=",", header="a,b,y", comments="")
    said = CliRunner().invoke(main, ["path", str(file), *options.split()], catch_exceptions=False).stderr
    assert (said.count(UNPAID), said.count(CONSTANT)) == (unpaid, constant)
