"""Sparse tables against the dense engine, liblinear and exact arithmetic."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

import plmodels
from plmodels import InputError, Problem, matrices, solve
from plmodels.control import Control
from plmodels.native.sparse import proof
from plmodels.native.sparse.newton import ProximalNewton
from plmodels.sample import moments
from plmodels.selection.stepwise import Stepwise


@pytest.fixture
def never_dense(monkeypatch):
    """Small tables stay sparse too, and only a part of one may become dense."""
    monkeypatch.setattr(matrices, "_FEWEST_CELLS", 0)
    monkeypatch.setattr(matrices, "_DENSEST", 1.1)
    densified = Problem.densified

    def guarded(problem):
        assert not problem.sparse or problem.X.shape[1] < 300
        return densified(problem)

    monkeypatch.setattr(Problem, "densified", guarded)


def table(loss, seed=0, n=120, p=300, density=0.06):
    """Columns in mixed units; one lies far from zero, one is constant and one is empty."""
    random = np.random.default_rng(seed)
    X = sparse.random_array((n, p), density=density, rng=random).toarray()
    X[:, :3] = random.normal(size=(n, 3)) * (random.random((n, 3)) < 0.4)
    score = X[:, :3] @ [3, -3, 2] + random.normal(size=n) / 2
    X[:, 3], X[:, 4], X[:, 5] = 1990 + random.integers(30, size=n), 0.3, 0
    X = sparse.csr_array(X * random.choice([0.5, 1, 4], p))
    if loss.endswith("3"):
        return X, np.digitize(score, [-1, 1])
    if loss == "poisson":
        return X, random.poisson(np.exp(score.clip(-3, 3) / 2))
    return X, score if loss in ("squared", "absolute", "quantile", "huber") else np.sign(score)


CASES = [
    *[
        (loss, "l1", {})
        for loss in ("squared", "logistic", "poisson", "huber", "hinge", "quantile", "logistic3")
    ],
    *[(loss, "l2", {}) for loss in ("squared", "logistic", "hinge", "logistic3", "hinge3")],
    ("logistic3", "group-l2", {}),
    ("logistic3", "l1", {"ridge": 0.01}),
    ("hinge3", "l1", {"ridge": 0.01}),
    ("logistic", "l1", {"intercept": False, "ridge": 0.01}),
    ("squared", "l0l1", {"gamma": 1, "penalty_factor": np.linspace(0.5, 2, 300)}),
]


@pytest.mark.parametrize(("loss", "penalty", "more"), CASES)
@pytest.mark.parametrize("standardize", [False, True])
def test_a_convex_fit_is_the_dense_engines(never_dense, loss, penalty, more, standardize):
    X, y = table(loss)
    weight = np.random.default_rng(1).integers(0, 4, len(y))
    settings = {"penalty": penalty, "lam": 0.06, "weight": weight, "standardize": standardize, **more}
    ours, theirs = (solve(Problem(each, y, loss.rstrip("3"), **settings)) for each in (X, X.toarray()))
    assert ours.problem.sparse and ours.status == theirs.status == "optimal" and ours.selected
    assert ours.bound <= theirs.objective and theirs.bound <= ours.objective
    np.testing.assert_allclose(ours.decision_function(X), ours.decision_function(X.toarray()), atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_any_slopes_give_a_bound_on_the_exact_optimum(never_dense, seed):
    """With one feature and absolute loss, the optimum is where two kinks meet."""
    random = np.random.default_rng(seed)
    x, y = (
        random.normal(size=8) + 10.0 ** random.integers(9),
        random.normal(size=8) + 10.0 ** random.integers(9),
    )
    problem = Problem(sparse.csc_array(x[:, None]), y, "absolute", penalty="l1", lam=0.05)
    points = [(Fraction(a), Fraction(b)) for a, b in zip(x, y, strict=True)]
    lines = [((b - d) / (a - c) if a != c else 0, a, b) for a, b in points for c, d in points]
    optimum = min(
        sum(abs(b + w * (c - a) - d) for c, d in points) / 8 + Fraction(0.05) * abs(w) for w, a, b in lines
    )
    found = ProximalNewton(problem).solve(problem, Control())
    arbitrary = proof.bound(problem, np.zeros((8, 1)), random.uniform(-1, 1, (8, 1)) / 8, None)
    assert arbitrary <= optimum and 0.5 * optimum < found.bound <= optimum


@pytest.mark.parametrize("loss", ["logistic", "logistic3", "hinge3"])
def test_the_bound_holds_far_from_the_optimum(never_dense, loss):
    X, y = table(loss, 2)
    best = solve(Problem(X.toarray(), y, loss.rstrip("3"), penalty="l1", lam=0.03))
    problem = Problem(X, y, loss.rstrip("3"), penalty="l1", lam=0.03)
    bounds = [solve(problem, work_limit=work).bound for work in np.geomspace(1e-4, 0.03, 8)]
    assert min(bounds) < 0.9 * max(bounds) and max(bounds) <= best.objective


@pytest.mark.parametrize("loss", ["squared", "logistic", "hinge", "logistic3"])
def test_a_local_fit_finds_the_true_features(never_dense, loss):
    X, y = table(loss, n=400, p=1000, density=0.02)
    found = solve(Problem(X, y, loss.rstrip("3"), lam=0.04, standardize=True), method="local")
    alone = solve(Problem(X[:, :3].toarray(), y, loss.rstrip("3"), lam=0.04, standardize=True))
    assert found.status == "local" and found.objective == pytest.approx(alone.objective, rel=1e-3)


def test_moments_and_forward_selection_are_those_of_the_dense_table(never_dense):
    X, y = table("squared")
    share = np.random.default_rng(0).dirichlet(np.ones(len(y)))
    np.testing.assert_allclose(moments(X.tocsc(), share), moments(X.toarray(), share), rtol=1e-12)
    ours, theirs = (
        Stepwise(Problem(each, y, standardize=True)).fits([1, 4, 9], 0.1) for each in (X, X.toarray())
    )
    for mine, its in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine, its, atol=1e-6)


@pytest.mark.filterwarnings("ignore:The model is not proved")
def test_a_large_table_is_tuned_summarised_and_saved_in_little_memory(tmp_path):
    X, y = table("logistic", n=1000, p=5000, density=0.003)
    plmodels.SparseLogisticCV(cv=2).fit(X[:300, :2000], y[:300])  # so that loading the engine does not count
    tracemalloc.start()
    try:
        model = plmodels.SparseLogisticCV(cv=2).fit(X, y)
        summary = plmodels.summarize(model, test=(X, y))
        plmodels.save_model(tmp_path / "model.json", model)
        predicted = plmodels.load_model(tmp_path / "model.json").predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 1000 * 5000 and model.support_[:3].all() and model.support_.sum() < 20
    assert (predicted == model.predict(X.toarray())).all() and summary.measures.loc["AUC", "model"] > 0.9


def test_the_lasso_is_liblinears():
    X, y = table("logistic", n=1000, p=1000, density=0.01)
    X = sparse.csr_matrix(X[:, 6:])
    ours = solve(Problem(X, y, "squared-hinge", penalty="l1", lam=0.002, intercept=False))
    peer = LinearSVC("l1", C=0.5, tol=1e-7, max_iter=10**5, fit_intercept=False).fit(X, y)
    assert ours.problem.sparse and ours.status == "optimal"
    assert ours.objective == pytest.approx(ours.problem.evaluate(peer.coef_[0], 0.0)[0], rel=1e-6)


def test_what_needs_a_dense_table_gets_one(monkeypatch, tmp_path):
    monkeypatch.setattr(matrices, "_FEWEST_CELLS", 0)
    X, y = table("absolute", n=30, p=40, density=0.03)
    ours, theirs = (Problem(each, y, "absolute", lam=0.3) for each in (X, X.toarray()))
    assert ours.sparse
    for solver in ("auto", "highs"):
        assert solve(ours, solver).objective == pytest.approx(solve(theirs).objective)
    assert plmodels.subsets(ours, 2)[0].selected == plmodels.subsets(theirs, 2)[0].selected
    plmodels.export(ours, tmp_path / "sparse.dat")
    np.testing.assert_array_equal(plmodels.read(tmp_path / "sparse.dat").X, theirs.X)


def test_a_table_too_large_to_be_dense_is_refused_for_a_search():
    X = sparse.eye_array(20_000, format="csr")
    with pytest.raises(InputError, match="--method local"):
        solve(Problem(X, np.arange(20_000.0), lam=1))


def test_repeated_cells_are_summed_and_a_missing_one_is_named():
    X = sparse.coo_array(([1.0, 2.0, np.nan], ([0, 0, 7], [1, 1, 2])), shape=(1000, 1000))
    with pytest.raises(InputError, match="nan in row 8, column 3"):
        Problem(X, np.arange(1000.0))
    X.data[2] = 1.0
    assert Problem(X, np.arange(1000.0)).X[0, 1] == 3
