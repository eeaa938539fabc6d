"""Rules on which features may be in: against the same fit without them, and against CPLEX and Gurobi."""

import json
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import peers
from engine_tools import ROOT, duration, geometric_mean, main, read_table, show, timed

import plmodels
from plmodels import Problem

sys.path.append(str(ROOT / "tests"))
from random_rules import random_case, solved

CHECKED, CHECKED_ON_TEMPLATES = 2000, 300
PEER_SECONDS = 120.0


def _solve(X, y, **settings):
    return plmodels.solve(Problem(X, y, **settings), threads=1)


def _medium_cases():
    reference = ROOT / "tests" / "reference"
    for case in json.loads((reference / "optima.json").read_text()):
        if case["group"] == "medium":
            X, y = read_table(reference / case["file"])
            name = f"{Path(case['file']).stem}, {case['loss']}, λ = {case['lambda']:g}"
            yield name, partial(_solve, X, y, loss=case["loss"], lam=case["lambda"], epsilon=0)


def _exclusion(free, random):
    """Two features of the free optimum exclude each other."""
    return {"at_most_one": [random.permutation(free.selected)[:2]]}


def _costs_and_groups(free, random):
    """Half of the features in groups of two or three, and two thirds of what the free optimum spends."""
    p = len(free.support)
    order, ends = random.permutation(p)[: p // 2], np.cumsum(random.integers(2, 4, p))
    cost = random.integers(1, 10, p)
    groups = [each for each in np.split(order, ends[ends < len(order)]) if len(each) > 1]
    return {"groups": groups, "cost": cost, "spending_cap": round(2 / 3 * cost @ free.support)}


def _against_peers(solution, seconds):
    """(the peer's time, the ratio). A peer that runs out of time is counted at its limit."""
    result = peers.fastest(solution.problem, PEER_SECONDS)
    peers.check(solution, result)
    return (
        f"{'' if result.proved else 'over '}{duration(result.seconds)} ({result.peer})",
        result.seconds / seconds,
    )


def medium(options):
    random, rows, figures = np.random.default_rng(options.seed), [], []
    for name, solve in _medium_cases():
        plain, free = timed(solve)
        (one, excluded), (other, grouped) = (
            timed(partial(solve, **rules(free, random))) for rules in (_exclusion, _costs_and_groups)
        )
        assert min(excluded.objective, grouped.objective) >= free.bound
        (first, first_ratio), (second, second_ratio) = (
            _against_peers(excluded, one),
            _against_peers(grouped, other),
        )
        figures.append((one / plain, first_ratio, second_ratio))
        rows.append(
            [name, duration(plain), duration(one), f"{one / plain:.1f}", first, f"{first_ratio:.0f}×"]
        )
        rows[-1] += [duration(other), second, f"{second_ratio:.0f}×"]
    slower, first_ratio, second_ratio = map(geometric_mean, np.transpose(figures))
    rows.append(
        ["Geometric mean", "", "", f"{slower:.1f}", "", f"{first_ratio:.0f}×", "", "", f"{second_ratio:.0f}×"]
    )
    header = ["Case", "No rule", "An exclusion", "Over no rule", "Faster peer", "Ratio"]
    show([*header, "Costs and groups", "Faster peer", "Ratio"], rows)


def _read_and_solve(path, **settings):
    problem = plmodels.read(path, standardize=True, **settings)
    return timed(lambda: plmodels.solve(problem.replace(X=problem.X), threads=1))


def tables(options):
    pairs = {"degree": 2, "interactions": True, "hierarchy": True, "lam": 25}
    seconds, solution = _read_and_solve(ROOT / "data/diabetes.csv", **pairs)
    peer, ratio = _against_peers(solution, seconds)
    size = f"{len(solution.selected)} of {len(solution.support)} features"
    rows = [
        [
            "diabetes, all pairs and squares under hierarchy, λ = 25",
            size,
            solution.status,
            duration(seconds),
            peer,
            f"{ratio:.0f}×",
        ]
    ]
    if (ames := options.data / "ames.csv.gz").exists():
        seconds, solution = _read_and_solve(ames, whole_factors=True, max_features=5)
        size = f"5 of {solution.problem.rules.group_count} columns ({len(solution.support)} features)"
        rows.append(["Ames by whole factors", size, solution.status, duration(seconds), "", ""])
    show(["Problem", "Selected", "Status", "Ours", "Faster peer", "Ratio"], rows)


def check(options):
    rows = []
    for solver, count in (("auto", CHECKED), ("highs", CHECKED_ON_TEMPLATES)):
        tally = Counter()
        for seed in range(options.seed, options.seed + count):
            case = random_case(seed, own_rows=seed % 4 == 0)
            solution = solved(case, solver)
            tally[solution.status if case.agrees(solution) else f"wrong at seed {seed}"] += 1
        rows.append(
            [solver, count, ", ".join(f"{number} {status}" for status, number in tally.most_common())]
        )
    show(["Solver", "Problems", "Outcomes"], rows)


if __name__ == "__main__":
    main(__doc__, {"medium": medium, "tables": tables, "check": check})
