"""Smooth losses, and a ridge with any loss, against each one's peers. One thread."""

import warnings
from functools import partial

import numpy as np
from engine_tools import ROOT, duration, geometric_mean, main, read_table, show, timed

import plmodels
from plmodels import Problem
from plmodels.studies import designs

PEER_LIMIT = 20.0
COUNT = {"penalty": "l0", "epsilon": 0}


def standardised(X):
    X = X[:, X.std(axis=0) > 0]
    return np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))


def two_classes(options, name):
    folder = ROOT / "data" if name in ("wdbc", "ionosphere") else options.data
    X, y = read_table(next(folder.glob(f"{name}.csv*")))
    return standardised(X), np.where(y == min(y) if name != "leukemia" else y == "AML", 1.0, -1.0)


def ten_true_features(n, p, seed, correlation=0.1):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return np.asfortranarray(X), X[:, :: p // 10].sum(axis=1) + random.normal(size=n)


def synthetic(n, p, seed):
    X, y = ten_true_features(n, p, seed)
    return X, np.sign(y)


def solve(X, y, loss, lam, limit=PEER_LIMIT, **settings):
    return plmodels.solve(Problem(X, y, loss, lam=lam, **settings), time_limit=limit, threads=1)


def classification_cases(options):
    """(name, X, y, loss, ridge, λ)"""
    prices = {
        "wdbc": [("logistic", 0.01, 0.01), ("logistic", 0.001, 0.005), ("squared-hinge", 0.01, 0.01)],
        "ionosphere": [("logistic", 0.01, 0.01), ("squared-hinge", 0.03, 0.02)],
        "colon": [("logistic", 0.2, 0.02), ("logistic", 0.05, 0.03), ("squared-hinge", 0.5, 0.03)],
        "leukemia": [("logistic", 0.2, 0.02), ("logistic", 0.05, 0.03), ("squared-hinge", 0.5, 0.03)],
        (500, 1000): [("logistic", 0.05, 0.01), ("logistic", 0.015, 0.01), ("squared-hinge", 0.15, 0.025)],
        (1000, 5000): [("logistic", 0.05, 0.01), ("logistic", 0.01, 0.01), ("squared-hinge", 0.1, 0.025)],
    }
    for name, rest in prices.items():
        real = isinstance(name, str)
        X, y = two_classes(options, name) if real else synthetic(*name, options.seed)
        yield from (
            (f"{name if real else 'synthetic'}, {len(X)} × {X.shape[1]}", X, y, *each) for each in rest
        )


def squared_cases(options):
    for p in (1000, 5000):
        X, y = ten_true_features(1000, p, options.seed)
        for ridge, lam in ((0.1, 0.1), (0.05, 0.1), (0.1, 0.05)):
            yield f"synthetic, 1000 × {p}", X, y, "squared", ridge, lam


def _against_el0ps(cases):
    from el0ps.datafit import Leastsquares, Logistic, Squaredhinge
    from el0ps.penalty import L2norm
    from el0ps.solver import BnbSolver, Status

    rows, ratios = [], []
    for name, X, y, loss, ridge, lam in cases:
        ours, solution = timed(partial(solve, X, y, loss, lam, ridge=ridge, intercept=False, **COUNT))
        # El0ps sums over the rows, and halves a sum of squares.
        total = len(y) / (2 if loss == "squared" else 1)
        fit = {"logistic": Logistic, "squared-hinge": Squaredhinge, "squared": Leastsquares}[loss](y)
        peer = partial(BnbSolver(relative_gap=1e-6, time_limit=PEER_LIMIT).solve, fit, L2norm(ridge * total))
        peer(np.asfortranarray(X[:, :2]), lam * total)
        theirs, result = timed(partial(peer, X, lam * total), warm=False)
        proved = result.status == Status.OPTIMAL
        excess = solution.problem.evaluate(result.x, 0.0)[0] / solution.objective - 1
        assert solution.status == "optimal" and excess > -1e-6, (name, solution.status, excess)
        ratios.append(theirs / ours)
        ratio = f"{'' if proved else 'over '}{ratios[-1]:.1f}×"
        ratio += f"; its optimum is {excess:.1%} too high" * bool(proved and excess > 1e-3)
        rows.append([name, loss, ridge, lam, len(solution.selected), duration(theirs), duration(ours), ratio])
    rows.append(["Geometric mean", *[""] * 6, f"{geometric_mean(ratios):.1f}×"])
    show(["Data", "Loss", "Ridge", "λ", "Selected", "El0ps", "Ours", "Ratio"], rows)


def el0ps(options):
    _against_el0ps(classification_cases(options))


def squared(options):
    _against_el0ps(squared_cases(options))


def hinge_cases(options):
    """(name, X, y, ridge, λ), within the free editions' 1,000 variables."""
    (wdbc, malignant), (ionosphere, bad) = (two_classes(options, name) for name in ("wdbc", "ionosphere"))
    rows = np.random.default_rng(options.seed).permutation(len(wdbc))[:285]
    yield "wdbc (drawn)", wdbc[rows], malignant[rows], 0.01, 0.01
    yield "wdbc", wdbc, malignant, 0.003, 0.02
    yield "ionosphere", ionosphere, bad, 0.01, 0.03
    yield "ionosphere", ionosphere, bad, 0.03, 0.01
    for p, ridge, lam in ((30, 0.01, 0.02), (45, 0.03, 0.02), (100, 0.1, 0.02)):
        X, y = designs.overlapping(200, options.seed, p=p)
        yield "Table 2's design", standardised(X), y, ridge, lam


def hinge(options):
    import peers

    rows, ratios = [], []
    for name, X, y, ridge, lam in hinge_cases(options):
        ours, solution = timed(partial(solve, X, y, "hinge", lam, ridge=ridge, **COUNT))
        result = peers.fastest(solution.problem, min(PEER_LIMIT, 1000 * ours))
        peers.check(solution, result)
        ratios.append(result.seconds / ours)
        theirs, ratio = f"{duration(result.seconds)} ({result.peer})", f"{ratios[-1]:.0f}×"
        case = f"{name}, {len(X)} × {X.shape[1]}"
        rows.append([case, ridge, lam, theirs, duration(ours), "over " * (not result.proved) + ratio])
    rows.append(["Geometric mean", *[""] * 4, f"{geometric_mean(ratios):.0f}×"])
    show(["Data", "Ridge", "λ", "Faster peer", "Ours", "Ratio"], rows)


def _reach(data, loss, lam, ridges):
    """Each ridge's time to a proof, as far as the first that has none in 10 s."""
    cells = []
    for ridge in ridges:
        solve(*data, loss, lam, 0.01, ridge=ridge, **COUNT)
        solution = timed(partial(solve, *data, loss, lam, 10.0, ridge=ridge, **COUNT), warm=False)[1]
        result = duration(solution.seconds) if solution.proved else f"gap {solution.gap:.0%}"
        cells.append(f"{result} ({len(solution.selected)})")
        if not solution.proved:
            break
    return cells + [""] * (len(ridges) - len(cells))


def reach(options):
    X, y = designs.overlapping(200, options.seed, p=100)
    tables = {name: two_classes(options, name) for name in ("wdbc", "colon", "leukemia")}
    tables |= {"Table 2's design": (standardised(X), y), "synthetic": synthetic(1000, 5000, options.seed)}
    ridges, rows = (0.3, 0.1, 0.03, 0.01, 0.003, 0.0), []
    for loss, skipped in (("hinge", ("wdbc", "synthetic")), ("logistic", ())):
        for name, data in tables.items():
            if name not in skipped:
                lam = 0.02 if name == "synthetic" else 0.05
                rows.append(
                    [
                        f"{name}, {len(data[1])} × {data[0].shape[1]}",
                        loss,
                        lam,
                        *_reach(data, loss, lam, ridges),
                    ]
                )
    show(["Data", "Loss", "λ", *(f"Ridge {ridge:g}" for ridge in ridges)], rows)


def encoded(options, name):
    problem = plmodels.formats.load(next(options.data.glob(f"{name}.csv*")), drop_missing=True).problem
    return standardised(problem.X), problem.y


def no_ridge(options):
    from sklearn.linear_model import LogisticRegressionCV

    rows = []
    for name in ("saheart", "credit"):
        X, y = encoded(options, name)
        lambdas = plmodels.lambda_grid(Problem(X, y, "logistic"))
        ours, path = timed(
            lambda X=X, y=y, grid=lambdas: plmodels.path(Problem(X, y, "logistic"), grid, threads=1)
        )
        peers = {}
        for solver in ("liblinear", "saga"):
            with warnings.catch_warnings(action="ignore"):
                peer = LogisticRegressionCV(Cs=40, l1_ratios=[1], solver=solver, scoring="neg_log_loss")
                peers[solver] = timed(partial(peer.fit, X, y))[0]
        solver = min(peers, key=peers.get)
        proved = f"{sum(each.status == 'optimal' for each in path)} of {len(path)}"
        theirs = f"{duration(peers[solver])} ({solver})"
        rows.append(
            [
                f"{name}, {len(X)} × {X.shape[1]}",
                proved,
                theirs,
                duration(ours),
                f"{peers[solver] / ours:.1f}×",
            ]
        )
    show(["Data", "Proved", "`LogisticRegressionCV`", "Ours", "Ratio"], rows)


def _loosest(fit, good, tolerances):
    """The peer's time at the loosest tolerance that reaches our objectives; infinite if none does."""
    for tolerance in tolerances:
        with warnings.catch_warnings(action="ignore"):
            seconds, result = timed(partial(fit, tolerance), warm=False)
        if good(result):
            return seconds, True
        if seconds > PEER_LIMIT / 4:
            break
    return seconds, False


def time_to_reach(path, peer):
    """A peer's time to come within 1e-6 of each objective of our path, which has no intercepts."""
    assert all(each.status == "optimal" for each in path)

    def good(points):
        values = [each.problem.evaluate(w, 0.0)[0] for each, w in zip(path, points, strict=True)]
        assert all(value >= each.bound for value, each in zip(values, path, strict=True))
        return all(value <= each.objective * (1 + 1e-6) for value, each in zip(values, path, strict=True))

    return _loosest(peer, good, 10.0 ** -np.arange(3, 9))[0]


def _skglm_path(X, y, lambdas, tolerance):
    from skglm.datafits import Logistic
    from skglm.penalties import L1
    from skglm.solvers import ProxNewton

    solver, w, points = ProxNewton(tol=tolerance, fit_intercept=False), np.zeros(X.shape[1]), []
    for lam in lambdas:
        w = solver.solve(X, y, Logistic(), L1(lam), w.copy(), X @ w)[0]
        points.append(w)
    return points


def liblinear_path(X, y, lambdas, tolerance):
    from sklearn.linear_model import LogisticRegression

    settings = {
        "l1_ratio": 1,
        "solver": "liblinear",
        "tol": tolerance,
        "fit_intercept": False,
        "max_iter": 1000,
    }
    return [LogisticRegression(alpha=lam * len(y), **settings).fit(X, y).coef_[0] for lam in lambdas]


def lasso(options):
    rows = []
    for name in ("colon", "leukemia", "srbct"):
        X, y = two_classes(options, name)
        lambdas = np.abs(y @ X).max() / (2 * len(y)) * np.geomspace(1, 0.01, 40)
        problem = partial(Problem, X, y, "logistic", "l1", intercept=False)
        ours, path = timed(lambda problem=problem, grid=lambdas: plmodels.path(problem(), grid, threads=1))
        _skglm_path(X, y, lambdas[:3], 1e-3)
        peers = [time_to_reach(path, partial(peer, X, y, lambdas)) for peer in (_skglm_path, liblinear_path)]
        rows.append(
            [f"{name}, {len(X)} × {X.shape[1]}", *map(duration, (*peers, ours)), f"{min(peers) / ours:.1f}×"]
        )
    show(["Data", "skglm", "liblinear", "Ours", "Ratio to the faster"], rows)


def svm(options):
    from sklearn.svm import LinearSVC

    rows, lam = [], 0.01
    for n, p in ((200_000, 50), (2000, 20_000)):
        X, y = synthetic(n, p, options.seed)
        X = np.ascontiguousarray(X)
        # LinearSVC penalises its intercept, so only without one is the problem the same.
        ours, solution = timed(partial(solve, X, y, "hinge", lam, penalty="l2", intercept=False))
        with_intercept, other = timed(partial(solve, X, y, "hinge", lam, penalty="l2"))
        assert solution.status == other.status == "optimal"

        def fit(tolerance, X=X, y=y):
            settings = {"loss": "hinge", "fit_intercept": False, "max_iter": 100_000}
            return LinearSVC(C=0.5 / (lam * len(y)), tol=tolerance, **settings).fit(X, y).coef_[0]

        def good(w, solution=solution):
            return solution.problem.evaluate(w, 0.0)[0] <= solution.objective * (1 + 1e-6)

        theirs, reached = _loosest(fit, good, 10.0 ** -np.arange(1, 9))
        ratio = f"{'' if reached else 'over '}{theirs / ours:.1f}×"
        rows.append([f"{n:,} × {p:,}", duration(theirs), duration(ours), ratio, duration(with_intercept)])
    show(["Data", "`LinearSVC`", "Ours", "Ratio", "Ours with an intercept"], rows)


if __name__ == "__main__":
    parts = [el0ps, squared, hinge, reach, no_ridge, lasso, svm]
    main(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
