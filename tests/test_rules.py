"""Groups, exclusions, prerequisites and costs, against enumeration and through every interface."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from random_rules import Case, random_case, solved

import plmodels
from plmodels import InputError, Problem
from plmodels.cli import main
from plmodels.control import Control
from plmodels.rational import search
from plmodels.solution import Candidate, verify

ROOT = Path(__file__).parent.parent


def regression(n=40, p=5, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, p))
    return X, X[:, :3] @ [3, 2, 1] + 0.5 * random.normal(size=n)


def residual(X, y, inside):
    design = np.column_stack((X[:, inside], np.ones(len(y))))
    return np.mean((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)


def with_model(tmp_path, problem, text, solver="auto"):
    (tmp_path / "own.mod").write_text(text)
    return plmodels.solve(problem, solver, model=tmp_path / "own.mod")


@pytest.mark.parametrize(
    ("solver", "seed"), [("auto", s) for s in range(60)] + [("highs", s) for s in range(60, 80)]
)
def test_random_rules_agree_with_enumeration(solver, seed):
    case = random_case(seed, own_rows=seed % 4 == 0)
    assert case.agrees(solved(case, solver))


@pytest.mark.parametrize("seed", range(4))
def test_the_engine_agrees_with_exact_arithmetic(seed):
    X, y = regression(12, seed=seed)
    rules = {"groups": [[0, 4]], "at_most_one": [[1, 2]], "needs": [(1, 3)]}
    problem = Problem(X, y, ("squared", "absolute")[seed % 2], lam=0.1, **rules)
    exact, native = (
        verify(problem, search.solve(problem, Control(), None), Control()),
        plmodels.solve(problem),
    )
    assert exact.proved
    assert native.bound <= exact.objective <= native.objective * (1 + 1e-12)
    assert native.selected == exact.selected


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_the_best_few_of_many_groups(seed, threads):
    """With no signal the bounds are weak, so the last group is found by trying each."""
    random = np.random.default_rng(seed)
    X, y, groups = random.normal(size=(90, 60)), random.normal(size=90), np.arange(60).reshape(30, 2)
    best = min(residual(X, y, np.ravel(chosen)) for chosen in itertools.combinations(groups, 3))
    solution = plmodels.solve(Problem(X, y, groups=groups, max_features=3), threads=threads)
    assert (solution.status, len(solution.selected)) == ("optimal", 6)
    assert solution.objective == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_used_means_in(tmp_path, solver):
    X, y = regression()
    problem = Problem(X, y, penalty="l0", lam=0.1)
    tied = with_model(tmp_path, problem, "s.t. both: used['x1'] = used['x5'];", solver)
    assert (tied.status, tied.solver) == ("optimal", solver.replace("auto", "native"))
    assert list(tied.selected) == ["x1", "x2", "x3", "x5"]
    assert tied.objective == pytest.approx(residual(X, y, [0, 1, 2, 4]) + 0.4)

    cut = "s.t. other: used['x1'] + used['x2'] + used['x3'] - used['x4'] - used['x5'] <= 2;"
    supports = map(np.array, itertools.product((False, True), repeat=5))
    ranked = sorted(residual(X, y, inside) + 0.1 * inside.sum() for inside in supports)
    assert with_model(tmp_path, problem, cut, solver).objective == pytest.approx(ranked[1])


def test_a_constraint_that_the_free_optimum_obeys_needs_no_outside_search(tmp_path):
    problem = Problem(*regression(), lam=0.1)
    free = plmodels.solve(problem)
    slack, binding = (with_model(tmp_path, problem, f"s.t. small: w['x1'] <= {most};") for most in (9, 1))
    assert (slack.status, slack.solver, slack.objective) == (
        "optimal",
        "native",
        pytest.approx(free.objective),
    )
    assert slack.slacks["small"] == pytest.approx(9 - free.coef[0])
    assert binding.proved
    assert binding.objective == pytest.approx(plmodels.solve(problem.replace(upper={"x1": 1})).objective)


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_conflicting_rules_are_named(solver):
    rules = {"include": ["x1", "x5"], "needs": [("x1", "x2")], "at_most_one": {"pair": ["x1", "x2"]}}
    solution = plmodels.solve(Problem(*regression(), lam=0.1, groups={"idle": ["x3", "x4"]}, **rules), solver)
    assert solution.status == "infeasible"
    assert set(solution.conflict) == {"INCLUDE x1", "NEEDS (x1, x2)", "AT_MOST_ONE[pair]"}


def test_an_answer_that_breaks_a_rule_is_never_passed_on():
    problem = Problem(*regression(), lam=0.1)
    free = plmodels.solve(problem)
    candidate = Candidate(free.coef, free.intercept, free.bound, "finished", "native")
    assert verify(problem, candidate, Control()).proved
    with pytest.raises(plmodels.SolverError, match="AT_MOST_ONE"):
        verify(problem.replace(at_most_one=[[0, 1]]), candidate, Control())


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"include": ["x9"]}, "no feature 'x9'"),
        ({"groups": ["x1", "x2"]}, "lists of features"),
        ({"needs": [("x1", "x2", "x3")]}, "pairs of"),
        ({"spending_cap": 3, "cost": {"x1": -1}}, "cost"),
    ],
)
def test_bad_rules_are_refused(rules, message):
    with pytest.raises(InputError, match=message):
        Problem(*regression(), lam=0.1, **rules)


@pytest.mark.parametrize("half", [{"cost": {"x1": 2}}, {"spending_cap": 3}])
def test_half_a_rule_is_pointed_out(half):
    assert "spending_cap" in plmodels.solve(Problem(*regression(), lam=0.1, **half)).notes[0]


def test_the_costs_example_needs_no_template():
    path, template = ROOT / "data/costs.dat", ROOT / "templates/examples/costs.py.j2"
    problem = plmodels.read(path)
    restated = plmodels.solve(plmodels.read(path, template=template), template=template)
    for solution in (plmodels.solve(problem), restated):
        assert solution.solver == "native"
        assert Case(problem, []).agrees(solution)


def test_rules_go_through_files_paths_tuning_estimators_and_compare(tmp_path):
    X, y = regression()
    rules = {"groups": {"a b": ["x2", "x4"]}, "at_most_one": [["x1", "x3"]], "needs": [("x1", "x2")]}
    rules |= {"include": ["x5"], "cost": {"x1": 2, "x2": 1.5}, "spending_cap": 3}
    problem = Problem(X, y, lam=0.1, **rules)
    case = Case(problem, [])
    plmodels.export(problem, tmp_path / "a.dat")
    again = plmodels.read(tmp_path / "a.dat")
    assert (again.groups, again.at_most_one, again.needs) == (
        problem.groups,
        problem.at_most_one,
        problem.needs,
    )
    assert case.agrees(plmodels.solve(again))
    assert all(Case(each.problem, []).agrees(each) for each in plmodels.path(problem, [5, 0.5, 0.01]))
    assert case.allows(plmodels.tune(problem, folds=3).solution.support)
    assert plmodels.SparseRegressor(0.1, **rules).fit(X, y).objective_ == pytest.approx(case.optimum())
    assert case.allows(plmodels.SparseRegressorCV(cv=3, **rules).fit(X, y).support_)
    assert CliRunner().invoke(main, ["compare", str(tmp_path / "a.dat")]).exit_code == 0


def test_a_table_with_factors_and_products_is_fitted_saved_and_predicted(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(80, 3)), columns=["a", "b", "idle"])
    table["town"] = random.choice(["Ayr", "Bath", "Cork"], 80)
    truth = 4 * table.a * table.b + 3 * (table.town == "Cork")
    table.assign(y=truth + 0.01 * random.normal(size=80)).to_csv(tmp_path / "t.csv", index=False)
    options = [
        "--penalty=l0",
        "--lambda=0.05",
        "--whole-factors",
        "--interactions",
        "--hierarchy",
        "--include=Idle",
    ]
    result = CliRunner().invoke(
        main, ["solve", str(tmp_path / "t.csv"), *options, "-o", str(tmp_path / "m.json")]
    )
    assert result.exit_code == 0, result.output
    model = plmodels.load_model(tmp_path / "m.json")
    assert set(model.features) == {"a", "b", "idle", "town=Ayr", "town=Bath", "town=Cork", "a*b"}
    assert model.predict(table[::-1]) == pytest.approx(truth[::-1].to_numpy(), abs=0.03)
    assert json.loads((tmp_path / "m.json").read_text())["version"] == 2
