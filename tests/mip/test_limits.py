"""A solve that is cut short ends where it is, with a real fit."""

import threading

import numpy as np
import pytest
from mip.oracle import solve

import plmodels
from plmodels import Problem, mip
from plmodels.conflicts import OutOfTime
from plmodels.control import Control
from plmodels.mip import clock, compare
from plmodels.mip.backends import highs
from plmodels.mip.bounds.greedy import rough_fit
from plmodels.mip.bounds.incumbent import Incumbent
from plmodels.mip.search import driver
from plmodels.solution import verify

SIGNAL = [2, 5]


def planted(loss="squared", penalty="l0l1", classes=2, **settings):
    """Two of eight columns matter. All lie far from 0, and in units far apart."""
    random = np.random.default_rng(0)
    Z = random.normal(size=(150, 8))
    y = Z[:, SIGNAL] @ [1.0, -0.8] + 0.3 * random.normal(size=150)
    if loss in ("hinge", "logistic", "dwd"):
        y = y.argsort().argsort() * classes // 150
    elif loss == "poisson":
        y = random.poisson(np.exp(y))
    return Problem(
        (Z + 5) * np.logspace(-2, 2, 8), y, loss, penalty, **{"lam": 0.03, "standardize": True} | settings
    )


@pytest.fixture
def no_time(monkeypatch):
    """The limit has passed when the solve begins, but however slow the machine, the last steps finish."""
    monkeypatch.setattr(driver, "_ROUGH_SECONDS", 60.0)
    monkeypatch.setattr(clock, "GRACE", 60.0)
    return 1e-9


@pytest.mark.parametrize(
    "problem",
    [
        *map(planted, ("squared", "absolute", "quantile", "huber", "hinge", "logistic", "dwd", "poisson")),
        planted("hinge", classes=3),
        planted("logistic", classes=3),
        planted(lam=0.0, max_features=2),
        planted(lam=None, budget=2.1),
    ],
    ids=repr,
)
def test_with_no_time_the_features_that_matter_are_found(no_time, problem):
    solution = solve(problem, time_limit=no_time)
    assert (solution.status, solution.bound) == ("time_limit", 0)
    assert solution.support.nonzero()[0].tolist() == SIGNAL


@pytest.mark.parametrize("penalty", ["l0l1", "l1", "l2", "scad"])
@pytest.mark.parametrize("settings", [{}, {"intercept": False}, {"upper": 0.5}], ids=str)
def test_the_rough_fit_is_near_the_optimum(penalty, settings):
    problem = planted("squared", penalty, lam=0.1, **settings)
    rough_fit(problem, incumbent := Incumbent(problem), 60.0)
    assert incumbent.value == pytest.approx(solve(problem).objective, rel=0.02)


def test_with_no_time_a_fit_is_moved_to_obey_a_model(no_time, tmp_path):
    (model := tmp_path / "sum.mod").write_text("subject to fixed: sum {j in FEATURES} w[j] = 5;")
    problem, control = planted(), Control(time_limit=no_time)
    solution = verify(problem, mip.solve(problem, "highs", mip.Blueprint.of(model=model), control), control)
    assert (solution.status, solution.support.nonzero()[0].tolist()) == ("time_limit", SIGNAL)
    assert solution.coef.sum() == pytest.approx(5)
    assert solution.loss < 0.5 * problem.loss_scale


def test_building_a_model_stops_at_the_limit(tmp_path, caplog):
    (template := tmp_path / "slow.py.j2").write_text(
        """{% extends "model.py.j2" %}
{% block extra %}
from plmodels.mip import clock

@model.Constraint(model.OBS)
def slow(m, i):
    assert clock.left(), "a rule ran past the limit"
    clock.expire()
    return pyo.Constraint.Skip
{% endblock %}"""
    )
    built = driver.Driver(planted(), "highs", mip.Blueprint.of(template=template), Control())
    with clock.limited(60), pytest.raises(OutOfTime):
        built.prepare()
    assert not caplog.records


def test_translation_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "GRACE", 0.1)
    endless = "sum {i in 1..1e4, k in 1..1e4, l in 1..1e4} 1"
    (model := tmp_path / "slow.mod").write_text(f"subject to slow: b <= {endless};")
    solution = plmodels.solve(planted(), "highs", time_limit=0.2, model=model)
    assert (solution.status, solution.found) == ("time_limit", False)


@pytest.mark.parametrize("stop", ["time_limit", "interrupted"])
def test_a_solver_that_heeds_nothing_is_left_behind(no_time, monkeypatch, stop):
    entered, released, ended = (threading.Event() for _ in range(3))

    def stuck(_):
        entered.set()
        released.wait(30)
        ended.set()

    def press(_):
        if entered.is_set():
            clock.expire()
            if stop == "interrupted":
                raise KeyboardInterrupt

    monkeypatch.setattr(clock, "PATIENCE", 0.1)
    monkeypatch.setattr(highs.highspy.Highs, "run", stuck)
    solution = solve(planted("absolute", "l1"), progress=press)
    assert not ended.is_set()
    released.set()
    assert solution.status == stop
    assert solution.support[SIGNAL].all()


def test_ctrl_c_before_the_first_run_of_compare_gives_a_fit(no_time, monkeypatch):
    def pressed(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(compare, "_warm_up", pressed)
    (run,) = plmodels.compare(planted()).runs
    assert (run.solution.status, run.solution.support.nonzero()[0].tolist()) == ("interrupted", SIGNAL)
