"""Custom templates, and `compare` as the check on them."""

from pathlib import Path

import pytest
from cases import cases, problem_of
from mip.oracle import SOLVERS, enumerated, solve

import plmodels

ROOT = Path(__file__).parents[2]
COSTS = ROOT / "templates/examples/costs.py.j2"


def template(folder, body):
    (folder / "mine.py.j2").write_text(
        '{% extends "model.py.j2" %}\n{% block extra %}\n' + body + "\n{% endblock %}"
    )
    return folder / "mine.py.j2"


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("dropped", [0, 3])
def test_the_worked_example(solver, dropped):
    problem = plmodels.read(ROOT / "data/costs.dat", template=COSTS)
    problem = problem.replace(weight=[0] * dropped + [1] * (len(problem.y) - dropped))
    cost = problem.extra["cost"]

    def allowed(used):
        return sum(cost[name] for name in used) <= 9 and ("dose" in used or "dose^2" not in used)

    solution = solve(problem, solver, template=COSTS)
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(enumerated(problem, allowed), rel=1e-6)
    assert solution.objective > 1.1 * solve(problem).objective


def test_formulations_agree_and_report_their_sizes():
    case = cases("small")[6]
    comparison = plmodels.compare(problem_of(case))
    assert comparison.agree
    assert [run.binaries for run in comparison.runs] == [30, 10, 10]
    assert comparison.runs[1].root_bound <= comparison.runs[2].root_bound <= case["objective"] * (1 + 1e-9)


@pytest.mark.parametrize(
    "fault",
    [
        "model.del_component('eq4_16_second_if_reached')",
        "model.wrong = pyo.Constraint(rule=lambda m: m.delta['x1'] == 0)",
    ],
)
def test_a_broken_template_is_caught(tmp_path, fault):
    broken = template(tmp_path, '{% if formulation == "p-binary" %}\n' + fault + "\n{% endif %}")
    comparison = plmodels.compare(problem_of(cases("small")[6]), template=broken)
    assert not comparison.agree
    assert "p-binary" in comparison.verdict


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{% if %}", "line 3"),
        ("model.c = pyo.Constraint(rule=lambda m: m.nothing <= 1)", "m.nothing"),
        ("model.limit = pyo.Param()", "needs data for limit"),
        ("model.c = pyo.Constraint(rule=lambda m: m.w['x1'] * m.w['x2'] <= 1)", "not linear"),
    ],
)
def test_a_faulty_template_gets_one_message(tmp_path, capsys, body, message):
    with pytest.raises(plmodels.InputError, match=message):
        solve(problem_of(cases("small")[6]), template=template(tmp_path, body))
    assert not capsys.readouterr().out


@pytest.mark.parametrize("name", ["theta", "size", "residual", "xi"])
def test_a_variable_may_have_a_name_that_another_model_uses(tmp_path, name):
    body = f"model.{name} = pyo.Var(bounds=(0, 0.1))\n"
    body += f"model.limit = pyo.Constraint(rule=lambda m: m.w['x1'] <= m.{name})"
    problem = problem_of(cases("small")[6])
    expected = plmodels.solve(problem.replace(upper={"x1": 0.1})).objective
    assert solve(problem, template=template(tmp_path, body)).objective == pytest.approx(expected, rel=1e-6)
    assert expected > 1.01 * plmodels.solve(problem).objective


def test_a_variable_of_the_model_in_hand_is_not_replaced(tmp_path):
    mine = template(tmp_path, "model.theta = pyo.Var()")
    with pytest.raises(plmodels.InputError, match="line 3: theta is a stock name"):
        solve(problem_of(cases("small")[6]), formulation="3p-binary", template=mine)
