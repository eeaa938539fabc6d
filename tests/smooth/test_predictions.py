"""Probabilities, expected counts, offsets and class weights, through every interface."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression

import plmodels
from plmodels import InputError, Problem
from plmodels.cli import main


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 3)), columns=["a", "b", "years"])
    table["visits"] = random.poisson(np.exp(table.years + table.a / 2))
    table["ill"] = np.where(table.a + random.logistic(size=200) > 2.5, "yes", "no")
    table.drop(columns="ill").to_csv("counts.csv", index=False)
    table[["a", "b", "ill"]].to_csv("classes.csv", index=False)
    return table


def run(line, status=0):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == status, result.output
    return result


def predicted(line):
    return pd.read_csv(io.StringIO(run(f"predict m.json {line}").stdout))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_probabilities_match_scikit_learn_everywhere(table, class_weight):
    X, y = table[["a", "b"]], table.ill
    theirs = LogisticRegression(alpha=0, tol=1e-10, class_weight=class_weight).fit(X, y).predict_proba(X)
    run(
        "solve classes.csv --loss logistic --lambda 0 -o m.json"
        + " --class-weight balanced" * bool(class_weight)
    )
    estimator = plmodels.SparseLogistic(0, class_weight=class_weight).fit(X, y)
    printed = predicted("classes.csv")[["probability no", "probability yes"]]
    for ours in (printed, plmodels.load_model("m.json").predict_proba(table), estimator.predict_proba(X)):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    assert json.loads(Path("m.json").read_text())["version"] == 1  # any release gives the right labels


def test_balanced_classes_are_scored_by_the_balanced_error(table):
    problem = Problem(table[["a", "b"]], table.ill, "logistic", class_weight="balanced")
    tuning = plmodels.tune(problem, [10.0, 0.01], score="error")
    assert (tuning.trials[0].score, tuning.measure) == (pytest.approx(0.5), "balanced misclassification rate")
    assert tuning.solution.selected == ["a"]


def test_only_a_logistic_model_has_probabilities(table):
    with pytest.raises(InputError, match="logistic"):
        plmodels.solve(Problem(table[["a"]], table.ill, lam=0.01)).predict_proba(table)


def test_expected_counts_with_an_offset_everywhere(table):
    run("solve counts.csv --loss poisson --offset-column years --lambda 0 -o m.json")
    model, X = plmodels.load_model("m.json"), table[["a", "b"]]
    expected = np.exp(table.years + model.intercept + X @ model.coef)
    assert expected.sum() == pytest.approx(table.visits.sum())  # as at any maximum of the likelihood
    assert json.loads(Path("m.json").read_text())["version"] == 3  # earlier releases would give logarithms
    run("export counts.csv --offset-column years -o a.dat")
    estimator = plmodels.SparseRegressor(0, loss="poisson").fit(X, table.visits, offset=table.years)
    answers = [predicted(name).prediction for name in ("counts.csv", "a.dat")]
    for ours in (
        *answers,
        model.predict(table),
        model.predict(X, table.years),
        estimator.predict(X, table.years),
    ):
        np.testing.assert_allclose(ours, expected, rtol=1e-6)


def test_a_missing_offset_is_never_taken_for_zero(table):
    run("solve counts.csv --offset-column years --lambda 0.01 -o m.json")
    assert "years" in run("predict m.json classes.csv", 2).stderr
    run("export classes.csv -o plain.dat")
    assert "offset" in run("predict m.json plain.dat", 2).stderr
    problem = Problem(table[["a", "b"]], table.visits, lam=0.01, offset=table.years)
    plmodels.save_model("m.json", solution := plmodels.solve(problem))
    assert "offset" in run("predict m.json counts.csv", 2).stderr
    for model in (solution, plmodels.load_model("m.json")):
        with pytest.raises(InputError, match="offset"):
            model.predict(table)
    with pytest.raises(InputError, match="offset"):
        plmodels.tune(problem, tuning_set=(table, table.visits))


def test_tuning_scores_each_row_with_its_offset(table):
    tuned = json.loads(
        run("tune counts.csv --offset-column years --lambdas 0.05 --tuning-set counts.csv --json").stdout
    )
    solution = plmodels.solve(plmodels.read("counts.csv", offset_column="years", lam=0.05, standardize=True))
    assert tuned["tuning_score"] == pytest.approx(solution.loss)
    folds = plmodels.SparseRegressorCV(loss="poisson", lambdas=[0.05])
    assert (
        folds.fit(table[["a", "b"]], table.visits, offset=table.years).cv_results_["score"][0]
        < 1.1 * solution.loss
    )


def test_a_users_own_offset_stays_the_users():
    Path("own.mod").write_text("param offset; s.t. small: w['a'] <= offset;")
    answer = json.loads(
        run("solve classes.csv --loss logistic --lambda 0 --model own.mod --set offset=0.25 --json").stdout
    )
    assert (answer["status"], answer["coef"]["a"]) == ("optimal", pytest.approx(0.25))


def test_ranking_does_not_credit_a_feature_with_the_exposure(table):
    X = table[["years", "a"]]
    assert plmodels.rank(Problem(X, table.visits, "poisson")).order[0] == 0
    assert plmodels.rank(Problem(X, table.visits, offset=table.years)).order[0] == 1
