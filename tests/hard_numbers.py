"""Tiny problems whose numbers defeat floating point, and the judge of what a solver says about them."""

import numpy as np
from exact_oracle import objective_of, optimum

from plmodels import Problem, SolverError, mip
from plmodels.control import Control
from plmodels.solution import verify

CODES = (999999999.0, -9999999.0, 1e12, 1e15, 9.9e19, 99999.0)


def _outlier_in_x(random, X, y):
    X[random.integers(len(X)), random.integers(X.shape[1])] = random.choice(CODES)


def _outlier_in_y(random, X, y):
    y[random.integers(len(y))] = random.choice(CODES)


def _outlier_in_both(random, X, y):
    row = random.integers(len(y))
    X[row, 0] = y[row] = random.choice(CODES)


def _missing_row(random, X, y):
    X[random.integers(len(X))] = random.choice(CODES)


def _many_codes(random, X, y):
    X[random.random(X.shape) < 0.25] = random.choice(CODES)


def _offset(random, X, y):
    columns = random.random(X.shape[1]) < 0.6
    X[:, columns] = np.round(100 * X[:, columns]) + 1.7 * 10.0 ** random.integers(6, 14)


def _offset_in_y(random, X, y):
    y += 10.0 ** random.integers(6, 13)


def _near_duplicate(random, X, y):
    hidden = random.normal(size=len(y))
    X[:, -1] = X[:, 0] + 10.0 ** random.uniform(-12, -5) * hidden
    y += random.choice([0, 2]) * hidden


def _rounded_copy(random, X, y):
    X[:, -1] = X[:, 0].astype(np.float32) if random.random() < 0.5 else X[:, 0].round(random.integers(5, 12))


def _start_and_end(random, X, y):
    duration = random.integers(1, 100, len(y))
    X[:, 0] = np.round(1.7e12 + 1e10 * X[:, 0])
    X[:, -1] = X[:, 0] + duration
    y += duration / 20


def _total(random, X, y):
    X[:] = X.round(random.choice([0, 1, 2, 16]))
    X[:, -1] = X[:, :-1].sum(axis=1)


def _average(random, X, y):
    X[:] = np.round(30 * X)
    X[:, -1] = (X[:, :-1].sum(axis=1) / 3).round(random.choice([2, 6, 16]))


def _powers_of_a_year(random, X, y):
    year = 2000 + (10 * X[:, 0] if random.random() < 0.5 else random.permutation(len(y)))
    X[:] = year[:, None] ** np.arange(1.0, X.shape[1] + 1)


def _dominant_column(random, X, y):
    X[:, 0] *= 10.0 ** random.integers(4, 13)
    y += X[:, 0]


def _near_duplicate_rows(random, X, y):
    X[-1] = X[0] + 10.0 ** random.uniform(-12, -6) * random.normal(size=X.shape[1])


def _wild_scales(random, X, y):
    X *= 10.0 ** random.uniform(-14, 14, X.shape[1])
    y *= 10.0 ** random.choice([0, 0, -6, 8])


def _heavy_tails(random, X, y):
    X *= 10.0 ** random.uniform(-6, 6, X.shape)


def _plain(random, X, y):
    """Here the weights are what is hard."""


FAMILIES = [
    *(_outlier_in_x, _outlier_in_y, _outlier_in_both, _missing_row, _many_codes, _offset, _offset_in_y),
    *(_near_duplicate, _rounded_copy, _start_and_end, _total, _average, _powers_of_a_year),
    *(_dominant_column, _near_duplicate_rows, _wild_scales, _heavy_tails, _plain),
]


def _options(random, loss):
    def sometimes(chance):
        return random.random() < chance

    penalties = ["l0l1", "l0l1", "l0", "l0", "l1", "l2", "supnorm" if loss == "multiclass" else "scad"]
    options = {
        "penalty": str(random.choice(penalties + ["piecewise"] * (loss != "multiclass"))),
        "lam": 10 ** random.uniform(-3, -0.3) if sometimes(0.88) else 0.0,
        "gamma": random.choice([0, 0.01, 0.3]),
        "epsilon": random.choice([0, 0, 0.01, 0.5]),
        "quantile": random.uniform(0.1, 0.9),
        "intercept": sometimes(0.8),
        "standardize": sometimes(0.25),
        "ridge": 10 ** random.uniform(-6, 0) if sometimes(0.2 if loss == "squared" else 0.08) else 0.0,
        "breakpoints": [0.3, 1.5],
        "slopes": random.choice([0, 0.2, 1, 3], 3),
    }
    if options["penalty"] not in ("l2", "scad") and sometimes(0.08):
        options |= {"lam": None, "budget": random.choice([0.5, 1.2, 2.5])}
    if loss == "multiclass" and options["penalty"] != "l2":
        options["ridge"] = 0.0
    return options


def _shape(random, loss, options):
    """As large as enumeration allows."""
    curved = options["ridge"] or options["penalty"] == "l2"
    dear = "budget" in options or options["penalty"] == "piecewise"
    if loss == "multiclass":
        return (3, 1) if curved else (random.integers(3, 6), 1 if dear else random.integers(1, 3))
    if loss != "squared" and curved:
        return (random.integers(3, 5), 1 if dear else 2)
    p = random.integers(1, 3) if dear else random.choice([1, 2, 3, 3, 3, 4])
    return random.integers(3, 13 if loss == "squared" else 11 - p), p


def hard_problem(seed):
    random = np.random.default_rng(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    loss = str(random.choice(["hinge"] * 3 + ["squared"] * 4 + ["absolute"] * 2 + ["quantile", "multiclass"]))
    options = _options(random, loss)
    n, p = _shape(random, loss, options)
    X = random.normal(size=(n, p))
    y = X @ (random.normal(size=p) * (random.random(p) < 0.6)) + random.choice([0.1, 1]) * random.normal(
        size=n
    )
    family(random, X, y)
    if random.random() < 0.1:
        FAMILIES[random.integers(len(FAMILIES))](random, X, y)
    if loss in ("hinge", "multiclass"):
        y = np.argsort(np.argsort(y)) * (2 + (loss == "multiclass")) // n
    if family is _plain or random.random() < 0.1:
        options["weight"] = 10.0 ** random.uniform(-12, 6, n)
    if random.random() < 0.15:
        options["penalty_factor"] = random.choice([0, 0.3, 1, 4], p)
    if random.random() < 0.25:
        options["max_features"] = random.integers(1, p + 1)
    if random.random() < 0.1:
        options["big_m"] = random.choice([0.7, 1000, 1e9])
    elif random.random() < 0.15 and loss != "multiclass":
        options["lower"] = random.choice([-np.inf, -np.inf, -0.5, 0, 0.2], p)
        options["upper"] = np.maximum(options["lower"], random.choice([np.inf, np.inf, 1, 0], p))
    return Problem(X, y, loss.replace("multiclass", "hinge"), **options)


def verdict(solution, truth=None, gap=1e-6):
    """ "proved", "unproved" or, if doubles cannot hold the optimum, "beyond doubles"; else what is false."""
    best, in_doubles = truth or optimum(solution.problem)
    if best == np.inf or not solution.found:
        return "proved" if (best == np.inf) == (solution.status == "infeasible") else "false: feasibility"
    exact_fit = any(note.startswith("The fit is exact") for note in solution.notes)
    if solution.bound > best * (1 + 1e-9):
        return "false: the bound lies above the optimum"
    if not exact_fit and abs(objective_of(solution) - solution.objective) > 1e-9 * solution.objective:
        return "false: the objective is not that of the coefficients"
    if (
        abs(solution.gap * solution.objective - (solution.objective - solution.bound))
        > 1e-12 * solution.objective
    ):
        return "false: the gap"
    if solution.proved:
        return "proved" if solution.objective * (1 - gap) <= best else "false: not optimal"
    return "unproved" if in_doubles <= best * (1 + 1e-8) else "beyond doubles"


def templates_alone(problem, solver):
    """The outside solver's own answer, as a user's template would get it; None if it refuses."""
    control = Control(time_limit=3)
    try:
        return verify(problem, mip.solve(problem, solver, mip.Blueprint(), control), control)
    except SolverError:
        return None
