"""Limits, Ctrl-C, failing solvers and parallel use."""

import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
import pyomo.environ as pyo
import pytest
from cases import cases, problem_of
from enumeration import awkward_problem
from mip.oracle import SOLVERS, solve

import plmodels
from plmodels import InputError, SolverError
from plmodels.errors import NumericalError
from plmodels.mip import backends, clock
from plmodels.mip.ampl import translation
from plmodels.mip.backends import cbc, glpk, keeper, process
from plmodels.mip.backends.base import Task
from plmodels.mip.programs.compiler import compile_instance

HARD, EASY = cases("medium")[2], cases("small")[6]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Fails the test if a temporary file is left."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    yield
    assert not list((tmp_path / "scratch").iterdir())


def fake_cbc(folder, monkeypatch, body):
    script = folder / "cbc"
    header = "import os, signal, sys, time\nif len(sys.argv) == 2: print('Version: 2.10'); sys.exit()"
    script.write_text(f"#!{sys.executable}\n{header}\n{body}\n")
    script.chmod(0o755)
    for module in (backends, cbc):
        monkeypatch.setattr(module, "cbc_program", lambda: str(script))


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_time_limit_brackets_the_optimum(scratch, solver):
    solution = solve(problem_of(HARD), solver, time_limit=1.5)
    assert solution.status == "time_limit"
    assert solution.bound < HARD["objective"] <= solution.objective * (1 + 1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_ctrl_c_keeps_the_best_solution_and_the_bound(scratch, solver):
    pressed = []

    def press(progress):
        if progress.bound > 0 and not pressed:
            pressed.append(progress)
            raise KeyboardInterrupt

    solution = solve(problem_of(HARD), solver, time_limit=30, progress=press)
    assert solution.status == "interrupted"
    assert 0 < solution.bound < HARD["objective"] <= solution.objective * (1 + 1e-6)


def test_a_missing_solver_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(backends, "cbc_program", lambda: None)
    with pytest.raises(SolverError, match=r"\[cbc\]"):
        solve(problem_of(EASY), "cbc")


def test_a_crash_is_one_message(scratch, tmp_path, monkeypatch):
    fake_cbc(tmp_path, monkeypatch, "sys.exit('out of memory')")
    with pytest.raises(SolverError, match=r"CBC crashed.*out of memory"):
        solve(problem_of(EASY), "cbc")


@pytest.mark.skipif("cbc" not in SOLVERS, reason="CBC is not installed")
def test_the_second_attempt_survives_a_crash_of_cbc(scratch):
    assert solve(awkward_problem(243), "cbc", "multiple-choice").status == "infeasible"


def test_an_overrunning_solver_is_ended(scratch, tmp_path, monkeypatch):
    record = f"open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid()))"
    fake_cbc(tmp_path, monkeypatch, f"signal.signal(signal.SIGINT, signal.SIG_IGN); {record}; time.sleep(60)")
    monkeypatch.setattr(clock, "PATIENCE", 0.2)
    solution = solve(problem_of(EASY), "cbc", time_limit=1.5)
    assert (solution.status, solution.found) == ("time_limit", True)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def whole_number(least, most):
    """The program that seeks the least whole number between two limits."""
    model = pyo.ConcreteModel()
    model.x = pyo.Var(within=pyo.Integers, bounds=(0, 10))
    model.between = pyo.Constraint(expr=(least, model.x, most))
    model.least = pyo.Objective(expr=model.x)
    return compile_instance(model).program


GIVING_UP = """
print('Pre-processing says infeasible or unbounded')
open('report', 'w').write('Integer infeasible - objective value 0')
"""


def test_cbcs_preprocessing_is_not_taken_at_its_word(scratch, tmp_path, monkeypatch):
    fake_cbc(tmp_path, monkeypatch, GIVING_UP)
    assert cbc.solve(whole_number(0.2, 0.8), Task(0.0, 30, careful=True))[:3] == ("finished", None, math.inf)
    with pytest.raises(NumericalError, match="though there is one"):
        cbc.solve(whole_number(0.2, 1.8), Task(0.0, 30, careful=True))
    assert cbc.solve(whole_number(0.2, 1.8), Task(0.0, 1e-3, careful=True))[:3] == (
        "time_limit",
        None,
        -math.inf,
    )


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_a_solver_and_its_files_go_with_a_killed_parent(tmp_path):
    solver = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
    script = f"""
import sys
from plmodels.mip.backends import process
with process.workspace("it") as folder:
    process.run("it", [sys.executable, "-c", {solver!r}], folder, 60, lambda line: print(line, flush=True))
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, env=environment) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        assert list(tmp_path.iterdir())
        parent.kill()
    assert eventually(lambda: not child.is_running() and not list(tmp_path.iterdir()))


def patched_script(folder, path, patch):
    """A script that runs the one at `path` after `patch`."""
    script = folder / f"patched_{Path(path).name}"
    script.write_text(f"{patch}\nimport runpy\nrunpy.run_path({str(path)!r}, run_name='__main__')\n")
    return script


def test_a_solver_is_ended_where_no_interrupt_can_be_sent(scratch, tmp_path, monkeypatch):
    as_on_windows = """
import signal, subprocess
send = subprocess.Popen.send_signal
def refuse(child, number):
    if number == signal.SIGINT:
        raise ValueError("Unsupported signal")
    send(child, number)
subprocess.Popen.send_signal = refuse
"""
    monkeypatch.setattr(keeper, "__file__", str(patched_script(tmp_path, keeper.__file__, as_on_windows)))
    monkeypatch.setattr(clock, "PATIENCE", 0.1)
    solver, lines = "import time; time.sleep(20); print('still here')", []
    with process.workspace("it") as folder:
        assert process.run("it", [sys.executable, "-c", solver], folder, 0.1, lines.append) == "time_limit"
    assert lines == []


def test_glpk_does_without_the_functions_that_its_windows_wheel_hides(scratch, tmp_path, monkeypatch):
    hidden = "import ctypes\nctypes.CDLL = lambda path: object()"
    for module in (glpk, translation):
        monkeypatch.setattr(module, "_WORKER", patched_script(tmp_path, module._WORKER, hidden))
    (model := tmp_path / "idle.mod").write_text("subject to idle: sum {j in FEATURES} w[j] <= 1000;")
    solution = plmodels.solve(problem_of(EASY), "glpk", model=model)
    assert (solution.status, solution.nodes) == ("optimal", 0)  # only the callback counts nodes
    assert solution.objective == pytest.approx(EASY["objective"], rel=1e-6)
    assert solution.slacks["idle"] == pytest.approx(1000 - solution.coef.sum())


# Forked workers are the harder case: they inherit the state of solvers that have run, but not their threads.
FORKED = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("fork"))


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("workers", [ThreadPoolExecutor, FORKED], ids=["threads", "processes"])
def test_parallel_solves_do_not_disturb_one_another(scratch, workers):
    jobs = [(case, solver) for case in cases("small")[6:9] for solver in SOLVERS]
    with workers(4) as pool:
        solutions = list(pool.map(solve, [problem_of(case) for case, _ in jobs], [name for _, name in jobs]))
    assert all(solution.proved for solution in solutions)
    assert [s.objective for s in solutions] == pytest.approx(
        [case["objective"] for case, _ in jobs], rel=1e-6
    )


# For each solver: an option that stops it at the first node, and one that would falsify its bound.
OPTIONS = {
    "highs": ({"mip_max_nodes": "1"}, {"objective_bound": "0"}),
    "cbc": ({"maxNodes": "0"}, {"ratio": "0.5"}),
    "glpk": ({"mip_gap": "0.9", "br_tech": "GLP_BR_MFV"}, {"tol_int": "0.1"}),
    "scip": ({"limits/nodes": "1", "lp/presolving": "false"}, {"numerics/feastol": "0.01"}),
    "gurobi": ({"mipgap": "0.9"}, {"Cutoff": "0"}),
    "cplex": ({"mip.limits.nodes": "1"}, {"mip.tolerances.uppercutoff": "0"}),
}


@pytest.mark.parametrize("solver", SOLVERS)
def test_options_reach_the_solver_and_its_log_comes_back(scratch, capfd, solver):
    log, (early, unsafe) = [], OPTIONS[solver]
    solution = solve(problem_of(HARD), solver, solver_options=early, log=log.append, time_limit=60)
    assert (solution.status, solution.seconds < 50) == ("time_limit", True)
    assert solution.bound < HARD["objective"] <= solution.objective * (1 + 1e-6)
    assert len("".join(log)) > 200
    with pytest.raises(InputError, match="could make the solver's bound false"):
        solve(problem_of(EASY), solver, solver_options=unsafe)
    with pytest.raises(InputError, match="nonsense"):
        solve(problem_of(EASY), solver, solver_options={"nonsense": "1"})
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif("scip" not in SOLVERS, reason="SCIP is not installed")
def test_scip_lasts_through_a_long_path():
    script = "import plmodels as p; problem = p.Problem([[0], [1], [3]], [1, 2, 2.5])\n"
    # SCIP solves each square apart, in up to 10,000 nodes. One reaches the code that crashes in new threads.
    options = {"constraints/components/nodelimit": 1}
    script += f"print(len(p.path(problem, [0.1] * 90, 'scip', solver_options={options})))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "90\n"
