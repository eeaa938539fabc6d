"""Random users' models, each as a .mod file and as an enumeration that shares nothing with plmodels."""

import itertools
from typing import NamedTuple

import numpy as np
from mip.oracle import _minimise

from plmodels import Problem


class Case(NamedTuple):
    problem: Problem
    text: str
    optimum: float  # inf if there is no solution


def _number(value):
    return f"({float(value)!r})"


def random_case(seed, decades=0):
    """The data is drawn at size 1 and enumerated there, then scaled with everything that has a unit."""
    random = np.random.default_rng(seed)
    n, p = 14, 3
    X = random.normal(size=(n, p)) * random.uniform(0.3, 3, p) + random.choice([0, 0, 20], p)
    loss = random.choice(["absolute", "hinge", "squared", "worst"])
    y = (X - X.mean(0)) @ (random.normal(size=p) * (random.random(p) < 0.7)) + 0.5 * random.normal(size=n)
    y = np.where(y > np.median(y), 1.0, -1.0) if loss == "hinge" else y + random.choice([0, 5])
    standardize, intercept = random.random() < 0.5, random.random() < 0.8
    lam, gamma = random.choice([0.02, 0.1, 0.4]), random.choice([0, 0.05, 0.5])
    epsilon, scale = random.choice([0, 0.01, 0.3]), X.std(0) if standardize else np.ones(p)
    on = dict(
        zip(
            ["sum", "cap", "b", "tilt", "fee", "pair", "whole", "l1"],
            (random.random(8) < 0.3).tolist(),
            strict=True,
        )
    )
    cap, tilt, fee = random.normal(size=p + 1), 0.02 * random.normal(size=p), random.uniform(0, 0.2, p)
    constant = random.choice([0, -3.0])

    x_unit, y_unit = 10.0 ** random.integers(-decades, decades + 1, 2)
    y_unit = 1.0 if loss == "hinge" else y_unit
    w_unit, unit = y_unit / x_unit, y_unit ** (1 + (loss == "squared"))
    seen = y_unit if standardize else w_unit  # the unit of what the penalty sees
    count, length = lam * (1 - gamma) * unit, lam * gamma * unit / seen
    settings = {"lam": count + length, "gamma": length / (count + length), "epsilon": epsilon * seen}
    count = settings["lam"] * (1 - settings["gamma"]) / unit  # as rounding leaves it
    if on["l1"]:
        settings = {"lam": lam * unit / w_unit}
    problem = Problem(
        X * x_unit,
        y * y_unit,
        loss.replace("worst", "absolute"),
        standardize=standardize,
        intercept=intercept,
        **settings,
    )

    best, eye = np.inf, np.eye(2 * p + 1 + n)
    w, size, b, errors = eye[:p], eye[p : 2 * p], eye[2 * p : 2 * p + 1], eye[2 * p + 1 :]
    scores = X @ w + b
    exact_count = epsilon == 0 or on["pair"] or on["fee"]  # a model that speaks of `used` counts exactly
    states = ["out", "paid"] + ["small"] * (not exact_count and not on["l1"])
    for chosen, first in itertools.product(
        itertools.product(states, repeat=p), range(-2, 3) if on["whole"] else [None]
    ):
        used, paid = np.array(chosen) != "out", np.array(chosen) == "paid"
        if on["pair"] and used[0] and used[1]:
            continue
        at_most = [(scale[:, None] * w - size, 0), (-scale[:, None] * w - size, 0)]
        equal = [(w[~used], 0)] + [(b, 0)] * (not intercept)
        slope = lam * gamma + ~paid * count / (epsilon or 1)
        cost, fixed = slope @ size, count * paid.sum()
        if on["l1"]:
            cost, fixed = lam / scale @ size, 0.0
        curvature = np.zeros(len(eye))
        if loss == "hinge":
            at_most += [(-y[:, None] * scores - errors, -1), (-errors, 0)]
        elif loss == "squared":
            equal.append((scores + errors, y))
            curvature = errors.mean(0)
        else:
            bound = errors[[0] * n] if loss == "worst" else errors
            at_most += [(scores - bound, y), (-scores - bound, -y)]
        cost = cost + (errors[0] if loss == "worst" else errors.mean(0) * (loss != "squared"))
        equal += [(w.sum(0, keepdims=True), 1)] * on["sum"] + [(w[[2]], first)] * on["whole"]
        at_most += [((cap[:p] @ w)[None], cap[p])] * on["cap"] + [(b, 0.5)] * on["b"]
        if on["tilt"]:
            at_most += [(w, 4), (-w, 4)]
            cost, fixed = cost + tilt @ w, fixed + constant
        if (x := _minimise(cost, curvature, at_most, equal)) is not None:
            best = min(best, cost @ x + curvature @ x**2 + fixed + on["fee"] * fee @ used)

    def dot(values, name="w"):
        return " + ".join(f"{_number(value)} * {name}['x{j + 1}']" for j, value in enumerate(values))

    parts = {
        "sum": f"subject to total: sum {{j in FEATURES}} w[j] = {_number(w_unit)};",
        "cap": f"s.t. small: {dot(cap[:p])} <= {_number(cap[p] * w_unit)};",
        "b": f"low_intercept: b <= {_number(0.5 * y_unit)};",
        "tilt": f"s.t. box {{j in FEATURES}}: {_number(-4 * w_unit)} <= w[j] <= {_number(4 * w_unit)};\n"
        f"maximize gain: {dot(-tilt * unit / w_unit)} - {_number(constant * unit)};",
        "fee": f"minimize fees: {dot(fee * unit, 'used')};",
        "pair": "s.t. pair: used['x1'] + used['x2'] <= 1;",
        "whole": f"var k integer >= -2, <= 2; s.t. whole: w['x3'] = {_number(w_unit)} * k;",
        "l1": "var size {FEATURES}; s.t. covers {j in FEATURES, s in {-1, 1}}: size[j] >= s * w[j];\n"
        "minimize penalty: sum {j in FEATURES} size[j];",
    }
    text = [parts[name] for name in parts if on[name]] or ["check card(OBS) > 0;"]
    if loss == "worst":
        text.append("var t; minimize loss: t;")
        text.append(
            "s.t. fit {i in OBS, s in {-1, 1}}: s * (y[i] - b - sum {j in FEATURES} x[i,j] * w[j]) <= t;"
        )
    return Case(problem, "\n".join(text) + "\n", best * unit)
