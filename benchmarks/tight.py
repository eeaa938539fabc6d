"""`tight`, from the problem to a verified answer, against the published p-binary model with M = 1000.

The peer is HiGHS on the published model, with its default settings at the same gap, solve time only. A
squared loss, which HiGHS cannot take with binaries, goes through our outer approximation instead. A peer
stopped at the time limit counts with the time it used, which understates the ratio.

python benchmarks/tight.py [SECONDS]
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import highspy

import plmodels

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cases import cases, problem_of

LIMIT = float(sys.argv[1]) if len(sys.argv) > 1 else 60.0


def published(problem: plmodels.Problem) -> tuple[float, bool]:
    problem = problem.replace(big_m=1000)
    if problem.loss == "squared":
        solution = plmodels.solve(problem, "highs", "p-binary", LIMIT)
        return solution.seconds, solution.proved
    highs = highspy.Highs()
    highs.silent()
    with tempfile.TemporaryDirectory() as folder:
        plmodels.export(problem, f"{folder}/model.lp", "p-binary")
        highs.readModel(f"{folder}/model.lp")
    highs.setOptionValue("mip_rel_gap", 1e-6)
    highs.setOptionValue("time_limit", LIMIT)
    started = time.perf_counter()
    highs.run()
    return time.perf_counter() - started, highs.getModelStatus() == highspy.HighsModelStatus.kOptimal


plmodels.solve(problem_of(cases("small")[0]), "highs")  # imports are not what is measured
print("| Case | λ | p-binary, s | tight, s | Ratio |\n|---|---|---|---|---|")
ratios = []
for case in cases("medium"):
    ours = plmodels.solve(problem_of(case), "highs", "tight")
    assert ours.status == "optimal" and abs(ours.objective / case["objective"] - 1) < 1e-6, case
    seconds, finished = published(problem_of(case))
    ratios.append(seconds / ours.seconds)
    more = "" if finished else "> "
    figures = f"{more}{seconds:.1f} | {ours.seconds:.1f} | {more}{ratios[-1]:.1f}"
    print(f"| {case['path'].stem} | {case['lambda']} | {figures} |", flush=True)
print(f"| Geometric mean | | | | {geometric_mean(ratios):.1f} |")
