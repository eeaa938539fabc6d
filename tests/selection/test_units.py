"""Where plmodels chooses λ, no unit changes the model."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression

from plmodels import Problem, SparseLogistic, SparseRegressor, path, solve
from plmodels.cli import main
from plmodels.selection import lambda_grid
from plmodels.selection.units import unit_free

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 4))
Y = X @ [3.0, -1.0, 0.5, 0.0] + RNG.normal(size=50)
UNITS = np.array([1 / 737, 2.54, 41_300.0, 1.0])


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def table(folder, columns, response):
    pd.DataFrame(columns, columns=["a", "b's", "c d", "e"]).assign(y=response).to_csv(
        folder / "t.csv", index=False
    )
    return folder / "t.csv"


@pytest.mark.parametrize("loss", ["squared", "absolute"])
@pytest.mark.parametrize(
    "settings",
    [
        *({"penalty": name} for name in ("l0l1", "l0", "l1", "l2", "scad", "mcp", "lq")),
        {"gamma": 0.6, "epsilon": 0.2},
        {"penalty": "l1", "adaptive": True, "pilot_lambda": 0.5},
    ],
    ids=str,
)
def test_a_derived_path_is_the_same_in_any_units(loss, settings):
    def coefficients(columns, response):
        problem = unit_free(Problem(X * columns, Y * response, loss, standardize=True, **settings))
        return np.array([fit.coef for fit in path(problem, lambda_grid(problem, 5))]) * columns / response

    plain = coefficients(1.0, 1.0)
    for response in (7_345.6, 1 / 389):
        assert coefficients(UNITS, response) == pytest.approx(plain, abs=1e-4)


def test_the_restated_penalty_is_the_given_one_on_a_response_of_spread_one():
    for settings in ({"gamma": 0.3}, {"penalty": "piecewise", "breakpoints": [0.5], "slopes": [2, 1]}):
        given, sizes = Problem(X, 700 * Y, **settings), np.array([0.004, 0.3, 2.0])
        ratios = unit_free(given).penalty_function.values(sizes * given.y.std())
        ratios /= given.penalty_function.values(sizes)
        assert ratios == pytest.approx(ratios[0], rel=1e-6)


@pytest.mark.parametrize("options", [[], ["--loss", "absolute", "--penalty", "scad", "--set", "scad_a=3"]])
def test_the_command_that_path_prints_repeats_a_fit(tmp_path, options):
    result = run("path", table(tmp_path, X * UNITS, 389 * Y), "--count", 5, "--json", *options)
    answer = json.loads(result.stdout)
    assert answer["settings"]["standardize"] and answer["command"] in result.stderr
    fit = answer["path"][2]
    again = run(*shlex.split(answer["command"])[1:], "--lambda", fit["lambda"], "--json")
    assert fit["selected"] and json.loads(again.stdout)["coef"] == pytest.approx(fit["coef"], rel=1e-4)


def test_path_takes_the_logistic_loss_only_where_it_chooses_lambda(tmp_path):
    file = table(tmp_path, X, np.where(np.arange(50) < 20, "yes", "no"))

    def loss_at_the_top(*options):
        return json.loads(run("path", file, "--json", *options).stdout)["path"][0]["loss"]

    assert loss_at_the_top("--count", 2) == pytest.approx(-0.4 * np.log(0.4) - 0.6 * np.log(0.6))
    assert loss_at_the_top("--count", 2, "--loss", "hinge") == pytest.approx(0.8)
    assert loss_at_the_top("--lambdas", 9) == pytest.approx(0.8)


def test_an_estimator_without_lam_is_the_same_in_any_units():
    plain, scaled = SparseRegressor().fit(X, Y), SparseRegressor().fit(X * UNITS, Y / 389)
    assert plain.support_[:2].all() and not plain.support_[3]
    assert scaled.coef_ * UNITS * 389 == pytest.approx(plain.coef_, rel=1e-5)
    stated = Problem(X * UNITS, Y / 389, "squared", "l0l1", scaled.lam_, scaled.gamma_, scaled.epsilon_)
    assert solve(stated.replace(standardize=True)).coef == pytest.approx(scaled.coef_)
    assert scaled.get_params()["standardize"] is None


def test_a_classifier_without_lam_prices_a_feature_by_the_loss_of_a_constant():
    labels = np.quantile(Y, 0.8) < Y
    assert SparseLogistic().fit(X, labels).lam_ == pytest.approx(-0.02 * np.log(0.2**0.2 * 0.8**0.8))


def test_max_features_alone_gives_least_squares_on_the_best_features():
    model = SparseRegressor(max_features=3).fit(X, Y / 1000)
    assert model.coef_ == pytest.approx([*LinearRegression().fit(X[:, :3], Y / 1000).coef_, 0])


def test_a_given_lam_is_solved_as_stated():
    stated = solve(Problem(X * [1, 0.1, 10, 1], Y, lam=0.5))
    assert SparseRegressor(0.5).fit(X * [1, 0.1, 10, 1], Y).objective_ == pytest.approx(stated.objective)
