"""SCAD's three methods, and the thresholding rules of orthonormal designs."""

import numpy as np
import pytest
from scipy.linalg import hadamard

import plmodels
from plmodels import Problem
from plmodels.studies import designs

A = 3.7
Z = np.array([-3.0, -1.2, -0.7, -0.3, 0.1, 0.55, 1.6])


def scad_rule(z, lam):
    soft = np.sign(z) * np.maximum(np.abs(z) - lam, 0)
    middle = ((A - 1) * z - np.sign(z) * A * lam) / (A - 2)
    return np.select([np.abs(z) <= 2 * lam, np.abs(z) <= A * lam], [soft, middle], z)


RULES = {
    "l0": lambda z, lam: z * (np.abs(z) > np.sqrt(2 * lam)),
    "l1": lambda z, lam: np.sign(z) * np.maximum(np.abs(z) - lam, 0),
    "l2": lambda z, lam: z / (1 + 2 * lam),
    "scad": scad_rule,
}


def orthonormal(penalty, lam):
    """The mean squared error is ½ Σ (z − w)²."""
    X = hadamard(8)[:, 1:] / np.sqrt(2)
    return Problem(X, X @ Z + 5, "squared", penalty, lam, epsilon=0)


@pytest.mark.parametrize("penalty", RULES)
@pytest.mark.parametrize("lam", [0.2, 0.4])
def test_thresholding_rule(penalty, lam):
    solution = plmodels.solve(orthonormal(penalty, lam))
    assert solution.status == "optimal"
    assert solution.coef == pytest.approx(RULES[penalty](Z, lam), abs=1e-9)
    assert solution.intercept == pytest.approx(5)


@pytest.mark.parametrize("method", ["local", "lqa"])
def test_local_methods_reach_the_rule_where_the_problem_is_convex(method):
    solution = plmodels.solve(orthonormal("scad", 0.4), method=method)
    assert solution.status == "local"
    assert solution.coef == pytest.approx(scad_rule(Z, 0.4), abs=2e-3)
    assert solution.selected == ["x1", "x2", "x3", "x6", "x7"]


@pytest.mark.parametrize("loss", ["hinge", "absolute", "quantile", "squared"])
def test_lqa_ends_near_the_optimum_of_an_easy_problem(loss):
    problem = Problem(
        *(designs.overlapping if loss == "hinge" else designs.linear)(200, 0), loss, "scad", 0.3, quantile=0.3
    )
    best = plmodels.solve(problem).objective
    assert best * (1 - 1e-6) <= plmodels.solve(problem, method="lqa").objective <= 1.05 * best


@pytest.mark.parametrize("seed", range(3))
def test_an_unfinished_proof_is_never_worse_than_the_local_methods(seed):
    problem = Problem(*designs.weston(40, seed), penalty="scad", lam=0.1, standardize=True)
    solution = plmodels.solve(problem, work_limit=0.1)
    for method in ("local", "lqa"):
        assert solution.objective <= plmodels.solve(problem, method=method).objective * (1 + 1e-9)


def test_squared_loss_is_never_worse_than_skglm():
    from skglm.datafits import Quadratic
    from skglm.penalties import SCAD
    from skglm.solvers import AndersonCD

    for seed in range(5):
        X, y = designs.linear(30, seed, p=15)
        for lam in (0.1, 0.5):
            # skglm halves the squared error; dividing the data by √2 does the same here.
            problem = Problem(X / np.sqrt(2), y / np.sqrt(2), "squared", "scad", lam, intercept=False)
            coef = AndersonCD(fit_intercept=False, tol=1e-10).solve(X, y, Quadratic(), SCAD(lam, A))[0]
            theirs = np.mean((y - X @ coef) ** 2) / 2 + SCAD(lam, A).value(coef)
            assert problem.evaluate(coef, 0.0)[0] == pytest.approx(theirs)
            assert plmodels.solve(problem).objective <= theirs * (1 + 1e-9)
