"""Optima of small problems by enumeration, sharing nothing with the templates."""

import itertools

import clarabel
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from plmodels import Problem, mip
from plmodels.control import Control
from plmodels.solution import to_user_units, verify

SOLVERS = [info.name for info in mip.solvers() if info.available]


def solve(problem, solver="highs", formulation=None, template=None, start=None, **limits):
    control = Control(**limits)
    return verify(
        problem, mip.solve(problem, solver, mip.Blueprint.of(formulation, template), control, start), control
    )


def _cases(problem):
    """The penalty is the least of these lines, each on its interval: (from, to, offset, slope)."""
    if problem.penalty == "l2":
        return [(0, np.inf, 0, 0)]
    if problem.penalty == "piecewise":
        starts = np.concatenate(([0], problem.breakpoints))
        offsets = np.append(0, np.cumsum(np.diff(starts) * problem.slopes[:-1])) - problem.slopes * starts
        return list(zip(starts, [*starts[1:], np.inf], offsets, problem.slopes, strict=True))
    gamma, epsilon = {"l0": 0, "l1": 1, "supnorm": 1}.get(problem.penalty, problem.gamma), problem.epsilon
    if gamma == 1:
        return [(0, np.inf, 0, 1)]
    return [(0, epsilon, 0, (1 - gamma) / (epsilon or 1) + gamma), (0, np.inf, 1 - gamma, gamma)]


def _convex_optimum(problem, lines):
    """Variables: v = w × spread (classes × p), sizes (p), intercepts, and one loss for each row and class."""
    sample = problem.sample
    X = sample.standardized()
    middle = X.mean(axis=0) * problem.intercept
    spread = np.sqrt(((X - middle) ** 2).mean(axis=0))
    spread[spread < 1e-12] = 1
    (n, p), K = X.shape, len(problem.classes) if problem.multiclass else 1
    v, size, b, loss = np.split(np.eye(K * p + p + K + K * n), np.cumsum([K * p, p, K]))
    scores = np.kron(np.eye(K), (X - middle) / spread) @ v + np.repeat(b, n, axis=0)
    start, end, offset, slope = np.array(lines, dtype=float).T
    lam, factor = problem.lam or 0, problem.penalty_factor
    each, rate = np.tile(size, (K, 1)), (factor * slope / spread) @ size
    lower, upper = (np.tile(side * spread, K) for side in problem.box)
    at_most = [
        (v - each, 0),
        (-v - each, 0),
        (-size, -start * spread),
        (size, end * spread),
        (v, upper),
        (-v, -lower),
    ]
    equal = [(b, 0)] if not problem.intercept else []
    cost, curvature = lam * rate, (problem.ridge + lam * factor * (problem.penalty == "l2")) / spread**2
    curvature, share, y = np.tile(curvature, K) @ v, np.tile(sample.share, K), sample.y
    if problem.multiclass:
        equal += [(v.reshape(K, p, -1).sum(axis=0), 0), (b.sum(axis=0, keepdims=True), 0)]
        at_most += [(scores - loss, -1), (-loss, 0)]
        share = share * (np.repeat(np.arange(K), n) != np.tile(y, K))
    elif problem.loss == "hinge":
        at_most += [(-y[:, None] * scores - loss, -1), (-loss, 0)]
    elif problem.loss == "squared":
        equal.append((scores + loss, y))
        curvature, share = curvature + share @ loss, 0 * share
    else:
        up, down = (problem.quantile, 1 - problem.quantile) if problem.loss == "quantile" else (1, 1)
        at_most += [(-up * scores - loss, -up * y), (down * scores - loss, down * y)]
    if problem.budget is not None:
        at_most.append((rate[None], problem.budget - factor @ offset))
    x = _minimise(cost + share @ loss, curvature, at_most, equal)
    if x is None:
        return np.inf
    w = np.clip(np.clip((v @ x).reshape(K, p) / spread, -end, end), *problem.box)
    intercept = (b @ x - w @ middle) * problem.intercept
    w, intercept = (w, intercept) if K > 1 else (w[0], intercept[0])
    objective, _, penalty = problem.evaluate(*to_user_units(problem, w, intercept))
    return objective if problem.budget is None or penalty <= problem.budget * (1 + 1e-7) else np.inf


def _minimise(cost, curvature, at_most, equal):
    def stacked(blocks):
        A = np.vstack([np.empty((0, len(cost))), *(rows for rows, _ in blocks)])
        limit = np.concatenate([[], *(np.broadcast_to(limit, len(rows)) for rows, limit in blocks)])
        return A[np.isfinite(limit)], limit[np.isfinite(limit)]

    (A, a), (E, e) = stacked(at_most), stacked(equal)
    if not curvature.any():
        tolerances = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
        return linprog(cost, A, a, E, e, bounds=(None, None), options=tolerances).x
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_abs, settings.tol_gap_rel, settings.tol_feas = (
        False,
        1e-12,
        1e-12,
        1e-12,
    )
    cones = [clarabel.ZeroConeT(len(e)), clarabel.NonnegativeConeT(len(a))]
    matrices = sparse.csc_array(np.diag(2 * curvature)), cost, sparse.csc_array(np.vstack((E, A)))
    answer = clarabel.DefaultSolver(*matrices, np.concatenate((e, a)), cones, settings).solve()
    return None if "Infeasible" in str(answer.status) else np.array(answer.x)


def enumerated(problem, allowed=None):
    """The optimum over every support that the size cap and `allowed(set of names)` admit."""
    names, (lower, upper) = problem.feature_names, problem.box
    restricted = allowed is not None or problem.max_features is not None
    out, best = (0, 0, 0, 0), np.inf
    for lines in itertools.product([*_cases(problem), *[out] * restricted], repeat=len(names)):
        used = {name for name, line in zip(names, lines, strict=True) if line is not out}
        ends = np.array([line[1] for line in lines])
        too_many = problem.max_features is not None and len(used) > problem.max_features
        if not (too_many or (lower > ends).any() or (upper < -ends).any() or (allowed and not allowed(used))):
            best = min(best, _convex_optimum(problem, lines))
    return best


def enumerated_scad(problem):
    """With absolute loss the optimum is a vertex; with squared loss, a stationary point of some region."""
    X, y = np.column_stack((problem.X, np.ones(len(problem.y)))), problem.sample.y
    (n, p), lam, a = problem.X.shape, problem.lam, problem.scad_a
    zeros, systems = np.eye(p + 1)[:p], []
    if problem.loss == "squared":
        regions = [
            None,
            (0, 0),
            *((s * g, c) for s in (1, -1) for g, c in ((lam, 0), (a * lam / (a - 1), -1 / (a - 1)))),
        ]
        for choice in itertools.product(regions, repeat=p):
            matrix, side = 2 * X.T @ X / n, 2 * X.T @ y / n
            for j, region in enumerate(choice):
                matrix[j], side[j] = (
                    (zeros[j], 0)
                    if region is None
                    else (matrix[j] + region[1] * zeros[j], side[j] - region[0])
                )
            systems.append((matrix, side))
    else:
        planes, sides = np.vstack((X, zeros)), np.concatenate((y, np.zeros(p)))
        systems = [(planes[[*rows]], sides[[*rows]]) for rows in itertools.combinations(range(n + p), p + 1)]
    points = [np.linalg.lstsq(matrix, side, rcond=None)[0] for matrix, side in systems]
    return min(problem.evaluate(point[:p], point[p])[0] for point in points)


def random_data(rng, loss, n, p, decades=0, classes=2):
    """Correlated columns with scales from 10^−decades to 10^decades, and a response that uses about half."""
    Z = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    signal = Z @ (rng.normal(size=p) * (rng.random(p) < 0.6)) + rng.choice([0.1, 1.0]) * rng.normal(size=n)
    y = np.argsort(np.argsort(signal)) * classes // n if loss in ("hinge", "dwd") else signal + 3
    return (Z + rng.choice([0, 0, 10], size=p)) * 10 ** rng.uniform(-decades, decades, size=p), y


def random_problem(seed):
    """A small problem with column scales from 1e-4 to 1e4 and a random mix of every option."""
    rng = np.random.default_rng(seed)

    def one_of(*options):
        return options[rng.integers(len(options))]

    loss, n, p = one_of("hinge", "absolute", "squared", "quantile"), one_of(6, 15, 30), one_of(3, 4)
    classes = one_of(2, 2, 3) if loss == "hinge" else 2
    X, y = random_data(rng, loss, n, p, one_of(0, 4, 4), classes)
    penalty = one_of(
        "l0l1", "l0l1", "l0l1", "l0", "l2", *(("supnorm",) if classes > 2 else ("l1", "piecewise"))
    )
    natural = 1 / X.std(axis=0)
    X[:, 0] = one_of(*[X[:, 0]] * 8, X[:, 1], 7.0)
    settings = {"lam": 10 ** rng.uniform(-3, -0.5), "gamma": one_of(0.01, 0.01, 0.3), "quantile": 0.8}
    options = {
        "epsilon": one_of(0.0, 0.3),
        "weight": rng.choice([0.5, 1.0, 3.0], size=n),
        "penalty_factor": rng.choice([0.0, 0.5, 2.0], size=p),
        "lower": -natural * rng.choice([0, 0.3, np.inf], size=p),
        "upper": natural * rng.choice([0.5, np.inf], size=p),
        "big_m": one_of(0.5, 1000.0),
        "max_features": one_of(1, 2),
        "ridge": 0.05,
        "intercept": False,
        "standardize": True,
    }
    settings |= {name: value for name, value in options.items() if rng.random() < 0.15}
    if penalty == "piecewise":
        settings |= {
            "breakpoints": np.sort(rng.uniform(0.05, 2, size=2)),
            "slopes": rng.choice([0, 0.2, 1, 4], size=3),
        }
    if penalty != "l2" and rng.random() < 0.15:
        settings |= {"lam": None, "budget": rng.uniform(0.3, 2.5)}
    return Problem(X, y, loss, penalty, **settings)
