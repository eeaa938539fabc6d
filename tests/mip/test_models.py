"""Users' .mod files: their optima against enumeration, and what becomes of faults in them."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from mip.oracle import SOLVERS, enumerated
from mip.own_models import random_case
from scipy.optimize import linprog

import plmodels
from plmodels import InputError, Problem

DATA = Path(__file__).parents[2] / "data"
PLANT = Path(__file__).parent / "faults" / "plant.dat"


@pytest.fixture
def mod(tmp_path):
    def write(text, name="mine.mod"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def solved(path, files=PLANT, **options):
    return plmodels.solve(plmodels.read(files, model=path, **options), model=path)


def stated_optimum(name):
    return float(re.search(r"# Optimum: (\S+)", (DATA / name).read_text("utf-8"))[1])


@pytest.mark.parametrize("seed", range(48))
def test_random_models_at_any_scale(mod, seed):
    case = random_case(seed, decades=7 * (seed % 2))
    solution = plmodels.solve(case.problem, SOLVERS[seed // 2 % len(SOLVERS)], model=mod(case.text))
    assert solution.proved
    assert solution.objective == pytest.approx(case.optimum, rel=2e-6, abs=0)
    assert solution.bound <= case.optimum + 1e-8 * abs(case.optimum)


def test_the_rules_example():
    problem = plmodels.read(DATA / "starter.dat")
    expected = enumerated(
        problem.replace(lower={"age": 0}), lambda used: len(used & {"blood pressure", "cholesterol"}) < 2
    )
    assert [
        solved(DATA / "rules.mod", DATA / "starter.dat").objective,
        stated_optimum("rules.mod"),
    ] == pytest.approx([expected] * 2, rel=1e-6)


@pytest.mark.parametrize("names", [["tracking.mod"], ["worst-case.mod", "tracking.mod"]])
def test_the_tracking_examples(names):
    solution = solved([DATA / name for name in names], DATA / "tracking.dat")
    problem, best = solution.problem, np.inf
    n, p = problem.X.shape
    errors = np.ones((n, 1)) if len(names) == 2 else np.eye(n)
    k = errors.shape[1]
    rows = np.block(
        [[problem.X, -errors], [-problem.X, -errors], [np.kron(np.eye(4), [1, 1]), np.zeros((4, k))]]
    )
    limits, cost = [*problem.y, *-problem.y, *[0.35] * 4], [0] * p + [1 / k] * k
    for held in itertools.product((0, 1), repeat=p):
        result = linprog(
            cost, rows, limits, [[1] * p + [0] * k], [1], [(0, each) for each in (*held, *[None] * k)]
        )
        best = min(best, result.fun + 0.15 * sum(held)) if result.success else best
    assert solution.status == "optimal"
    assert [
        solution.objective,
        stated_optimum(names[0].replace("tracking.mod", "tracking.dat")),
    ] == pytest.approx([best] * 2, rel=1e-6)
    assert solution.variables["exposure"]["finance"] == pytest.approx(solution.coef[:2].sum())
    assert solution.slacks["long_only"]["bank"] == pytest.approx(solution.coef[0])


@pytest.mark.parametrize("standardize", [False, True])
def test_the_scoring_example(standardize):
    solution = solved(DATA / "scoring.mod", DATA / "scoring.dat", standardize=standardize)
    problem, points = solution.problem, np.array(list(itertools.product(range(-3, 4), repeat=5)))
    size = np.abs(points) * (problem.X.std(axis=0) if standardize else 1)
    price = 0.02 * (0.99 * (size > 0) + 0.01 * size).sum(axis=1)
    losses = (
        np.maximum(0, 1 - problem.sample.y * (points @ problem.X.T + b)).mean(axis=1) for b in range(-16, 17)
    )
    best = min((loss + price).min() for loss in losses)
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(best, rel=1e-6))
    assert solution.coef.tolist() == list(solution.variables["points"].values())
    assert solution.intercept == -solution.variables["threshold"]
    assert standardize or stated_optimum("scoring.dat") == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("name", ["starter.dat", "absolute.dat"])
def test_the_formulation_example(name):
    problem, mine = plmodels.read(DATA / name).subset(columns=slice(4)), DATA / "formulation.mod"
    comparison = plmodels.compare(problem, formulation=mine)
    assert comparison.agree
    assert [run.solution.formulation for run in comparison.runs] == [
        "3p-binary",
        "p-binary",
        "tight",
        mine.name,
    ]
    alone = plmodels.solve(problem, formulation=mine)
    assert (alone.status, alone.formulation) == ("optimal", mine.name)
    assert alone.objective == pytest.approx(enumerated(problem), rel=1e-6)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("column_scale[j] * M[j]", "0.5"),
        ("(1 - gamma) *", "0.5 *"),
        ("(1 - gamma) *", "2 *"),
        ("var covered {PENALISED}", "var covered {PENALISED} <= -1,"),
    ],
)
def test_a_wrong_formulation_is_never_certified(mod, right, wrong):
    problem, mine = (
        plmodels.read(PLANT),
        mod((DATA / "formulation.mod").read_text("utf-8").replace(right, wrong)),
    )
    for how in ({"formulation": mine}, {"model": mine}, {"formulation": ["tight", mine]}):
        comparison = plmodels.compare(problem, **how)
        assert not comparison.agree
        assert "mine.mod" in comparison.verdict
    if "<= -1" in wrong:
        with pytest.raises(plmodels.SolverError, match="does not state this problem"):
            plmodels.solve(problem, formulation=mine)
    else:
        assert plmodels.solve(problem, formulation=mine).status == "local"


def test_three_classes_and_awkward_names(mod):
    random = np.random.default_rng(0)
    y = np.repeat(["a b", "-1", "é"], 6)
    X = random.normal(size=(18, 3)) + 2 * np.eye(3).repeat(6, axis=0)
    problem = Problem(
        X, y, "hinge", "supnorm", 0.05, feature_names=["it's", "7", "x\n" * 90], standardize=True
    )
    text = "s.t. cap {k in CLASSES}: -0.1 <= w['it''s', k] <= 0.1; s.t. out {k in CLASSES}: w[7, k] = 0;"
    text += "check sum {i in OBS: y[i] = -1} 1 = 6;"
    text += "var z {FEATURES} >= 1; minimize more: sum {j in FEATURES} z[j];"
    solution = plmodels.solve(problem, model=mod(text))
    expected = enumerated(problem.replace(lower=[-0.1, 0, -np.inf], upper=[0.1, 0, np.inf]))
    assert solution.objective == pytest.approx(expected + 3, rel=1e-6)
    assert set(solution.to_dict()["slacks"]["cap"]) == set(y)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("var z;\n\ns.t. c: z <=\n  w['temp'] +* 2;", r"mine.mod, line 4: syntax error"),
        ("# a comment\ns.t. c: w['tmp'] <= 1;", r"mine.mod, line 2: w\[tmp\] out of domain"),
        ("s.t. c: usd['temp'] <= 1;", r"line 1: usd not defined. Did you mean 'used'"),
        ("param most;\ns.t. c: b <= most;", r"line 2: no value for most. Give it in a .dat file"),
        ("s.t. c: b <= 1;\ns.t. c: b >= 0;", r"line 2: c was already declared in .*line 1"),
        ("\nvar w;", r"line 2: w is a stock name"),
        ("param lambda := 3;", r"line 1: lambda is a stock parameter"),
        ("param budget; s.t. c: b <= budget;", r"line 1: budget is a stock parameter"),
        ("s.t. c: w['temp'] * b <= 1;", r"line 1: .*is linear"),
        ("s.t. c: b <= 1;\nsolve;", r"line 2: .*holds no commands"),
        ("s.t. c: b <= 1;\nprintf 'x' > 'lost';", r"line 2: .*holds no commands"),
        ("option solver cplex;", r"line 1: .*holds no commands"),
        ("s.t. c: b <= 1;\nend;\ns.t. d: b <= 0;", r"line 3: This follows 'end;'"),
        ("s.t. c: b <= 1;\ns.t. d: b <= 0", r"line 2: This statement lacks its ';'"),
        ("/* s.t. c: b <= 1;", r"line 1: This comment is never closed"),
        ("var t; minimize Loss: t;", r"line 1: Write loss"),
        ("var t; maximize loss: t;", r"line 1: The loss is minimised"),
        ("check card(OBS) > 99;", r"line 1: check failed"),
        ("var t; minimize gain: t;", r"no least value: .* t moves"),
        ("# nothing", r"declares nothing"),
    ],
)
def test_a_fault_names_its_place(mod, text, message):
    with pytest.raises(InputError, match=message):
        solved(mod(text))


def test_an_error_names_the_right_one_of_two_files(mod):
    with pytest.raises(InputError, match=r"second.mod, line 2: q not defined"):
        solved([mod("var z;\ns.t. c:\n z >= 0;"), mod("\ns.t. d: z <= q;", "second.mod")])


def test_three_classes_sum_to_zero_under_a_users_loss(mod):
    y = np.arange(18) % 3
    problem = Problem(np.random.default_rng(0).normal(size=(18, 2)) + y[:, None], y, "hinge", "l1", 0.05)
    text = """var u {OBS, CLASSES} >= 0; minimize loss: sum {i in OBS, k in CLASSES} share[i] * u[i, k];
        s.t. c {i in OBS, k in CLASSES: k <> y[i]}:
            u[i, k] >= 1 + b[k] + sum {j in FEATURES} x[i,j] * w[j,k];"""
    solution = plmodels.solve(problem, model=mod(text))
    assert (solution.status, solution.objective) == (
        "optimal",
        pytest.approx(plmodels.solve(problem).objective),
    )


def test_data_that_nothing_reads_gets_a_note(mod):
    problem = plmodels.read(PLANT).replace(extra={"mots": 1})
    for own in ({}, {"model": mod("param most default 9; s.t. c: b <= most;")}):
        assert "declares mots" in plmodels.solve(problem, **own).notes[0]


def test_a_conflict_is_a_smallest_one(mod):
    chain = "s.t. a1: w['temp'] <= w['press']; s.t. a2: w['press'] <= w['flow'];"
    chain += "s.t. a3: w['flow'] <= w['temp'] - 1;"
    pair = "s.t. idle: b <= 99; s.t. low {j in FEATURES}: w[j] <= 5; s.t. high: w['vib'] >= 6;"
    for text in (chain + pair, pair + chain):
        solution = solved(mod(text))
        assert (solution.status, set(solution.conflict)) == ("infeasible", {"low[vib]", "high"})
        assert "no fewer" in solution.notes[0]
    assert solved(mod(chain)).conflict == ("a1", "a2", "a3")
    assert solved(mod("var k integer; s.t. odd: 2 * k = 1;")).conflict == ("odd",)
    many = mod("s.t. all: sum {j in FEATURES} used[j] >= 3;")
    assert solved(many, max_features=2).conflict == ("all", "max_features")


def test_every_shape_of_data_reaches_the_model(mod, tmp_path):
    model = mod("""
        set GROUPS; set MEMBERS {GROUPS} within FEATURES; set PAIRS within {FEATURES, FEATURES};
        set T := 1..3;
        set ODD dimen 2; param cap {GROUPS}; param gap {PAIRS}; param step {t in T, FEATURES: t > 1};
        param label symbolic; param ratio {(j, k) in PAIRS, 1..2} default 1;
        check (1, 'a') in ODD and step[2, 'vib'] = 4 and step[3, 'temp'] = 7
            and ratio['temp', 'press', 2] = 3;
        s.t. by_group {g in GROUPS}: sum {j in MEMBERS[g]} w[j] <= cap[g];
        s.t. apart {(j, k) in PAIRS}: w[j] >= w[k] + gap[j, k];
        s.t. named: w[label] = 0;
        data; param label := vib; end;""")
    more = mod(
        """set GROUPS := hot; set MEMBERS[hot] := temp press; set PAIRS := (temp, press); set ODD := (1, a);
        param cap := hot 9; param gap := temp press 2.5; param step default 7 := 2 vib 4;
        param ratio := temp press 2 3;""",
        "more.dat",
    )
    solution = solved(model, [PLANT, more], assignments=["cap[hot]=2"])
    plain = (
        "s.t. a: w['temp'] + w['press'] <= 2; s.t. c: w['temp'] >= w['press'] + 2.5; s.t. d: w['vib'] = 0;"
    )
    assert solution.objective == pytest.approx(solved(mod(plain, "plain.mod")).objective, rel=1e-6)
    apart = pytest.approx(solution.coef[0] - solution.coef[1] - 2.5)
    assert solution.slacks == {"by_group": {"hot": 0}, "apart": {("temp", "press"): apart}, "named": 0}


def test_path_and_tune_obey_a_model_and_its_data_by_row(mod):
    model = mod(
        "param care {OBS}; s.t. one: sum {j in FEATURES} w[j] = 1; s.t. near {i in OBS}: b <= y[i] + care[i];"
    )
    problem = plmodels.read(PLANT).replace(big_m=None, extra={"care": {f"o{i}": 9 for i in range(1, 11)}})
    for solution in plmodels.path(problem, [3, 0.3, 0.03], model=model):
        assert solution.objective == pytest.approx(
            plmodels.solve(solution.problem, model=model).objective, rel=2e-6
        )
    tuning = plmodels.tune(problem, 4, folds=2, model=model)
    assert [each.coef.sum() for each in tuning.path] == pytest.approx([1] * 4)
    assert len(tuning.path[0].selected) == 1 < len(tuning.path[-1].selected)
