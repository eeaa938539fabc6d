"""How far proofs reach, and how often the local SCAD methods miss."""

import numpy as np
from engine_tools import duration, main, show

import plmodels
from plmodels import Problem
from plmodels.studies import designs

LIMIT = 5
REACH = {
    "hinge": (designs.overlapping, (0.1, 0.02, 0.005), [(200, 30), (200, 60), (200, 120), (2000, 60)]),
    "absolute": (designs.linear, (0.2, 0.05, 0.01), [(200, 30), (200, 100), (200, 180), (2000, 100)]),
    "squared": (
        designs.linear,
        (0.5, 0.1, 0.02),
        [(200, 50), (200, 100), (200, 180), (200, 400), (5000, 1000)],
    ),
}


def _cell(fit):
    return f"{duration(fit.seconds) if fit.proved else f'gap {fit.gap:.1%}'} ({len(fit.selected)})"


def reach(options):
    for loss, (design, lambdas, shapes) in REACH.items():
        rows = []
        plmodels.solve(Problem(*design(200, 0, p=60), loss, lam=0.01), time_limit=1)  # loads the kernels
        for n, p in shapes:
            problem = Problem(*design(n, options.seed, p=p), loss)
            fits = [plmodels.solve(problem.at(lam), time_limit=LIMIT) for lam in lambdas]
            rows.append([f"{n} × {p}", *map(_cell, fits)])
        show([f"{loss}, n × p", *(f"λ = {lam}" for lam in lambdas)], rows)


def curved(options):
    """Each penalty at the λ where a large coefficient (for lq, one of 1) costs 2% of a constant's loss."""
    rows = []
    for loss, (design, _, _) in REACH.items():
        for p in (10, 30):
            problem = Problem(*design(200, options.seed, p=p), loss)
            cost = 0.02 * problem.loss_scale
            prices = {"l0l1": cost, "scad": (cost / 2.35) ** 0.5, "mcp": (cost / 1.5) ** 0.5, "lq": cost}
            row = [f"{loss}, 200 × {p}"]
            for penalty, lam in prices.items():
                each = problem.replace(penalty=penalty, lam=lam)
                plmodels.solve(each, time_limit=0.1)  # loads the kernels
                row.append(_cell(plmodels.solve(each, time_limit=LIMIT)))
            rows.append(row)
    show(["Loss, n × p", *(f"`{penalty}`" for penalty in prices)], rows)


def scad(options):
    rows = []
    cases = [
        ("separable", "hinge"),
        ("overlapping", "hinge"),
        ("cubic", "hinge"),
        ("linear", "absolute"),
        ("linear", "squared"),
    ]
    for name, loss in cases:
        excess = {"lqa": [], "local": []}
        for seed in range(options.seed, options.seed + 10):
            problem = Problem(*getattr(designs, name)(200, seed), loss, "scad")
            for best in plmodels.path(problem, np.geomspace(0.01, 1, 10)):
                assert best.status == "optimal"
                for method, found in excess.items():
                    found.append(plmodels.solve(best.problem, method=method).objective / best.objective - 1)
        row = [f"{name}, {loss}"]
        for found in map(np.array, excess.values()):
            misses = found[found > 1e-3]
            row += [
                f"{len(misses)} of {len(found)}",
                f"{np.median(misses):.1%}, {misses.max():.1%}" if len(misses) else "",
            ]
        rows.append(row)
    show(["Design", "`lqa` misses", "By: median, most", "`local` misses", "By: median, most"], rows)


if __name__ == "__main__":
    main(__doc__, {"reach": reach, "curved": curved, "scad": scad})
