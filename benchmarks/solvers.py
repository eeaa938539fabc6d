"""Every solver and formulation on the reference cases, with the objectives checked.

python benchmarks/solvers.py [GROUP ...] [--reference FOLDER] [--solver S] [--formulation F] [--time-limit S]
"""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean

import plmodels
from plmodels import mip
from plmodels.errors import LicenceError

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cases import REFERENCE, cases, problem_of

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("groups", nargs="*", default=["small", "trap"])
parser.add_argument("--reference", type=Path, default=REFERENCE)
parser.add_argument("--solver", action="append")
parser.add_argument("--formulation")
parser.add_argument("--time-limit", type=float, default=60)
options = parser.parse_args()
chosen = [case for case in cases(*options.groups, folder=options.reference) if case["path"].exists()]
plmodels.solve(problem_of(cases("small")[0]), "highs")  # imports are not what is measured

print(
    "| Solver | Formulation | Proved and right | Seconds, geometric mean | Slowest |\n|---|---|---|---|---|"
)
for solver in options.solver or [info.name for info in mip.solvers() if info.available]:
    for formulation in [options.formulation] if options.formulation else ["3p-binary", "p-binary", "tight"]:
        right, seconds = 0, []
        for case in chosen:
            try:
                solution = plmodels.solve(problem_of(case), solver, formulation, options.time_limit)
            except LicenceError:  # too large for a size-limited edition
                continue
            if solution.proved and abs(solution.objective / case["objective"] - 1) > 1e-6:
                sys.exit(f"Wrong optimum from {formulation} on {solver}: {case}")
            right += solution.proved
            seconds.append(solution.seconds)
        times = f"{geometric_mean(seconds):.2f} | {max(seconds):.1f}"
        print(f"| {solver} | {formulation} | {right} of {len(seconds)} | {times} |", flush=True)
