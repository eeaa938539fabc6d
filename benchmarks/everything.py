"""Every feature through every interface, at the papers' size and at ten times the rows or the columns.

python benchmarks/everything.py [NAME ...]

`work` times each command. `variants` times one fit under each loss, penalty, rule and option that changes
the search. Give either word, or the names of some rows. A command's time includes starting Python and reading
the file. A star marks work that hit its time limit.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from engine_tools import show
from sklearn.base import clone

import plmodels
from plmodels.formats import saved
from plmodels.losses import LOSSES
from plmodels.mip.language.recipe import recipe_for
from plmodels.mip.language.render import Rendering

SHAPES = [(200, 10), (2000, 10), (200, 100)]
LAMBDA, LAMBDA_FOR_CLASSES = 0.2, 0.04
LAMBDAS = np.geomspace(2, 0.05, 40).round(4).tolist()
TIME_LIMIT, TIME_LIMIT_A_LAMBDA = 3, 0.5
FOR_CLASSES = ("hinge", "logistic", "squared-hinge", "exponential", "dwd")
OF_THE_SOLVE = ("method", "solver", "threads", "gap")

# Each changes the absolute loss under l0l1. `classes` is how many the response is cut into.
VARIANTS = {
    **{loss: {"loss": loss} for loss in LOSSES},
    "hinge, 4 classes": {"loss": "hinge", "classes": 4},
    "logistic, 4 classes": {"loss": "logistic", "classes": 4},
    **{penalty: {"penalty": penalty} for penalty in ("l0", "l1", "l2", "scad", "mcp", "lq")},
    "piecewise": {"penalty": "piecewise", "breakpoints": [1], "slopes": [1, 0.2]},
    "supnorm": {"loss": "hinge", "classes": 4, "penalty": "supnorm"},
    "group-l2": {"loss": "logistic", "classes": 4, "penalty": "group-l2"},
    "gamma 0.5": {"gamma": 0.5},
    "epsilon 0": {"epsilon": 0},
    "ridge": {"ridge": 0.05},
    "adaptive": {"penalty": "l1", "adaptive": True},
    "budget": {"lam": None, "budget": 3.1},
    "max_features": {"lam": None, "max_features": 3},
    "max_features, lasso": {"penalty": "l1", "lam": 0.05, "max_features": 4},
    "big_m": {"big_m": 2.5},
    "bounds": {"lower": 0},
    "standardize": {"standardize": True},
    "class_weight": {"loss": "logistic", "class_weight": "balanced"},
    "groups": {"groups": [["x0", "x2"], ["x3", "x4"]]},
    "at_most_one": {"at_most_one": [["x0", "x1"]]},
    "needs": {"needs": [("x0", "x6")]},
    "include": {"include": ["x7"]},
    "spending_cap": {"cost": {"x0": 2, "x1": 2, "x4": 1}, "spending_cap": 3},
    "local": {"method": "local"},
    "lqa": {"penalty": "scad", "method": "lqa"},
    "gap 0.01": {"gap": 0.01},
    "two threads": {"threads": 2},
    **{solver: {"solver": solver} for solver in ("highs", "cbc", "glpk")},
}
TUNINGS = {
    "tune": ("", {}, {}),
    "tune-prove-all": (
        "--prove all --effort 4",
        {"prove": "all", "effort": 4},
        {"prove": "all", "effort": 4},
    ),
    "tune-sizes": ("--sizes 1-4 --effort 4", {"sizes": range(1, 5), "effort": 4}, None),
    "tune-screen": ("--screen 8", {"screen": 8}, {"screen": 8}),
    "tune-jobs": ("--jobs 2", {"jobs": 2}, {"n_jobs": 2}),
}


class Case:
    """Three true features among correlated ones, as in Liu and Wu's regression designs."""

    def __init__(self, folder, rows, columns):
        rng = np.random.default_rng(0)
        correlation = 0.5 ** np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
        X = rng.multivariate_normal(np.zeros(columns), correlation, rows).round(5)
        self.X = pd.DataFrame(X).add_prefix("x")
        self.y = (X[:, [0, 1, 4]] @ [3, 1.5, 2] + rng.normal(size=rows)).round(5)
        self.counts = rng.poisson(np.exp(self.y / 5))
        self.problem = plmodels.Problem(self.X, self.y, "absolute", lam=LAMBDA)
        self.estimator = plmodels.SparseRegressor(LAMBDA, loss="absolute", time_limit=TIME_LIMIT)
        self.fitted = clone(self.estimator).fit(self.X, self.y)
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.X.assign(y=self.y).to_csv(self.folder / "a.csv", index=False)
        plmodels.export(self.problem, self.folder / "a.dat")
        saved.save_model(self.folder / "m.json", plmodels.solve(self.problem, method="local"))
        (self.folder / "rule.mod").write_text("subject to small: w['x0'] <= 2;\n")

    def command(self, line):
        words = [sys.executable, "-m", "plmodels", *line.split()]
        result = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        if result.returncode and "time_limit" not in result.stdout:
            raise RuntimeError(f"{line}: {result.stderr}")
        return result.stdout

    def _answer(self):
        """An outside solver's answer to the exported model, however far it got."""
        if not (answer := self.folder / "a.sol").exists():
            import highspy

            plmodels.export(self.problem, self.folder / "a.mps")
            highs = highspy.Highs()
            highs.silent()
            highs.setOptionValue("mip_max_improving_sols", 1)
            highs.readModel(str(self.folder / "a.mps"))
            highs.run()
            highs.writeSolution(str(answer), 0)
        return answer

    def work(self):
        """By feature: (function, estimator, command). Work with a time limit returns its statuses."""
        problem, folder, limit = self.problem, self.folder, f"--time-limit {TIME_LIMIT} --json"
        grid = f"--lambdas {','.join(map(str, LAMBDAS))} --time-limit {TIME_LIMIT_A_LAMBDA} --json"
        solve = partial(plmodels.solve, problem, time_limit=TIME_LIMIT)

        def statuses(solutions):
            return " ".join(each.status for each in solutions)

        def tuned(options):
            return partial(plmodels.SparseRegressorCV(loss="absolute", **options).fit, self.X, self.y)

        work = {
            "read": (lambda: plmodels.read(folder / "a.csv"), None, "export a.csv -o b.dat"),
            "read-dat": (lambda: plmodels.read(folder / "a.dat"), None, None),
            "render": (lambda: Rendering(recipe_for(problem, None)), None, "export a.dat -o a.py"),
            "build": (lambda: plmodels.build(problem), None, None),
            "solve": (
                lambda: solve().status,
                lambda: self.estimator.fit(self.X, self.y).status_,
                f"solve a.dat {limit}",
            ),
            "solve-model": (
                lambda: solve(model=folder / "rule.mod").status,
                None,
                f"solve a.dat --model rule.mod {limit}",
            ),
            "bootstrap": (
                lambda: plmodels.summarize(self.fitted, bootstrap=20),
                None,
                "solve a.dat --bootstrap 20",
            ),
            "compare": (
                lambda: json.dumps(plmodels.compare(problem, time_limit=TIME_LIMIT).to_dict()),
                None,
                f"compare a.dat {limit}",
            ),
            "export": (lambda: plmodels.export(problem, folder / "a.lp"), None, "export a.dat -o a.lp"),
            "import": (
                lambda: plmodels.import_solution(problem, self._answer()),
                None,
                "import a.dat --solution a.sol",
            ),
            "path": (
                lambda: statuses(plmodels.path(problem, LAMBDAS, time_limit=TIME_LIMIT_A_LAMBDA)),
                None,
                f"path a.dat {grid}",
            ),
            "path-exact": (
                lambda: plmodels.exact_path(problem.replace(penalty="l1"), ratio=0.3),
                None,
                "path a.dat --penalty l1 --exact --ratio 0.3",
            ),
            "subsets": (
                lambda: statuses(plmodels.subsets(problem, [1, 2, 3], time_limit=TIME_LIMIT)),
                None,
                f"subsets a.dat --sizes 1-3 {limit}",
            ),
            **{
                name: (
                    partial(plmodels.tune, problem, **options),
                    own is not None and tuned(own),
                    f"tune a.dat {words}",
                )
                for name, (words, options, own) in TUNINGS.items()
            },
            "predict": (
                lambda: saved.load_model(folder / "m.json").predict(self.X),
                lambda: self.fitted.predict(self.X),
                "predict m.json a.csv",
            ),
            "rank": (lambda: plmodels.rank(problem), None, "rank a.csv"),
        }
        if self.X.shape == SHAPES[0]:  # these take no data
            for line in ("simulate lad --replications 2", "solvers", "examples", "compile"):
                work[line.split()[0]] = None, None, line
        return {name: (*own, line and partial(self.command, line)) for name, (*own, line) in work.items()}

    def variant(self, changes):
        settings = {"loss": "absolute", "lam": LAMBDA, "threads": 1, **changes}
        y, estimator = self.counts if settings["loss"] == "poisson" else self.y, plmodels.SparseRegressor
        if settings["loss"] in FOR_CLASSES:
            y = pd.qcut(y, settings.pop("classes", 2), labels=False)
            settings["lam"], estimator = LAMBDA_FOR_CLASSES, plmodels.SparseSVC
        parameters = dict(settings, time_limit=TIME_LIMIT)
        if settings["loss"] == "logistic":
            estimator, _ = plmodels.SparseLogistic, parameters.pop("loss")
        options = {name: settings.pop(name) for name in OF_THE_SOLVE if name in settings}
        problem = plmodels.Problem(self.X, y, **settings)
        plmodels.export(problem, self.folder / "v.dat")
        words = " ".join(f"--{name} {value}" for name, value in options.items())
        return (
            lambda: plmodels.solve(problem, time_limit=TIME_LIMIT, **options).status,
            lambda: estimator(**parameters).fit(self.X, y).status_,
            partial(self.command, f"solve v.dat {words} --time-limit {TIME_LIMIT} --json"),
        )


def timed(work):
    """The best of the runs that fit in half a second, so that quick work is timed warm."""
    if not work:
        return "–"
    times = []
    while sum(times) < 0.5 and len(times) < 5:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return f"{1000 * min(times):,.{int(min(times) < 0.01)}f}" + "*" * (
        isinstance(result, str) and "time_limit" in result
    )


def table(kind, names, interfaces):
    """`interfaces` gives a name's three ways on each case."""
    rows = []
    for name in names:
        if not sys.argv[1:] or {kind, name} & set(sys.argv[1:]):
            rows.append([name, *(" / ".join(map(timed, ways)) if ways else "" for ways in interfaces(name))])
            print(*rows[-1], sep="  |  ", file=sys.stderr)
    if rows:
        show(["Function / estimator / command, ms", *(f"{n} × {p}" for n, p in SHAPES)], rows)


def main():
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        cases = [Case(folder, *shape) for shape in SHAPES]
        cases[0].command("compile")
        for loss in LOSSES:  # each loss's first fit loads its kernels
            cases[0].variant({"loss": loss})[0]()
        work = [case.work() for case in cases]
        table("work", work[0], lambda name: (each.get(name) for each in work))
        table("variants", VARIANTS, lambda name: (case.variant(VARIANTS[name]) for case in cases))


if __name__ == "__main__":
    main()
