"""How far proofs reach, how often the local SCAD methods miss, and a long check of the engine's optima."""

import sys

import numpy as np
from engine_tools import ROOT, duration, main, show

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


def reach(options):
    for loss, (design, lambdas, shapes) in REACH.items():
        rows = []
        plmodels.solve(Problem(*design(200, 0, p=60), loss, lam=0.01), time_limit=1)  # loads the kernels
        for n, p in shapes:
            problem = Problem(*design(n, options.seed, p=p), loss)
            fits = [plmodels.solve(problem.at(lam), time_limit=LIMIT) for lam in lambdas]
            cells = [duration(fit.seconds) if fit.proved else f"gap {fit.gap:.1%}" for fit in fits]
            rows.append(
                [
                    f"{n} × {p}",
                    *(f"{cell} ({len(fit.selected)})" for cell, fit in zip(cells, fits, strict=True)),
                ]
            )
        show([f"{loss}, n × p", *(f"λ = {lam}" for lam in lambdas)], rows)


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


def check(options):
    sys.path.append(str(ROOT / "tests"))
    from enumeration import awkward_problem, optimum

    def by_templates(problem):
        solution = plmodels.solve(problem, "highs", time_limit=10)
        return (
            np.inf if solution.status == "infeasible" else solution.objective if solution.proved else np.nan
        )

    rows = []
    for name, judge, count, sizes in [
        ("enumeration", optimum, 5000, ()),
        ("the templates", by_templates, 400, ((10, 50), (4, 9))),
    ]:
        judged = wrong = 0
        for seed in range(options.seed, options.seed + count):
            problem = awkward_problem(seed, *sizes)
            solution, expected = plmodels.solve(problem, "native"), judge(problem)
            if np.isnan(expected):
                continue
            judged += 1
            close = abs(solution.objective - expected) <= 1e-6 * expected + 1e-11 * problem.loss_scale
            if not (solution.status == "infeasible" if expected == np.inf else solution.proved and close):
                wrong += 1
                print(f"seed {seed}: {problem}: {solution.status} {solution.objective} against {expected}")
        rows.append([name, judged, wrong])
    show(["Against", "Problems", "Disagreements"], rows)


if __name__ == "__main__":
    main(__doc__, {"reach": reach, "scad": scad, "check": check})
