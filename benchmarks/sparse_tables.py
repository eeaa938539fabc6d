"""Sparse tables: L1 paths against liblinear, and the time and memory of each kind of fit."""

import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
from engine_tools import duration, main, show, timed
from scipy import sparse
from sklearn.svm import LinearSVC
from smooth import liblinear_path, time_to_reach

import plmodels
from plmodels import Problem

SHAPE, DENSITY, TRUE_FEATURES = (4000, 10_000), 0.004, 300


def _table(seed, shape=SHAPE):
    """(X, a noisy score)"""
    random = np.random.default_rng(seed)
    X = sparse.random_array(shape, density=DENSITY, rng=random, format="csr")
    return X, X[:, :TRUE_FEATURES] @ random.normal(0, 5, TRUE_FEATURES) + random.logistic(size=shape[0])


def _squared_hinge_path(X, y, lambdas, tolerance):
    peer = partial(LinearSVC, "l1", tol=tolerance, fit_intercept=False, max_iter=10_000)
    return [peer(C=1 / (lam * len(y))).fit(X, y).coef_[0] for lam in lambdas]


def paths(options):
    rows = []
    for shape in (SHAPE, (40_000, 10_000)):
        X, score = _table(options.seed, shape)
        y = np.sign(score)
        for loss, slope, peer in (
            ("logistic", 0.5, liblinear_path),
            ("squared-hinge", 2, _squared_hinge_path),
        ):
            lambdas = slope * np.abs(y @ X).max() / len(y) * np.geomspace(1, 0.05, 20)
            problem = partial(Problem, X, y, loss, "l1", intercept=False)
            ours, path = timed(
                lambda problem=problem, grid=lambdas: plmodels.path(problem(), grid, threads=1)
            )
            theirs = time_to_reach(path, partial(peer, X, y, lambdas))
            most = len(path[-1].selected)
            rows.append(
                [
                    "{:,} × {:,}".format(*shape),
                    loss,
                    most,
                    *map(duration, (theirs, ours)),
                    f"{theirs / ours:.1f}×",
                ]
            )
    show(["Data", "Loss", "Features at the end", "liblinear", "Ours", "Ratio"], rows)


def fits(options):
    X, score = _table(options.seed)
    y, classes = np.sign(score), np.digitize(score, [-1, 1])

    def solved(y, loss, penalty, lam, **more):
        return lambda: plmodels.solve(Problem(X, y, loss, penalty, lam), time_limit=20, **more)

    work = {
        "logistic, l1": solved(y, "logistic", "l1", 4e-4),
        "squared, l1": solved(score, "squared", "l1", 3e-3),
        "three classes, logistic, l1": solved(classes, "logistic", "l1", 4e-4),
        "hinge, l1": solved(y, "hinge", "l1", 1.2e-3),
        "hinge, l1, a smaller λ": solved(y, "hinge", "l1", 8e-4),
        "logistic, l2": solved(y, "logistic", "l2", 1e-4),
        "hinge, l2": solved(y, "hinge", "l2", 1e-3),
        "logistic, l0l1, local": solved(y, "logistic", "l0l1", 1e-3, method="local"),
        "`tune`": lambda: plmodels.tune(Problem(X, y)).solution,
    }
    work["logistic, l1"]()
    rows = []
    for name, fit in work.items():
        started = time.perf_counter()
        solution = fit()
        seconds = time.perf_counter() - started
        tracemalloc.start()
        fit().predict(X)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        rows.append([name, solution.status, len(solution.selected), duration(seconds), f"{megabytes:.0f}"])
    show(["Fit", "Status", "Features", "Time", "Peak MB"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(__doc__, {"paths": paths, "fits": fits})
