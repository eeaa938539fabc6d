"""How far the choices that the papers leave open move their tables. docs/studies.md quotes the output.

    python benchmarks/study_choices.py ties | tolerance | weston | four-class [REPLICATIONS]

`tolerance` needs CPLEX, from the bench extra.
"""

import sys

import numpy as np
from tabulate import tabulate

import plmodels
from plmodels import Problem, selection, studies
from plmodels.studies import published
from plmodels.studies.catalogue import GRID, find_study

SEED = 1


def draws(study, replications):
    return (next(study.draw(SEED, number)) for number in range(replications))


def ties(replications=100, names=("separable", "overlapping", "cubic")):
    """Tables 1 to 3, by which of the values of λ with the fewest tuning errors is taken."""
    rng, rules = (
        np.random.default_rng(SEED),
        ("largest λ", "a random one", "smallest λ", "largest λ, grid above 0.004"),
    )
    for study in map(find_study, names):
        arms = study.arms
        sums = np.zeros((len(rules), len(arms), 2))
        for draw in draws(study, replications):
            for column, arm in enumerate(arms):
                fits = plmodels.path(
                    Problem(*draw.train, "hinge", arm.penalty, gamma=arm.gamma or 0), GRID, threads=1
                )
                wrong = np.array(
                    [(fit.predict(draw.tuning_set[0]) != draw.tuning_set[1]).sum() for fit in fits]
                )
                tied = np.flatnonzero(wrong == wrong.min())
                for row, k in enumerate(
                    (tied[0], rng.choice(tied), tied[-1], wrong[np.array(GRID) > 0.004].argmin())
                ):
                    error = np.mean(fits[k].predict(draw.test[0]) != draw.test[1])
                    sums[row, column] += error, tuple(fits[k].support.nonzero()[0]) == study.relevant
        theirs = [study.published[arm.label] for arm in arms]
        figures = dict(zip(rules, sums / replications * [1, 100], strict=True))
        figures["published"] = [(row["test_error"], row["correct_models"]) for row in theirs]
        rows = [
            [name, *(f"{error:.4f}, {count:.0f}" for error, count in row)] for name, row in figures.items()
        ]
        header = [study.title.split("'s ")[1], *(arm.label.removeprefix("L0+L1, ") for arm in arms)]
        print(tabulate(rows, header, "github"), end="\n\n", flush=True)


def published_model_on_cplex(X, y, lam, gamma=0.01, epsilon=0.01, big_m=1000.0):
    """(4.15) to (4.17) with squared loss, at CPLEX's default tolerances. Returns the coefficients."""
    import cplex

    p, centred = X.shape[1], X - X.mean(axis=0)
    model = cplex.Cplex()
    for silence in (model.set_log_stream, model.set_results_stream, model.set_warning_stream):
        silence(None)
    model.parameters.threads.set(1)
    w = model.variables.add(obj=(-2 * centred.T @ y / len(y)).tolist(), lb=[-cplex.infinity] * p)
    small = model.variables.add(obj=[lam * ((1 - gamma) / epsilon + gamma)] * p, ub=[epsilon] * p)
    large = model.variables.add(obj=[lam * gamma] * p)
    paid = model.variables.add(types="B" * p)
    model.objective.set_offset(float(y.var()))
    for j in range(p):
        rows = [
            *([[w[j], small[j], large[j]], [sign, -1.0, -1.0]] for sign in (1.0, -1.0)),
            [[small[j], paid[j]], [-1.0, 2 * epsilon]],
            [[large[j], paid[j]], [1.0, epsilon - big_m]],
        ]
        model.linear_constraints.add(lin_expr=rows, senses="LLLL", rhs=[0.0, 0.0, epsilon, 0.0])
    gram = 2 * centred.T @ centred / len(y)
    model.objective.set_quadratic_coefficients([(i, j, gram[i, j]) for i in range(p) for j in range(i, p)])
    model.solve()
    return np.array(model.solution.get_values(list(w)))


def tolerance(replications=100):
    """Table 5 at γ = 0.01, with the published model solved by CPLEX, by what counts as zero."""
    study, rows = find_study("least-squares"), []
    chosen = {"plmodels": [], "CPLEX, M = 1000": []}
    for draw in draws(study, replications):
        (X, y), (X_tune, y_tune) = draw.train, draw.tuning_set
        exact = [fit.coef for fit in plmodels.path(Problem(X, y), GRID, threads=1)]
        for name, fits in zip(
            chosen, (exact, [published_model_on_cplex(X, y, lam) for lam in GRID]), strict=True
        ):
            errors = [np.mean((y_tune - y.mean() - (X_tune - X.mean(axis=0)) @ w) ** 2) for w in fits]
            w = fits[np.argmin(errors)]
            test = np.mean((draw.test[1] - y.mean() - (draw.test[0] - X.mean(axis=0)) @ w) ** 2)
            chosen[name].append([test, *w])
    for name, results in chosen.items():
        errors, sizes = np.array(results)[:, 0], np.abs(np.array(results)[:, 1:])
        for zero in (1e-8, 0.0101):
            noise = np.delete(sizes, study.relevant, axis=1) <= zero
            rows.append(
                [name, f"{zero:g}", errors.mean(), 100 * noise.all(axis=1).mean(), noise.sum(axis=1).mean()]
            )
    theirs = study.published["L0+L1, γ = 0.01"]
    rows.append(
        [
            "published",
            "not stated",
            *(theirs[key] for key in ("test_error", "correct_models", "correct_zeros")),
        ]
    )
    header = ["Solver", "Zero up to", "Test error", "Correct models", "Correct zeros"]
    print(tabulate(rows, header, "github", floatfmt=("", "", ".4f", ".0f", ".2f")))


def weston(replications=10):
    """Simulation 1 by the reading of N(0, 20) and the size of the tuning set."""
    sizes, rows = (20, 100), []
    readings = {
        "standardised": (1.0, True, 500),
        "standardised, n tuning rows": (1.0, True, None),
        "variance 20, as drawn": (20**0.5, False, 500),
        "deviation 20, as drawn": (20.0, False, 500),
    }

    def error_and_size(penalty, method, noise_sd, standardize, tuning_rows, n, number):
        rng = np.random.default_rng([SEED, number, n])
        train, tuning_set, test = (
            studies.weston(k, rng, noise_sd=noise_sd) for k in (n, tuning_rows or n, 2000)
        )
        problem = Problem(*train, "hinge", penalty)
        tuned = selection.tune(problem, 20, tuning_set=tuning_set, standardize=standardize, method=method)
        return tuned.test(*test).mean, np.count_nonzero(tuned.coef)

    for title, fit in {"L1 SVM": ("l1", "exact"), "SCAD SVM": ("scad", "lqa")}.items():
        for reading, settings in readings.items():
            runs = [[error_and_size(*fit, *settings, n, k) for k in range(replications)] for n in sizes]
            rows.append(
                [title, reading, *(f"{error:.3f}, {size:.1f}" for error, size in np.mean(runs, axis=1))]
            )
        theirs = (published.WESTON[f"{title}, n = {n}"]["model_size"] for n in sizes)
        rows.append([title, "published", *(f"-, {size:.1f}" for size in theirs)])
    print(tabulate(rows, ["Method", "Reading", *(f"n = {n}" for n in sizes)], "github"))


def four_class(replications=100):
    """The four-class example, by the grid of λ."""
    study, rows = find_study("four-class"), []
    grids = {
        "40 values, as above": GRID,
        "powers of 2, 2⁻¹⁴ to 1": 0.5 ** np.arange(15),
        "powers of 10": 0.1 ** np.arange(5),
    }
    for name, grid in grids.items():
        sums = np.zeros((2, 3))
        for draw in draws(study, replications):
            for row, penalty in enumerate(("l1", "supnorm")):
                problem = Problem(*draw.train, "hinge", penalty)
                fit = selection.tune(problem, grid, tuning_set=draw.tuning_set, standardize=False).solution
                error = np.mean(fit.predict(draw.test[0]) != draw.test[1])
                sums[row] += error, fit.support.sum(), 100 * (fit.selected == ["x1", "x2"])
        rows.append([name, *("{:.3f}, {:.1f}, {:.0f}".format(*row) for row in sums / replications)])
    theirs = (study.published[label] for label in ("L1", "Sup-norm"))
    rows.append(
        [
            "published",
            *("{test_error:.3f}, {model_size:.1f}, {correct_models}".format(**row) for row in theirs),
        ]
    )
    print(tabulate(rows, ["Grid", "L1", "Sup-norm"], "github"))


if __name__ == "__main__":
    {"ties": ties, "tolerance": tolerance, "weston": weston, "four-class": four_class}[sys.argv[1]](
        *map(int, sys.argv[2:])
    )
