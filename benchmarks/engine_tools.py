"""What the engine's benchmarks share: timing, real data, and Markdown tables."""

import argparse
import secrets
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parent.parent


def timed(work, threads=1, repeats=5, warm=True):
    """(median warm seconds, result). Work that takes over a second is timed once."""
    times = []
    with threadpool_limits(threads):
        if warm:
            work()
        while len(times) < repeats and sum(times) < 1:
            started = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - started)
    return float(np.median(times)), result


def geometric_mean(ratios):
    return float(np.exp(np.mean(np.log(ratios))))


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def read_table(path):
    """(X, y) from the numeric columns and complete rows of a CSV file."""
    table = pd.read_csv(path).dropna()
    return np.ascontiguousarray(table.iloc[:, :-1].select_dtypes("number"), float), table.iloc[
        :, -1
    ].to_numpy()


def show(header, rows):
    print(tabulate(rows, header, tablefmt="github", disable_numparse=True), end="\n\n", flush=True)


def main(description, parts):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)}; all by default")
    parser.add_argument("--data", type=Path, default=ROOT / "data", help="a folder of public data sets")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="fresh by default")
    options = parser.parse_args()
    print(f"Seed {options.seed}\n")
    for part in options.parts or parts:
        parts[part](options)
