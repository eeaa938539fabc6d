"""Many more features than rows: against warm-started HiGHS on the full LP, and scikit-learn. One thread."""

import subprocess
import sys
import time
from functools import partial

import highspy
import numpy as np
from engine_tools import duration, main, read_table, show, timed
from scipy import sparse
from sklearn.linear_model import QuantileRegressor

import plmodels
from plmodels import Problem
from plmodels.studies import designs

LAMBDAS = np.geomspace(1, 1e-3, 40)
MEMORY = """
import re, sys, numpy as np, plmodels
def fit(p):
    X = np.random.default_rng(0).normal(size=(200, p))
    y = X[:, 0] + X[:, 1] + X[:, 2]
    loss = sys.argv[1]
    problem = plmodels.Problem(X, y > 0 if loss == "hinge" else y, loss, sys.argv[2], 0.05, standardize=True)
    plmodels.solve(problem, method="local" if sys.argv[2] == "scad" else "exact")
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
own = fit(300)
print((fit(100_000) - own) / (200 * 100_000 * 8))
"""


def full_lp(problem):
    """(matrix, row lower, row upper, column lower, loss cost, penalty cost); w is split as w⁺ − w⁻."""
    X, y = sparse.csr_array(problem.sample.standardized()), problem.sample.y
    (n, p), K = X.shape, problem.scores
    if K == 1:
        signed = sparse.diags_array(y) @ X
        matrix = sparse.hstack([signed, -signed, y[:, None], sparse.eye_array(n)])
        sizes = [2 * p, 1, n]
        columns = (np.repeat(values, sizes) for values in ([0, -np.inf, 0], [0, 0, 1 / n], [1, 0, 0]))
        return matrix, np.ones(n), np.full(n, np.inf), *columns
    wrong = (y != np.arange(K)[:, None]).ravel()
    scores = sparse.kron(sparse.eye_array(K), X, format="csr")[wrong]
    shifts = sparse.kron(sparse.eye_array(K), np.ones((n, 1)), format="csr")[wrong]
    total, m = sparse.kron(np.ones((1, K)), sparse.eye_array(p)), int(wrong.sum())
    blocks = [
        [-scores, scores, -shifts, sparse.eye_array(m), sparse.csr_array((m, p))],
        [total, -total, None, None, None],
        [None, None, np.ones((1, K)), None, None],
    ]
    supnorm = problem.penalty == "supnorm"
    if supnorm:
        blocks.append([-sparse.eye_array(K * p), -sparse.eye_array(K * p), None, None, total.T])
    rows, sizes = [m, p + 1, K * p * supnorm], [2 * K * p, K, m, p]
    limits = (np.repeat(values, rows) for values in ([1, 0, 0], [np.inf, 0, np.inf]))
    by_column = ([0, -np.inf, 0, 0], [0, 0, 1 / n, 0], [not supnorm, 0, 0, supnorm])
    return sparse.block_array(blocks), *limits, *(np.repeat(values, sizes) for values in by_column)


def highs_path(problem, limit):
    """(seconds, the objectives that it reached in that time)."""
    matrix, row_lower, row_upper, lower, loss, penalty = full_lp(problem)
    matrix, lp, solver = sparse.csc_array(matrix), highspy.HighsLp(), highspy.Highs()
    lp.num_row_, lp.num_col_ = matrix.shape
    lp.col_cost_, lp.col_lower_, lp.col_upper_ = loss, lower, np.full(len(lower), np.inf)
    lp.row_lower_, lp.row_upper_ = row_lower, row_upper
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = matrix.indptr, matrix.indices, matrix.data
    for option, value in {"output_flag": False, "threads": 1, "time_limit": limit}.items():
        solver.setOptionValue(option, value)
    solver.passModel(lp)
    objectives, seconds, columns = [], 0.0, np.arange(len(lower), dtype=np.int32)
    for lam in LAMBDAS:
        solver.changeColsCost(len(columns), columns, loss + lam * penalty)
        started = time.perf_counter()
        solver.run()
        seconds += time.perf_counter() - started
        if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            break
        objectives.append(solver.getObjectiveValue())
    return seconds, objectives


def path(X, y, penalty, method="exact"):
    return plmodels.path(Problem(X, y, "hinge", penalty, standardize=True), LAMBDAS, threads=1, method=method)


def _leukemia(options):
    X, y = read_table(options.data / "leukemia.csv.gz")
    return X, y, y == "AML"


def paths(options):
    leukemia, three, two = _leukemia(options)
    srbct, synthetic = read_table(options.data / "srbct.csv.gz"), designs.four_class(80, options.seed, p=2000)
    cases = [
        ("leukemia", leukemia, two, "l1"),
        ("colon", *read_table(options.data / "colon.csv.gz"), "l1"),
        ("synthetic", *designs.weston(100, options.seed, p=5000), "l1"),
    ]
    for penalty in ("l1", "supnorm"):
        cases += [
            ("leukemia", leukemia, three, penalty),
            ("SRBCT", *srbct, penalty),
            ("synthetic", *synthetic, penalty),
        ]
    rows = []
    for name, X, y, penalty in cases:
        ours, solutions = timed(partial(path, X, y, penalty))
        theirs, objectives = highs_path(solutions[0].problem, 200 * ours)
        assert all(solution.status == "optimal" for solution in solutions)
        assert np.allclose(
            [solution.objective for solution in solutions[: len(objectives)]], objectives, 1e-6, 0
        )
        done = len(objectives) == len(LAMBDAS)
        peer = duration(theirs) + ("" if done else f", stopped after {len(objectives)} of 40")
        case = f"{name}, {X.shape[0]} × {X.shape[1]}, {len(set(y))} classes"
        rows.append([case, penalty, duration(ours), peer, f"{'' if done else 'over '}{theirs / ours:.0f}×"])
    show(["Data", "Penalty", "Ours", "HiGHS", "Ratio"], rows)


def others(options):
    X, y = read_table(options.data / "riboflavin.csv.gz")
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    ours, solution = timed(lambda: plmodels.solve(Problem(X, y, "absolute", "l1", 0.05), threads=1))
    theirs, peer = timed(lambda: QuantileRegressor(alpha=0.025).fit(X, y))  # its loss is half of ours
    assert abs(solution.problem.evaluate(peer.coef_, peer.intercept_)[0] / solution.objective - 1) < 1e-6
    peer = f"`QuantileRegressor`: {duration(theirs)}"
    rows = [["L1 absolute loss, riboflavin, λ = 0.05", duration(ours), peer, f"{theirs / ours:.0f}× faster"]]
    X, _, y = _leukemia(options)
    lasso, scad = timed(partial(path, X, y, "l1"))[0], timed(partial(path, X, y, "scad", "local"))[0]
    result = f"{scad / lasso:.1f}× its time"
    rows.append(["Local SCAD SVM path, leukemia", duration(scad), f"our L1 path: {duration(lasso)}", result])
    show(["Work", "Ours", "Against", "Result"], rows)


def memory(options):
    rows = []
    for case in [("hinge", "l1"), ("absolute", "l1"), ("squared", "l1"), ("hinge", "scad"), ("hinge", "l2")]:
        share = float(subprocess.check_output([sys.executable, "-c", MEMORY, *case]))
        rows.append([*case, f"{share:.2f}×"])
    show(["Loss", "Penalty", "Peak memory, with the data, over the data"], rows)


if __name__ == "__main__":
    main(__doc__, {"paths": paths, "others": others, "memory": memory})
