"""Large tables: samples of the rows, many classes, and limits that fall within a long step."""

import _thread
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from hard_numbers import FAMILIES
from scipy import sparse
from scipy.optimize import linprog, minimize
from scipy.special import log_softmax

import plmodels
from plmodels import Problem
from plmodels.control import Control
from plmodels.native import lqa, relaxations, supervisor
from plmodels.native.relaxations.linear import sampling
from plmodels.native.ridge import engine as ridge
from plmodels.native.ridge import wide
from plmodels.native.search import schedule
from plmodels.solution import least_fit


def table(rows, columns, seed=0, classes=2):
    """(X, a quantity, a class), where the first three columns matter."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    scores = X[:, :3] @ random.uniform(0.5, 1.5, (3, classes)) * random.choice([-1, 1], classes)
    scores += random.normal(size=scores.shape)
    return X, scores[:, 0], scores.argmax(axis=1) if classes > 2 else scores[:, 0] > 0


def l1_optimum(problem):
    """By HiGHS, from the dual: multipliers within each row's slopes, whose gradients λ holds in check."""
    X, (up, down) = problem.X, problem.loss_slopes
    limits = sparse.csr_array(np.vstack((X.T, -X.T))), np.full(2 * X.shape[1], problem.lam)
    n, bounds = len(X), np.column_stack((down, up))
    return -linprog(problem.targets, limits[0], n * limits[1], np.ones((1, n)), [0], n * bounds).fun / n


@pytest.fixture
def always_sampled(monkeypatch):
    """Returns the size of each sample that was planned."""
    sizes, most_rows = [], sampling.most_rows
    monkeypatch.setattr(sampling, "_FEWEST_ROWS", 0)
    monkeypatch.setattr(sampling, "_FEWEST_CELLS", 0)
    monkeypatch.setattr(sampling, "most_rows", lambda *both: sizes.append(most_rows(*both)) or sizes[-1])
    return sizes


@pytest.mark.parametrize("loss", ["hinge", "absolute", "quantile"])
@pytest.mark.parametrize("columns", ["normal", "rare", "whole", "heavy"])
def test_a_sample_of_the_rows_leads_to_the_optimum_of_all(always_sampled, loss, columns):
    X, y, labels = table(1500, 12)
    random = np.random.default_rng(1)
    if columns == "rare":
        X[:, 3:] = random.random((1500, 9)) < 0.004
    elif columns == "whole":
        X, y = X.round(), y.round()
    elif columns == "heavy":
        X[:, 2:] = random.standard_cauchy((1500, 10))
    options = {"quantile": 0.05} if loss == "quantile" else {}
    problem = Problem(X, labels if loss == "hinge" else y, loss, "l1", 1e-4, **options)
    solution, optimum = plmodels.solve(problem), l1_optimum(problem)
    assert 0 < always_sampled[0] < 800
    assert (solution.status, solution.solver) == ("optimal", "native")
    assert solution.bound <= optimum * (1 + 1e-9)
    assert solution.objective == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("seed", range(len(FAMILIES)))
def test_sampled_searches_agree_with_those_on_all_rows(request, seed):
    """On each family of awkward numbers, but with a penalty that spares exact arithmetic."""
    X, y, labels = table(600, 5, seed, classes=2 + seed % 2)
    FAMILIES[seed](np.random.default_rng(seed), X, y)
    bounds = {"lower": {"x2": 0.1}, "upper": {"x1": 0.2}} if seed % 4 == 0 else {}
    problem = Problem(X, labels if seed % 3 else y, "hinge" if seed % 3 else "absolute", lam=0.02, **bounds)
    whole = plmodels.solve(problem, work_limit=0.1)
    sizes = request.getfixturevalue("always_sampled")
    sampled = plmodels.solve(problem, work_limit=0.1)
    assert sizes[0] > 0
    assert sampled.bound <= whole.objective * (1 + 1e-9)
    assert not whole.proved or sampled.objective == pytest.approx(whole.objective, rel=1e-6)


def test_the_work_of_a_tall_search_grows_less_than_its_rows():
    work = []
    for rows in (8000, 32_000):
        (X, _, labels), control = table(rows, 50), Control()
        problem = Problem(X, labels, "hinge", lam=0.01)
        found = schedule.BranchAndBound(problem, prove=True).solve(problem, control)
        assert (found.stop, np.flatnonzero(found.coef).tolist()) == ("finished", [0, 1, 2])
        work.append(control.work_done)
    assert work[1] < 4 * work[0]


def test_many_classes_do_not_reserve_memory_for_every_corner():
    X, _, labels = table(800, 20, classes=12)
    problem = Problem(X, labels, "hinge", "supnorm", 0.05)
    assert relaxations.folder_for(problem) == "linear"
    tracemalloc.start()
    schedule.BranchAndBound(problem, prove=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # a slot for each corner would take 1.5 GB


@pytest.mark.parametrize("penalty", ["l1", "supnorm"])
def test_both_relaxations_prove_the_same_fit_of_many_classes(monkeypatch, penalty):
    X, _, labels = table(1500, 8, classes=7)
    problem = Problem(X, labels, "hinge", penalty, 0.003)
    assert relaxations.folder_for(problem) == "newton"
    by_newton = plmodels.solve(problem)
    monkeypatch.setattr(relaxations, "_MANY_CASES", np.inf)
    by_pivots = plmodels.solve(problem)
    assert {(each.status, each.solver) for each in (by_newton, by_pivots)} == {("optimal", "native")}
    assert by_newton.objective == pytest.approx(by_pivots.objective, rel=1e-6)
    assert by_newton.bound <= by_pivots.objective


def test_softmax_over_many_classes_matches_a_quasi_newton_fit():
    X, _, labels = table(1500, 8, classes=10)
    design, own = np.column_stack((X, np.ones(len(X)))), np.eye(10)[labels]

    def loss(flat):
        logs = log_softmax(design @ flat.reshape(9, 10), axis=1)
        return -(own * logs).sum() / len(X), (design.T @ (np.exp(logs) - own)).ravel() / len(X)

    optimum = minimize(loss, np.zeros(90), jac=True, method="BFGS", tol=1e-9).fun
    solution = plmodels.solve(Problem(X, labels, "logistic", "l1", 0.0))
    assert (solution.status, solution.solver) == ("optimal", "native")
    assert solution.bound <= optimum == pytest.approx(solution.objective, rel=1e-7)


def press_ctrl_c():
    threading.Timer(0.05, _thread.interrupt_main).start()


@pytest.fixture
def long_step(monkeypatch):
    """Holds a function until the test is over, as a large factorisation would."""
    over = threading.Event()

    def hold(owner, name, first=lambda: None):
        original = getattr(owner, name)

        def held(*arguments):
            if not entered:
                entered.append(first())
                over.wait(30)
            return original(*arguments)

        entered = []
        monkeypatch.setattr(owner, name, held)

    monkeypatch.setattr(supervisor, "_LARGE", 0)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    yield hold
    signal.signal(signal.SIGINT, handler)
    over.set()


@pytest.mark.parametrize("status", ["time_limit", "interrupted"])
def test_a_limit_within_a_long_step_gives_a_rough_fit(long_step, status):
    problem = Problem(*table(300, 60)[:2], "squared", "l2", 0.01)
    long_step(ridge, "_least_squares", press_ctrl_c if status == "interrupted" else lambda: None)
    solution = plmodels.solve(problem, time_limit=0.1 if status == "time_limit" else None)
    assert supervisor.lingering()
    assert (solution.status, solution.bound) == (status, 0)
    assert solution.objective < 0.5 * least_fit(problem).objective


def test_a_search_that_is_left_behind_gives_what_it_had_found(long_step, monkeypatch):
    problem = Problem(*table(200, 60)[:2], "absolute", "scad", 0.01)
    monkeypatch.setattr("plmodels.control._REPORT_SECONDS", 0)
    long_step(schedule.BranchAndBound, "_search_together", press_ctrl_c)
    solution = plmodels.solve(problem)
    assert supervisor.lingering()
    assert solution.status == "interrupted"
    assert 0 < solution.bound < solution.objective < 0.6 * least_fit(problem).objective


def test_a_supervised_path_is_the_same_path(monkeypatch):
    problem = Problem(*table(200, 12)[:2], "absolute")
    plain = plmodels.path(problem, [0.3, 0.1, 0.01])
    monkeypatch.setattr(supervisor, "_LARGE", 0)
    for one, other in zip(plain, plmodels.path(problem, [0.3, 0.1, 0.01]), strict=True):
        assert (one.status, one.bound, one.nodes) == (other.status, other.bound, other.nodes)
        assert np.array_equal(one.coef, other.coef)


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("method", ["exact", "lqa"])
def test_ctrl_c_within_the_quadratic_approximation_is_heard(monkeypatch, method):
    X, _, labels = table(200, 60)
    monkeypatch.setattr(lqa.LocalQuadratic, "_step", interrupt)
    solution = plmodels.solve(Problem(X, labels, "hinge", "scad", 0.01), method=method, work_limit=5)
    assert solution.status == "interrupted"


def test_a_wide_ridge_starts_no_proof_after_its_limit(monkeypatch):
    X, _, labels = table(60, 400)
    monkeypatch.setattr(wide.solver, "hold_at", interrupt)
    solution = plmodels.solve(Problem(X, labels, "logistic", "l2", 0.01), work_limit=1e-9)
    assert solution.status == "time_limit"
    assert solution.objective < 0.5


def test_sizes_that_a_limit_leaves_no_time_for_take_a_smaller_model(monkeypatch):
    monkeypatch.setattr("plmodels.best_subsets.search._ALL_GLANCES", 0)
    solutions = plmodels.subsets(Problem(*table(100, 8)[:2], "absolute"), [1, 2, 3], time_limit=1e-9)
    assert [len(each.selected) for each in solutions] == [1, 2, 3]
    assert len({each.objective for each in solutions}) == 1


def test_nothing_is_proved_of_adaptive_factors_whose_first_fit_was_cut_short():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 150))
    problem = Problem(X, X[:, 0] + random.normal(size=3000) > 0, "hinge", "l1", 0.5, adaptive=True)
    assert plmodels.solve(problem).status == "optimal"
    hurried = plmodels.solve(problem, time_limit=1e-9)
    assert hurried.status == "time_limit" and hurried.bound == 0 and "provisional" in hurried.notes[0]
