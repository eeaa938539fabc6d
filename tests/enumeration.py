"""Exact optima of tiny problems by brute force, with no solver, and awkward problems to try them on."""

from itertools import combinations, product

import numpy as np

from plmodels import Problem


def penalty_at(problem, size):
    lam = problem.lam
    if problem.penalty == "scad":
        a = problem.scad_a
        middle = -(size**2 - 2 * a * lam * size + lam**2) / (2 * (a - 1))
        return np.where(size <= lam, lam * size, np.where(size <= a * lam, middle, (a + 1) * lam**2 / 2))
    if problem.penalty == "mcp":
        a = problem.mcp_a
        return np.where(size <= a * lam, lam * size - size**2 / (2 * a), a * lam**2 / 2)
    if problem.penalty == "lq":
        return lam * size**problem.lq_q
    if problem.penalty == "l2":
        return lam * size**2
    gamma = {"l0": 0, "l1": 1, "supnorm": 1, "group-l2": 1}.get(problem.penalty, problem.gamma)
    count = np.minimum(size / problem.epsilon, 1) if problem.epsilon else size > 0
    return lam * ((1 - gamma) * count + gamma * size)


def _lowest(problem, design, length, points):
    """The best objective among the feasible points, which are coefficients of the unit-length columns."""
    y, p = problem.sample.y, problem.X.shape[1]
    points = np.where(np.abs(points) < 1e-12 * np.abs(y).max(), 0, points)
    w, scores = (points / length)[:, :p], points @ design.T
    residual = y - scores
    loss = {
        "hinge": np.maximum(0, 1 - y * scores),
        "absolute": np.abs(residual),
        "quantile": residual * (problem.quantile - (residual < 0)),
        "squared": residual**2,
    }[problem.loss] @ problem.sample.share
    total = (
        loss + penalty_at(problem, np.abs(w)) @ problem.penalty_factor + problem.ridge * (w**2).sum(axis=1)
    )
    feasible = (np.abs(np.clip(w, *problem.box) - w) <= 1e-10 * np.abs(w)).all(axis=1)
    if problem.max_features is not None:
        feasible &= np.count_nonzero(w, axis=1) <= problem.max_features
    return total[feasible].min(initial=np.inf)


def _solve_all(matrices, sides):
    regular = np.abs(np.linalg.det(matrices)) > 1e-11
    return np.linalg.solve(matrices[regular], sides[regular, :, None])[..., 0]


def _vertices(problem, design, length):
    """A concave penalty plus a piecewise-linear loss is least where enough kinks and bounds meet."""
    planes = list(zip(design, problem.sample.y, strict=True))
    for j, limits in enumerate(zip(*problem.box, strict=True)):
        planes += [(np.eye(len(length))[j], at * length[j]) for at in {0.0, *limits} if np.isfinite(at)]
    normals, offsets = (np.array(part) for part in zip(*planes, strict=True))
    chosen = np.array(list(combinations(range(len(planes)), len(length))))
    return _solve_all(normals[chosen], offsets[chosen])


def _pieces(problem):
    """(linear, quadratic) coefficients of each smooth piece of the penalty in |w|."""
    lam, a = problem.lam, problem.scad_a
    if problem.penalty == "scad":
        return [(lam, 0), (a * lam / (a - 1), -1 / (2 * (a - 1))), (0, 0)]
    if problem.penalty == "mcp":
        return [(lam, -1 / (2 * problem.mcp_a)), (0, 0)]
    gamma = {"l0": 0, "l1": 1}.get(problem.penalty, problem.gamma)
    steep = [(lam * ((1 - gamma) / problem.epsilon + gamma), 0)] if problem.epsilon else []
    return [(lam * gamma, 0), *steep]


def _stationary_points(problem, design, length):
    """With squared loss each coefficient is at zero, at a bound, or stationary on one piece."""
    share, each = problem.sample.share, np.eye(len(length))
    gram, moment = design.T * share @ design, problem.sample.y * share @ design
    choices = []
    for j, limits in enumerate(zip(*problem.box, strict=True)):
        factor = problem.penalty_factor[j]
        rows = [np.append(each[j], at * length[j]) for at in {0.0, *limits} if np.isfinite(at)]
        for (rate, bend), sign in product(_pieces(problem), (1, -1)):
            curvature = (problem.ridge + factor * bend) / length[j] ** 2
            row = np.append(gram[j] + curvature * each[j], moment[j] - sign * factor * rate / length[j] / 2)
            rows.append(row / max(abs(curvature), 1))
        choices.append(rows)
    if problem.intercept:
        choices.append([np.append(gram[-1], moment[-1])])
    systems = np.array(list(product(*choices)))
    return _solve_all(systems[..., :-1], systems[..., -1])


def _power_minima(problem, design, length):
    """With squared loss and lq, each coefficient is at zero, at a bound, or free with one sign.

    The free ones follow their tangents down from least squares. That gives feasible points, not a proof.
    """
    share, (lower, upper), q = problem.sample.share, problem.box, problem.lq_q
    gram, moment = design.T * share @ design, problem.sample.y * share @ design
    price = np.append(problem.lam * problem.penalty_factor, [0] * problem.intercept) / length**q
    gram += np.diag(np.append(np.full(len(lower), problem.ridge), [0] * problem.intercept) / length**2)
    choices = [
        [np.nan, *(at * size for at in {0.0, *ends} if np.isfinite(at))]
        for *ends, size in zip(lower, upper, length, strict=False)
    ]
    points = []
    for held in map(np.array, product(*choices, *[[np.nan]] * problem.intercept)):
        free, point = np.isnan(held), np.nan_to_num(held)
        inverse, force = np.linalg.pinv(gram[np.ix_(free, free)], 1e-11), (moment - gram @ point)[free]
        z = inverse @ force
        for _ in range(300):
            z = inverse @ (force - price[free] * q / 2 * np.sign(z) * np.maximum(np.abs(z), 1e-9) ** (q - 1))
        point[free] = z
        points.append(point)
    return np.array(points)


def optimum(problem):
    design = problem.sample.standardized()
    if problem.intercept:
        design = np.column_stack((design, np.ones(len(design))))
    length = np.sqrt((design**2).mean(axis=0))
    length[length == 0] = 1
    find = _stationary_points if problem.loss == "squared" else _vertices
    if (problem.loss, problem.penalty) == ("squared", "lq"):
        find = _power_minima
    return _lowest(problem, design / length, length, find(problem, design / length, length))


def awkward_problem(seed, rows=(3, 13), columns=(1, 5)):
    """Ties, repeats, 0/1 and constant columns, separable classes, wild scales, and every option."""
    random = np.random.default_rng(seed)

    def sometimes(chance=0.25):
        return random.random() < chance

    n, p = random.integers(*rows), random.integers(*columns)
    X = random.normal(size=(n, p)) + random.normal(size=(n, 1)) * random.choice([0, 1, 3])
    if sometimes():
        X = np.round(X) if sometimes(0.5) else (X > 0).astype(float)
    if sometimes():
        X[:, random.integers(p)] = X[:, 0] if sometimes(0.7) else random.choice([0, 2.5])
    y = X @ (random.normal(size=p) * (random.random(p) < 0.6)) + random.normal(size=n) * random.choice(
        [0, 0.3, 2]
    )
    if sometimes():
        y = np.round(y)
    if sometimes():
        X[-1], y[-1] = X[0], y[random.choice([0, -1])]
    loss = random.choice(["hinge", "hinge", "absolute", "quantile", "squared", "squared"])
    if loss == "hinge":
        y = np.where(y > np.median(y), 1, -1)
        y[1] = -y[0]
    # Powers of two keep a repeated column exactly dependent, as this enumeration in floats takes it to be.
    scale = 2.0 ** np.round(random.uniform(-20, 20, p)) if sometimes(0.3) else np.ones(p)
    options = {
        "penalty": random.choice(["l0l1", "l0l1", "l0l1", "l0", "l1", "scad", "scad"]),
        "lam": 10 ** random.uniform(-4, 0) if sometimes(0.95) else 0.0,
        "gamma": random.choice([0, 0.01, 0.5]),
        "epsilon": random.choice([0, 0.01, 0.01, 0.5]),
        "quantile": random.uniform(0.1, 0.9),
        "intercept": sometimes(0.8),
        "standardize": sometimes(),
        "ridge": random.choice([0, 0, 0.1]) * (loss == "squared"),
    }
    if sometimes():
        options["weight"] = np.append([1, 2], random.choice([0, 0.5, 1, 7], n - 2))
    if sometimes():
        options["penalty_factor"] = random.choice([0, 0.3, 1, 4], p)
    if sometimes():
        options["max_features"] = random.integers(p + 1)
    if sometimes(0.15):
        options["big_m"] = random.choice([0.005, 0.7, 1000])
    elif sometimes():
        options["lower"] = random.choice([-np.inf, -np.inf, -0.5, 0, 0.2], p) / scale
        options["upper"] = np.maximum(
            options["lower"], random.choice([np.inf, np.inf, 1, 0, -0.1], p) / scale
        )
    return Problem(X * scale, y, loss, **options)
