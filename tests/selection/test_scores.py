"""Scores and grouped folds, against scikit-learn."""

import numpy as np
import pytest
import sklearn
from sklearn import metrics
from sklearn.linear_model import Lasso
from sklearn.model_selection import GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from plmodels import InputError, Problem, SparseRegressorCV, assess, tune
from plmodels.selection.groups import GroupedFolds
from plmodels.selection.scoring import HeldOut, chosen_score, errors_of, natural, pooled
from plmodels.selection.splits import make_splits

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
Y = X[:, 0] + RANDOM.normal(size=60)
TWO = np.where(Y > 0.8, "yes", "no")
THREE = np.array(["a", "b", "c"])[np.digitize(Y, [-1, 0.5])]
WEIGHT = RANDOM.uniform(0.5, 2, 60)
ROWS = np.arange(60)
GROUPS = np.repeat(list("abcdefghijkl"), 5)


def shown(problem, scores, score):
    score = chosen_score(problem, score)
    errors = errors_of(problem, scores, HeldOut.rows_of(problem, ROWS), score)
    return [natural(score, each.mean) for each in errors]


def test_scores_of_two_classes():
    problem, scores = Problem(X, TWO, "logistic", weight=WEIGHT), X.T.round(1)  # with ties
    chance, labels = 1 / (1 + np.exp(-scores)), np.where(scores > 0, "yes", "no")

    def each(metric, predictions, **options):
        return np.array([metric(TWO, one, sample_weight=WEIGHT, **options) for one in predictions])

    expected = {
        "auto": each(metrics.log_loss, chance),
        "AUC": each(metrics.roc_auc_score, scores),
        "error": 1 - each(metrics.accuracy_score, labels),
        "balanced-error": 1 - each(metrics.balanced_accuracy_score, labels),
        "f1": each(metrics.f1_score, labels, pos_label="yes"),
        "neg_log_loss": each(metrics.log_loss, chance),
        metrics.make_scorer(metrics.recall_score, pos_label="no"): each(
            metrics.recall_score, labels, pos_label="no"
        ),
    }
    for score, values in expected.items():
        assert shown(problem, scores, score) == pytest.approx(values), score


def test_scores_of_three_classes():
    problem, scores = Problem(X, THREE, "logistic"), np.array([X, -2 * X])
    chances = np.exp(scores) / np.exp(scores).sum(axis=2, keepdims=True)
    assert shown(problem, scores, "log-loss") == pytest.approx([metrics.log_loss(THREE, p) for p in chances])
    areas = [metrics.roc_auc_score(THREE, p, multi_class="ovr") for p in chances]
    assert shown(problem, scores, "auc") == pytest.approx(areas)
    assert shown(problem, scores, "roc_auc_ovr") == pytest.approx(areas)


def test_the_balanced_error_stays_balanced_in_folds_of_one_row():
    problem = Problem(X, TWO, "hinge")
    folds = [HeldOut.rows_of(problem, ROWS[[row]]) for row in ROWS]
    errors = [errors_of(problem, fold.X.T, fold, "balanced-error")[0] for fold in folds]
    expected = metrics.balanced_accuracy_score(TWO, np.where(X[:, 0] > 0, "yes", "no"))
    assert pooled(errors).mean == pytest.approx(1 - expected)


@pytest.mark.parametrize(
    ("y", "loss", "score", "message"),
    [
        (Y, "squared", "auc", "needs classes"),
        (Y, "squared", "accuracy", "cannot be used here"),
        (TWO, "hinge", "log-loss", "needs probabilities"),
        (TWO, "hinge", "neg_brier_score", "predict_proba"),
        (TWO, "logistic", "r2", "numeric response"),
        (THREE, "logistic", "f1", "multiclass"),
        (TWO, "logistic", "acuracy", "Did you mean 'accuracy'"),
    ],
)
def test_a_score_that_does_not_suit_is_refused(y, loss, score, message):
    with pytest.raises(InputError, match=message):
        chosen_score(Problem(X, y, loss), score)


def test_a_scorer_chooses_and_is_reported_in_its_own_sense():
    lambdas, folds = [4.0, 0.2], KFold(3)
    model = SparseRegressorCV(penalty="l1", lambdas=lambdas, cv=folds, scoring="r2", standardize=False)
    expected = [cross_val_score(Lasso(lam / 2, tol=1e-12), X, Y, cv=folds).mean() for lam in lambdas]
    assert model.fit(X, Y).cv_results_["score"] == pytest.approx(expected, abs=1e-5)
    assert model.lam_ == lambdas[np.argmax(expected)]


def test_the_test_error_is_in_the_chosen_score():
    problem, options = Problem(X, TWO, "logistic", "l1"), {"lambdas": [0.02], "folds": 2, "score": "auc"}
    test = assess(problem, [(ROWS[:40], ROWS[40:])], **options)
    chance = tune(problem.subset(ROWS[:40]), **options).predict_proba(X[40:])[:, 1]
    assert (test.measure, test.error) == ("AUC", pytest.approx(metrics.roc_auc_score(TWO[40:], chance)))


@pytest.mark.parametrize(("folds", "count"), [(None, 5), (3, 3), ("loo", 12), (0.3, 1)])
def test_groups_stay_whole(folds, count):
    splits = make_splits(Problem(X, TWO), GroupedFolds(GROUPS, folds), 0)
    assert len(splits) == count
    for train, test in splits:
        assert set(GROUPS[train]).isdisjoint(GROUPS[test]) and sorted([*train, *test]) == list(ROWS)
    assert count == 1 or sorted(np.concatenate([test for _, test in splits])) == list(ROWS)


def test_grouped_folds_share_out_a_rare_class():
    y = np.isin(ROWS, [0, 5, 10, 15])
    for seed in range(5):
        splits = make_splits(Problem(X, y), GroupedFolds(GROUPS, 4), seed)
        assert [(y[test].sum(), len(test)) for _, test in splits] == [(1, 15)] * 4


@pytest.mark.parametrize(
    ("y", "folds", "message"),
    [
        (Y, GroupedFolds(GROUPS[1:]), "one group label for each"),
        (Y, GroupedFolds(GROUPS, 13), "12 groups"),
        (Y, GroupedFolds([None, *GROUPS[1:]]), "missing"),
        (Y, GroupedFolds(["a"] * 60), "two or more groups"),
        (GROUPS == "a", GroupedFolds(GROUPS), "falls in one fold"),
    ],
)
def test_groups_that_cannot_make_folds_are_refused(y, folds, message):
    with pytest.raises(InputError, match=message):
        make_splits(Problem(X, y), folds, 0)


def spy(seen):
    """A scorer that records the groups of the rows that it is given, if it is given whole groups."""

    def scorer(model, rows, y):
        seen.append(np.unique_counts(GROUPS[np.isin(Y, y)]).counts)
        return -np.mean((model.predict(rows) - y) ** 2)

    return scorer


def test_nested_folds_keep_groups_whole_at_both_levels():
    seen = []
    assess(Problem(X, Y), 3, lambdas=[0.1], folds=GroupedFolds(GROUPS, 2), score=spy(seen))
    assert len(seen) >= 3 * (2 + 1) and set(np.concatenate(seen)) == {5}


@pytest.mark.parametrize("inner", [2, GroupKFold(2)])
def test_routed_groups_reach_the_inner_folds(inner):
    seen = []
    model = SparseRegressorCV(lambdas=[0.1], cv=inner, scoring=spy(seen))
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), model)
        cross_validate(pipeline, X, Y, cv=GroupKFold(3), params={"groups": GROUPS}, error_score="raise")
    assert len(seen) >= 3 * 2 and set(np.concatenate(seen)) == {5}
