"""The summary of one model, against scikit-learn and closed forms."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from plmodels import InputError, Problem, SparseLogisticCV, SparseRegressor, solve, summarize, tune
from plmodels.selection.groups import GroupedFolds

ROOT = Path(__file__).parents[2]
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"dose": RANDOM.normal(5, 3, 80), "<b>smoker": 1.0 * (np.arange(80) < 20)})
X["noise"] = RANDOM.normal(size=80)
Y = X["dose"] + 6 * X["<b>smoker"] + RANDOM.normal(size=80)
ILL = np.where(Y + RANDOM.normal(0, 4, 80) > 9, "ill", "well")


def test_a_regression_beside_a_constant():
    train, test = slice(0, None, 2), slice(1, None, 2)
    model = SparseRegressor(0.3).fit(X[train], Y[train])
    summary = summarize(model, test=(X[test], Y[test]))
    table = summary.table.iloc[1:]
    assert table["standardised"].tolist() == pytest.approx((model.coef_ * X[train].std(ddof=0)).tolist()[:2])
    assert table["rows"].tolist() == pytest.approx([np.nan, 10], nan_ok=True)
    for name, predicted in {"model": model.predict(X[test]), "constant": [Y[train].mean()] * 40}.items():
        expected = [
            metric(Y[test], predicted) for metric in (metrics.root_mean_squared_error, metrics.r2_score)
        ]
        assert summary.measures[name].tolist() == pytest.approx(expected)
    assert "40 unseen rows" in repr(summary) and "No p-values" in repr(summary)
    assert "&lt;b&gt;smoker" in summary._repr_html_() and "<b>" not in summary._repr_html_()


def test_the_constant_suits_the_loss():
    summary = summarize(solve(Problem(X, Y, "absolute", lam=0.1)))
    assert summary.measures["constant"].iloc[-1] == pytest.approx((Y - Y.median()).abs().mean())


def test_the_odds_ratio_is_that_of_the_two_by_two_table():
    solution = solve(Problem(X[["<b>smoker"]], ILL, "logistic", lam=0))
    summary, ((a, b), (c, d)) = summarize(solution), pd.crosstab(X["<b>smoker"], ILL).to_numpy()
    assert summary.table["odds ratio"].iloc[1] == pytest.approx(a * d / (b * c), rel=1e-3)
    chance = solution.predict_proba(X)[:, 1]
    assert summary.measures.loc["AUC"].tolist() == pytest.approx([metrics.roc_auc_score(ILL, chance), 0.5])
    expected = [metrics.log_loss(ILL, each) for each in (chance, [np.mean(ILL == "well")] * 80)]
    assert summary.measures.loc["log loss"].tolist() == pytest.approx(expected)
    np.testing.assert_array_equal(
        summary.confusion.iloc[:, :2], metrics.confusion_matrix(ILL, solution.predict(X))
    )


def test_the_rate_ratio_allows_for_exposure():
    years, smoker = np.linspace(1, 3, 80), X["<b>smoker"].to_numpy() > 0
    counts = np.random.default_rng(1).poisson(years * (1 + 2 * smoker))
    summary = summarize(solve(Problem(X[["<b>smoker"]], counts, "poisson", lam=0, offset=np.log(years))))
    high, low = (counts[rows].sum() / years[rows].sum() for rows in (smoker, ~smoker))
    assert summary.table["rate ratio"].iloc[1] == pytest.approx(high / low, rel=1e-3)
    constant = years * counts.sum() / years.sum()
    assert summary.measures["constant"]["RMSE"] == pytest.approx(
        metrics.root_mean_squared_error(counts, constant)
    )


def test_equal_rows_that_an_estimator_merged_are_counted_apart():
    summary = summarize(SparseLogisticCV(lambdas=[1e-4], cv=2).fit(X[["<b>smoker"]], ILL))
    assert summary.table["rows"].iloc[1] == 20 and summary.confusion.iloc[:, :2].sum(axis=None) == 80


def test_the_bootstrap_tells_a_sure_feature_from_interchangeable_ones():
    twins = np.random.default_rng(2).normal(size=(100, 3))
    twins = np.vstack((twins, twins[:, [0, 2, 1]]))  # so that the last two are exactly as good
    solution = solve(Problem(twins, twins @ [5, 1, 1], max_features=2))
    frequency = summarize(solution, bootstrap=40).frequency
    assert frequency["x1"] == 1 and frequency["x2"] + frequency["x3"] == pytest.approx(1)
    assert frequency["x2"] == pytest.approx(0.5, abs=0.25)  # three standard errors
    assert summarize(solution, bootstrap=40).frequency == frequency


def test_what_is_no_model_is_refused():
    with pytest.raises(InputError, match="fitted plmodels estimator"):
        summarize(SparseRegressor())
    with pytest.raises(InputError, match="bootstrap"):
        summarize(solve(Problem(X, Y, lam=1)), bootstrap=-1)


def test_an_empty_model_of_a_constant_response_is_plain_json():
    summary = summarize(solve(Problem(X, np.zeros(80), "squared", lam=1, intercept=False)))
    assert json.loads(json.dumps(summary.to_dict(), allow_nan=False))["performance"][0]["model"] == {
        "RMSE": 0,
        "R²": None,
    }
    assert "0 features" in repr(summary) and "0 features" in summary._repr_html_()


def test_the_manuals_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/summary.md").read_text(), re.DOTALL)
    exec(example, {})
    assert "odds ratio" in capsys.readouterr().out


def test_after_grouped_folds_the_bootstrap_draws_whole_groups():
    # One patient in ten has the marker. A resample of patients misses them with chance 0.9¹⁰.
    patient = np.arange(200) // 20
    columns = np.column_stack((patient == 0, RANDOM.normal(size=200)))
    problem = Problem(columns, 50 * columns[:, 0] + columns[:, 1])
    grouped, plain = (tune(problem, [0.01], folds=folds) for folds in (GroupedFolds(patient), 5))
    assert summarize(plain, bootstrap=100).frequency["x1"] == 1
    assert summarize(grouped, bootstrap=100).frequency["x1"] == pytest.approx(1 - 0.9**10, abs=0.15)
