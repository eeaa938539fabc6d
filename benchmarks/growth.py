"""How time and memory grow with the rows and the classes, and how soon a limit ends a large solve.

python benchmarks/growth.py [tall] [losses] [classes] [limits] [--seed N]

Each figure comes from a process of its own. Memory is that process's peak, less what it held with the data
alone. A star marks a solve that ended without a proof.
"""

import multiprocessing
import os
import resource
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from engine_tools import duration, main, show, timed

import plmodels
from plmodels.losses import LOSSES, loss_type

SEEDS, TRUE_FEATURES = 3, 5
TIME_LIMIT, SHORT_LIMIT = 40.0, 1.0


class Case(NamedTuple):
    loss: str
    penalty: str
    rows: int
    columns: int
    classes: int = 2
    method: str = "exact"

    def __str__(self):
        classes = f", {self.classes} classes" * (self.classes > 2)
        method = f", {self.method}" * (self.method != "exact")
        return f"{self.loss}, {self.penalty}, {self.rows:,} × {self.columns:,}{classes}{method}"

    def problem(self, seed):
        """Independent columns. A seed gives the same true coefficients at every size."""
        random = np.random.default_rng(seed)
        shape = (TRUE_FEATURES, self.classes)
        true = random.uniform(0.5, 1.5, shape) * random.choice([-1, 1], shape)
        X = random.normal(size=(self.rows, self.columns))
        scores = X[:, :TRUE_FEATURES] @ true
        noisy = scores + random.normal(size=scores.shape)
        if self.classes > 2:
            y = noisy.argmax(axis=1)
        elif self.loss == "poisson":
            y = random.poisson(np.exp(0.3 * scores[:, 0]))
        else:
            y = noisy[:, 0] > 0 if loss_type(self.loss).labelled else noisy[:, 0]
        return plmodels.Problem(X, y, self.loss, self.penalty, 0.01)

    def solve(self, problem, **limits):
        return plmodels.solve(problem, method=self.method, threads=1, **limits)

    def warm_up(self):
        self.solve(self._replace(rows=600, columns=min(self.columns, 50)).problem(0), work_limit=0.3)


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    proved: bool

    def __str__(self):
        return duration(self.seconds) + "*" * (not self.proved)


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _costs(case, seeds):
    case.warm_up()
    costs, before = [], None
    for seed in seeds:
        problem = case.problem(seed)
        before = before or _peak_megabytes()
        seconds, solution = timed(lambda: case.solve(problem, time_limit=TIME_LIMIT), 1, 3, False)  # noqa: B023
        costs.append(Cost(seconds, _peak_megabytes() - before, solution.proved))
        problem = solution = None
    return costs


def _overrun(case, seed, by_signal):
    """(seconds past the limit or the signal, the objective over that of a model with no features)"""
    case.warm_up()
    problem, timer = case.problem(seed), threading.Timer(SHORT_LIMIT, os.kill, (os.getpid(), signal.SIGINT))
    if by_signal:
        timer.start()
    started = time.perf_counter()
    solution = case.solve(problem, time_limit=None if by_signal else SHORT_LIMIT)
    late = time.perf_counter() - started - SHORT_LIMIT
    timer.cancel()
    return late, solution.objective / plmodels.solution.least_fit(problem).objective


def apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(work, *arguments).result()
        pool.terminate_workers()  # a step that was left behind would slow the next figure
    return result


def growth(cases, sizes, seeds):
    rows = []
    for case in cases:
        by_size = [apart(_costs, case._replace(rows=size), seeds) for size in sizes]
        worst = max(b.seconds / a.seconds for each in zip(*by_size, strict=True) for a, b in pairwise(each))
        times = (", ".join(map(str, costs)) for costs in by_size)
        rows.append(
            [f"{case.loss}, {case.penalty}", *times, f"{worst:.0f}×", f"{by_size[-1][0].megabytes:.0f}"]
        )
    header = [f"{cases[0].columns} features", *(f"{size:,} rows" for size in sizes)]
    show([*header, "Worst step", "MB at the last"], rows)


def tall(options):
    """Kinked losses up to a million rows."""
    sizes, seeds = (10_000, 100_000, 1_000_000), range(options.seed, options.seed + SEEDS)
    growth([Case("hinge", penalty, 0, 50) for penalty in ("l0l1", "l1")], sizes, seeds)
    growth([Case(loss, "l0l1", 0, 50) for loss in ("absolute", "quantile")], sizes, seeds[:1])


def losses(options):
    """Every loss at the papers' size, and at ten, a hundred and a thousand times the rows."""
    seeds = range(options.seed, options.seed + SEEDS)
    growth([Case(loss, "l0l1", 0, 10) for loss in LOSSES], (200, 2000, 20_000, 200_000), seeds)


def classes(options):
    kinds = (("hinge", "l1"), ("hinge", "supnorm"), ("logistic", "l1"))
    cases = [Case(*kind, 20_000, 50, count) for kind in kinds for count in (12, 20)]
    costs = [apart(_costs, case, [options.seed])[0] for case in cases]
    rows = [[case, cost, f"{cost.megabytes:.0f}"] for case, cost in zip(cases, costs, strict=True)]
    show(["Case", "Time", "MB"], rows)


def limits(options):
    cases = [
        Case("hinge", "l0l1", 1_000_000, 50),
        Case("hinge", "l2", 3000, 2000),
        Case("hinge", "scad", 3000, 400, method="lqa"),
        Case("hinge", "scad", 3000, 400),
        Case("hinge", "l0l1", 20_000, 50, 20),
        Case("logistic", "l2", 2000, 10_000),
        Case("squared", "l2", 20_000, 2000),
        Case("squared", "l0l1", 10_000, 3000),
    ]
    rows = []
    for case in cases:
        results = [apart(_overrun, case, options.seed, by_signal) for by_signal in (False, True)]
        rows.append([case, *(f"{figure:.2f}" for result in results for figure in result)])
    objective = "Objective over the empty model's"
    show(["Case", f"Seconds past a limit of {SHORT_LIMIT:g}", objective, "Past Ctrl-C", objective], rows)


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (tall, losses, classes, limits)})
