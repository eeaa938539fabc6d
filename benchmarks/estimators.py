"""What an estimator adds to `solve`, on the papers' designs. Takes about ten seconds.

python benchmarks/estimators.py
"""

import time

import numpy as np
import pandas as pd
from tabulate import tabulate

from plmodels import Problem, SparseRegressor, SparseSVC, solve, studies

LAMBDA, SAMPLES, REPEATS = 0.02, 30, 7
DESIGNS = {
    "separable": (studies.separable, SparseSVC, "hinge"),
    "overlapping": (studies.overlapping, SparseSVC, "hinge"),
    "cubic": (studies.cubic, SparseSVC, "hinge"),
    "lad": (studies.linear, SparseRegressor, "absolute"),
    "least-squares": (studies.linear, SparseRegressor, "squared"),
}


def milliseconds(call):
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return 1000 * min(times)


def timings(design, estimator, loss, seed):
    X, y = design(200, seed)
    frame, model = pd.DataFrame(X).add_prefix("x"), estimator(LAMBDA, loss=loss)

    def directly():
        return solve(Problem(X, y, loss, lam=LAMBDA), threads=1)

    np.testing.assert_allclose(model.fit(X, y).objective_, directly().objective, rtol=2e-6)
    direct = milliseconds(directly)
    return direct, *(milliseconds(lambda data=data: model.fit(data, y)) - direct for data in (X, frame))


def main():
    rows = [
        [name, *np.median([timings(*setting, seed) for seed in range(SAMPLES)], axis=0)]
        for name, setting in DESIGNS.items()
    ]
    header = ["Design", "`solve`, ms", "`fit` adds, ms", "with a data frame"]
    print(tabulate(rows, header, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
