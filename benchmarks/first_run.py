"""What the first run costs, here and in other checkouts: small fits, a warm command, and each kernel set.

python benchmarks/first_run.py [CHECKOUT...] [--only cold|warm|sets]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tabulate import tabulate

HERE = Path(__file__).resolve().parents[1]
REPEATS = 7
# Too hard to be proved within the work limit, so that the heuristics and the bound tightening run as well.
HARD = """
import numpy as np, plmodels
random = np.random.default_rng(0)
X = random.normal(size=(300, 60))
y = X[:, :30].sum(axis=1) + 5 * random.normal(size=300)
plmodels.solve(plmodels.Problem({}), "native", work_limit=0.5, threads=1)
"""
SETS = {
    "linear": HARD.format("X, y > 0, loss='hinge', lam=0.005"),
    "quadratic": HARD.format("X[:90], y[:90], loss='squared', lam=0.2"),
    "newton": HARD.format("X, y > 0, loss='logistic', lam=0.005"),
    "enumeration": HARD.format("X[:, :32], y, loss='squared', max_features=6"),
}


def timed(checkout: Path, cache: str, *arguments: str) -> tuple[float, float]:
    """(seconds, processor seconds) of a fresh Python; NaN if the checkout cannot do it."""
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "OPENBLAS_NUM_THREADS": "1"}
    started, before = time.perf_counter(), sum(os.times()[2:4])
    run = subprocess.run([sys.executable, *arguments], cwd=checkout, env=environment, capture_output=True)
    if run.returncode:
        print(f"{checkout}: {run.stderr.decode().splitlines()[-1]}", file=sys.stderr)
        return np.nan, np.nan
    return time.perf_counter() - started, sum(os.times()[2:4]) - before


def both(seconds: tuple[float, float]) -> str:
    return f"{seconds[0]:.2f} ({seconds[1]:.2f})"


def small_fits(folder: str) -> dict[str, list[str]]:
    random, table = np.random.default_rng(0), Path(folder, "classes.csv")
    X = random.normal(size=(100, 8))
    y = X[:, :3].sum(axis=1) + random.logistic(size=100) > 0
    np.savetxt(table, np.column_stack((X, y)), delimiter=",", header=",".join("abcdefghy"), comments="")
    return {
        "starter": [f"{HERE}/data/starter.dat"],
        "regression, 442 × 10": [f"{HERE}/data/diabetes.csv", "--loss", "squared", "--lambda", "30"],
        "logistic, 100 × 8": [str(table), "--loss", "logistic", "--lambda", "0.02"],
    }


def cold(checkout: Path) -> dict[str, str]:
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for modules in ("numba, pyomo", "numba, pyomo.environ"):
            results[f"import {modules}"] = both(
                min(timed(checkout, folder, "-c", f"import {modules}") for _ in range(3))
            )
        for number, (name, arguments) in enumerate(small_fits(folder).items()):
            command = ("-m", "plmodels", "solve", *arguments)
            results[f"cold {name}"] = both(timed(checkout, f"{folder}/{number}", *command))
    return results


def warm(checkout: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as cache:
        timed(checkout, cache, "-c", SETS["linear"])
        command = ("-m", "plmodels", "solve", f"{HERE}/data/starter.dat")
        return {"warm starter": both(min(timed(checkout, cache, *command) for _ in range(REPEATS)))}


def sets(checkout: Path) -> dict[str, str]:
    """The first run less the second."""
    results = {}
    for name, program in SETS.items():
        with tempfile.TemporaryDirectory() as cache:
            first, second = (timed(checkout, cache, "-c", program) for _ in range(2))
        results[f"compiling {name}"] = both(np.subtract(first, second))
    return results


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cold, warm, sets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="*", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    checkouts = [HERE, *options.checkouts]
    for part in [parts[options.only]] if options.only else parts.values():
        columns = [part(checkout) for checkout in checkouts]
        rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
        print(tabulate(rows, ["seconds (processor)", *map(str, checkouts)], "github"), end="\n\n")
