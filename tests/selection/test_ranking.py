import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import f_classif

from plmodels import InputError, Problem
from plmodels.selection import rank
from plmodels.selection.ranking import screened


def labelled(seed, classes=2, n=41, p=9):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    return (rng.normal(size=(n, p)) + y[:, None] * rng.normal(size=p)) * 10.0 ** rng.integers(-4, 5, p), y


@pytest.mark.parametrize("seed", range(3))
def test_two_class_criteria_match_their_definitions(seed):
    X, y = labelled(seed)
    plus, minus = X[y == 1], X[y == 0]
    difference, sd_plus, sd_minus = plus.mean(0) - minus.mean(0), plus.std(0, ddof=1), minus.std(0, ddof=1)
    expected = {
        "t-test": np.abs(stats.ttest_ind(plus, minus, equal_var=False).statistic),
        "golub": difference / (sd_plus + sd_minus),
        "furey": np.abs(difference) / (sd_plus + sd_minus),
        "pavlidis": difference**2 / (sd_plus**2 + sd_minus**2),
        "Fisher": difference**2 / (sd_plus**2 + sd_minus**2),
    }
    for criterion, scores in expected.items():
        np.testing.assert_allclose(rank(Problem(X, y), criterion).scores, scores)


@pytest.mark.parametrize("classes", [2, 4])
def test_bw_ratio_is_the_f_statistic_rescaled(classes):
    X, y = labelled(0, classes)
    ranking = rank(Problem(X, y, "hinge"), "bw")
    f = f_classif(X, y)[0]
    np.testing.assert_allclose(ranking.scores, f * (classes - 1) / (len(y) - classes))
    assert ranking.names == [f"x{j + 1}" for j in np.argsort(-f)]


def test_a_numeric_response_is_ranked_by_correlation():
    X, _ = labelled(1)
    y = X[:, 2] / X[:, 2].std() + np.sin(np.arange(len(X)))
    ranking = rank(Problem(X, y))
    assert ranking.criterion == "correlation"
    np.testing.assert_allclose(ranking.scores, np.abs(np.corrcoef(X.T, y)[-1, :-1]))


def test_golub_takes_from_both_ends():
    y = np.arange(40) % 2
    X = np.sin(np.arange(40))[:, None] + y[:, None] * [5, 4, 3, -1, -2]
    assert rank(Problem(np.column_stack((np.ones(40), X)), y), "golub").order.tolist() == [1, 5, 2, 4, 3, 0]


@pytest.mark.parametrize("criterion", ["t-test", "furey", "pavlidis", "bw", "correlation"])
def test_a_constant_feature_comes_last_and_a_perfect_one_first(criterion):
    X, y = labelled(2)
    X[:, 0], X[:, 5] = 0.1, 0.3 * y
    ranking = rank(Problem(X, y), criterion)
    assert (ranking.order[0], ranking.order[-1], ranking.scores[0]) == (5, 0, 0)


@pytest.mark.parametrize("criterion", ["bw", "correlation"])
def test_a_weight_is_a_repeated_row(criterion):
    X, y = labelled(3)
    weight = np.arange(len(y)) % 3
    repeated = rank(Problem(X.repeat(weight, axis=0), y.repeat(weight)), criterion)
    np.testing.assert_allclose(rank(Problem(X, y, weight=weight), criterion).scores, repeated.scores)


def test_screening_keeps_unpenalised_features():
    X, y = labelled(4)
    order = rank(Problem(X, y)).order
    problem = Problem(X, y, penalty_factor={f"x{order[-1] + 1}": 0})
    assert set(screened(problem, 2, "auto")) == {order[0], order[1], order[-1]}


def test_a_two_class_criterion_names_the_one_for_more():
    with pytest.raises(InputError, match="Use bw"):
        rank(Problem(*labelled(0, 3), "hinge"), "furey")
