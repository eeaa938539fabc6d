"""From a .dat file to an LP file: plmodels against a plain hand-written Pyomo AbstractModel.

Then what a .mod file adds to that, against glpsol's translation of the same file and data.

python benchmarks/export.py [ROWSxCOLUMNS ...]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyomo.environ as pyo

import plmodels


def plain_model() -> pyo.AbstractModel:
    """The hinge loss in the p-binary formulation."""
    lam, gamma, epsilon, big_m = 0.02, 0.01, 0.01, 1000
    model = pyo.AbstractModel()
    model.OBS, model.FEATURES = pyo.Set(), pyo.Set()
    model.x, model.y = pyo.Param(model.OBS, model.FEATURES), pyo.Param(model.OBS)
    model.w, model.b, model.xi = pyo.Var(model.FEATURES), pyo.Var(), pyo.Var(model.FEATURES)
    model.xi1 = pyo.Var(model.FEATURES, bounds=(0, epsilon))
    model.xi2 = pyo.Var(model.FEATURES, within=pyo.NonNegativeReals)
    model.delta = pyo.Var(model.FEATURES, within=pyo.Binary)
    model.slack = pyo.Var(model.OBS, within=pyo.NonNegativeReals)
    model.margin = pyo.Constraint(
        model.OBS,
        rule=lambda m, i: m.y[i] * (m.b + sum(m.x[i, j] * m.w[j] for j in m.FEATURES)) >= 1 - m.slack[i],
    )
    rules = {
        "above": lambda m, j: m.w[j] <= m.xi[j],
        "below": lambda m, j: -m.w[j] <= m.xi[j],
        "split": lambda m, j: m.xi[j] == m.xi1[j] + m.xi2[j],
        "first": lambda m, j: -m.xi1[j] <= epsilon * (1 - 2 * m.delta[j]),
        "second": lambda m, j: m.xi2[j] <= (big_m - epsilon) * m.delta[j],
    }
    for name, rule in rules.items():
        model.add_component(name, pyo.Constraint(model.FEATURES, rule=rule))
    model.objective = pyo.Objective(
        rule=lambda m: (
            sum(m.slack[i] for i in m.OBS) / len(m.OBS)
            + lam * sum((1 - gamma) * m.xi1[j] / epsilon + gamma * m.xi[j] for j in m.FEATURES)
        )
    )
    return model


def write_data(path: Path, n: int, p: int) -> None:
    X = np.random.default_rng(0).normal(size=(n, p))
    features = " ".join(f"x{j}" for j in range(p))
    labels = " ".join(f"{i} {1 if row[:3].sum() > 0 else -1}" for i, row in enumerate(X, 1))
    table = "\n".join(f"{i} " + " ".join(f"{value:.5f}" for value in row) for i, row in enumerate(X, 1))
    sets = f"set OBS := {' '.join(map(str, range(1, n + 1)))};\nset FEATURES := {features};\n"
    path.write_text(f"{sets}param y := {labels};\nparam x : {features} :=\n{table};\n")


MODELS = {
    "one rule": "s.t. total: sum {j in FEATURES} w[j] = 1;",
    "a row for each observation": "s.t. floor {i in OBS}: b + sum {j in FEATURES} x[i,j] * w[j] >= -9;",
    "the worst-case loss": (Path(__file__).parent.parent / "data/worst-case.mod").read_text("utf-8"),
}
STOCK_NAMES = "set OBS; set FEATURES; param x {OBS, FEATURES}; param y {OBS}; var w {FEATURES}; var b;\n"


def seconds(job: Callable[[], object]) -> float:
    """The least of three runs."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def main(folder: Path, sizes: list[str]) -> None:
    data, out, mod, whole = (folder / name for name in ("data.dat", "model.lp", "mine.mod", "whole.mod"))

    def ours(**own: Path) -> None:
        plmodels.export(plmodels.read(data, lam=0.02, **own), out, "p-binary", **own)

    def plain() -> None:
        plain_model().create_instance(str(data)).write(str(out), io_options={"symbolic_solver_labels": True})

    def glpsol() -> None:
        subprocess.run(
            ["glpsol", "--check", "-m", whole, "-d", data, "--wlp", out], check=True, capture_output=True
        )

    stock, added = [], []
    for size in sizes:
        write_data(data, *map(int, size.split("x")))
        base, pyomo, shape = seconds(ours), seconds(plain), size.replace("x", " × ")
        stock.append(f"| {shape} | {base:.2f} | {pyomo:.2f} | {pyomo / base:.1f} |")
        for name, text in MODELS.items():
            mod.write_text(text)
            whole.write_text(STOCK_NAMES + text)
            more, theirs = seconds(lambda: ours(model=mod)) - base, seconds(glpsol)
            added.append(f"| {shape} | {name} | {more:.2f} | {theirs:.2f} | {more / theirs:.2f} |")
    print("| n × p | plmodels, s | Plain Pyomo, s | Ratio |\n|---|---|---|---|", *stock, sep="\n")
    print(
        "\n| n × p | The `.mod` file | Adds, s | `glpsol`, s | Ratio |\n|---|---|---|---|---|",
        *added,
        sep="\n",
    )


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch), sys.argv[1:] or ["200x500", "2000x50", "2000x500"])
