"""From a .dat file to an LP file: plmodels against a plain hand-written Pyomo AbstractModel.

python benchmarks/export.py [ROWSxCOLUMNS ...]
"""

import sys
import tempfile
import time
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


print("| n × p | plmodels, s | Plain Pyomo, s | Ratio |\n|---|---|---|---|")
with tempfile.TemporaryDirectory() as folder:
    data, out = Path(folder, "data.dat"), Path(folder, "model.lp")
    write_data(data, 20, 3)
    plmodels.export(plmodels.read(data, lam=0.02), out)  # imports are not what is measured
    for size in sys.argv[1:] or ["200x500", "2000x50", "2000x500"]:
        n, p = map(int, size.split("x"))
        write_data(data, n, p)
        started = time.perf_counter()
        plmodels.export(plmodels.read(data, lam=0.02), out, "p-binary")
        between = time.perf_counter()
        plain_model().create_instance(str(data)).write(str(out), io_options={"symbolic_solver_labels": True})
        ours, plain = between - started, time.perf_counter() - between
        print(f"| {n} × {p} | {ours:.2f} | {plain:.2f} | {plain / ours:.1f} |", flush=True)
