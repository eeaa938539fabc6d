"""Custom templates, and `compare` as the check on them."""

from pathlib import Path

import pytest
from cases import cases, problem_of
from mip.oracle import SOLVERS, enumerated, solve

import plmodels

ROOT = Path(__file__).parents[2]
FAULTS = Path(__file__).parent / "faults"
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


def test_a_constraint_may_have_a_name_that_another_loss_uses(tmp_path):
    mine = template(tmp_path, "model.margin = pyo.Constraint(rule=lambda m: m.w['temp'] <= 1)")
    problem = plmodels.read(FAULTS / "plant.dat", template=mine)
    assert plmodels.solve(problem, template=mine).slacks == {"margin": 0}


def test_a_variable_of_the_model_in_hand_is_not_replaced(tmp_path):
    mine = template(tmp_path, "model.theta = pyo.Var()")
    with pytest.raises(plmodels.InputError, match="line 3: theta is a stock name"):
        solve(problem_of(cases("small")[6]), formulation="3p-binary", template=mine)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("misspelt-block", "line 2: There is no block 'extras'. Did you mean 'extra'"),
        ("outside-a-block", "line 2: This is outside every block"),
        ("same-name-twice", "line 7: limit was already declared in .*line 4"),
        ("stock-name", "line 4: fit is a stock name"),
    ],
)
def test_what_would_be_lost_is_an_error(name, message):
    with pytest.raises(plmodels.InputError, match=f"{name}.py.j2, {message}"):
        plmodels.solve(plmodels.read(FAULTS / "plant.dat"), template=FAULTS / f"{name}.py.j2")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def cap(m):\n    return m.b <= 1", "line 3: Nothing uses the function cap"),
        ("cap = pyo.Constraint(rule=lambda m: m.b <= 1)", "line 3: cap is not part of the model"),
        ("@model.Constraint()\ndef score(m):\n    return m.b <= 1", "line 4: score is a stock name"),
        ("for _ in 1, 2:\n    model.c = pyo.Constraint(rule=lambda m: m.b <= 1)", "'?c'? is declared twice"),
        ("model.budget = pyo.Param()", "line 3: budget is a stock parameter"),
        ("model.loss = pyo.Objective(rule=lambda m: m.b)", "line 3: To replace the loss"),
        ("\n{{ nothing }}", "line 4: UndefinedError"),
    ],
)
def test_other_slips_name_their_line(tmp_path, body, message):
    with pytest.raises(plmodels.InputError, match=message):
        solve(plmodels.read(FAULTS / "plant.dat"), template=template(tmp_path, body))


def test_a_template_replaces_the_loss():
    solution = plmodels.solve(plmodels.read(FAULTS / "plant.dat"), template=FAULTS / "worst-case-loss.py.j2")
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(0.53989, abs=1e-5))
    errors = solution.predict(solution.problem.X) - solution.problem.y
    assert [solution.loss, solution.variables["t"]] == pytest.approx([abs(errors).max()] * 2)


def test_a_template_that_states_the_penalty_runs_beside_the_stock_ones(tmp_path):
    problem, wrong = plmodels.read(FAULTS / "plant.dat"), FAULTS / "wrong-big-m.py.j2"
    for how in ({"template": wrong}, {"formulation": wrong}):
        comparison = plmodels.compare(problem, **how)
        assert [run.solution.formulation for run in comparison.runs][2:] == ["tight", wrong.name]
        assert "disagree" in comparison.verdict
    assert plmodels.solve(problem, template=wrong).formulation == wrong.name
    (tmp_path / "right.py.j2").write_text(
        wrong.read_text().replace("1.0*", "max(m.upper[j], -m.lower[j])*").replace("(0, 0)", "(0, 0.01)")
    )
    rules = template(tmp_path, "model.cap = pyo.Constraint(rule=lambda m: m.w['temp'] <= 2)")
    comparison = plmodels.compare(problem, formulation=tmp_path / "right.py.j2", template=rules)
    assert comparison.agree
    assert comparison.runs[-1].solution.objective == pytest.approx(
        enumerated(problem.replace(upper={"temp": 2})), rel=1e-6
    )


@pytest.mark.parametrize("offset", [0, 1e7])
def test_a_template_sees_the_datas_units_and_may_add_a_square(tmp_path, offset):
    body = "model.one = pyo.Constraint(rule=lambda m: sum(m.w.values()) == 1)\n"
    first = "m.b + sum(m.x['o1', j] * m.w[j] for j in m.FEATURES)"
    squares = "sum((m.column_scale[j] * m.w[j]) ** 2 for j in m.FEATURES)"
    body += f"model.first = pyo.Constraint(rule=lambda m: {first} == 12)\n"
    body += f"model.shrink = pyo.Objective(rule=lambda m: 0.5 * {squares})"
    problem = plmodels.read(FAULTS / "plant.dat", standardize=True)
    problem = problem.replace(X=problem.X + offset)
    solution = solve(problem, template=template(tmp_path, body))
    assert solution.status == "optimal"
    assert [solution.coef.sum(), solution.predict(problem.X)[0]] == pytest.approx([1, 12])
    ridged = solve(problem.replace(ridge=0.5), template=template(tmp_path, body.rpartition("\n")[0]))
    assert solution.objective == pytest.approx(ridged.objective, rel=2e-6)
