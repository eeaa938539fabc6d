from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import Lasso, QuantileRegressor
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from plmodels import (
    InputError,
    Problem,
    SparseLogistic,
    SparseLogisticCV,
    SparseRegressor,
    SparseRegressorCV,
    SparseSVC,
    SparseSVCCV,
    solve,
)
from plmodels.studies import four_class, linear, overlapping

ESTIMATORS = [
    SparseRegressor(),
    SparseSVC(),
    SparseRegressorCV(),
    SparseSVCCV(),
    SparseLogistic(),
    SparseLogisticCV(),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_lasso_matches_scikit_learn_with_weights_and_a_sparse_matrix():
    X, y = linear(80, 0)
    X[np.abs(X) < 0.7] = 0
    weight = np.arange(80) % 4
    ours = SparseRegressor(0.4, penalty="l1").fit(sparse.csr_array(X), y, weight)
    theirs = Lasso(0.2, tol=1e-12).fit(X, y, weight)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    np.testing.assert_allclose(ours.predict(sparse.csc_matrix(X)), theirs.predict(X), atol=1e-4)


def test_quantile_regression_matches_scikit_learn():
    X, y = linear(81, 1)
    ours = SparseRegressor(0.03, loss="quantile", quantile=0.8, penalty="l1").fit(X, y)
    np.testing.assert_allclose(
        ours.coef_, QuantileRegressor(quantile=0.8, alpha=0.03).fit(X, y).coef_, atol=1e-6
    )


def test_the_l2_svm_with_class_weights_matches_libsvm():
    X, y = overlapping(100, 2)
    labels, class_weight = np.where(y > 0, "yes", "no"), {"yes": 3.0, "no": 1.0}
    total = sum(class_weight[label] for label in labels)
    ours = SparseSVC(0.05, penalty="l2", class_weight=class_weight).fit(X, labels)
    theirs = SVC(kernel="linear", C=1 / (2 * 0.05 * total), class_weight=class_weight, tol=1e-8).fit(
        X, labels
    )
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=2e-3)
    np.testing.assert_array_equal(ours.classes_, theirs.classes_)


def test_attributes_are_those_of_solve():
    X, y = four_class(60, 3, p=5)
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = SparseSVC(0.05, penalty_factor={"e": 0}).fit(frame, y)
    solution = solve(Problem(frame, y, "hinge", lam=0.05, penalty_factor={"e": 0}))
    assert (model.status_, model.coef_.shape) == ("optimal", (4, 5)) and model.gap_ <= 1e-6
    assert model.objective_ == pytest.approx(solution.objective, rel=2e-6)
    assert model.feature_names_in_[model.support_].tolist() == solution.selected


def test_a_grid_search_over_a_pipeline_agrees_with_the_cv_estimator():
    X, y = linear(90, 4)
    lambdas, folds = [3.0, 0.3, 0.03, 0.003], KFold(3)
    pipeline = make_pipeline(StandardScaler(), SparseRegressor())
    search = GridSearchCV(
        pipeline, {"sparseregressor__lam": lambdas}, cv=folds, scoring="neg_mean_squared_error"
    )
    model = SparseRegressorCV(lambdas=lambdas, cv=folds).fit(X, y)
    np.testing.assert_allclose(
        model.cv_results_["score"], -search.fit(X, y).cv_results_["mean_test_score"], 1e-5
    )
    assert model.lam_ == search.best_params_["sparseregressor__lam"]
    np.testing.assert_allclose(model.predict(X), search.predict(X), atol=1e-4)


def test_feature_selectors_find_the_true_features():
    X, y = linear(200, 5)
    assert SelectFromModel(SparseRegressor(0.3), threshold=1e-12).fit(X, y).get_support(True).tolist() == [
        0,
        1,
        4,
    ]
    selector = RFE(SparseSVC(0.01, penalty="l1"), n_features_to_select=2).fit(*overlapping(200, 5))
    assert selector.get_support(True).tolist() == [0, 1]


def test_groups_reach_the_splitter():
    X, y = overlapping(60, 6)
    groups = np.arange(60) // 10
    by_groups = SparseSVCCV(lambdas=5, cv=GroupKFold(3)).fit(X, y, groups=groups)
    by_rows = SparseSVCCV(lambdas=5, cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    np.testing.assert_array_equal(by_groups.cv_results_["score"], by_rows.cv_results_["score"])


def test_an_unproved_model_warns():
    X = np.random.default_rng(7).normal(size=(60, 60))
    with pytest.warns(ConvergenceWarning, match="not proved"):
        model = SparseSVC(0.005, work_limit=0.02).fit(X, np.arange(60) % 2)
    assert model.status_ == "time_limit" and model.bound_ < model.objective_


@pytest.mark.filterwarnings("error")
def test_a_fit_that_fails_its_proof_warns_with_its_notes(monkeypatch):
    X, y = linear(30, 0)
    assert SparseRegressor(method="local").fit(X, y).status_ == "local"
    unproved = replace(solve(Problem(X, y, lam=0.05)), status="local", notes=("Rescale x1.",))
    monkeypatch.setattr("plmodels.api.solve", lambda *_, **__: unproved)
    with pytest.warns(ConvergenceWarning, match="not proved.*Rescale x1"):
        model = SparseRegressor(0.05).fit(X, y)
    assert (model.notes_, model.solution_) == (("Rescale x1.",), unproved)


def test_a_loss_of_the_other_kind_is_refused():
    with pytest.raises(InputError, match="squared, absolute, quantile"):
        SparseRegressor(loss="hinge").fit(*overlapping(20, 0))
