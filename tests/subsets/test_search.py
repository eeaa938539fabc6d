"""The K best subsets against enumeration, on every route."""

import itertools
import math

import numpy as np
import pytest
import subset_oracle
from scipy import stats
from subset_oracle import LOSSES, check, every_subset, random_problem

import plmodels
from plmodels import InputError, Problem
from plmodels.best_subsets import search
from plmodels.criteria import information
from plmodels.native.enumeration import engine
from plmodels.native.search import counting


def correlated(n, p, seed, true=None, rho=0.6):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + math.sqrt(1 - rho**2) * X[:, j]
    return X, X[:, random.permutation(p)[: true or p // 2]].sum(axis=1) + 2 * random.normal(size=n)


def least_losses(X, y, size, ridge=0.0):
    """Of every subset of a size, in rising order."""
    X, y = X - X.mean(axis=0), y - y.mean()
    chosen = np.array(list(itertools.combinations(range(X.shape[1]), size)))
    gram = (X.T @ X / len(y) + ridge * np.eye(X.shape[1]))[chosen[:, :, None], chosen[:, None, :]]
    moment = (y @ X / len(y))[chosen]
    inverse = np.linalg.pinv(gram, 1e-11, hermitian=True)
    return np.sort(y @ y / len(y) - np.einsum("si,sij,sj->s", moment, inverse, moment))


@pytest.mark.parametrize("loss", LOSSES)
def test_the_best_of_each_size_are_those_of_enumeration(loss):
    for seed in range(60 if loss == "squared" else 4):
        problem, best = random_problem(seed, loss, 7 if loss == "squared" else 4), 1 + seed % 4
        check(problem, plmodels.subsets(problem, best=best), best)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_the_templates_agree(loss):
    problem = random_problem(1, loss, 3).subset(slice(15))
    solutions = plmodels.subsets(problem.replace(needs=[(0, 1)]), best=2, solver="highs")
    assert {each.solver for each in solutions} == {"highs"}
    check(problem.replace(needs=[(0, 1)]), solutions, 2)


def test_bounds_on_coefficients_hold():
    problem = random_problem(3, "squared", 4).replace(lower=0)
    check(problem, plmodels.subsets(problem, best=3), 3)


def test_a_users_model_restricts_the_subsets(tmp_path):
    X, y = correlated(40, 4, 0)
    (tmp_path / "a.mod").write_text("s.t. one: used['x1'] + used['x2'] <= 1;")
    solutions = plmodels.subsets(Problem(X, y), best=2, model=tmp_path / "a.mod")
    check(Problem(X, y, at_most_one=[[0, 1]]), solutions, 2)


@pytest.mark.parametrize("kind", ["plain", "ridge", "factors", "copies", "wide"])
def test_a_tree_that_prunes_misses_nothing(kind):
    X, y = correlated(11 if kind == "wide" else 60, 14, 5)
    if kind == "factors":
        X[:, :4], X[:, 4:7] = np.eye(4)[np.arange(60) % 4], np.eye(3)[np.arange(60) // 20]
        y += 3 * X[:, 0] - 2 * X[:, 5]
    if kind == "copies":
        X[:, 0], X[:, 9], X[:, 13] = X[:, 7], 4 * X[:, 7], 5.0
    ridge, sizes = 0.3 * (kind == "ridge"), range(1, 7 if kind == "wide" else 15)
    solutions = plmodels.subsets(Problem(X, y, "squared", ridge=ridge), sizes, best=6)
    assert {each.status for each in solutions} == {"optimal"}
    expected = np.concatenate([least_losses(X, y, size, ridge)[:6] for size in sizes])
    assert [each.objective for each in solutions] == pytest.approx(expected, rel=1e-6)


def test_rows_longer_than_several_vectors():
    X, y = correlated(80, 35, 2)
    solutions = plmodels.subsets(Problem(X, y), [1, 2, 3, 33, 34], best=5)
    expected = np.concatenate([least_losses(X, y, size)[:5] for size in (1, 2, 3, 33, 34)])
    assert [each.objective for each in solutions] == pytest.approx(expected, rel=1e-6)


def test_trees_for_single_sizes_change_no_answer(monkeypatch):
    problem = Problem(*correlated(100, 26, 3))
    together = plmodels.subsets(problem, best=3)
    monkeypatch.setattr(engine, "_TOGETHER", 0.0)
    monkeypatch.setattr(engine, "SLICE", 1e4)
    monkeypatch.setattr(search, "_BEFORE_A_LOOK", 1e-5)
    apart = plmodels.subsets(problem, best=3)
    assert all(each.proved for each in apart)
    assert [each.selected for each in apart] == [each.selected for each in together]


@pytest.mark.parametrize("name", ["aic", "bic", "ebic"])
@pytest.mark.parametrize("loss", ["squared", "absolute", "logistic"])
def test_a_criterion_ranks_all_sizes(loss, name):
    for seed in range(3):
        problem = random_problem(seed, loss, 4).replace(weight=None)
        n, p = len(problem.y), problem.group_count
        factor = {"squared": n, "absolute": 2 * n}.get(loss)
        scores = {}
        for names, (size, objective) in every_subset(problem).items():
            charge = len(names) * (2 if name == "aic" else math.log(n))
            charge += 2 * math.log(math.comb(p, size)) * (name == "ebic")
            scores[names] = charge + (factor * math.log(objective) if factor else 2 * n * objective)
        solutions = plmodels.subsets(problem, best=5, criterion=name)
        assert all(each.proved for each in solutions)
        found = [scores[tuple(each.selected)] for each in solutions]
        assert found == pytest.approx(sorted(scores.values())[:5], abs=1e-3)


def test_a_factor_counts_one_parameter_fewer_than_its_levels():
    X, y = correlated(60, 5, 1)
    X[:, :3] = np.eye(3)[np.arange(60) % 3]
    (fit,) = plmodels.subsets(Problem(X, y, groups=[[0, 1, 2]]), [3])
    likelihood = stats.norm.logpdf(y, fit.predict(X), math.sqrt(fit.loss)).sum()
    assert information(fit, "aic") == pytest.approx(-2 * likelihood + 2 * (2 + 2 + 1 + 1))


def test_poisson_criteria_hold_the_whole_likelihood():
    problem = random_problem(0, "poisson").replace(ridge=0, weight=None)
    fit = plmodels.subsets(problem)[-1]
    likelihood = stats.poisson.logpmf(problem.y, fit.predict(problem.X)).sum()
    parameters = len(fit.selected) + problem.intercept
    assert information(fit, "bic") == pytest.approx(-2 * likelihood + parameters * math.log(len(problem.y)))


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_limit_gives_every_size_a_model_and_a_true_bound(loss):
    X, y = correlated(120, 70, 4, rho=0.8)
    problem, sizes = Problem(X, y, loss), [2, 12, 16]
    solutions = plmodels.subsets(problem, sizes, work_limit=0.01)
    assert [len(each.selected) for each in solutions] == sizes
    assert solutions[-1].status == "time_limit" and 0 < solutions[-1].gap <= 1
    assert solutions[0].objective > solutions[1].objective > solutions[2].objective
    assert solutions[0].bound <= plmodels.solve(problem.replace(max_features=2)).objective


def test_ctrl_c_keeps_what_is_known():
    def interrupt(done, total):
        raise KeyboardInterrupt

    solutions = plmodels.subsets(Problem(*correlated(100, 80, 4, rho=0.8)), [1, 25], progress=interrupt)
    assert [each.status for each in solutions][-1] == "interrupted"
    assert [len(each.selected) for each in solutions] == [1, 25]


def test_an_exact_fit_is_proved():
    X, _ = correlated(30, 8, 0)
    solutions = plmodels.subsets(Problem(X, X[:, 1] - 2 * X[:, 4]), [2, 3], best=2)
    assert all(each.proved for each in solutions)
    assert [each.objective == 0 for each in solutions] == [True, False, True, True]
    assert plmodels.solve(Problem(X, X[:, 1] - 2 * X[:, 4], max_features=4)).selected == ["x2", "x5"]


def test_a_total_of_decimals_stands_in_the_way_only_of_subsets_that_hold_its_parts():
    X, y = correlated(60, 12, 1)
    X = X.round(1)
    X[:, -1] = (X[:, 0] + X[:, 1]).round(1)
    solutions = plmodels.subsets(Problem(X, y), work_limit=1)
    expected = [least_losses(X, y, size)[0] for size in range(1, 13)]
    assert [each.objective for each in solutions] == pytest.approx(expected)
    assert all(each.proved for each in solutions[:6])
    assert solutions[-1].status == "local" and "x1, x2, x12 cancel" in solutions[-1].notes[0]


def test_what_cannot_be_asked():
    problem = Problem(*correlated(20, 4, 0))
    assert plmodels.subsets(problem, [5])[0].status == "infeasible"
    assert "lambda plays no part" in plmodels.subsets(problem.at(1), [1])[0].notes[0]
    for changes, options, message in (
        ({"max_features": 2}, {"sizes": [3]}, "max_features is 2"),
        ({"budget": 2}, {}, "budget"),
        ({"loss": "huber"}, {"criterion": "bic"}, "no likelihood"),
        ({}, {"sizes": [1.5]}, "whole number"),
        ({}, {"best": 0}, "at least 1"),
    ):
        with pytest.raises(InputError, match=message):
            plmodels.subsets(problem.replace(**changes), **options)


@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge"])
@pytest.mark.parametrize("rules", [{}, {"groups": [[0, 1]], "include": [2]}], ids=["free", "rules"])
def test_a_price_on_features_keeps_the_capped_optimum(loss, rules, monkeypatch):
    X, y = correlated(50, 6, 7)
    problem = Problem(X, y if loss == "squared" else y > 0, loss, ridge=0.1, **rules)
    monkeypatch.setattr(counting, "POOL", 0)
    monkeypatch.setattr(counting.enumeration, "takes", lambda *_: False)
    surcharges, made = [], counting._Tree
    monkeypatch.setattr(counting, "_Tree", lambda *given: surcharges.append(given[3]) or made(*given))
    truth = every_subset(problem).values()
    for cap in (2, 3, 4):
        solution = plmodels.solve(problem.replace(max_features=cap))
        assert solution.status == "optimal"
        assert solution.objective == pytest.approx(
            min(value for size, value in truth if size <= cap), rel=2e-6
        )
    assert np.count_nonzero(surcharges) == 3


def test_a_cap_is_proved_among_many_features():
    X, y = correlated(400, 300, 0, true=5)
    solution = plmodels.solve(Problem(X, y, max_features=5, ridge=0.1), work_limit=2)
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(subset_oracle.fitted(solution.problem, solution.support))
    as_penalty = plmodels.solve(Problem(X, y, penalty="l2", lam=0.1, max_features=5), work_limit=2)
    assert as_penalty.proved and as_penalty.objective == pytest.approx(solution.objective)


def test_a_plain_count_is_enumerated_when_the_tree_is_slow(monkeypatch):
    X, y = correlated(40, 14, 8, rho=0.9)
    monkeypatch.setattr(counting, "_HEAD_START", 1e3)
    monkeypatch.setattr("plmodels.native.search.schedule.QUICK", 1e3)
    losses = np.array([y.var(), *(least_losses(X, y, size)[0] for size in range(1, 15))])
    for solution in plmodels.path(Problem(X, y, penalty="l0", epsilon=0), [1, 0.2, 0.05, 0.01]):
        assert solution.status == "optimal"
        assert solution.objective == pytest.approx((losses + solution.problem.lam * np.arange(15)).min())
