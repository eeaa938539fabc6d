"""The smooth losses by their definitions, and optima of tiny problems by enumeration and SciPy."""

from itertools import product

import numpy as np
from enumeration import awkward_problem, penalty_at
from scipy import optimize, special

from plmodels import Problem

SMOOTH = ("logistic", "squared-hinge", "exponential", "dwd", "huber", "poisson")


def loss_and_slope(problem, scores):
    """Each row's loss, and its slope in each score."""
    y = problem.sample.y
    if problem.multiclass:
        own = np.eye(problem.scores)[y.astype(int)]
        rest = scores - (scores * own).sum(axis=1, keepdims=True)
        return special.logsumexp(rest, axis=1), special.softmax(scores, axis=1) - own
    margin, residual, delta = y * scores, y - scores, problem.huber_delta
    if problem.loss == "logistic":
        return np.logaddexp(0, -margin), -y * special.expit(-margin)
    if problem.loss == "squared-hinge":
        return np.maximum(0, 1 - margin) ** 2, -2 * y * np.maximum(0, 1 - margin)
    if problem.loss == "exponential":
        value = np.exp(np.minimum(-margin, 200))
        return value, -y * value
    if problem.loss == "dwd":
        far = np.maximum(margin, 0.5)
        return np.where(margin <= 0.5, 1 - margin, 1 / (4 * far)), -y / (4 * far**2)
    if problem.loss == "huber":
        small = np.abs(residual) <= delta
        value = np.where(small, residual**2, 2 * delta * np.abs(residual) - delta**2)
        return value, -2 * np.clip(residual, -delta, delta)
    mean = np.exp(np.minimum(scores + problem.sample.offset, 200))
    return special.kl_div(y, np.maximum(mean, 1e-300)), mean - y


def objective(problem, coef, intercept):
    sample, w = problem.sample, coef * problem.sample.scale
    loss = sample.share @ loss_and_slope(problem, sample.X @ coef.T + intercept)[0]
    norm = {"l1": 1, "l2": 2, "group-l2": 2}.get(problem.penalty, np.inf)
    size = np.linalg.norm(np.atleast_2d(w), norm, axis=0)
    return loss + penalty_at(problem, size) @ problem.penalty_factor + problem.ridge * (w**2).sum()


def _weighted_lasso(problem, slope, free):
    """By L-BFGS-B on w = plus − minus, in units where the columns have size one."""
    sample, (lower, upper), p = problem.sample, problem.box, len(slope)
    centre = sample.share @ sample.X * problem.intercept
    unit = np.sqrt(sample.share @ (sample.X - centre) ** 2)
    unit = sample.scale / np.where(unit > 0, unit, 1)
    design = (sample.X - centre) * unit / sample.scale
    ridge = problem.ridge + (problem.penalty == "l2") * problem.lam * problem.penalty_factor
    stretch = 1 / np.sqrt(1 + ridge * unit**2)
    design, unit = design * stretch, unit * stretch

    def value(z):
        v = z[:p] - z[p:-1]
        loss, rate = loss_and_slope(problem, design @ v + z[-1])
        gradient = (sample.share * rate) @ design + 2 * ridge * unit**2 * v
        total = sample.share @ loss + (slope * unit) @ (z[:p] + z[p:-1]) + ridge @ (unit * v) ** 2
        return total, np.concatenate(
            (slope * unit + gradient, slope * unit - gradient, [sample.share @ rate])
        )

    sides = [np.maximum([lower, upper], 0), np.maximum([-upper, -lower], 0)]
    limits = [ends for side in sides for ends in np.where(free, side / unit, 0.0).T]
    limits.append((-np.inf, np.inf) if problem.intercept else (0, 0))
    z = np.clip(0.0, *np.transpose(limits))
    for _ in range(2):
        settings = {"ftol": 1e-15, "gtol": 1e-12, "maxiter": 400}
        z = optimize.minimize(value, z, jac=True, method="L-BFGS-B", bounds=limits, options=settings).x
    coef = np.clip((z[:p] - z[p:-1]) * unit, lower, upper) / sample.scale
    return coef, z[-1] - centre @ coef


def _slopes(problem):
    """Those of the penalty's straight pieces, and for a curved one of some of its tangents."""
    lam, gamma = problem.lam, {"l0": 0, "l1": 1, "l2": 0}.get(problem.penalty, problem.gamma)
    if problem.penalty in ("scad", "mcp"):
        return [0.0, lam]
    steep = problem.epsilon and problem.penalty in ("l0", "l0l1")
    return [lam * gamma, *([lam * ((1 - gamma) / problem.epsilon + gamma)] if steep else [])]


def best_found(problem):
    """The objective of a feasible point. With a penalty of straight pieces it is the optimum."""
    lower, upper = problem.box
    choices = [
        [*_slopes(problem), *[None] * bool(low <= 0 <= high)] for low, high in zip(lower, upper, strict=True)
    ]
    best = np.inf
    for choice in product(*choices) if (lower <= upper).all() else ():
        free = np.array([each is not None for each in choice])
        if problem.max_features is None or free.sum() <= problem.max_features:
            slope = np.array([each or 0.0 for each in choice]) * problem.penalty_factor
            best = min(best, objective(problem, *_weighted_lasso(problem, slope, free)))
    return best


def awkward_smooth(seed, losses=SMOOTH, **sizes):
    """`awkward_problem`, with a smooth loss and often a ridge."""
    random = np.random.default_rng([seed, 1])
    base, loss = awkward_problem(seed, **sizes), random.choice(losses)
    y, changes = base.y.astype(float), {"ridge": random.choice([0, 0, 1e-4, 0.1])}
    if loss == "poisson":
        y = random.poisson(np.exp(y / (1 + np.abs(y).max()) * 3)) + (np.arange(len(y)) == 0)
        changes["offset"] = random.normal(size=len(y)) * random.choice([0, 1])
    elif loss == "huber":
        changes["huber_delta"] = random.choice([None, 0.01, 1.0])
    elif loss not in ("absolute", "quantile"):
        y = np.where(y > np.median(y), 1, -1)
        y[1] = -y[0]
    if random.random() < 0.15:
        changes["penalty"] = random.choice(["l2", "mcp", "lq"])
    return Problem(base.X, y, **base.settings() | {"loss": loss, **changes})


def awkward_classes(seed, losses=("logistic", "hinge")):
    """Three to five classes, some of which may be separable, with every penalty that takes them."""
    random = np.random.default_rng([seed, 2])
    base, classes = awkward_problem(seed, rows=(10, 30), columns=(1, 5)), random.integers(3, 6)
    spread = base.X.std(axis=0) + 1e-300
    scores = (base.X - base.X.mean(axis=0)) / spread @ random.normal(size=(len(spread), classes))
    y = (scores + random.gumbel(size=scores.shape) * random.choice([0.1, 1, 3])).argmax(axis=1)
    y[:classes], weight = np.arange(classes), base.weight + (np.arange(len(y)) < classes)
    changes = {
        "loss": random.choice(losses),
        "penalty": random.choice(["l0l1", "l0l1", "l0", "l1", "l2", "supnorm", "group-l2"]),
        "ridge": random.choice([0, 1e-4, 0.1]),
        "weight": weight,
    }
    return Problem(base.X, y, **base.settings() | dict.fromkeys(["lower", "upper", "big_m"]) | changes)
