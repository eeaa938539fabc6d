"""Every feature through every interface, at the papers' size and at ten times the rows or the columns.

python benchmarks/everything.py [FEATURE ...]

A command's time includes starting Python and reading the file. A star marks work that hit its time limit.
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from tabulate import tabulate

import plmodels
from plmodels.formats import saved
from plmodels.mip.language.recipe import recipe_for
from plmodels.mip.language.render import Rendering

SHAPES = [(200, 10), (2000, 10), (200, 100)]
LAMBDA = 0.2
LAMBDAS = np.geomspace(2, 0.05, 40).round(4).tolist()
TIME_LIMIT, TIME_LIMIT_A_LAMBDA = 10, 1


class Case:
    """Three true features among correlated ones, as in Liu and Wu's regression designs."""

    def __init__(self, folder, rows, columns):
        rng = np.random.default_rng(0)
        correlation = 0.5 ** np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
        X = rng.multivariate_normal(np.zeros(columns), correlation, rows).round(5)
        self.X = pd.DataFrame(X).add_prefix("x")
        self.y = (X[:, [0, 1, 4]] @ [3, 1.5, 2] + rng.normal(size=rows)).round(5)
        self.problem = plmodels.Problem(self.X, self.y, "absolute", lam=LAMBDA)
        self.estimator = plmodels.SparseRegressor(LAMBDA, loss="absolute", time_limit=TIME_LIMIT)
        self.fitted = clone(self.estimator).fit(self.X, self.y)
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.X.assign(y=self.y).to_csv(self.folder / "a.csv", index=False)
        plmodels.export(self.problem, self.folder / "a.dat")
        saved.save_model(self.folder / "m.json", plmodels.solve(self.problem, method="local"))

    def command(self, line):
        words = [sys.executable, "-m", "plmodels", *line.split()]
        result = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        if result.returncode and "time_limit" not in result.stdout:
            raise RuntimeError(f"{line}: {result.stderr}")
        return result.stdout

    def work(self):
        """What to time, by feature and interface. Work that has a time limit returns its statuses."""
        problem, folder, limit = self.problem, self.folder, f"--time-limit {TIME_LIMIT} --json"
        grid = f"--lambdas {','.join(map(str, LAMBDAS))} --time-limit {TIME_LIMIT_A_LAMBDA} --json"
        commands = {
            "read": "export a.csv -o b.dat",
            "render": "export a.dat -o a.py",
            "solve": f"solve a.dat {limit}",
            "solve-highs": f"solve a.dat --solver highs {limit}",
            "compare": f"compare a.dat {limit}",
            "export": "export a.dat -o a.lp",
            "path": f"path a.dat {grid}",
            "tune": "tune a.dat",
            "subsets": f"subsets a.dat --sizes 1-3 {limit}",
            "predict": "predict m.json a.csv",
            "rank": "rank a.csv",
        }
        functions = {
            "read": lambda: plmodels.read(folder / "a.csv"),
            "read-dat": lambda: plmodels.read(folder / "a.dat"),
            "render": lambda: Rendering(recipe_for(problem, None)),
            "build": lambda: plmodels.build(problem),
            "solve": lambda: plmodels.solve(problem, time_limit=TIME_LIMIT).status,
            "solve-highs": lambda: plmodels.solve(problem, "highs", time_limit=TIME_LIMIT).status,
            "compare": lambda: json.dumps(plmodels.compare(problem, time_limit=TIME_LIMIT).to_dict()),
            "export": lambda: plmodels.export(problem, folder / "a.lp"),
            "path": lambda: " ".join(
                each.status for each in plmodels.path(problem, LAMBDAS, time_limit=TIME_LIMIT_A_LAMBDA)
            ),
            "tune": lambda: plmodels.tune(problem),
            "subsets": lambda: " ".join(
                each.status for each in plmodels.subsets(problem, [1, 2, 3], time_limit=TIME_LIMIT)
            ),
            "predict": lambda: saved.load_model(folder / "m.json").predict(self.X),
            "rank": lambda: plmodels.rank(problem),
        }
        estimators = {
            "solve": lambda: self.estimator.fit(self.X, self.y).status_,
            "tune": lambda: plmodels.SparseRegressorCV(loss="absolute").fit(self.X, self.y),
            "predict": lambda: self.fitted.predict(self.X),
        }
        lines = {feature: partial(self.command, line) for feature, line in commands.items()}
        return {
            feature: {
                name: interface[feature]
                for name, interface in (
                    ("function", functions),
                    ("estimator", estimators),
                    ("command", lines),
                )
                if feature in interface
            }
            for feature in functions
        }


def timed(work):
    """The best of the runs that fit in about a second, so that quick work is timed warm."""
    times = []
    while sum(times) < 1.5 and len(times) < 5:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return f"{min(times):.3g}" + "*" * (isinstance(result, str) and "time_limit" in result)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        cases = [Case(folder, *shape).work() for shape in SHAPES]
        for feature in sys.argv[1:] or cases[0]:
            for interface in cases[0][feature]:
                rows.append([feature, interface, *(timed(case[feature][interface]) for case in cases)])
                print(*rows[-1], file=sys.stderr)
    header = ["Feature", "Through", *(f"{n} × {p} (s)" for n, p in SHAPES)]
    print(tabulate(rows, header, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
