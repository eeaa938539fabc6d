"""`plmodels subsets`, its summary and its picture, against enumeration with NumPy."""

import json
import math
import re
import shlex
from collections import Counter
from contextlib import nullcontext
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import plmodels
from plmodels import Problem, api
from plmodels.cli import main
from plmodels.plots import plot_subsets
from plmodels.selection.summary import summarize

N, NAMES = 60, list("abcde")
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(N, 5)) + RANDOM.normal(size=(N, 1))
TOWN = RANDOM.choice(["Ayr", "Bath", "Cork"], N)
Y = 2 * X[:, 0] - X[:, 2] + 0.3 * X[:, 4] + RANDOM.normal(size=N)


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def answer(line):
    return json.loads(run(f"{line} --json").stdout)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(X, columns=NAMES)
    table.assign(y=Y).to_csv("plain.csv", index=False)
    table.assign(y=np.where(Y > 0, "up", "down")).to_csv("classes.csv", index=False)
    table.assign(town=TOWN, y=Y + 9 * (TOWN == "Cork")).to_csv("towns.csv", index=False)


def fitted(names):
    design = np.column_stack((np.ones(N), X[:, [NAMES.index(name) for name in names]]))
    return design @ np.linalg.lstsq(design, Y)[0]


def loss(names):
    return np.mean((Y - fitted(names)) ** 2)


def bic(names):
    return N * (math.log(2 * math.pi * loss(names)) + 1) + (len(names) + 2) * math.log(N)


def ranked(sizes, by=loss):
    return sorted((list(names) for size in sizes for names in combinations(NAMES, size)), key=by)


def shares(models):
    return {name: count / len(models) for name, count in Counter(np.concatenate(models).tolist()).items()}


def test_the_figures_and_shares_are_those_of_enumeration():
    result = answer("subsets plain.csv --sizes 4,1-2 --best 3")
    models = [names for size in (1, 2, 4) for names in ranked([size])[:3]]
    assert [row["features"] for row in result["subsets"]] == models
    assert [row["rank"] for row in result["subsets"]] == [1, 2, 3] * 3
    for row, names in zip(result["subsets"], models, strict=True):
        expected = (len(names), loss(names), 1 - loss(names) / Y.var(), bic(names))
        assert (row["size"], row["loss"], row["r_squared"], row["bic"]) == pytest.approx(expected)
    assert models[result["winner"]] == min(models, key=bic)
    assert result["shares"] == shares(models)
    assert result["shares_by_size"]["2"] == shares(models[3:6])


def test_a_criterion_ranks_over_all_sizes_and_marks_the_first():
    lines = run("subsets plain.csv --criterion BIC --best 4").stdout.splitlines()
    models = ranked(range(6), bic)[:4]
    for rank, (line, names) in enumerate(zip(lines[4:8], models, strict=True), 1):
        assert line.split()[: 2 + (rank == 1)] == [*"*" * (rank == 1), str(len(names)), str(rank)]
        assert f" {bic(names):.2f} " in line and line.endswith(", ".join(names))
    printed = dict(re.findall(r"^(\w) +(\d+%)$", "\n".join(lines), re.MULTILINE))
    assert printed == {name: f"{share:.0%}" for name, share in shares(models).items()}


@pytest.mark.parametrize(
    ("options", "sizes"), [("", range(1, 6)), ("--criterion bic", range(6)), ("--sizes 4 --best 2", [4])]
)
def test_the_saved_winner_predicts(options, sizes):
    run(f"subsets plain.csv {options} -o model.json")
    assert answer("predict model.json plain.csv")["prediction"] == pytest.approx(
        fitted(ranked(sizes, bic)[0])
    )


def test_a_group_goes_by_its_name_and_impossible_sizes_get_one_note():
    result = run("subsets towns.csv --whole-factors --include b --include d --sizes 1,3,7-9 --json")
    (row,) = json.loads(result.stdout)["subsets"]
    assert (row["size"], row["features"]) == (3, ["b", "d", "town"]) and "town=Cork" in row["selected"]
    assert [line for line in result.stderr.splitlines() if "Note" in line] == [
        "Note: No model can have size 1,7-9."
    ]


def test_notes_say_where_the_table_may_mislead():
    assert "Note" not in run("subsets plain.csv --best 2").stderr
    assert "Fewer than 2 models of size 1 were" in run("subsets plain.csv --include a --best 2").stderr
    assert "a larger one may do better" in run("subsets plain.csv --sizes 0-1").stderr
    pd.read_csv("plain.csv").head(5).to_csv("wide.csv", index=False)
    assert "Try --criterion ebic" in run("subsets wide.csv").stderr


def test_ctrl_c_prints_the_best_so_far(monkeypatch):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr("plmodels.cli.subsets.progress_bar", lambda _: nullcontext(interrupt))
    result = answer("subsets plain.csv --loss absolute --sizes 0-4")
    assert result["subsets"][0]["loss"] == pytest.approx(np.abs(Y - np.median(Y)).mean())
    assert (result["subsets"] + result["missing"])[-1]["status"] == "interrupted"


def test_groups_without_a_usable_name_cannot_pass_for_features():
    groups = {"1": ["a", "b"], "left": ["b", "c"], "a": ["d", "e"]}
    solutions = plmodels.subsets(Problem(X, Y, feature_names=NAMES, groups=groups), [2])
    assert summarize(solutions).features == [["GROUP[1]&left", "GROUP[a]"]]


def test_long_lists_of_features_can_be_read_back_from_their_changes():
    pd.read_csv("plain.csv").add_suffix("_with_quite_a_long_name").to_csv("long.csv", index=False)
    table = run("subsets long.csv --sizes 3-4 --best 2").stdout.split("\n\n")[1]
    cells = [" ".join(row.split()) for row in re.sub(r"\n[ *\d]+\d\.\d.*optimal", "|", table).split("|")[1:]]
    first, second, third, fourth = (set(names) for size in (3, 4) for names in ranked([size])[:2])
    assert set(re.findall(r"(\w)_with", cells[0])) == first
    changes = [("(rank 1)", first, second), ("(size 3)", first, third), ("(rank 1)", third, fourth)]
    for text, (base, before, after) in zip(cells[1:], changes, strict=True):
        assert text.startswith(base)
        assert set(re.findall(r"\+ (\w)_with", text)) == after - before
        assert set(re.findall(r"- (\w)_with", text)) == before - after


@pytest.mark.parametrize("kind", ["logistic", "poisson"])
def test_the_deviance_of_one_factor_has_its_closed_form(kind):
    side, weight = X[:, 0] > 0, 1.0 + np.arange(N) % 3
    y = (Y > 0) * (1 if kind == "logistic" else 1 + np.arange(N) % 4)
    mean = np.where(side, *(np.average(y[rows], weights=weight[rows]) for rows in (side, ~side)))
    if kind == "logistic":
        terms = -np.log(np.where(y, mean, 1 - mean))
    else:
        terms = y * np.log(np.maximum(y, 1) / mean) - y + mean
    table = summarize(plmodels.subsets(Problem(side[:, None], y, kind, weight=weight))).table
    assert table["deviance"].tolist() == pytest.approx([2 * weight @ terms])


def test_without_a_likelihood_only_one_size_has_a_winner():
    several, one = (answer(f"subsets classes.csv --loss hinge --sizes {sizes}") for sizes in ("1-2", "2"))
    assert (several["winner"], one["winner"]) == (None, 0) and "bic" not in one["subsets"][0]


def test_a_model_that_changes_the_objective_has_no_winner_to_save(monkeypatch):
    Path("own.mod").write_text("minimize extra: 0.1 * w['a'];")
    monkeypatch.setattr(api, "subsets", None)
    assert "--sizes" in run("subsets plain.csv --model own.mod -o model.json", 2).stderr


def test_an_exact_fit_is_still_json():
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": 3 * X[:, 1]}).to_csv("exact.csv", index=False)
    result = answer("subsets exact.csv")
    first = result["subsets"][result["winner"]]
    assert (first["features"], first["r_squared"], first["bic"]) == (["b"], 1, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("plain.csv --sizes 1-", "1-4,8"),
        ("plain.csv --sizes 5-2", "2-5"),
        ("plain.csv --sizes 1-99999999999", "at most"),
        ("plain.csv --best 0", "--best"),
        ("plain.csv --lambda 1", "No such option"),
        ("plain.csv --plot grid.txt", ".png"),
        ("plain.csv -o plain.csv", "is an input"),
        ("classes.csv --loss hinge --sizes 1-2 -o model.json", "--loss logistic"),
    ],
)
def test_bad_input_is_refused_before_any_search(options, message, monkeypatch):
    monkeypatch.setattr(api, "subsets", None)
    assert message in run(f"subsets {options}", 2).stderr


def test_no_model_at_all_is_no_answer():
    assert "infeasible" in run("subsets plain.csv --sizes 6 -o model.json", 1).stderr
    assert not Path("model.json").exists()


def test_the_picture_holds_each_models_features(monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda self, draft, **_: (figures.append(self), draft.touch()))
    plot_subsets(summarize(plmodels.subsets(Problem(X, Y, feature_names=NAMES), [1, 3], 2)), "grid.png")
    grid, curve, side = figures[0].axes
    names = np.array([text.get_text() for text in grid.get_yticklabels()])
    models = ranked([1])[:2] + ranked([3])[:2]
    assert [sorted(names[column > 0]) for column in np.array(grid.collections[0].get_array()).T] == models
    assert curve.lines[0].get_ydata() == pytest.approx([bic(models[0]), bic(models[2])])
    assert dict(zip(names, (bar.get_width() for bar in side.patches), strict=True)) == shares(models)


def test_the_empty_model_can_be_printed_and_drawn():
    assert "(none)" in run("subsets plain.csv --sizes 0 --plot grid.svg").stdout
    assert "<svg" in Path("grid.svg").read_text()
