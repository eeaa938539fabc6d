"""Choosing the size on held-out rows, against enumeration with NumPy in each fold."""

import json
import shlex
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

from plmodels import InputError, Problem, plots
from plmodels.cli import main
from plmodels.selection import assess, tune

N, P = 60, 5
RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(N, P)) * [1, 10, 0.1, 1, 1]
Y = 3 * X[:, 0] + 0.1 * X[:, 1] + 0.4 * X[:, 3] + RANDOM.normal(size=N)
ROWS = np.arange(N)
FOLDS = [(ROWS[k != ROWS % 3], ROWS[k::3]) for k in range(3)]


def error(columns, train, test):
    design = np.column_stack((np.ones(N), X[:, list(columns)]))
    return np.mean((Y[test] - design[test] @ np.linalg.lstsq(design[train], Y[train])[0]) ** 2)


def best(size, train, among=range(P)):
    return min(combinations(among, size), key=lambda columns: error(columns, train, train))


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X, columns=list("abcde")).assign(y=Y).to_csv("plain.csv", index=False)
    Path("priced.dat").write_text("param lambda := 50;")


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_each_fold_finds_its_own_best_subsets(rule):
    tuning = tune(Problem(X, Y), sizes=range(P + 1), folds=FOLDS, rule=rule)
    errors = np.array([[error(best(size, fold[0]), *fold) for fold in FOLDS] for size in range(P + 1)])
    scores = errors.mean(axis=1)
    assert [trial.score for trial in tuning.trials] == pytest.approx(scores)
    slack = errors[scores.argmin()].std(ddof=1) / 3**0.5 * (rule == "1se")
    assert tuning.size == np.argmax(scores <= scores.min() + slack)
    assert tuple(tuning.coef.nonzero()[0]) == best(tuning.size, ROWS)
    chosen = np.concatenate([best(tuning.size, train) for train, _ in FOLDS])
    assert tuning.frequency == pytest.approx(np.bincount(chosen, minlength=P) / 3)


def test_screening_happens_in_each_fold_and_limits_the_sizes():
    def kept(train):
        return np.argsort(-np.abs(np.corrcoef(X[train].T, Y[train])[-1, :-1]))[:3]

    tuning = tune(Problem(X, Y), sizes=[5, 2, 3], folds=FOLDS, screen=3)
    assert tuning.sizes == [2, 3]
    assert [trial.score for trial in tuning.trials] == pytest.approx(
        [np.mean([error(best(size, fold[0], kept(fold[0])), *fold) for fold in FOLDS]) for size in (2, 3)]
    )


def test_a_tuning_set_and_an_outer_fold_score_unseen_rows():
    train, test = FOLDS[0]
    expected = [error(best(size, train), train, test) for size in (1, 2)]
    tuning = tune(Problem(X[train], Y[train]), sizes=[1, 2], tuning_set=(X[test], Y[test]))
    assert [trial.score for trial in tuning.trials] == pytest.approx(expected)
    assert assess(Problem(X, Y), FOLDS[:1], sizes=[2], folds=2).error == pytest.approx(expected[1])


def test_a_size_is_a_cap_where_the_rules_favour_fewer_features():
    # The first feature uses up the allowance, and beats any two others. No model has three.
    problem = Problem(X, Y, cost=[2, 1, 1, 1, 1], spending_cap=2)
    tuning = tune(problem, sizes=[1, 2, 3], folds=FOLDS)
    assert (tuning.sizes, tuning.size) == ([1, 2], 1)
    assert tuning.trials[1].score == pytest.approx(np.mean([error([0], *fold) for fold in FOLDS]))


@pytest.mark.parametrize("options", ["priced.dat --ridge 0.1", "--screen 3 --include e --tuning-share 0.3"])
def test_the_printed_command_and_the_saved_model_reproduce_the_choice(options):
    tuned = json.loads(run(f"tune plain.csv --sizes 1-3 {options} -o model.json --json").stdout)
    assert f"--max-features {tuned['max_features']}" in tuned["command"]
    again = json.loads(run(f"{tuned['command'].removeprefix('plmodels')} --json").stdout)
    assert again["coef"] == pytest.approx(tuned["coef"]) and len(again["selected"]) == tuned["max_features"]
    scores = pd.read_csv("plain.csv")[list(tuned["coef"])] @ pd.Series(tuned["coef"]) + tuned["intercept"]
    predicted = json.loads(run("predict model.json plain.csv --json").stdout)["prediction"]
    assert predicted == pytest.approx(scores.tolist())


def test_the_report_speaks_of_sizes_and_warns_at_the_end_of_the_range():
    result = run("tune plain.csv --sizes 0-1 --folds 3")
    assert "3 of 3 at this size" in result.stdout and "lambda" not in result.stdout
    assert "a larger one may do better" in result.stderr


def test_the_picture_runs_over_the_sizes(monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda self, draft, **_: (figures.append(self), draft.touch()))
    plots.plot_tuning(tune(Problem(X, Y), sizes=[1, 2, 4], folds=FOLDS), "tuning.png")
    curve, *_, losses = figures[0].axes
    assert curve.lines[0].get_xdata().tolist() == [1, 2, 4]
    assert losses.lines[0].get_ydata() == pytest.approx([error(best(k, ROWS), ROWS, ROWS) for k in (1, 2, 4)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sizes 1-2 --count 5", "only one of --sizes and --count"),
        ("--sizes 1-2 --penalty l1", "only one of --sizes and --penalty"),
        ("--sizes 6-9", "no model of any of these sizes"),
    ],
)
def test_bad_input_gets_one_message(options, message):
    assert message in run(f"tune plain.csv {options}", 2).stderr


def test_sizes_and_lambdas_exclude_each_other():
    with pytest.raises(InputError, match="neither lambdas nor gammas"):
        tune(Problem(X, Y), [0.1], sizes=[1])
