"""The table of losses and penalties is true, and the Python examples run."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from smooth_oracle import SMOOTH

import plmodels
from plmodels import InputError, Problem, mip, shape
from plmodels.losses import LOSSES, loss_type
from plmodels.penalties import PENALTIES

ROOT = Path(__file__).parent.parent
MULTICLASS = ("multiclass hinge", "multiclass logistic")


def documented():
    table = (ROOT / "docs" / "methods.md").read_text().split("## What works")[1]
    rows = [line.strip("|").split("|") for line in table.splitlines() if line.startswith("|")][2:]
    cells = [[re.findall(r"[\w-]+", cell) for cell in row] for row in rows]
    groups = {"smooth": SMOOTH, "multiclass": MULTICLASS}
    named = [([loss for word in words for loss in groups.get(word, [word])], *rest) for words, *rest in cells]
    return {pair: rest for losses, penalties, *rest in named for pair in product(losses, penalties)}


def small_problem(loss, penalty):
    random = np.random.default_rng(0)
    labels = np.arange(15) % (3 if loss in MULTICLASS else 2)
    X = random.normal(size=(15, 2)) + np.outer(labels, [1, 0])
    loss = loss.removeprefix("multiclass ")
    y = labels if loss_type(loss).labelled or loss == "poisson" else X[:, 0] + random.normal(size=15)
    return Problem(X, y, loss, penalty, 0.05, breakpoints=[0.5], slopes=[2, 0.1])


@pytest.mark.parametrize(("loss", "penalty"), list(product((*LOSSES, *MULTICLASS), PENALTIES)))
def test_the_table_of_methods(loss, penalty):
    if (loss, penalty) not in documented():
        with pytest.raises(InputError):
            small_problem(loss, penalty)
        return
    (route,), formulations, methods, (guarantee,) = documented()[loss, penalty]
    problem = small_problem(loss, penalty)
    solution = plmodels.solve(problem)
    assert (solution.status, solution.solver) == ("optimal", route)
    assert problem.convex == (guarantee == "convex")
    assert mip.formulations(problem) == formulations
    for formulation in formulations[-1:] if loss in SMOOTH[1:] else formulations:  # they share their template
        other = plmodels.solve(problem, formulation=formulation)
        assert other.proved
        assert other.objective == pytest.approx(solution.objective, rel=2e-6)
    for method in methods:
        other = plmodels.solve(problem, method=method)
        assert other.status == "local"
        if method == "local":  # two features leave it no poorer place to stop
            assert other.objective == pytest.approx(solution.objective, rel=1e-6)
        else:  # it may stop elsewhere, but only where its own tangents offer nothing better
            slopes = shape.price(problem) * problem.penalty_function.slope_at(np.abs(other.coef))
            tangents = problem.replace(penalty="l1", lam=1, penalty_factor=slopes)
            reached = tangents.evaluate(other.coef, other.intercept)[0]
            assert reached == pytest.approx(plmodels.solve(tangents, "highs").objective, rel=1e-4)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/modelling.md"])
def test_the_python_example_runs(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.startswith("optimal ")
