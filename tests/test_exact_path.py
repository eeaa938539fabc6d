"""Exact paths against enumeration, rational arithmetic and SciPy's linear programs."""

import math
from fractions import Fraction
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from enumeration import awkward_problem, optimum
from scipy.optimize import linprog, minimize

import plmodels
from plmodels import InputError, Problem, SolverError
from plmodels.routes import Route
from plmodels.selection import descent, exact_path
from plmodels.selection.envelope import Envelope
from plmodels.selection.lines import Line

DATA = Path(__file__).parent.parent / "data"


def regression(n=14, p=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, p)) + random.normal(size=(n, 1))
    return X, X @ 0.5 ** np.arange(p) + random.normal(size=n)


def subsets(p):
    return [list(chosen) for size in range(p + 1) for chosen in combinations(range(p), size)]


def lower_hull(lines):
    """The (rest, penalty) that are alone best at some λ > 0, from the largest λ down, by gift wrapping."""
    hull = [min(lines, key=lambda line: line[::-1])]
    while better := [line for line in lines if line[0] < hull[-1][0] and line[1] > hull[-1][1]]:
        rest, penalty = hull[-1]
        hull.append(max(better, key=lambda line: ((rest - line[0]) / (line[1] - penalty), line[1])))
    return np.array(hull, float)


def assert_whole(path):
    pieces = path.pieces
    assert path.proved
    assert (pieces[0].high, pieces[-1].low) == (math.inf, 0)
    assert all(upper.low == lower.high for upper, lower in pairwise(pieces))
    assert all(piece.low < piece.solution.problem.lam < piece.high for piece in pieces)


def assert_follows(path, lines, rel=1e-9):
    hull = lower_hull(lines)
    assert_whole(path)
    assert np.array([(piece.rest, piece.penalty) for piece in path.pieces]) == pytest.approx(hull, rel=rel)
    assert path.breakpoints == pytest.approx(-np.diff(hull[:, 0]) / np.diff(hull[:, 1]), rel=1e3 * rel)


def least_squares(X, y, chosen, weight, ridge=0.0):
    design, share = np.column_stack((np.ones(len(y)), X[:, chosen])), weight / weight.sum()
    prices = ridge * np.diag([0.0] + [1.0] * len(chosen))
    w = np.linalg.solve(design.T * share @ design + prices, y * share @ design)
    return share @ (y - design @ w) ** 2 + w @ prices @ w


def linear_program(problem, lam):
    """The L1 problem, in w⁺, w⁻, b and each row's loss."""
    X, (n, p) = problem.X, problem.X.shape
    y, scores = problem.sample.y, np.column_stack((X, -X, np.ones(n)))
    if problem.loss == "hinge":
        rows, limits = -y[:, None] * scores, -np.ones(n)
    else:
        slopes = np.repeat([1 - problem.quantile, -problem.quantile], n)
        rows, limits = slopes[:, None] * np.vstack((scores, scores)), slopes * np.tile(y, 2)
    cost = [*lam * np.tile(problem.penalty_factor, 2), 0, *problem.weight / problem.weight.sum()]
    matrix = np.hstack((rows, np.tile(-np.eye(n), (len(rows) // n, 1))))
    bounds = [(0, None)] * 2 * p + [(None, None)] + [(0, None)] * n
    return linprog(cost, matrix, limits, bounds=bounds).fun


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({}, lambda chosen: True),
        ({"ridge": 0.3, "penalty_factor": [0.1, 0.2, 0.3, 0, 1, 2]}, lambda chosen: True),
        ({"max_features": 2}, lambda chosen: len(chosen) <= 2),
        ({"include": ["x6"], "at_most_one": {"a": ["x1", "x2"]}}, lambda c: 5 in c and not {0, 1} <= set(c)),
        ({"needs": [("x1", "x5")]}, lambda chosen: 0 not in chosen or 4 in chosen),
    ],
)
def test_a_count_follows_the_hull_of_all_supports(options, allowed):
    (X, y), weight = regression(30, 6), np.arange(1.0, 31)
    problem = Problem(X, y, "squared", "l0", epsilon=0, weight=weight, **options)
    lines = [
        (least_squares(X, y, chosen, weight, problem.ridge), problem.penalty_factor[chosen].sum())
        for chosen in filter(allowed, subsets(6))
    ]
    assert_follows(exact_path(problem), lines)


def test_a_count_under_the_logistic_loss():
    X, y = regression(60, 3)
    signs = np.where(y > 0, 1, -1)

    def least(chosen):
        margins = signs[:, None] * np.column_stack((np.ones(60), X[:, chosen]))
        return minimize(lambda w: np.logaddexp(0, -margins @ w).mean(), [0] * (len(chosen) + 1), tol=1e-9).fun

    path = exact_path(Problem(X, signs, "logistic", "l0", epsilon=0))
    assert_follows(path, [(least(chosen), len(chosen)) for chosen in subsets(3)], rel=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_degenerate_whole_numbers_give_exactly_the_true_pieces(seed):
    """Every vertex of a two-feature problem, as fractions. The many ties must add no piece and hide none."""
    table = np.random.default_rng(seed).integers(-3, 4, (12, 3))
    planes, lines = [*table.tolist(), [1, 0, 0], [0, 1, 0]], []
    for (a, b, e), (c, d, f) in combinations(planes, 2):
        if determinant := a * d - b * c:
            u, v = Fraction(e * d - b * f, determinant), Fraction(a * f - e * c, determinant)
            lines.append((sum(abs(y - s * u - t * v) for s, t, y in planes[:12]) / 12, abs(u) + abs(v)))
    assert_follows(exact_path(Problem(table[:, :2], table[:, 2], "absolute", "l1", intercept=False)), lines)


@pytest.mark.parametrize(("loss", "n", "p"), [("hinge", 30, 5), ("hinge", 12, 30), ("quantile", 20, 4)])
def test_l1_paths_match_linear_programs_around_every_breakpoint(loss, n, p):
    (X, y), random = regression(n, p), np.random.default_rng(1)
    options = {"quantile": 0.7, "weight": random.uniform(1, 2, n), "penalty_factor": random.uniform(1, 2, p)}
    problem = Problem(X, y > 0 if loss == "hinge" else y, loss, "l1", **options)
    path = exact_path(problem)
    assert_whole(path)
    assert len(path.pieces) > 5
    beside = np.outer(path.breakpoints, [0.999, 1, 1.001]).ravel()
    for lam in [0, *beside, *10 ** random.uniform(-3, 2, 5)]:
        piece = path.at(lam)
        reached = problem.at(lam).evaluate(piece.solution.coef, piece.solution.intercept)[0]
        assert [reached, piece.objective(lam)] == pytest.approx([linear_program(problem, lam)] * 2, rel=1e-8)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_problems_match_enumeration_at_every_end(seed):
    problem = awkward_problem(seed)
    if problem.loss == "squared" or problem.penalty == "scad":
        problem = problem.replace(penalty="l0", epsilon=0)
    if optimum(problem) == np.inf:
        with pytest.raises(SolverError, match="admit no solution"):
            exact_path(problem)
        return
    path = exact_path(problem)
    assert_whole(path)
    for lam in [0, *path.breakpoints, 100 * max(path.breakpoints, default=1)]:
        expected = pytest.approx(optimum(problem.at(lam)), rel=1e-8, abs=1e-12 * problem.loss_scale)
        assert path.at(lam).objective(lam) == expected


def test_a_piece_far_shallower_than_the_default_gap_is_found():
    # Two uncorrelated features that explain nearly the same: the middle piece is 3e-8 deep.
    X = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1.0]])
    path = exact_path(Problem(X, X @ [1 + 3e-8, 1], "squared", "l0", epsilon=0))
    assert path.breakpoints == pytest.approx([(1 + 3e-8) ** 2, 1], rel=1e-12)


def test_a_loose_gap_gives_fewer_pieces_that_are_within_it():
    problem = Problem(*regression(100, 5), "absolute", "l1")
    fine, coarse = exact_path(problem), exact_path(problem, gap=0.01)
    assert_whole(coarse)
    assert len(coarse.pieces) < len(fine.pieces) / 3
    for lam in [0, *coarse.breakpoints]:
        assert coarse.at(lam).objective(lam) == pytest.approx(fine.at(lam).objective(lam), rel=0.01)


@pytest.mark.parametrize("options", [{"penalty": "supnorm", "adaptive": True}, {"penalty": "l0l1"}])
def test_three_classes_match_single_solves(options):
    X, y = regression(18, 3)
    problem = Problem(X, y.argsort().argsort() // 6, "hinge", **options)
    path = exact_path(problem)
    assert_whole(path)
    for lam in path.breakpoints:
        assert path.at(lam).objective(lam) == pytest.approx(plmodels.solve(problem.at(lam)).objective)


@pytest.mark.parametrize(("loss", "status"), [("hinge", "optimal"), ("logistic", "unattained")])
def test_separable_classes_end_in_a_piece_with_no_loss(loss, status):
    X, _ = regression(10, 3)
    X = np.vstack((X, X[:, ::-1]))  # each row and its mirror image differ in class, and share x2
    path = exact_path(Problem(X, X[:, 0] > X[:, 2], loss, "l0", epsilon=0))
    assert_whole(path)
    last = path.pieces[-1]
    assert (last.rest, last.solution.selected, last.solution.status) == (0, ["x1", "x3"], status)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_columns_units_only_scale_the_breakpoints(scale):
    X, y = regression()
    plain, scaled = (exact_path(Problem(each, y, "absolute", "l1")) for each in (X, scale * X))
    assert np.divide(scaled.breakpoints, scale) == pytest.approx(plain.breakpoints, rel=1e-8)


def test_a_piecewise_penalty_on_an_outside_solver():
    problem = Problem(*regression(7, 2), "absolute", "piecewise", breakpoints=[0.01], slopes=[99.01, 0.01])
    path, same = exact_path(problem), exact_path(problem.replace(penalty="l0l1"))
    assert_whole(path)
    assert {piece.solution.solver for piece in path.pieces} == {"highs"}
    assert path.breakpoints == pytest.approx(same.breakpoints, rel=1e-5)


def test_a_users_constraint_and_a_term_that_turns_the_objective_negative(tmp_path):
    (model := tmp_path / "own.mod").write_text("subject to cap: w['x1'] <= 0.2; minimize shift: -1;")
    problem = Problem(*regression(7, 2), "absolute", "l1")
    same = exact_path(problem.replace(upper=[0.2, np.inf]))
    assert same.pieces[-1].rest < 1 < same.pieces[0].rest
    assert_follows(exact_path(problem, model=model), [(p.rest - 1, p.penalty) for p in same.pieces], rel=1e-7)


def test_a_model_that_forbids_the_empty_fit_has_a_finite_top(tmp_path):
    (model := tmp_path / "own.mod").write_text("subject to total: sum {j in FEATURES} w[j] = 1;")
    path = exact_path(Problem(*regression(7, 2), "absolute", "l1"), model=model, ratio=0.5)
    top = path.pieces[0]
    assert path.proved
    assert top.penalty == pytest.approx(1)
    assert path.notes == (f"Nothing is known above lambda = {top.high:.7g}.",)


def test_a_ratio_cuts_the_same_path_short():
    problem = Problem(*regression(), "absolute", "l1")
    whole, part = exact_path(problem), exact_path(problem, ratio=0.3)
    end = 0.3 * whole.breakpoints[0]
    assert part.proved
    assert part.pieces[-1].low == pytest.approx(end)
    assert part.breakpoints == pytest.approx([lam for lam in whole.breakpoints if lam > end])
    with pytest.raises(InputError, match="This path covers lambda"):
        part.at(end / 2)


def test_too_many_pieces_end_the_path_unless_a_ratio_is_given(monkeypatch):
    monkeypatch.setattr(descent, "MOST_PIECES", 4)
    problem = Problem(*regression(), "absolute", "l1")
    whole, part = exact_path(problem, ratio=0), exact_path(problem)
    assert_whole(whole)
    assert part.proved
    assert [piece.low for piece in part.pieces] == pytest.approx(whole.breakpoints[:4])
    assert "after 4 pieces" in part.notes[0]


def stopping(monkeypatch, stop, below):
    """Make every solve under this λ stop with a weak bound."""
    finish = Route._native

    def solve(route, problem, control):
        fit, solution = finish(route, problem, control)
        if problem.lam < below:
            fit = fit._replace(bound=0.9 * fit.bound, stop=stop)
            solution = plmodels.solution.verify(problem, fit, control)
        return fit, solution

    monkeypatch.setattr(Route, "_native", solve)


@pytest.mark.parametrize(
    ("stop", "ratio", "note"),
    [("time_limit", None, "reach their limit"), ("time_limit", 0, ""), ("interrupted", 0, "Interrupted")],
)
def test_only_pieces_with_both_ends_proved_are_called_proved(monkeypatch, stop, ratio, note):
    problem = Problem(*regression(), "absolute", "l1")
    whole = exact_path(problem)
    below = whole.breakpoints[0] / 4
    stopping(monkeypatch, stop, below)
    path = exact_path(problem, ratio=ratio)
    assert {piece.solution.status for piece in path.pieces} == {"optimal", stop}
    assert note in "".join(path.notes)
    assert (path.pieces[-1].low > 0) == bool(note)
    for piece in path.pieces:
        assert piece.low >= below or not piece.proved
        assert piece.solution.bound <= optimum(piece.solution.problem) * (1 + 1e-12)
        if piece.proved:
            assert piece.objective(piece.low) == pytest.approx(optimum(problem.at(piece.low)))


def test_a_real_limit_on_work_ends_the_path():
    path = exact_path(plmodels.read(DATA / "ionosphere.csv"), work_limit=0.02)
    assert path.pieces[-1].low > 0
    assert path.pieces[-1].solution.status == "time_limit"
    assert "reach their limit" in path.notes[0]


def test_ctrl_c_between_solves_returns_what_is_known():
    problem, heard = Problem(*regression(), "absolute", "l1"), []

    def listen(solution):
        heard.append(solution.problem.lam)
        if len(heard) == 12:
            raise KeyboardInterrupt

    path = exact_path(problem, on_solution=listen)
    assert path.pieces[-1].low == min(heard)
    assert path.pieces[0].proved
    assert path.breakpoints[0] == pytest.approx(exact_path(problem).breakpoints[0])


def test_the_local_method_claims_nothing():
    path = exact_path(Problem(*regression(), "squared", "l0", epsilon=0), method="local")
    assert {piece.solution.status for piece in path.pieces} == {"local"}


def test_only_the_default_epsilon_gives_way():
    X, y = regression()
    path = exact_path(Problem(X, y, "squared", "l0").replace(standardize=True))
    assert path.pieces[0].solution.problem.epsilon == 0
    assert "epsilon is 0 here" in path.notes[0]
    with pytest.raises(InputError, match="Give epsilon 0"):
        exact_path(Problem(X, y, "squared", "l0", epsilon=0.01))
    kinked = exact_path(Problem(X, y, "absolute", "l0"))
    assert (kinked.pieces[0].solution.problem.epsilon, kinked.notes) == (0.01, ())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "squared", "penalty": "l1"}, "the squared loss.*An exact path takes"),
        ({"loss": "huber"}, "the huber loss"),
        ({"ridge": 0.1}, "a ridge"),
        *[({"penalty": name}, f"the {name} penalty") for name in ("l2", "scad", "mcp", "lq")],
        ({"budget": 1}, "no budget"),
    ],
)
def test_curved_paths_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        exact_path(Problem(*regression(), **{"loss": "absolute", **options}))


SQUARES = """{% extends "model.py.j2" %}
{% block extra %}
@model.Objective()
def squares(m):
    return sum(m.w[j] ** 2 for j in m.FEATURES)
{% endblock %}
"""


@pytest.mark.parametrize(
    ("option", "name", "text", "message"),
    [
        ("model", "own.mod", "subject to cap: w['x1'] <= lambda;", "uses lambda"),
        ("template", "own.py.j2", SQUARES, "the squares in this template"),
    ],
)
def test_models_that_curve_the_path_are_refused(tmp_path, option, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        exact_path(Problem(*regression(), "absolute", "l1"), **{option: tmp_path / name})


def test_passing_over_shallow_lines_never_adds_up_to_more_than_a_tie():
    """Tangents of √λ, so close together that each alone could go."""
    envelope, lambdas = Envelope(), np.random.default_rng(0).uniform(1, 2, 500)
    for lam in lambdas:
        envelope.add(Line(lam**0.5 / 2, lam**-0.5 / 2, 0.0, None), lam, 0.0)
    kept = envelope.distinct(2, 1, 1e-4)
    assert len(kept) < 50 < len(envelope.lines)
    assert all(min(line.at(lam) for line in kept) * (1 - 1e-4) <= lam**0.5 for lam in lambdas)
