"""Limits, Ctrl-C, failing solvers and parallel use."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from cases import cases, problem_of
from enumeration import awkward_problem
from mip.oracle import SOLVERS, solve

from plmodels import InputError, SolverError
from plmodels.mip import backends
from plmodels.mip.backends import cbc, process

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
    monkeypatch.setattr(process, "PATIENCE", 0.2)
    solution = solve(problem_of(EASY), "cbc", time_limit=1.5)
    assert (solution.status, solution.found) == ("time_limit", True)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize("workers", [ThreadPoolExecutor, ProcessPoolExecutor])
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
    script += "print(len(p.path(problem, [0.1] * 90, 'scip')))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "90\n"
