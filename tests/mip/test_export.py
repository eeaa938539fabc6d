"""Exported files, read back by other programs."""

import re
import runpy
import shutil
import subprocess

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest
from mip.oracle import enumerated, enumerated_scad, random_data

import plmodels

NAMES = ["a b", "a_b", "é'\"\n{{ 1/0 }}", "=" + "x" * 300]


def problem(loss="hinge", **settings):
    X, y = random_data(np.random.default_rng(4), loss, 25, 4)
    return plmodels.Problem(X, y, loss, **{"lam": 0.03, "feature_names": NAMES, **settings})


def program(name, *arguments, report):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    subprocess.run([name, *arguments, report], check=True, capture_output=True)
    return report.read_text()


def glpsol(path):
    text = program(
        "glpsol", {".lp": "--lp", ".mps": "--freemps"}[path.suffix], path, "-o", report=path.parent / "out"
    )
    return float(re.search(r"Objective:.* = (\S+)", text)[1])


def cbc(path):
    text = program("cbc", path, "-solve", "-solution", report=path.parent / "out")
    return float(re.match(r"Optimal.* - objective value (\S+)", text)[1])


def highs(path):
    solver = highspy.Highs()
    solver.silent()
    solver.readModel(str(path))
    solver.run()
    return solver.getObjectiveValue()


def scip(path):
    solver = pytest.importorskip("pyscipopt").Model()
    solver.hideOutput()
    solver.readProblem(str(path))
    solver.setParam("numerics/feastol", 1e-9)
    solver.optimize()
    return solver.getObjVal()


@pytest.mark.parametrize("formulation", ["3p-binary", "p-binary", "tight"])
@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_linear_files(tmp_path, formulation, suffix):
    path = tmp_path / f"model{suffix}"
    notes = plmodels.export(problem(), path, formulation)
    assert "'a b' is w(a_b_2)" in " ".join(notes)
    assert [read(path) for read in (highs, glpsol, cbc)] == pytest.approx(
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
