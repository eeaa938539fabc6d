"""path, tune, predict and rank, as a user runs them."""

import io
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from plmodels.cli import main
from plmodels.studies import four_class

DOCS = Path(__file__).parents[2] / "docs"


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def answer(line):
    return json.loads(run(f"{line} --json").stdout)


def houses(n, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"floor area": rng.normal(size=n), "age": rng.normal(size=n), "noise": rng.normal(size=n)}
    )
    table["town"] = rng.choice(["Ayr", "Bath", "Cork"], n)
    truth = 3 * table["floor area"] + 2 * table["age"] ** 2 + 5 * (table["town"] == "Cork")
    return table.assign(price=truth + 0.1 * rng.normal(size=n))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    houses(90, 0).to_csv("old houses.csv", index=False)
    houses(30, 1).to_csv("new.csv", index=False)
    X, y = four_class(60, 0, p=4)
    pd.DataFrame(X, columns=list("abcd")).assign(kind=np.array(["", "ant", "bee", "cat", "=dog"])[y]).to_csv(
        "kinds.csv", index=False
    )


def test_from_a_table_with_text_to_predictions():
    tuned = answer("tune 'old houses.csv' --degree 2 --one-se --test new.csv -o model.json")
    assert set(tuned["selected"]) == {"floor area", "age^2", "town=Cork"}
    new = pd.read_csv("new.csv")
    new[["town", "age", "floor area"]].to_csv("shuffled.csv", index=False)
    predicted = pd.read_csv(io.StringIO(run("predict model.json shuffled.csv").stdout))["prediction"]
    np.testing.assert_allclose(predicted, new["price"], atol=0.5)
    assert tuned["test"]["error"] == pytest.approx(((predicted - new["price"]) ** 2).mean())
    new.drop(columns="age").to_csv("short.csv", index=False)
    assert "'age'" in run("predict model.json short.csv", 2).stderr


@pytest.mark.parametrize(
    "options",
    [
        "'old houses.csv' --degree 2 --gammas 0.01,0.5",
        "'old houses.csv' --loss absolute --no-standardize --tuning-set new.csv",
        "'old houses.csv' --degree 3 --screen 4 --tuning-share 0.3",
        "kinds.csv --penalty supnorm --adaptive --folds 3",
    ],
)
def test_the_printed_command_reproduces_the_choice(options):
    tuned = answer(f"tune {options} --count 8")
    again = answer(tuned["command"].removeprefix("plmodels"))
    assert (again["coef"], again["intercept"]) == (tuned["coef"], tuned["intercept"])


@pytest.mark.parametrize(
    "options",
    [
        "'old houses.csv' --degree 2",
        "'old houses.csv' --prove all --count 4",
        "'old houses.csv' --target town --ignore price --folds 2 --max-features 2",
        "'old houses.csv' --fold-column town --tuning-share 0.3 --score r2",
    ],
)
def test_the_printed_command_states_what_tuning_chose_unasked(options):
    tuned = answer(f"tune {options}")
    again = answer(tuned["command"].removeprefix("plmodels"))
    assert again["selected"] == tuned["selected"]
    assert again["objective"] == pytest.approx(tuned["objective"], rel=2e-6)


def test_the_report_sets_the_winner_beside_the_lasso_and_a_constant():
    report = run("tune 'old houses.csv' --degree 2 --test new.csv --bootstrap 5").stdout
    assert re.search(r"model +the lasso with lambda [\d.]+\nselected +3 of 9 ", report)
    assert re.search(r"best lasso +[\d.]+ ± [\d.]+ with \d+ features", report)
    old, new = pd.read_csv("old houses.csv"), pd.read_csv("new.csv")
    assert re.search(rf"town=Cork +\S+ +\S+ +{(old['town'] == 'Cork').sum()} +1 +5 of 5", report)
    constant = ((new["price"] - old["price"].mean()) ** 2).mean() ** 0.5
    assert re.search(rf"On 30 unseen rows:.*RMSE +\S+ +{constant:.4g}\n", report, re.DOTALL)


def test_a_fold_column_is_not_fitted_and_makes_the_folds():
    tuned = answer("tune 'old houses.csv' --fold-column town --lambdas 0 --nested 3")
    table = pd.read_csv("old houses.csv")
    X, y = table[["floor area", "age", "noise"]], table["price"]
    predicted = cross_val_predict(LinearRegression(), X, y, groups=table["town"], cv=LeaveOneGroupOut())
    assert list(tuned["coef"]) == list(X) and tuned["folds"] == 3
    expected = ((predicted - y) ** 2).mean()
    assert [tuned["tuning_score"], tuned["test"]["error"]] == pytest.approx([expected] * 2, rel=1e-5)


def test_the_tuning_score_is_never_shown_as_a_test_error():
    plain = run("tune kinds.csv --loss hinge --count 5").stdout
    assert re.search(r"test error +not estimated", plain) and "optimistic" in plain and "5 of 5" in plain
    assert answer("tune kinds.csv --loss hinge --count 5")["test"] is None
    assert answer("tune kinds.csv --loss hinge --count 5 --nested 3")["test"]["rows"] == 60


def test_predictions_are_in_the_users_labels():
    run("solve kinds.csv --lambda 0.02 -o model.json")
    predicted = answer("predict model.json kinds.csv --scores")
    assert np.mean(predicted["prediction"] == pd.read_csv("kinds.csv")["kind"]) > 0.55
    assert predicted["prediction"] == [
        max(("ant", "bee", "cat", "=dog"), key=lambda kind: predicted[f"score {kind}"][row])
        for row in range(60)
    ]
    run("predict model.json kinds.csv -o out.csv")
    assert ",=dog" not in Path("out.csv").read_text()


def test_a_model_with_no_features_still_predicts():
    run("solve 'old houses.csv' --lambda 1e6 -o model.json")
    mean = pd.read_csv("old houses.csv")["price"].mean()
    assert answer("predict model.json new.csv")["prediction"] == pytest.approx([mean] * 30)


def test_missing_values_are_refused_unless_dropped():
    table = pd.read_csv("old houses.csv")
    table.loc[[3, 8], "age"] = np.nan
    table.to_csv("gaps.csv", index=False)
    table.dropna().to_csv("clean.csv", index=False)
    assert "--drop-missing" in run("tune gaps.csv", 2).stderr
    assert answer("tune gaps.csv --drop-missing --count 6")["coef"] == pytest.approx(
        answer("tune clean.csv --count 6")["coef"]
    )


def test_a_path_starts_empty_and_accounts_for_every_change():
    steps, present = answer("path 'old houses.csv' --degree 2 --count 12")["path"], set()
    assert steps[0]["size"] == 0 < steps[1]["size"] and len(steps) == 12
    for step in steps:
        present = (present - set(step["left"])) | set(step["entered"])
        assert present == set(step["selected"]) and step["status"] == "optimal"
    assert "+floor area" in run("path 'old houses.csv' --lambdas 100,0.1").stdout


def test_rank_prints_the_t_statistics():
    table = pd.read_csv("kinds.csv").query("kind in ('ant', 'bee')")
    table.to_csv("two.csv", index=False)
    ant, bee = (group.iloc[:, :4] for _, group in table.groupby("kind"))
    expected = np.sort(np.abs(stats.ttest_ind(ant, bee, equal_var=False).statistic))[::-1]
    ranking = answer("rank two.csv --top 3")["ranking"]
    assert ranking[0]["feature"] == "a" and [row["score"] for row in ranking] == pytest.approx(expected[:3])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tune kinds.csv --folds 3 --loo", "only one of --folds and --loo"),
        ("tune kinds.csv --penalty l1 --gammas 0.1", "Only the l0l1 penalty"),
        ("tune kinds.csv --plot picture.txt", ".png"),
        ("tune 'old houses.csv' --test new.csv -o new.csv", "is an input"),
        ("tune new.csv --score auc", "needs classes"),
        ("tune new.csv --time-limit 0", "--time-limit must be positive"),
        ("tune new.csv --score r2 --one-se --tuning-share 0.3", "no standard error"),
        ("tune new.csv --fold-column town --tuning-set new.csv", "only one of --fold-column"),
        ("path kinds.csv --lambdas 1 --count 3", "only one of"),
        ("rank kinds.csv --criterion golub", "Use bw"),
        ("predict kinds.csv kinds.csv", "not a saved model"),
        ("simulate seperable", "Did you mean 'separable'"),
        ("simulate genes", "--data"),
    ],
)
def test_bad_input_gets_one_message(line, message):
    assert message in run(line, 2).stderr


def test_the_tutorial_runs_and_shows_what_it_prints():
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL)
    assert sum(kind == "text" for kind, _ in blocks) >= 2
    printed = ""
    for kind, text in blocks:
        if kind == "sh":
            printed = "".join(run(line.removeprefix("plmodels")).output for line in text.splitlines())
        elif kind == "python":
            exec(text, {})
        else:
            shown, actual = (re.sub(r"(\.\d{3})\d+| +|--+", r"\1", each) for each in (text, printed))
            assert set(shown.splitlines()) - {"..."} <= set(actual.splitlines())
