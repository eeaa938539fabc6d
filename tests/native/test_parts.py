"""The engine's parts, and the paths that ordinary problems never take."""

import numpy as np
import pytest
from cases import cases, problem_of
from sklearn.linear_model import LassoLars

import plmodels
from plmodels import Problem
from plmodels.control import Control
from plmodels.native import curves
from plmodels.native.curves import Curve
from plmodels.native.jit import HUGE
from plmodels.native.relaxations.quadratic import gram
from plmodels.native.search import schedule
from plmodels.native.search.worker import Worker
from plmodels.solution import verify
from plmodels.studies import designs

SEARCHES = [cases("medium")[place] for place in (0, 6, 7)]  # hinge, absolute and squared


def by_definition(curve, m):
    """The ramp as the integral of its slope."""
    if curve.flat == 0:
        return curve.constant + curve.tail * m + curve.height * (m > 0)
    falling = np.clip(m, curve.bend, curve.flat) - curve.bend
    last_slope = 1 - falling / ((curve.flat - curve.bend) or 1)
    area = np.minimum(m, curve.bend) + falling * (1 + last_slope) / 2
    return curve.constant + curve.tail * m + curve.height * area / ((curve.bend + curve.flat) / 2)


@pytest.mark.parametrize("seed", range(4))
def test_below_is_a_convex_underestimate_that_meets_the_penalty_at_both_ends(seed):
    random = np.random.default_rng(seed)
    for _ in range(500):
        bend = random.choice([0, 0.01, 0.7])
        flat = bend + random.choice([0, 2])
        penalty = Curve(0.0, random.choice([0, 0.3]), random.choice([0, 0.1, 5]), bend, flat)
        curvature = random.choice([0, 0.01, 1, 100])
        low, high = np.sort(random.uniform(0, 3, 2))
        low, high = [(0.0, high), (low, high), (0.0, HUGE), (max(flat, 1e-300), HUGE)][random.integers(4)]
        under = curves.below(penalty, low, high, curvature)
        inside, everywhere = np.linspace(low, min(high, 60), 301), np.linspace(0, 60, 3001)
        shortfall = by_definition(penalty, inside) - by_definition(under, inside)
        assert shortfall.min() > -1e-9
        assert shortfall[0] < 1e-9
        assert high == HUGE or shortfall[-1] < 1e-9
        assert np.diff(curvature * everywhere**2 + by_definition(under, everywhere), 2).min() > -1e-9


def test_below_on_a_point_is_the_tangent_and_on_nothing_is_a_wall():
    scad = Curve(0.0, 0.0, 2.35, 1.0, 3.7)
    tangent = curves.below(scad, 2.0, 2.0, 0.0)
    assert tangent.tail == pytest.approx((3.7 - 2) / 2.7)
    assert by_definition(tangent, 2.0) == pytest.approx(by_definition(scad, 2.0))
    assert curves.below(scad, 0.0, curves.EXCLUDED, 0.0).tail == HUGE


def assert_proves(engine, problem, objective):
    solution = verify(problem, engine.solve(problem, Control()), Control())
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(objective, rel=1e-6)


@pytest.mark.parametrize("damage", [np.nan, 1.7])
@pytest.mark.parametrize("case", SEARCHES, ids=lambda case: case["loss"])
def test_a_ruined_relaxation_is_rebuilt(case, damage, monkeypatch):
    problem, search, ruined = problem_of(case), Worker.search, []

    def ruin_then_search(worker, gaps, work):
        basis = worker.relaxation.basis
        if basis.used["rows"] > 1 and len(ruined) < 3:
            basis.table[: basis.used["rows"], ::2] *= damage
            ruined.append(worker.tree.state["nodes"])
        return search(worker, gaps, min(work, 3e5))

    monkeypatch.setattr(Worker, "search", ruin_then_search)
    assert_proves(schedule.BranchAndBound(problem, True), problem, case["objective"])
    assert len(ruined) == 3


@pytest.mark.parametrize("cells", [0, 1500])
@pytest.mark.parametrize("case", SEARCHES, ids=lambda case: case["loss"])
def test_a_full_arena_costs_only_warm_starts(case, cells, monkeypatch):
    monkeypatch.setattr("plmodels.native.relaxations.state._ARENA_CELLS", cells)
    problem = problem_of(case)
    engine = schedule.BranchAndBound(problem, True)
    assert_proves(engine, problem, case["objective"])
    levels = engine.team.main.tree.levels
    assert (levels["start"] == levels["end"])[levels["split"] > 0].any()


def small_cache(columns, room):
    cache = gram.new_gram(columns)
    places = np.full(len(columns), gram.NOT_CACHED)
    cache = cache._replace(packed=np.zeros((len(cache.batch), columns.shape[1])))
    return cache._replace(
        complete=False, rows=np.empty((room, len(columns))), row_of=places, filled=np.array([0])
    )


def test_a_full_gram_cache_evicts_only_idle_rows():
    random = np.random.default_rng(0)
    columns = random.normal(size=(14, 5))
    cache, whole = small_cache(columns, 4), columns @ columns.T
    for _ in range(30):
        wanted = random.permutation(14)[: random.integers(1, 5)]
        assert gram.fetch(cache, 1.0 * np.isin(np.arange(14), wanted), random.normal(size=14)) >= 0
        held = (cache.row_of >= 0).nonzero()[0]
        assert set(wanted) <= set(held)
        assert cache.rows[cache.row_of[held]] == pytest.approx(whole[held])
    assert gram.fetch(cache, 1.0 * (np.arange(14) < 5), np.zeros(14)) == gram.FULL


def test_a_path_is_right_while_gram_rows_are_evicted(monkeypatch):
    caches, ever_held = [], set()
    monkeypatch.setattr(
        "plmodels.native.relaxations.quadratic.data.new_gram",
        lambda columns: caches.append(small_cache(columns, 32)) or caches[0],
    )
    X, y = designs.linear(30, seed=0, p=300)
    problem, lambdas = Problem(X, y, "squared", "l1"), np.geomspace(1e-3, 3, 30)
    held = lambda _: ever_held.update((caches[0].row_of >= 0).nonzero()[0])  # noqa: E731
    for solution in plmodels.path(problem, lambdas, on_solution=held):
        peer = LassoLars(solution.problem.lam / 2).fit(X, y)
        assert solution.status == "optimal"
        assert solution.objective == pytest.approx(solution.problem.evaluate(peer.coef_, peer.intercept_)[0])
    assert len(ever_held) > 32


def test_a_tree_grows_past_its_first_levels():
    """With one row a feature, each is worth its price or not by itself."""
    y = np.append(np.linspace(100, 200, 147), [0.01, 0.02, 0.5])
    problem = Problem(np.eye(150), y, "absolute", "l0", 0.001, epsilon=0, intercept=False)
    engine = schedule.BranchAndBound(problem, True)
    first = len(engine.team.main.tree.levels)
    assert_proves(engine, problem, np.minimum(y / 150, 0.001).sum())
    assert max(len(worker.tree.levels) for worker in engine.team.workers) > 2 * first
