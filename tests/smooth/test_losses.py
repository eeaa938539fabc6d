"""Each loss's formulas, in NumPy and as the engine compiles them."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from smooth_oracle import SMOOTH, loss_and_slope

from plmodels import InputError, Problem
from plmodels.native import elementary
from plmodels.native.jit import entry, rebound
from plmodels.tangents import Tangents

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.normal(size=400) * 3


def problem_with(loss):
    y = np.arange(400) % (5 if loss in ("poisson", "huber") else 2)
    return Problem(SCORES[:, None], y, loss, offset=np.cos(y) * (loss == "poisson"))


@pytest.mark.parametrize("loss", SMOOTH)
def test_value_slope_curvature_and_conjugate(loss):
    problem = problem_with(loss)
    function, y, errors = problem.loss_function, problem.sample.y, SCORES - problem.targets
    value, slope, curvature = function.terms(y, errors)
    np.testing.assert_allclose([value, slope], loss_and_slope(problem, SCORES), rtol=1e-11, atol=1e-14)
    change = function.terms(y, errors + 1e-6)[1] - function.terms(y, errors - 1e-6)[1]
    np.testing.assert_allclose(curvature, change / 2e-6, rtol=1e-5, atol=1e-8)
    np.testing.assert_allclose(
        function.tangent(y, slope), [slope, value - slope * errors], rtol=1e-9, atol=1e-12
    )
    nearest, height = function.tangent(y, RANDOM.normal(size=400) * 3)
    assert (height + nearest * errors <= value + 1e-12).all()


@pytest.mark.parametrize("loss", SMOOTH)
def test_tangents_stay_below_and_close_in(loss):
    problem = problem_with(loss)
    tangents, errors = Tangents(problem), SCORES / 2 - problem.targets
    tangents.spread()
    tangents.refine(errors, 1e-8)
    assert -1e-14 <= tangents.shortfall(errors) <= 1e-8
    case, kink, slope = tangents.kinks()
    for scores in (SCORES / 2, SCORES, -SCORES):
        hinges = np.bincount(case, np.maximum(slope * (scores[case] - kink), 0), 400)
        lost = problem.row_losses(scores - problem.targets) - hinges
        assert lost.min() >= -1e-13
        assert lost.mean() == pytest.approx(tangents.shortfall(scores - problem.targets), abs=1e-12)


_function = None


def _apply(x):
    return _function(x)


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p"])
def test_the_engines_own_functions_are_right_to_the_last_digits(name):
    function = getattr(elementary, name)
    compiled, sizes = entry(rebound(_apply, name, _function=function)), 10 ** RANDOM.uniform(-20, 2.8, 2000)
    points = {"log": [*sizes, *sizes**14, *(1 + sizes)], "log1p": [*sizes, *-sizes[sizes < 1]]}
    truths = {
        "exp": Decimal.exp,
        "expm1": lambda x: x.exp() - 1,
        "log": Decimal.ln,
        "log1p": lambda x: (1 + x).ln(),
    }
    with localcontext(prec=60):
        for x in points.get(name, [*sizes, *-sizes]):
            truth = truths[name](Decimal(x))
            assert abs(Decimal(compiled(x)) - truth) <= abs(truth) * Decimal(5 * 2.0**-53)


def test_huge_scores_do_not_overflow():
    X, y = np.array([[1.0], [-1.0], [2.0]]), np.array([0, 1, 2])
    assert Problem(X[:2], y[:2], "logistic", lam=0).evaluate(np.array([1e6]), 0.0)[0] == 1e6
    coef = np.array([[0], [3e6], [-3e6]])
    assert Problem(X, y, "logistic", lam=0).evaluate(coef, np.zeros(3))[0] == pytest.approx(7e6, rel=1e-14)


def test_hubers_default_follows_the_responses_unit_and_ignores_an_outlier():
    y = np.array([1.0, 2, 3, 4, 1e9])
    assert [Problem(y[:, None], unit * y, "huber").huber_delta for unit in (1, 1000)] == [1, 1000]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"y": [1, -1, 2], "loss": "poisson"}, "needs counts"),
        ({"y": [0, 0, 0], "loss": "poisson"}, "Every count is 0"),
        ({"loss": "huber", "offset": [0, 1, 0]}, "goes with the poisson loss"),
        ({"loss": "poisson", "offset": [1, 365, 1]}, "Take its log"),
        ({"loss": "squared", "class_weight": "balanced"}, "needs classes"),
        ({"loss": "exponential"}, "takes two classes"),
        ({"y": [0, 1, 1], "penalty": "group-l2"}, "three or more classes"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        Problem(**{"X": np.eye(3), "y": [0, 1, 2]} | settings)
