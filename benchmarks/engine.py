"""The native engine against CPLEX, Gurobi, least squares and El0ps. Our times include stating the problem."""

import json
import tracemalloc
from functools import partial

import numpy as np
import peers
from engine_tools import ROOT, duration, geometric_mean, main, read_table, show, timed

import plmodels
from plmodels import Problem
from plmodels.studies import designs

LAMBDAS = np.geomspace(1e-4, 1, 40)
TABLES = {
    "1, separable": (designs.separable, "hinge"),
    "2, overlapping": (designs.overlapping, "hinge"),
    "3, cubic": (designs.cubic, "hinge"),
    "4, absolute": (designs.linear, "absolute"),
    "5, squared": (designs.linear, "squared"),
}
SAMPLES = 3
# (file, rows, columns, loss, λ): as large as the peers' free editions take.
REAL = [
    ("wdbc.csv", 285, 30, "hinge", 0.03),
    ("ionosphere.csv", 200, 34, "hinge", 0.04),
    ("hitters.csv", 263, 16, "absolute", 2.0),
    ("communities_crime.csv", 300, 40, "absolute", 0.003),
    ("communities_crime.csv", 1994, 39, "squared", 0.0003),
]


def solve(X, y, threads, **settings):
    return plmodels.solve(Problem(X, y, **settings), threads=threads)


def path(X, y, loss, threads):
    return plmodels.path(Problem(X, y, loss), LAMBDAS, threads=threads)


def paths(options):
    rows, ratios = [], []
    for name, (design, loss) in TABLES.items():
        ours, theirs = np.zeros(2), dict.fromkeys(peers.PEERS, 0.0)
        for sample in range(SAMPLES):
            X, y = design(200, options.seed + sample)
            for threads in (1, 2):
                seconds, solutions = timed(partial(path, X, y, loss, threads), threads)
                ours[threads - 1] += seconds / SAMPLES
            for peer in theirs:
                for solution in solutions:
                    result = peers.run(peer, solution.problem)
                    peers.check(solution, result)
                    theirs[peer] += result.seconds / SAMPLES
        ratios.append(min(theirs.values()) / ours)
        rows.append([name, *map(duration, [*theirs.values(), *ours]), *(f"{r:.0f}×" for r in ratios[-1])])
    rows.append(
        ["Geometric mean", "", "", "", "", *(f"{geometric_mean(r):.0f}×" for r in np.transpose(ratios))]
    )
    show(["Table", *peers.PEERS, "Ours, 1 thread", "2 threads", "Ratio, 1 thread", "2 threads"], rows)


def _single_fits(options):
    reference = ROOT / "tests" / "reference"
    for case in json.loads((reference / "optima.json").read_text()):
        if case["group"] == "medium":
            path = reference / case["file"]
            yield path.stem, *read_table(path), {"loss": case["loss"], "lam": case["lambda"]}
    random = np.random.default_rng(options.seed)
    for file, n, p, loss, lam in REAL:
        if (options.data / file).exists():
            X, y = read_table(options.data / file)
            rows, columns = random.permutation(len(X))[:n], random.permutation(X.shape[1])[:p]
            settings = {"loss": loss, "lam": lam, "standardize": True}
            yield f"{file[:-4]} (drawn)", X[rows][:, columns], y[rows], settings


def medium(options):
    rows, ratios = [], []
    for name, X, y, settings in _single_fits(options):
        (one, solution), (two, _) = (timed(partial(solve, X, y, t, **settings), t) for t in (1, 2))
        result = peers.fastest(solution.problem)
        peers.check(solution, result)
        ratios.append((result.seconds / one, result.seconds / two))
        case = f"{name}, {X.shape[0]} × {X.shape[1]}, {settings['loss']}, λ = {settings['lam']:g}"
        times = [f"{duration(result.seconds)} ({result.peer})", duration(one), duration(two)]
        rows.append([case, *times, *(f"{ratio:.0f}×" for ratio in ratios[-1])])
    rows.append(["Geometric mean", "", "", "", *(f"{geometric_mean(r):.0f}×" for r in np.transpose(ratios))])
    show(["Case", "Faster peer", "Ours, 1 thread", "2 threads", "Ratio, 1 thread", "2 threads"], rows)


def large(options):
    rows = []
    X, y = designs.linear(5000, options.seed, p=1000)
    for threads in (1, 2):
        fit = partial(solve, X, y, threads, loss="squared", lam=0.02)
        (ours, solution), (theirs, _) = timed(fit, threads), timed(partial(np.linalg.lstsq, X, y), threads)
        tracemalloc.start()
        fit()
        memory = (tracemalloc.get_traced_memory()[1] + X.nbytes) / 1e6
        tracemalloc.stop()
        outcome = f"{ours / theirs:.2f} of its time; {solution.status}; {memory:.0f} MB of arrays"
        rows.append(
            [
                "Squared, 5000 × 1000, λ = 0.02",
                threads,
                duration(ours),
                f"`lstsq`: {duration(theirs)}",
                outcome,
            ]
        )
    X, y = designs.linear(200, options.seed, p=100)
    fits = [timed(partial(solve, X, y, threads, loss="absolute", lam=0.1), threads) for threads in (1, 2)]
    results = [peers.run(peer, fits[0][1].problem, 100 * fits[0][0]) for peer in peers.PEERS]
    for result in results:
        peers.check(fits[0][1], result)
    result = min(results, key=lambda each: (not each.proved, each.seconds if each.proved else -each.bound))
    unproved = f", stopped {1 - result.bound / result.objective:.0%} from a proof"
    theirs = f"{result.peer}: {duration(result.seconds)}{'' if result.proved else unproved}"
    for threads, (ours, _) in enumerate(fits, start=1):
        ratio = f"{'' if result.proved else 'over '}{result.seconds / ours:.0f}×"
        rows.append(["Absolute, 200 × 100, λ = 0.1", threads, duration(ours), theirs, ratio])
    show(["Work", "Threads", "Ours", "Peer", "Result"], rows)


def cores(options):
    X, y = read_table(ROOT / "data" / "wdbc.csv")
    fit = partial(solve, X, y, lam=0.007, standardize=True)
    (one, first), (two, second) = (timed(partial(fit, threads), threads) for threads in (1, 2))
    assert first.proved and np.array_equal(first.coef, second.coef)
    row = ["wdbc, 569 × 30, hinge, λ = 0.007", first.nodes, duration(one), duration(two), f"{one / two:.2f}×"]
    show(["Case", "Nodes", "1 thread", "2 threads", "Speed-up"], [row])


if __name__ == "__main__":
    main(__doc__, {"paths": paths, "medium": medium, "cores": cores, "large": large})
