"""solve, compare, export, solvers and examples, as a user calls them."""

import csv
import io
import json
import re
import shlex
import shutil
from pathlib import Path

import highspy
import pandas as pd
import pytest
from click.testing import CliRunner
from mip import outside
from mip.oracle import SOLVERS

import plmodels
from plmodels import formats
from plmodels.cli import COMMANDS, main
from plmodels.cli.options import Source

ROOT = Path(__file__).parents[2]
STARTER = ROOT / "data/starter.dat"
PLAIN = ROOT / "tests/formats/dat-syntax/accept/plain.dat"
OPTIMUM = pytest.approx(0.33367708)
OWN_FILES = {"costs": ["--template", ROOT / "templates/examples/costs.py.j2"]}
OWN_FILES |= {name: ["--model", ROOT / f"data/{name}.mod"] for name in ("scoring", "tracking")}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def answer(*words, status=0):
    return json.loads(run(*words, "--json", status=status).stdout)


@pytest.mark.parametrize("path", sorted(ROOT.glob("data/*.dat")), ids=lambda path: path.stem)
def test_each_example_has_the_optimum_that_it_states(path):
    stated = float(re.search(r"^#.*optimum\D*(\d+\.\d+)", path.read_text("utf-8"), re.M | re.I)[1])
    solution = answer("solve", path, *OWN_FILES.get(path.stem, []))
    assert (solution["status"], solution["objective"]) == ("optimal", pytest.approx(stated, rel=1e-6))


@pytest.mark.parametrize("solver", ["auto", "native", "highs", "glpk", "cbc"])
def test_solve_prints_one_json_object(solver):
    solution = answer("solve", PLAIN, "--solver", solver, "--time-limit", "none", "--threads", 1)
    assert solution.keys() >= {"status", "bound", "gap", "selected", "solver", "formulation", "seconds"}
    assert (solution["objective"], solution["intercept"]) == (OPTIMUM, pytest.approx(0.0625))
    assert solution["coef"] == pytest.approx({"a": 1.975, "b": 0.7125})
    assert solver in ("auto", solution["solver"])


def test_solve_prints_a_report_in_the_users_words():
    report = run("solve", STARTER).stdout
    assert re.search(r"status +optimal", report)
    assert re.search(r"blood pressure +0\.07608", report)
    assert "positive score predicts ill" in report
    assert "height" not in report
    assert "response 'progression'" in run("solve", ROOT / "data/diabetes.csv", "--lambda", 100).stdout


def test_a_local_method_claims_nothing():
    assert answer("solve", PLAIN, "--penalty", "scad", "--method", "lqa")["status"] == "local"


def test_no_answer_is_status_1_and_saves_nothing():
    Path("a.dat").write_text(PLAIN.read_text() + "param lower := a 1;")
    assert answer("solve", "a.dat", "--max-features", 0, "-o", "m.json", status=1)["status"] == "infeasible"
    assert not Path("m.json").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["solve", "plain.dat", "--lambda", -1], "lambda must be"),
        (["solve", "plain.dat", "--lambda", "0,5"], "not a valid float"),
        (["solve", "plain.dat", "--gamma", 2], "gamma must be"),
        (["solve", "plain.dat", "--solver", "higs"], "Did you mean 'highs'"),
        (["solve", "plain.dat", "--time-limit", 0], "must be positive"),
        (["solve", "plain.dat", "--slopes", "1;2"], "not a list of numbers"),
        (["solve", "plain.dat", "--template", "none.j2"], "does not exist"),
        (["solve", "plain.dat", "-o", "nowhere/m.json"], "no folder"),
        (["solve", "plain.dat", "-o", "./plain.dat"], "is an input"),
        (["solve", "plan.dat"], "Did you mean 'plain.dat'"),
        (["solve", PLAIN.parents[1] / "refuse/short-row.dat"], "short-row.dat, line 9"),
        (["export", "plain.dat", "-o", "a.xyz"], ".lp"),
        (["compare", "plain.dat", "--plot", "a.xyz"], ".png"),
        (["slove"], "Did you mean 'solve'"),
    ],
)
def test_bad_input_is_status_2_and_one_message(words, message):
    shutil.copy(PLAIN, ".")
    result = run(*words, status=2)
    assert (result.stdout, result.stderr.count("Error")) == ("", 1)
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["plain.dat"]


def test_compare_on_every_solver():
    comparison = answer("compare", PLAIN, "--solver", "all")
    assert comparison["agree"]
    assert [each["objective"] for each in comparison["runs"]] == [OPTIMUM] * (3 * len(SOLVERS) + 1)


def test_compare_prints_a_table_and_draws():
    report = run("compare", PLAIN, "--plot", "a.png").stdout
    assert len(re.findall(r"optimal +0\.3336771 +a, b", report)) == 3
    assert "agree" in report.splitlines()[-1]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_compare_fails_without_a_proof():
    assert not answer("compare", ROOT / "data/ionosphere.dat", "--time-limit", 0.01, status=1)["agree"]


@pytest.mark.parametrize("name", ["a.lp", "a.mps"])
def test_an_export_has_our_optimum(name):
    assert run("export", PLAIN, "--formulation", "p-binary", "-o", name).stdout == ""
    highs = highspy.Highs()
    highs.readModel(name)
    highs.run()
    assert highs.getObjectiveValue() == OPTIMUM


def test_options_can_be_restated():
    given = {"loss": "quantile", "penalty": "l1", "lam": 0.3, "gamma": 0.2, "epsilon": 0.0, "big_m": 9.0}
    given |= {"max_features": 0, "ridge": 0.5, "intercept": False, "standardize": True, "quantile": 0.8}
    given |= {"scad_a": 3.0, "adaptive": True, "pilot_lambda": 0.4}
    piecewise = {"penalty": "piecewise", "budget": 2.0, "breakpoints": [1.0], "slopes": [2.0, 0.0]}
    for options in (given, piecewise):
        run("export", *Source((PLAIN,), options).arguments(), "-o", "a.dat")
        problem = formats.read("a.dat")
        assert {name: pytest.approx(getattr(problem, name)) for name in options} == options


def test_awkward_names_stay_text_from_a_table_to_its_dat_and_its_predictions():
    names = ['say "hi"', "two\nlines", "{{ 7*7 }}", "=1+1", "\x1b[2J"]
    frame = pd.DataFrame([[(3 * i + j) ** 2 % 11 for j in range(5)] for i in range(9)], columns=names)
    frame["y"] = ["=cmd()", "it's"] * 4 + ["it's"]
    frame.to_csv("my table.csv", index=False)
    options = ["--lambda", 0.01, "--penalty", "l2"]
    run("export", "my table.csv", *options, "-o", "a.dat")
    from_table, from_dat = answer("solve", "my table.csv", *options, "-o", "m.json"), answer("solve", "a.dat")
    assert list(from_table["coef"]) == names
    assert from_table["coef"] == from_dat["coef"]
    assert "\x1b" not in CliRunner().invoke(main, ["solve", "a.dat"], color=True).stdout
    rows = csv.DictReader(io.StringIO(run("predict", "m.json", "my table.csv").stdout))
    assert {row["prediction"] for row in rows} == {"'=cmd()", "it's"}


def test_solvers_says_how_to_get_a_missing_one(monkeypatch):
    available = {each["name"] for each in answer("solvers")["solvers"] if each["available"]}
    assert available >= {"native", "highs", "glpk", "cbc", "scip"}  # the commercial ones are optional
    monkeypatch.setattr("plmodels.mip.backends.cbc_program", lambda: None)
    assert re.search(r"cbc +no .*install", run("solvers").stdout)


def test_examples_are_copied_but_never_over_the_users_changes():
    run("examples")
    Path("data/starter.dat").write_text("mine")
    assert "Kept" in run("examples", ".").stderr
    assert Path("data/starter.dat").read_text() == "mine"
    assert {path.name for path in Path("data").iterdir()} == {path.name for path in ROOT.glob("data/[!_]*")}
    assert Path("templates/examples/costs.py.j2").exists()


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_lists_each_command_and_the_help_works(name):
    assert f"plmodels {name}" in run(name, "--help").stdout
    assert f"`{name}`" in (ROOT / "docs/commands.md").read_text("utf-8")


def test_a_table_with_a_dat_file_a_model_and_an_override():
    Path("a.mod").write_text("param most; var room >= 0; s.t. small: w['bmi'] + room = most;")
    Path("a.dat").write_text("param most := 9; param lambda := 200; param standardize := 1;")
    words = [ROOT / "data/diabetes.csv", "a.dat", "--model", "a.mod", "--set", "most=2"]
    solution = answer("solve", *words)
    bounded = plmodels.solve(plmodels.read(words[0], lam=200, standardize=True, upper={"bmi": 2}))
    assert solution["objective"] == pytest.approx(bounded.objective, rel=2e-6)
    assert (solution["variables"], solution["slacks"]) == ({"room": 0}, {"small": 0})
    assert re.search(r"your variable.*room +0.*your constraint.*small +0", run("solve", *words).stdout, re.S)
    assert answer("solve", *words, "--lambda", 1, "--set", "lower[bmi]=3", status=1)["conflict"] == ["small"]


def test_tune_prints_a_command_that_keeps_the_model():
    words = [ROOT / "data/tracking.dat", "--model", ROOT / "data/tracking.mod", "--set", "sector_cap=0.4"]
    tuning = answer("tune", *words, "--set", "lambda=9", "--lambdas", "0.5,0.1", "--folds", 2)
    assert answer(*shlex.split(tuning["command"])[1:])["coef"] == pytest.approx(tuning["coef"])
    assert [
        sum(fit["coef"].values()) for fit in answer("path", *words, "--count", 3)["path"]
    ] == pytest.approx([1] * 3)


def test_compare_over_data_sets_and_lambdas():
    Path("shared.dat").write_text("param ridge := 0;")
    words = [PLAIN, ROOT / "data/starter.dat", "shared.dat", "--lambdas", "0.05,0.2", "--threads", 2]
    words += ["--formulation", "tight", "--formulation", ROOT / "data/formulation.mod"]
    result = answer("compare", *words, "-o", "a.csv", "--plot", "a.png")
    rows = list(csv.DictReader(io.StringIO(Path("a.csv").read_text())))
    assert (result["agree"], len(result["problems"])) == (True, 4)
    assert [row["formulation"] for row in rows] == ["tight", "formulation.mod"] * 4
    assert [float(row["objective"]) for row in rows] == [each["objective"] for each in result["runs"]]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "agree on 4 of 4" in run("compare", *words, "-o", "a.tex").stdout
    assert Path("a.tex").read_text().count(r"\\") == 9


def test_an_imported_answer_is_saved_as_a_model():
    words = [ROOT / "data/diabetes.csv", "--loss", "absolute", "--lambda", 3, "--standardize"]
    run("export", *words, "-o", "a.lp")
    outside.highs(Path("a.lp"), Path("a.sol"))
    imported, ours = answer("import", *words, "--solution", "a.sol", "-o", "m.json"), answer("solve", *words)
    assert (imported.keys(), imported["status"]) == (ours.keys(), "local")
    assert imported["coef"] == pytest.approx(ours["coef"], rel=1e-6)
    assert plmodels.load_model("m.json").features == ours["selected"]
