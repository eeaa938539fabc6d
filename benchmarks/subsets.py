"""The best subsets of each size, against lmSubsets, leaps, OKRidge, CPLEX and Gurobi.

lmSubsets and leaps need `Rscript`. OKRidge needs its own environment: name that Python in OKRIDGE_PYTHON.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import peers
from engine_tools import ROOT, duration, geometric_mean, main, read_table, show, timed

import plmodels
from plmodels import Problem

sys.path.append(str(ROOT / "tests"))
import subset_oracle

PEER_SECONDS = 20.0
TIMES_OURS = 25  # a peer that is stopped has had at least this
ONE_THREAD = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

IN_R = """
suppressMessages({{library(lmSubsets); library(leaps)}})
table <- matrix(readBin("{file}", "double", {cells}), {rows}, byrow = TRUE)
colnames(table) <- paste0("x", seq_len(ncol(table)))
x <- table[, -ncol(table)]; y <- table[, ncol(table)]
seconds <- c()
while (length(seconds) < 5 && sum(seconds) < 1) seconds <- c(seconds, system.time(fit <- {call})[["elapsed"]])
cat(format(c(median(seconds), {sums}), digits = 15))
"""
IN_OKRIDGE = """
import sys, time, numpy as np
from okridge.tree import BNBTree
table = np.fromfile("{file}").reshape({rows}, -1)
X, y = np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()
started = time.perf_counter()
_, w, gap, *_ = BNBTree(X=X, y=y, lambda2={ridge}).solve(k={size}, gap_tol=1e-4, time_limit={limit})
print(time.perf_counter() - started, gap, np.square(y - X @ w).sum() + {ridge} * w @ w)
"""


def _outside(command, script, X, y, stop_after, **words):
    """The numbers on the last line that a script prints; None if it is stopped."""
    with tempfile.TemporaryDirectory() as folder:
        file, table = Path(folder, "table"), np.column_stack((X, y))
        table.tofile(file)
        Path(folder, "script").write_text(script.format(file=file, cells=table.size, rows=len(y), **words))
        try:
            run = subprocess.run(
                [command, Path(folder, "script")],
                capture_output=True,
                text=True,
                check=True,
                timeout=stop_after,
                env=ONE_THREAD,
            )
        except subprocess.TimeoutExpired:
            return None
    return np.array(run.stdout.splitlines()[-1].split(), float)


def _subsets(X, y, sizes=None, best=1, criterion=None, **settings):
    solutions = plmodels.subsets(Problem(X, y, **settings), sizes, best, criterion=criterion, threads=1)
    assert all(each.proved for each in solutions)
    return solutions


def _against_r(name, X, y, ours, call, sums="na.omit(fit$submodel$RSS)"):
    """(a row of the table, the ratio). Every sum of squares must equal the peer's."""
    seconds, solutions = timed(ours)
    limit = max(PEER_SECONDS, TIMES_OURS * seconds)
    theirs = _outside("Rscript", IN_R, X, y, limit + 1, call=call, sums=sums)
    if theirs is not None:
        np.testing.assert_allclose(
            [len(y) * each.loss for each in solutions], theirs[1 : 1 + len(solutions)], rtol=1e-6
        )
    over, peer = ("over ", limit) if theirs is None else ("", theirs[0])
    return [name, over + duration(peer), duration(seconds), f"{over}{peer / seconds:.0f}×"], peer / seconds


def _neighbours(random, n, p, correlation):
    X = random.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return X


def _half_true(random, p, kind, n=1000):
    X = _neighbours(random, n, p, 0.7 * (kind == "neighbours 0.7"))
    if kind == "all pairs 0.7":
        X = np.sqrt(0.3) * X + np.sqrt(0.7) * random.normal(size=(n, 1))
    return X, X[:, random.permutation(p)[: p // 2]].sum(axis=1) + random.normal(size=n)


def sizes(options):
    random = np.random.default_rng(options.seed)
    kinds = {"uncorrelated": (40, 50, 60), "neighbours 0.7": (40, 50), "all pairs 0.7": (40, 45)}
    cases = [(f"p = {p}, {kind}", *_half_true(random, p, kind), p) for kind in kinds for p in kinds[kind]]
    for file, largest in (("diabetes64.csv.gz", 9), ("communities_crime.csv", 6)):
        cases.append(
            (f"{file.partition('.')[0]}, to size {largest}", *read_table(options.data / file), largest)
        )
    rows, ratios = [], []
    for name, X, y, largest in cases:
        rows.append([name])
        for best in (1, 10):
            call = f"lmSubsets(x, y, nmin = 2, nmax = {largest + 1}, nbest = {best})"
            row, ratio = _against_r(name, X, y, partial(_subsets, X, y, range(1, largest + 1), best), call)
            rows[-1] += row[1:]
            ratios.append(ratio)
        print(*rows[-1], file=sys.stderr)
    rows.append(
        [
            "Geometric mean",
            "",
            "",
            f"{geometric_mean(ratios[::2]):.0f}×",
            "",
            "",
            f"{geometric_mean(ratios[1::2]):.0f}×",
        ]
    )
    show(["Every size", "lmSubsets", "Ours", "Ratio", "The 10 best: lmSubsets", "Ours", "Ratio"], rows)


def bic(options):
    random, rows = np.random.default_rng(options.seed), []
    for p in (100, 200):
        X, y = _half_true(random, p, "uncorrelated")
        for best in (1, 20):
            ours, call = partial(_subsets, X, y, None, best, "bic"), f"lmSelect(x, y, nbest = {best})"
            name, sums = f"p = {p}, the {best} best".replace(" 1 ", " "), f"deviance(fit, best = 1:{best})"
            rows.append(_against_r(name, X, y, ours, call, sums)[0])
    show(["By BIC", "lmSubsets", "Ours", "Ratio"], rows)


def leaps(options):
    rows = []
    for file in ("hitters.csv", "prostate.csv"):
        problem = plmodels.read(options.data / file, drop_missing=True)
        X, y = problem.X, problem.sample.y
        call = f"regsubsets(x, y, nvmax = {X.shape[1]}, nbest = 5)"
        row = _against_r(file, X, y, partial(_subsets, X, y, None, 5), call, "summary(fit)$rss")[0]
        rows.append([file, "all equal", row[2]])
    show(["The 5 best of each size", "Against leaps", "Ours"], rows)


def okridge(options):
    """Its own design: every (p / 10)th coefficient is 1, the signal has five times the noise's variance."""
    random, rows, ridge, size = np.random.default_rng(options.seed), [], 0.001, 10
    for p, correlation in ((1000, 0.5), (1000, 0.9), (3000, 0.5), (3000, 0.9)):
        X = _neighbours(random, 2 * p, p, correlation)
        signal = X[:, p // size - 1 :: p // size].sum(axis=1)
        y = signal + random.normal(size=2 * p) * signal.std() / np.sqrt(5)
        settings = {"max_features": size, "ridge": ridge / len(y), "intercept": False}
        seconds, ours = timed(partial(_capped, X, y, 1e-4, **settings))
        plain = timed(partial(np.linalg.lstsq, X, y), warm=False)[0]
        limit = max(PEER_SECONDS, TIMES_OURS * seconds)
        peer, gap, objective = _outside(
            os.environ["OKRIDGE_PYTHON"], IN_OKRIDGE, X, y, None, ridge=ridge, size=size, limit=limit
        )
        assert ours.status == "optimal" and ours.objective * len(y) <= objective * (1 + 1e-4)
        over, short = ("over ", f", gap {gap:.1%}") if gap > 1e-4 else ("", "")
        rows.append(
            [
                f"10 of {p}, correlated {correlation}",
                duration(peer) + short,
                duration(seconds),
                f"{over}{peer / seconds:.0f}×",
            ]
        )
        rows[-1].append(f"{seconds / plain:.2f}")
    show(["n = 2p", "OKRidge", "Ours", "Ratio", "Ours over `lstsq`"], rows)


def _capped(X, y, gap=1e-6, **settings):
    return plmodels.solve(Problem(X, y, **settings), gap=gap, threads=1)


def capped(options):
    """Each medium case, capped at the size of its penalised optimum, and at two more."""
    reference, cases, rows, ratios = ROOT / "tests" / "reference", {}, [], []
    for case in json.loads((reference / "optima.json").read_text()):
        if case["group"] == "medium" and case["loss"] != "squared":
            X, y = read_table(reference / case["file"])
            size = len(_capped(X, y, loss=case["loss"], lam=case["lambda"], epsilon=0).selected)
            cases |= {(Path(case["file"]).stem, case["loss"], cap): (X, y) for cap in (size, size + 2)}
    for (name, loss, cap), (X, y) in cases.items():
        seconds, ours = timed(partial(_capped, X, y, loss=loss, max_features=cap, lam=0, epsilon=0))
        peer = peers.fastest(ours.problem, 3 * PEER_SECONDS)
        peers.check(ours, peer)
        ratios.append(peer.seconds / seconds)
        over = "" if peer.proved else "over "
        rows.append(
            [f"{name}, {loss}", cap, f"{over}{duration(peer.seconds)} ({peer.peer})", duration(seconds)]
        )
        rows[-1].append(f"{over}{ratios[-1]:.0f}×")
    rows.append(["Geometric mean", "", "", "", f"{geometric_mean(ratios):.0f}×"])
    show(["Case", "Cap", "Faster peer", "Ours", "Ratio"], rows)


def tables(options):
    rows = []
    for name, file, sizes, settings in (
        ("riboflavin, the best 3 of 4088", "riboflavin.csv.gz", [3], {}),
        ("saheart, logistic, every size", "saheart.csv", None, {"loss": "logistic"}),
        ("credit, logistic, every size", "credit.csv.gz", None, {"loss": "logistic"}),
        ("the same by whole factors", "credit.csv.gz", None, {"loss": "logistic", "whole_factors": True}),
    ):
        problem = plmodels.read(options.data / file, drop_missing=True, **settings)
        seconds, solutions = timed(partial(plmodels.subsets, problem, sizes, threads=1))
        rows.append(
            [name, f"{sum(each.proved for each in solutions)} of {len(solutions)}", duration(seconds)]
        )
    show(["Problem", "Proved", "Ours"], rows)


def check(options):
    rows = []
    for loss in subset_oracle.LOSSES:
        count, wrong = 2000 if loss == "squared" else 100, []
        for seed in range(options.seed, options.seed + count):
            problem, best = (
                subset_oracle.random_problem(seed, loss, 8 if loss == "squared" else 5),
                1 + seed % 4,
            )
            try:
                subset_oracle.check(problem, plmodels.subsets(problem, best=best), best)
            except AssertionError:
                wrong.append(seed)
        rows.append([loss, count, f"wrong at seeds {wrong}" if wrong else "all agree"])
    false = [
        seed for seed in range(options.seed, options.seed + 5000) if subset_oracle.enumeration_faults(seed)
    ]
    rows.append(
        ["the enumeration's bounds, on hard numbers", 5000, f"too high at {false}" if false else "all hold"]
    )
    outcomes = Counter(
        f"false at seed {seed}" if faults else "proved" if proved else "not all proved"
        for seed in range(options.seed, options.seed + 1000)
        for faults, proved in [subset_oracle.exact_faults(seed)]
    )
    rows.append(
        ["squared, on hard numbers", 1000, ", ".join(f"{count} {what}" for what, count in outcomes.items())]
    )
    show(["Loss", "Problems", "Against enumeration"], rows)


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (sizes, bic, leaps, okridge, capped, tables, check)})
