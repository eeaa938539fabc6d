"""Compile every kernel before it is needed, by running each on a few invented rows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from plmodels.control import DEFAULT_GAP, Control, Steps
from plmodels.errors import InputError
from plmodels.losses import LOSSES
from plmodels.native.enumeration.engine import Enumerator
from plmodels.native.enumeration.products import Products
from plmodels.native.ridge.ascent import Ascent
from plmodels.native.running import cache
from plmodels.native.running.entries import compiler
from plmodels.native.search.branching import Gaps
from plmodels.native.search.schedule import BranchAndBound
from plmodels.native.search.tightening import tighten
from plmodels.native.sparse.newton import ProximalNewton
from plmodels.penalties import PENALTIES, penalty_type
from plmodels.penalties.concave import Concave
from plmodels.problem import Problem

_ROWS, _FEATURES = 24, 4


def _problem(loss: str, **settings: Any) -> Problem:
    random = np.random.default_rng(0)
    X = random.normal(size=(_ROWS, _FEATURES))
    y = 1.0 * (X[:, 0] + random.normal(size=_ROWS) > 0)  # any loss takes it: as classes, numbers or counts
    return Problem(X, y, loss=loss, lam=0.01, **settings)


def _searches(problem: Problem) -> Steps:
    engine = BranchAndBound(problem, prove=True)
    yield from engine.begin(problem, Control())
    team, heuristics = engine.team, engine.heuristics
    yield from heuristics.from_best()
    if (work := engine.scaled.kind.tightening_work(heuristics.relaxation)) < np.inf:
        yield from tighten(team, heuristics.relaxation, heuristics.walk.arena, Gaps(0.0, 0.0, np.inf), work)


def _enumeration() -> Steps:
    problem = _problem("squared")
    yield from Enumerator(problem, Products(problem), [2], 1, DEFAULT_GAP).steps()


def _ascent() -> Steps:
    yield from Ascent(_problem("hinge", penalty="l2")).steps(DEFAULT_GAP, 1)


def _sparse() -> Steps:
    dense = _problem("logistic")
    problem = Problem(csc_array(dense.X), dense.y, loss="logistic", penalty="l1", lam=dense.lam)
    ProximalNewton(problem).solve(problem, Control())
    yield 0.0


def _tasks() -> list[Steps]:
    own_functions = [name for name in PENALTIES if issubclass(penalty_type(name), Concave)]
    problems = [*map(_problem, LOSSES), *(_problem("squared", penalty=name) for name in own_functions)]
    return [*map(_searches, problems), _enumeration(), _ascent(), _sparse()]


def compile_all(progress: Callable[[int, int], None]) -> Path:
    """Returns the folder that now holds everything. `progress` hears of (tasks done, tasks in all)."""
    compiler.may_interpret, compiler.silent, tasks = False, True, _tasks()
    for done, steps in enumerate(tasks):
        progress(done, len(tasks))
        for _ in steps:
            pass
        if not all(map(cache.read, compiler.loaded)):
            raise InputError(cache.advice())
    return cache.folder()
