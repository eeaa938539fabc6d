"""Small problems with random rules, and their optima by enumeration over the supports that obey those."""

import itertools
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from mip.oracle import _cases, _convex_optimum, enumerated_scad

import plmodels
from plmodels import Problem


class Case(NamedTuple):
    problem: Problem
    rows: list  # (weights, limit) over the features, for a user's model

    @property
    def model(self):
        names = self.problem.feature_names
        sums = (
            " + ".join(f"({w}) * used['{j}']" for w, j in zip(row, names, strict=True))
            for row, _ in self.rows
        )
        return "".join(f"s.t. r{k}: {body} <= {self.rows[k][1]};\n" for k, body in enumerate(sums))

    def allows(self, inside):
        problem = self.problem
        chosen = set(itertools.compress(problem.feature_names, inside))
        groups = [set(members) for members in (problem.groups or {}).values()]
        count = len(chosen) - sum(len(members) - 1 for members in groups if members & chosen)
        return (
            all(members <= chosen or not members & chosen for members in groups)
            and all(len(chosen & set(members)) < 2 for members in (problem.at_most_one or {}).values())
            and all(parent in chosen for child, parent in problem.needs or () if child in chosen)
            and chosen >= set(problem.include or ())
            and all(inside[(problem.lower > 0) | (problem.upper < 0)])
            and (problem.spending_cap is None or problem.cost @ inside <= problem.spending_cap + 1e-9)
            and (problem.max_features is None or count <= problem.max_features)
            and all(np.dot(weights, inside) <= limit for weights, limit in self.rows)
        )

    def agrees(self, solution):
        if (optimum := self.optimum()) == np.inf:
            return solution.status == "infeasible"
        close = abs(solution.objective - optimum) <= 2e-6 * optimum + 1e-9
        return solution.proved and close and self.allows(solution.support)

    def optimum(self):
        """Each support is a plain problem with no rules, to which its members' prices are added."""
        problem, best = self.problem, np.inf
        plain = problem.replace(
            groups=None, at_most_one=None, needs=None, include=None, spending_cap=None, max_features=None
        )
        share = {"l0l1": problem.gamma, "l0": 0.0}.get(problem.penalty)
        for inside in map(np.array, itertools.product((False, True), repeat=problem.X.shape[1])):
            if not self.allows(inside):
                continue
            price = 0.0 if share is None else (1 - share) * (problem.penalty_factor @ inside)
            if problem.penalty == "scad":
                value = (
                    enumerated_scad(
                        plain.replace(
                            X=problem.X[:, inside],
                            feature_names=(),
                            cost=0,
                            penalty_factor=1,
                            lower=None,
                            upper=None,
                        )
                    )
                    if inside.any()
                    else _without_features(plain)
                )
            else:
                value = _fitted(plain, inside, share, price)
            best = min(best, value)
        return best


def solved(case, solver, formulation=None):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.mod").write_text(case.model)
        return plmodels.solve(
            case.problem, solver, formulation, model=Path(folder, "rows.mod") if case.rows else None
        )


def _without_features(plain):
    return _fitted(plain.replace(penalty="l1"), np.zeros(plain.X.shape[1], bool), None, 0.0)


def _fitted(plain, inside, share, price):
    budget, lam = plain.budget, plain.lam or 0.0
    if budget is not None and price > budget:
        return np.inf
    if share is not None:  # what is left of the penalty is its L1 part
        factors = plain.penalty_factor * share
        plain = plain.replace(
            penalty="supnorm" if plain.multiclass else "l1",
            penalty_factor=factors,
            budget=budget and budget - price,
        )
    choices = [_cases(plain) if each else [(0, 0, 0, 0)] for each in inside]
    return lam * price + min(_convex_optimum(plain, lines) for lines in itertools.product(*choices))


def random_case(seed, own_rows=False):
    random = np.random.default_rng(seed)
    loss = random.choice(["hinge", "absolute", "squared", "squared", "quantile", "classes"])
    penalties = (
        ["l0l1"] * 3
        + ["l0", "l1"]
        + {"classes": [], "hinge": ["l2"], "quantile": ["piecewise"]}.get(loss, ["scad", "l2"])
    )
    penalty = random.choice(penalties)
    n, p = random.integers(8, 22), random.integers(2, 4 if penalty in ("scad", "piecewise") else 7)
    X = random.normal(size=(n, p)) + random.normal(size=(n, 1)) * random.choice([0, 1.5])
    if penalty != "scad" and random.random() < 0.3:
        X[:, -1] = [X[:, 0], 1.0, X[:, 0] > 0][random.integers(3)]
    y = X @ (random.normal(size=p) * (random.random(p) < 0.7)) + 0.5 * random.normal(size=n)
    y = {"hinge": y > np.median(y), "classes": np.argsort(np.argsort(y)) * 3 // n}.get(loss, y)
    settings = {
        "lam": random.choice([0.0, 0.01, 0.05, 0.2], p=[0.1, 0.3, 0.3, 0.3]),
        "gamma": random.choice([0.01, 0.3]),
    }
    settings |= {
        "epsilon": random.choice([0.01, 0.5]),
        "quantile": 0.7,
        "breakpoints": [0.5],
        "slopes": [2, 0.2],
    }
    if penalty == "l1" and loss == "classes":
        penalty = "supnorm"
    if penalty == "scad":
        settings["lam"] = settings["lam"] or 0.3
    else:
        settings |= {"standardize": random.random() < 0.3, "intercept": random.random() < 0.85}
        options = {
            "penalty_factor": random.choice([0.0, 1.0, 2.0], p),
            "ridge": 0.05,
            "weight": random.integers(1, 4, n),
        }
        options |= (
            {"lower": random.choice([-np.inf, 0.0, 0.1], p, p=[0.6, 0.3, 0.1])} if loss != "classes" else {}
        )
        settings |= {name: value for name, value in options.items() if random.random() < 0.15}
        if penalty in ("l0l1", "l0") and random.random() < 0.08:
            settings |= {"lam": None, "budget": 2.5}

    order = random.permutation(p).tolist()
    rules = {
        "groups": [order[:2], order[2 : 2 + random.integers(3)]],
        "at_most_one": [random.permutation(p)[: random.integers(2, 4)] for _ in range(random.integers(1, 3))],
        "needs": [random.permutation(p)[:2] for _ in range(random.integers(1, 4))],
        "include": [random.integers(p)],
        "spending_cap": random.integers(0, 2 * p) / 10,
    }
    chosen = [name for name in rules if random.random() < 0.35] or [random.choice(list(rules))] * (
        not own_rows
    )
    settings |= {name: rules[name] for name in chosen}
    settings |= {"cost": random.integers(0, 5, p) / 10} if "spending_cap" in chosen else {}
    settings |= {"max_features": random.integers(1, p)} if random.random() < 0.3 else {}
    rows = [
        (random.integers(-2, 3, p).tolist(), random.integers(-2, 3))
        for _ in range(own_rows * random.integers(1, 3))
    ]
    return Case(Problem(X, y, loss.replace("classes", "hinge"), penalty, **settings), rows)
