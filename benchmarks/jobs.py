"""One job against two on a long tuning run, with the start of the workers counted. Takes about two minutes.

python benchmarks/jobs.py [EFFORT]
"""

import sys
from pathlib import Path

from tabulate import tabulate

import plmodels
from plmodels.selection import tune

IONOSPHERE = Path(__file__).parents[1] / "data" / "ionosphere.csv"


def main(effort=160.0):
    problem = plmodels.read(IONOSPHERE, loss="hinge")
    tune(problem, [0.2])  # loads the kernels
    one, two = (
        tune(problem, folds=9, prove="all", effort=float(effort), jobs=jobs, threads=jobs) for jobs in (1, 2)
    )
    assert one.trials == two.trials and (one.coef == two.coef).all()
    row = [f"ionosphere, 9 folds, effort {effort}", one.seconds, two.seconds, one.seconds / two.seconds]
    print(tabulate([row], ["Run", "One job, s", "Two jobs, s", "Speed-up"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
