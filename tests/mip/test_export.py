"""Exported files, read back by other programs."""

import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyomo.environ as pyo
import pytest
from mip import outside
from mip.oracle import enumerated, enumerated_scad, random_data
from mip.own_models import random_case

import plmodels

ROOT = Path(__file__).parents[2]
NAMES = ["a b", "a_b", "é'\"\n{{ 1/0 }}", "=" + "x" * 300]


def problem(loss="hinge", **settings):
    X, y = random_data(np.random.default_rng(4), loss, 25, 4)
    return plmodels.Problem(X, y, loss, **{"lam": 0.03, "feature_names": NAMES, **settings})


def optimum(read, path, **settings):
    return read(path, path.with_name("answer.sol"), **settings) * outside.unit_of_objective(path)


def scip(path):
    return optimum(outside.scip, path, **{"numerics/feastol": 1e-9})


@pytest.mark.parametrize("formulation", ["3p-binary", "p-binary", "tight"])
@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_linear_files(tmp_path, formulation, suffix):
    path = tmp_path / f"model{suffix}"
    notes = plmodels.export(problem(), path, formulation)
    assert "'a b' is w(a_b_2)" in " ".join(notes)
    assert [optimum(read, path) for read in (outside.highs, outside.glpsol, outside.cbc)] == pytest.approx(
        [enumerated(problem())] * 3, rel=1e-6
    )


@pytest.mark.parametrize("suffix", [".lp", ".mps", ".nl"])
def test_quadratic_files(tmp_path, suffix):
    squared, path = problem("squared", ridge=0.1), tmp_path / f"model{suffix}"
    assert "quadratic" in plmodels.export(squared, path)[-1]
    assert scip(path) == pytest.approx(enumerated(squared), rel=1e-6)


def test_a_scad_file_has_the_curved_optimum(tmp_path):
    scad = problem("squared", penalty="scad", lam=0.3)
    plmodels.export(scad, tmp_path / "model.lp")
    assert scip(tmp_path / "model.lp") == pytest.approx(enumerated_scad(scad), rel=1e-6)


@pytest.mark.parametrize("loss", ["hinge", "squared"])
def test_the_script_runs_alone_and_names_stay_text(tmp_path, loss):
    if loss == "squared":
        pytest.importorskip("pyscipopt")
    plmodels.export(problem(loss), tmp_path / "model.py")
    instance = runpy.run_path(str(tmp_path / "model.py"), run_name="__main__")["instance"]
    assert list(instance.FEATURES) == NAMES
    assert pyo.value(instance.objective) == pytest.approx(enumerated(problem(loss)), rel=1e-5)


@pytest.mark.parametrize(("formulation", "binaries"), [("3p-binary", 12), ("p-binary", 4)])
def test_a_built_instance_solves_through_the_glpk_plugin(formulation, binaries):
    instance = plmodels.build(problem(), formulation)
    assert sum(variable.is_binary() for variable in instance.component_data_objects(pyo.Var)) == binaries
    pyo.assert_optimal_termination(pyo.SolverFactory("swiglpk").solve(instance))
    assert pyo.value(instance.objective) == pytest.approx(enumerated(problem()), rel=1e-6)


def test_a_convex_piecewise_penalty_has_no_binaries():
    instance = plmodels.build(problem(penalty="piecewise", breakpoints=[1], slopes=[1, 2]), "incremental")
    assert not any(variable.is_binary() for variable in instance.component_data_objects(pyo.Var))


def labels(count):
    X, y = random_data(np.random.default_rng(4), "absolute", 24, 3)
    return X, np.digitize(y, np.quantile(y, np.arange(1, count) / count))


BENT = {"penalty": "piecewise", "breakpoints": [0.3, 0.8], "slopes": [2, 0.5, 0.1]}
SYMBOLIC = [
    *(
        (name, problem("absolute", standardize=True, max_features=2))
        for name in ("3p-binary", "p-binary", "tight")
    ),
    *(
        (name, problem("quantile", quantile=0.7, **BENT))
        for name in ("incremental", "multiple-choice", "logarithmic")
    ),
    ("convex", problem(penalty="piecewise", breakpoints=[0.3], slopes=[1, 2], intercept=False)),
    ("convex", problem(penalty="l1", lam=None, budget=1.0, lower=0, weight=np.arange(25) % 3)),
    ("convex", plmodels.Problem(*labels(3), "hinge", "supnorm", 0.03, standardize=True)),
    ("tight", plmodels.Problem(*labels(3), "hinge", lam=0.03)),
    (
        "tight",
        plmodels.Problem(
            labels(2)[0] * [1, 0, 1] + [1e5, 0, 0], labels(2)[1], lam=0.03, penalty_factor=[1, 0, 1]
        ),
    ),
]


@pytest.mark.parametrize(("formulation", "stated"), SYMBOLIC)
def test_glpsol_solves_the_symbolic_model_and_its_answer_comes_back(tmp_path, formulation, stated):
    plmodels.export(stated, tmp_path / "a.mod", formulation)
    expected = enumerated(stated)
    assert optimum(outside.glpsol, tmp_path / "a.mod") == pytest.approx(expected, rel=1e-6)
    assert plmodels.import_solution(stated, tmp_path / "answer.sol").objective == pytest.approx(
        expected, rel=1e-6
    )
    algebra = (tmp_path / "a.mod").read_text("utf-8").partition("\ndata;")[0]
    assert algebra.isascii()
    assert "a_b" not in algebra


@pytest.mark.parametrize("seed", range(12))
def test_a_users_model_goes_out_and_comes_back(tmp_path, seed):
    case = random_case(seed, decades=7 * (seed % 2))
    (tmp_path / "mine.mod").write_text(case.text)
    routes = [(".lp", outside.scip)] + [(".mod", outside.glpsol), (".mps", outside.cbc)] * (
        case.problem.loss != "squared"
    )
    for suffix, read in routes:
        plmodels.export(case.problem, tmp_path / f"a{suffix}", model=tmp_path / "mine.mod")
        assert optimum(read, tmp_path / f"a{suffix}") == pytest.approx(case.optimum, rel=1e-4, abs=0)
        solution = plmodels.import_solution(
            case.problem, tmp_path / "answer.sol", model=tmp_path / "mine.mod"
        )
        assert solution.objective == pytest.approx(case.optimum, rel=1e-4, abs=0)


@pytest.mark.parametrize(
    ("data", "files"),
    [
        ("data/costs.dat", {"template": "templates/examples/costs.py.j2"}),
        ("data/tracking.dat", {"model": "data/tracking.mod"}),
        ("data/scoring.dat", {"model": "data/scoring.mod"}),
        ("data/starter.dat", {"formulation": "data/formulation.mod"}),
        ("tests/mip/faults/plant.dat", {"template": "tests/mip/faults/worst-case-loss.py.j2"}),
    ],
)
def test_the_examples_in_every_format(tmp_path, data, files):
    files = {role: ROOT / name for role, name in files.items()}
    stated = plmodels.read(ROOT / data, **files)
    expected = pytest.approx(plmodels.solve(stated, **files).objective, rel=1e-6)
    for name in ("a.mod", "a.nl", "a.py", "a.tex"):
        plmodels.export(stated, tmp_path / name, **files)
    assert optimum(outside.glpsol, tmp_path / "a.mod") == expected
    assert (
        pyo.value(runpy.run_path(str(tmp_path / "a.py"), run_name="__main__")["instance"].objective)
        == expected
    )
    instance = plmodels.build(stated, **files)
    pyo.SolverFactory("highs").solve(instance, options={"mip_rel_gap": 1e-8})
    assert pyo.value(instance.objective) == expected
    assert scip(tmp_path / "a.nl") == expected
    assert r"\sum_{i \in \mathrm{OBS}}" in (tmp_path / "a.tex").read_text("utf-8") or "worst" in str(files)
    if shutil.which("pdflatex"):
        subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_the_mathematics_is_the_templates(tmp_path):
    plmodels.export(problem("squared", ridge=0.1), tmp_path / "a.tex", "p-binary")
    text = (tmp_path / "a.tex").read_text("utf-8")
    assert r"{\xi^{(2)}}_{j} \le ( M_{j} - \varepsilon ) \, \delta_{j}" in text
    assert r"\sum_{j \in \mathrm{FEATURES}} w_{j}^{2}" in text


@pytest.mark.parametrize("formulation", ["3p-binary", "p-binary", "tight"])
@pytest.mark.parametrize(
    ("x_unit", "y_unit"), [(1, 1e-7), (1, 1e-5), (1, 1e7), (1e-7, 1), (1e7, 1), (1e7, 1e-7)]
)
def test_any_scale_at_default_settings(tmp_path, formulation, x_unit, y_unit):
    plain = problem("absolute", penalty="l0")
    scaled = plain.replace(
        X=plain.X * x_unit, y=plain.y * y_unit, lam=0.03 * y_unit, epsilon=0.01 * y_unit / x_unit
    )
    expected = pytest.approx(enumerated(plain) * y_unit, rel=1e-4, abs=0)
    for suffix, read in ((".lp", outside.highs), (".mps", outside.cbc), (".mod", outside.glpsol)):
        assert "scaled" in " ".join(plmodels.export(scaled, tmp_path / f"a{suffix}", formulation))
        assert optimum(read, tmp_path / f"a{suffix}") == expected
        assert plmodels.import_solution(scaled, tmp_path / "answer.sol").objective == expected
    plmodels.export(scaled, tmp_path / "a.py", formulation)
    assert (
        pyo.value(runpy.run_path(str(tmp_path / "a.py"), run_name="__main__")["instance"].objective)
        == expected
    )


READERS = [
    "highs",
    "highs_table",
    "highs_sparse",
    "cbc",
    "glpsol",
    "glpsol_report",
    "scip",
    "gurobi",
    "cplex",
]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "stated",
    [problem(standardize=True), plmodels.Problem(*labels(3), "hinge", "l1", budget=2.0)],
    ids=["binaries", "three classes"],
)
def test_each_solvers_file_is_read(tmp_path, reader, stated):
    plmodels.export(stated, tmp_path / "a.lp")
    getattr(outside, reader)(tmp_path / "a.lp", tmp_path / "a.sol")
    solution, ours = plmodels.import_solution(stated, tmp_path / "a.sol"), plmodels.solve(stated)
    assert (solution.status, solution.bound, solution.notes) == ("local", 0, ())
    assert reader.replace("glpsol", "glpk").startswith(solution.solver)
    assert solution.objective == pytest.approx(ours.objective, rel=1e-4)
    assert solution.selected == ours.selected


def test_an_answer_is_not_taken_on_trust(tmp_path):
    stated, answer = problem(), tmp_path / "a.sol"
    plmodels.export(stated, tmp_path / "a.lp")
    outside.highs(tmp_path / "a.lp", answer)
    assert "other data or options" in plmodels.import_solution(stated.at(0.3), answer).notes[0]
    (tmp_path / "mine.mod").write_text("s.t. far: b >= 99; s.t. idle: b <= 999;")
    with pytest.raises(plmodels.SolverError, match=r"breaks far\.$"):
        plmodels.import_solution(stated, answer, model=tmp_path / "mine.mod")
    for broken in (stated.replace(upper=0, lower=0), stated.replace(max_features=0)):
        with pytest.raises(plmodels.SolverError, match="breaks"):
            plmodels.import_solution(broken, answer)
    with pytest.raises(plmodels.InputError, match="no coefficient of this problem"):
        plmodels.import_solution(stated.subset(columns=slice(2)), answer)
    cut = answer.read_text().partition("\nb ")[0]
    for text, message in (
        (cut, "cut short"),
        ("a,b\n1,2", "not a solution"),
        ("Infeasible - objective value 0", "no solution"),
    ):
        answer.write_text(text)
        with pytest.raises(plmodels.InputError, match=message):
            plmodels.import_solution(stated, answer)


def test_the_glpk_plugin_takes_a_gap_of_zero_and_shows_its_log(capsys):
    instance = plmodels.build(problem(), "p-binary")
    pyo.assert_optimal_termination(pyo.SolverFactory("swiglpk").solve(instance, gap=0, tee=True))
    assert pyo.value(instance.objective) == pytest.approx(enumerated(problem()), rel=1e-6)
    assert "INTEGER OPTIMAL" in capsys.readouterr().out
