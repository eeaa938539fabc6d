"""What every penalty must satisfy, and the optima of mcp and lq against closed forms and enumeration."""

from dataclasses import dataclass

import numpy as np
import pytest
from enumeration import awkward_problem, optimum
from hard_numbers import hard_problem, verdict
from scipy.linalg import hadamard

import plmodels
from plmodels import InputError, Problem, mip
from plmodels.penalties import PENALTIES, penalty_type
from plmodels.penalties.pieces import Piece, Pieces
from plmodels.studies import designs

SIZES = np.concatenate(([0.0], np.geomspace(1e-4, 50, 400)))


def function(name, **settings):
    y = [0, 1, 2] if penalty_type(name).needs_classes else [0.5, 1.5, 4.0]
    pieces = {"breakpoints": [0.3, 2], "slopes": [1, 3, 0.2]}
    return Problem(np.eye(3), y, penalty=name, lam=0.7, **pieces, **settings).penalty_function


@pytest.mark.parametrize("epsilon", [0, 0.5])
@pytest.mark.parametrize("name", [name for name in PENALTIES if not penalty_type(name).square])
def test_a_penalty_has_the_shape_that_every_bound_rests_on(name, epsilon):
    penalty = function(name, epsilon=epsilon)
    sizes = np.union1d(SIZES, penalty.kinks)
    values, slopes = penalty.values(sizes), penalty.slope_at(sizes)
    chords, just_before = np.diff(values) / np.diff(sizes), penalty.slope_at(sizes[1:] * (1 - 1e-12))
    assert values[0] == 0 and (slopes >= 0).all()
    assert (chords <= slopes[:-1] + 1e-8).all() and (chords >= just_before - 1e-8).all()
    assert not penalty.concave or (np.diff(slopes[1:]) <= 1e-12).all()
    assert penalty.convex == (np.diff(chords) >= -1e-8).all()
    knee, offset, slope = penalty.tail
    assert (values >= offset + slope * sizes - 1e-12)[(sizes >= knee) & (sizes > 0)].all()
    assert (penalty.reach(values * (1 + 1e-12)) >= sizes).all()
    for reach in (0.1, 3.0, np.inf):
        assert (values >= penalty.slope_below(np.array([reach])) * sizes - 1e-12)[sizes <= reach].all()


def firm(z, lam, a):
    """Minimises (z − w)² + MCP, for a above ½."""
    inside = np.maximum(2 * np.abs(z) - lam, 0) / (2 - 1 / a)
    return np.where(np.abs(z) > a * lam, z, np.sign(z) * inside)


def half(z, lam):
    """Minimises (z − w)² + λ √|w| (Xu, Chang, Xu and Zhang, 2012)."""
    kept = np.abs(z) > 54 ** (1 / 3) / 4 * lam ** (2 / 3)
    angle = np.arccos(np.minimum(lam / 8 * (np.abs(z) / 3) ** -1.5, 1))
    return kept * 2 / 3 * z * (1 + np.cos(2 * np.pi / 3 - 2 * angle / 3))


@pytest.mark.parametrize("solver", ["native", "highs"])
@pytest.mark.parametrize("name", ["mcp", "lq"])
def test_orthogonal_columns_give_the_thresholding_rule(name, solver):
    X, z, lam = hadamard(8)[:, 1:7], np.array([0.1, -0.45, 0.6, -1.0, 1.7, 4.0]), 0.7
    problem = Problem(X, X @ z + 2, "squared", name, lam)
    expected = firm(z, lam, 3) if name == "mcp" else half(z, lam)
    solution = plmodels.solve(problem, solver)
    assert (solution.status, solution.solver) == ("optimal", solver)
    assert solution.objective == pytest.approx(problem.evaluate(expected, 2)[0], rel=1e-6)
    assert solution.coef == pytest.approx(expected, abs=1e-5)


def awkward(seed, name):
    random = np.random.default_rng(seed)
    shape = {"mcp_a": random.choice([0.3, 3, 20]), "lq_q": random.choice([0.1, 0.5, 0.9])}
    return awkward_problem(seed).replace(penalty=name, **shape)


@pytest.mark.parametrize(("solver", "seeds"), [("native", range(150)), ("highs", range(150, 175))])
@pytest.mark.parametrize("name", ["mcp", "lq"])
def test_awkward_problems_match_enumeration(name, solver, seeds):
    for problem in (awkward(seed, name) for seed in seeds):
        solution, expected = plmodels.solve(problem, solver), optimum(problem)
        assert solution.proved if expected < np.inf else solution.status == "infeasible"
        if solution.status == "optimal":
            assert solution.objective == pytest.approx(expected, rel=1e-6, abs=1e-11 * problem.loss_scale)


@pytest.mark.parametrize("name", ["mcp", "lq"])
def test_hard_numbers_are_proved_in_exact_arithmetic(name):
    verdicts = []
    for problem in map(hard_problem, range(500, 600)):
        kinked = problem.loss != "squared" and not problem.ridge
        if not problem.multiclass and problem.budget is None and (kinked or name == "mcp"):
            verdicts.append(verdict(plmodels.solve(problem.replace(penalty=name))))
    assert set(verdicts) <= {"proved", "beyond doubles"} and verdicts.count("proved") > 30


@pytest.mark.parametrize("loss", ["hinge", "squared"])
@pytest.mark.parametrize("name", ["mcp", "lq"])
def test_a_path_agrees_with_the_templates(name, loss):
    X, y = (designs.overlapping if loss == "hinge" else designs.linear)(40, seed=2)
    for solution in plmodels.path(Problem(X[:, :6], y, loss, name), [0.05, 0.3, 0]):
        other = plmodels.solve(solution.problem, "highs")
        assert solution.status == "optimal" and other.proved
        assert other.objective == pytest.approx(solution.objective, rel=2e-6)


def test_an_lq_budget_is_spent_as_its_price_would_spend_it():
    problem = Problem(*designs.linear(30, seed=1), "absolute", "lq", 0.3).subset(columns=slice(4))
    priced = plmodels.solve(problem)
    _, loss, spent = problem.evaluate(priced.coef, priced.intercept)
    solution = plmodels.solve(problem.replace(lam=None, budget=spent), time_limit=60)
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(loss, rel=1e-5))


@dataclass(frozen=True)
class Steps(Pieces):
    """Concave, but no ramp; and with a jump, which only Liu and Wu's formulations can state."""

    epsilon: float
    jump = property(lambda self: 0.0 if self.epsilon else 0.5)

    def pieces(self):
        return [Piece(0, 3), Piece(0.5, 1), Piece(1, 0.2)]


def test_a_route_refuses_a_penalty_that_it_cannot_state(monkeypatch):
    twin = Problem(
        *designs.linear(20, 0), "absolute", "piecewise", 0.1, breakpoints=[0.5, 1], slopes=[3, 1, 0.2]
    )
    monkeypatch.setattr("plmodels.objective.penalty_type", lambda name: Steps)
    problem = twin.replace(penalty="scad")
    with pytest.raises(InputError, match="native solver does not handle"):
        plmodels.solve(problem, "native")
    assert plmodels.solve(problem).objective == pytest.approx(plmodels.solve(twin).objective, rel=1e-6)
    assert mip.formulations(problem.replace(epsilon=0)) == []
    with pytest.raises(InputError, match="No template can state"):
        plmodels.solve(problem.replace(epsilon=0))
