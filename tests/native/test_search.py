"""How a native search behaves: limits, Ctrl-C, progress, repeatability, local methods and trouble."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cases import case_id, cases, problem_of
from enumeration import awkward_problem, optimum

import plmodels
from plmodels import Problem
from plmodels.native.search import schedule
from plmodels.studies import designs

LONG = cases("medium")[2]


@pytest.fixture(scope="module")
def hopeless():
    return Problem(*designs.overlapping(400, seed=0, p=150), lam=0.002)


def interrupt(progress):
    raise KeyboardInterrupt


def test_a_work_limit_gives_a_valid_bound_and_a_feasible_solution():
    solution = plmodels.solve(problem_of(LONG), work_limit=0.02)
    assert solution.status == "time_limit"
    assert 0 < solution.bound < LONG["objective"] <= solution.objective * (1 + 1e-9)
    assert solution.gap == pytest.approx(1 - solution.bound / solution.objective)


def test_a_time_limit_reports_progress_on_the_way(hopeless):
    reports = []
    solution = plmodels.solve(hopeless, time_limit=0.7, progress=reports.append)
    assert solution.status == "time_limit"
    assert reports
    assert all(
        report.bound <= solution.bound < solution.objective <= report.objective * (1 + 1e-9)
        for report in reports
    )


def test_ctrl_c_gives_the_best_solution_so_far(hopeless):
    solution = plmodels.solve(hopeless, progress=interrupt)
    assert solution.status == "interrupted"
    assert solution.bound < solution.objective < 0.5


def test_ctrl_c_ends_a_path_with_an_answer_for_every_lambda(hopeless):
    solutions = plmodels.path(hopeless, [0.001, 0.002, 5.0], progress=interrupt)
    assert [solution.status for solution in solutions] == ["interrupted", "interrupted", "optimal"]
    assert solutions[0].objective < solutions[1].objective


@pytest.mark.parametrize("work_limit", [None, 0.05])
def test_the_answer_does_not_depend_on_threads(work_limit):
    def run(threads):
        return plmodels.solve(problem_of(LONG), threads=threads, work_limit=work_limit)

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(run, [1, 2, 2])
    for other in others:
        assert (other.nodes, other.bound) == (first.nodes, first.bound)
        assert np.array_equal(other.coef, first.coef)


@pytest.mark.parametrize("case", cases("medium"), ids=case_id)
def test_the_local_method_finds_the_medium_optima(case):
    solution = plmodels.solve(problem_of(case), method="local")
    assert (solution.status, solution.bound) == ("local", 0)
    assert solution.objective == pytest.approx(case["objective"], rel=1e-6)


def test_the_local_method_finds_nearly_every_awkward_optimum():
    """SCAD's is only the local linear approximation, which the next test covers."""
    problems = [problem for problem in map(awkward_problem, range(200)) if problem.penalty != "scad"]
    pairs = [(plmodels.solve(problem, method="local"), optimum(problem)) for problem in problems]
    assert all(solution.found == (best < np.inf) for solution, best in pairs)
    hits = [solution.objective == pytest.approx(best, rel=1e-6) for solution, best in pairs if solution.found]
    assert np.mean(hits) >= 0.98


def test_the_local_scad_fit_is_the_optimum_of_its_own_tangents():
    for problem in map(awkward_problem, range(200)):
        if problem.penalty == "scad" and problem.max_features is None and problem.lam:
            solution = plmodels.solve(problem, method="local")
            if solution.found:
                size, lam, a = np.abs(solution.coef * problem.sample.scale), problem.lam, problem.scad_a
                slopes = np.clip((a * lam - size) / (a - 1), 0, lam) * problem.penalty_factor
                tangents = problem.replace(penalty="l1", lam=1, penalty_factor=slopes)
                own = tangents.evaluate(solution.coef, solution.intercept)[0]
                assert own == pytest.approx(optimum(tangents), rel=1e-6)


@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_the_local_method_finds_three_features_among_ten_thousand(loss):
    problem = Problem(*designs.linear(200, seed=0, p=10_000), loss, lam=0.15 if loss == "absolute" else 0.6)
    assert plmodels.solve(problem, method="local").selected == ["x1", "x2", "x5"]


def test_numerical_trouble_goes_to_highs(monkeypatch):
    monkeypatch.setattr(schedule.Team, "bound", lambda self: 0.0)
    case = cases("small")[16]
    solution = plmodels.solve(problem_of(case))
    assert (solution.status, solution.solver) == ("optimal", "highs")
    assert solution.objective == pytest.approx(case["objective"], rel=1e-6)


def test_kernels_come_from_the_cache_in_a_new_process():
    program = (
        "import sys, plmodels\n"
        "from plmodels.native.jit import compiler\n"
        "compiler.may_interpret = False\n"
        "solution = plmodels.solve(plmodels.Problem([[1], [2], [4]], [1, 2, 4], lam=0.1))\n"
        "print(solution.status, 'numba' in sys.modules)"
    )
    runs = [subprocess.run([sys.executable, "-c", program], capture_output=True, text=True) for _ in range(2)]
    assert (runs[1].stdout, runs[1].stderr) == ("optimal False\n", "")


def test_the_template_route_does_not_import_the_kernels():
    program = (
        "import sys, plmodels\n"
        "plmodels.solve(plmodels.Problem([[1], [2], [4]], [1, 2, 4], lam=0.1), 'highs')\n"
        "print('plmodels.native.jit' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env=os.environ) == "False\n"


def test_a_long_search_raises_its_bound_and_keeps_it_valid(monkeypatch):
    plain = plmodels.solve(problem_of(LONG), work_limit=0.08)
    monkeypatch.setattr(schedule, "_LONG", 0)
    monkeypatch.setattr(schedule, "_SCOUTING_SHARE", 1)
    assert plain.bound < plmodels.solve(problem_of(LONG), work_limit=0.08).bound <= LONG["objective"]
