"""Long checks of the claims: against enumeration in rational arithmetic, and one route against the other."""

import sys
from collections import Counter
from functools import partial

from engine_tools import ROOT, main, show
from joblib import Parallel, delayed

sys.path.append(str(ROOT / "tests"))
import precise_oracle
from enumeration import awkward_problem
from exact_oracle import optimum
from hard_numbers import hard_problem, templates_alone, verdict

import plmodels
from plmodels import mip

COUNT, OUTSIDE_COUNT, SMOOTH_COUNT = 5000, 500, 500
OUTCOMES = ("proved", "unproved", "beyond doubles")


def _verdicts(seed, solvers):
    problem = hard_problem(seed)
    solves = {}
    for solver in solvers:
        solves[solver] = partial(plmodels.solve, problem, solver, time_limit=60)
        if solver != "auto":
            solves[f"{solver}, with no hand-over"] = partial(templates_alone, problem, solver)
    truth, verdicts = optimum(problem), {}
    for route, solve in solves.items():
        try:
            verdicts[route] = verdict(solution, truth) if (solution := solve()) else "unproved"
        except Exception as error:
            verdicts[route] = repr(error)
    return verdicts


def _judge(seeds, solvers):
    results = Parallel(2)(delayed(_verdicts)(seed, solvers) for seed in seeds)
    rows = []
    for route in results[0]:
        tally = Counter(result[route] for result in results)
        counts = [tally[outcome] for outcome in OUTCOMES]
        rows.append([route, tally.total(), *counts, tally.total() - sum(counts)])
    show(
        ["Solver", "Problems", "Proved", "Unproved", "Unproved, beyond doubles", "False claims or errors"],
        rows,
    )
    for seed, result in zip(seeds, results, strict=True):
        for route, outcome in result.items():
            if outcome not in OUTCOMES:
                print(f"seed {seed}, {route}: {outcome}")


def exact(options):
    _judge(range(options.seed, options.seed + COUNT), ["auto"])


def outside(options):
    installed = [info.name for info in mip.solvers() if info.available]
    _judge(range(options.seed, options.seed + OUTSIDE_COUNT), installed)


def _smooth_verdict(seed):
    return precise_oracle.verdict(plmodels.solve(precise_oracle.hard_smooth(seed), time_limit=3))


def smooth(options):
    seeds = range(options.seed, options.seed + SMOOTH_COUNT)
    verdicts = Parallel(2)(map(delayed(_smooth_verdict), seeds))
    tally = Counter(verdicts)
    counts = [tally["proved"], tally["unproved"]]
    show(
        ["Problems", "Proved", "Unproved in 3 s", "False claims"],
        [[len(seeds), *counts, len(seeds) - sum(counts)]],
    )
    for seed, outcome in zip(seeds, verdicts, strict=True):
        if outcome not in OUTCOMES:
            print(f"seed {seed}: {outcome}")


def routes(options):
    """Problems too large to enumerate."""
    judged = wrong = 0
    for seed in range(options.seed, options.seed + 400):
        problem = awkward_problem(seed, (10, 50), (4, 9))
        ours, theirs = plmodels.solve(problem, "native"), templates_alone(problem, "highs")
        if theirs and theirs.status in ("optimal", "infeasible"):
            judged += 1
            if ours.status != theirs.status or abs(ours.objective - theirs.objective) > 1e-6 * ours.objective:
                wrong += 1
                print(f"seed {seed}: {ours.status} {ours.objective} against {theirs.objective}")
    show(["Proved by HiGHS", "Disagreements"], [[judged, wrong]])


if __name__ == "__main__":
    main(__doc__, {"exact": exact, "outside": outside, "smooth": smooth, "routes": routes})
