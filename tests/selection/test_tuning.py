import dataclasses

import numpy as np
import pytest
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from plmodels import InputError, Problem, api, solve
from plmodels.selection import Trial, assess, tune
from plmodels.selection.result import pick
from plmodels.selection.splits import make_splits
from plmodels.selection.units import unit_free
from plmodels.studies import four_class, linear, overlapping


def test_scores_match_a_lasso_pipeline_that_standardises_in_each_fold():
    X, y = linear(60, 0)
    X = X * 10.0 ** np.arange(-3, 5)
    folds = list(KFold(4).split(X))
    tuning = tune(Problem(X, y, penalty="l1"), [0.02, 2.0, 0.2], folds=folds)
    assert [trial.lam for trial in tuning.trials] == [2.0, 0.2, 0.02]
    for trial in tuning.trials:
        peer = make_pipeline(StandardScaler(), Lasso(trial.lam / 2, tol=1e-12))
        errors = -cross_val_score(peer, X, y, cv=folds, scoring="neg_mean_squared_error")
        assert trial.score == pytest.approx(errors.mean(), rel=1e-4)
        assert trial.standard_error == pytest.approx(errors.std(ddof=1) / 2, rel=1e-3)


def test_leave_one_out_matches_the_closed_form_for_least_squares():
    X, y = linear(25, 1)
    design = np.column_stack((X, np.ones(25)))
    hat = design @ np.linalg.pinv(design)
    tuning = tune(Problem(X, y, penalty="l2"), [1e-10], folds="loo")
    assert tuning.folds == 25
    assert tuning.chosen.score == pytest.approx(
        np.mean(((y - hat @ y) / (1 - hat.diagonal())) ** 2), rel=1e-5
    )


def test_a_tuning_set_is_scored_and_never_fitted():
    problem, (X, y) = Problem(*overlapping(80, 2), "hinge"), overlapping(150, 3)
    tuning = tune(problem, 8, tuning_set=(X, y), standardize=False)
    alone = [solve(problem.replace(lam=trial.lam)) for trial in tuning.trials]
    assert [fit.objective for fit in tuning.path] == pytest.approx([fit.objective for fit in alone], rel=2e-6)
    assert [trial.score for trial in tuning.trials] == pytest.approx(
        [np.mean(fit.predict(X) != y) for fit in tuning.path]
    )
    assert tuning.chosen.score == min(trial.score for trial in tuning.trials)


def test_the_chosen_model_is_what_solve_gives_and_is_the_true_one():
    X, y = linear(300, 4)
    tuning = tune(Problem(X, y), 20, [0.01, 0.5], rule="1se")
    again = solve(unit_free(Problem(X, y, gamma=tuning.chosen.gamma, standardize=True)).at(tuning.chosen.lam))
    np.testing.assert_allclose(tuning.coef, again.coef)
    assert tuning.solution.status == "optimal" and tuning.solution.selected == ["x1", "x2", "x5"]
    assert tuning.frequency[[0, 1, 4]].tolist() == [1, 1, 1]
    assert tuning.proved_fits == tuning.fits == 5 * 40


def trials(*rows):
    return [Trial(lam, None, score, 0.1, size, 0) for lam, score, size in rows]


def test_ties_go_to_the_sparser_model_and_then_the_larger_lambda():
    assert pick(trials((4, 0.9, 0), (3, 0.2, 3), (2, 0.2, 2), (1, 0.2 - 1e-13, 2)), "min") == 2


def test_the_one_standard_error_rule():
    curve = trials((4, 0.31, 1), (3, 0.29, 2), (2, 0.2, 3), (1, 0.25, 4))
    assert (pick(curve, "min"), pick(curve, "1se")) == (2, 1)


def test_screening_happens_inside_the_folds():
    """On pure noise, screening before the folds would score far better than chance."""
    rng = np.random.default_rng(5)
    X, y = rng.normal(size=(60, 3000)), np.arange(60) % 2
    inside = tune(Problem(X, y, "hinge", "l2"), [0.1], screen=20)
    before = tune(Problem(X[:, inside.columns], y, "hinge", "l2"), [0.1])
    assert before.chosen.score < 0.15 and inside.chosen.score > 0.3
    assert np.count_nonzero(inside.coef) == 20 and inside.frequency.sum() == pytest.approx(20)
    np.testing.assert_array_equal(inside.predict(X), X @ inside.coef + inside.solution.intercept > 0)


def test_the_nested_estimate_is_honest_where_the_tuning_score_is_not():
    gaps = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        problem = Problem(rng.normal(size=(40, 30)), np.arange(40) % 2, "hinge", "l1")
        gaps.append((assess(problem, 4, lambdas=10, folds=3).error, tune(problem, 10, folds=3).chosen.score))
    nested, tuned = np.mean(gaps, axis=0)
    assert nested == pytest.approx(0.5, abs=0.1) and tuned < nested


def test_a_held_out_estimate_is_tuning_on_the_rest():
    problem = Problem(*linear(80, 6))
    ((train, test),) = make_splits(problem, 0.25, 3)
    fitted = tune(problem.subset(train), 6, seed=3)
    estimate = assess(problem, 0.25, lambdas=6, seed=3)
    assert estimate.rows == 20
    assert estimate.error == pytest.approx(np.mean((fitted.predict(problem.X[test]) - problem.y[test]) ** 2))


@pytest.mark.parametrize(
    ("design", "settings", "options"),
    [
        (linear, {"loss": "absolute", "penalty": "scad"}, {"method": "lqa"}),
        (linear, {"loss": "quantile", "quantile": 0.7}, {}),
        (linear, {"loss": "absolute", "penalty": "piecewise", "breakpoints": [1], "slopes": [1, 2]}, {}),
        (overlapping, {"loss": "dwd", "penalty": "l2"}, {"score": "loss"}),
        (overlapping, {"loss": "hinge", "penalty": "l0"}, {"method": "local"}),
        (four_class, {"loss": "hinge", "penalty": "supnorm", "adaptive": True}, {"score": "loss"}),
        (four_class, {"loss": "hinge"}, {}),
    ],
)
def test_every_kind_of_problem_tunes_to_well_below_the_empty_model(design, settings, options):
    tuning = tune(Problem(*design(80, 7, p=5), **settings), 6, folds=2, **options)
    assert tuning.chosen.score + 2 * tuning.chosen.standard_error < max(
        trial.score for trial in tuning.trials
    )
    assert {"x1", "x2"} <= set(tuning.solution.selected)


@pytest.mark.parametrize("seed", range(5))
def test_folds_cover_each_row_once_and_keep_the_class_shares(seed):
    y = np.random.default_rng(seed).permutation(np.repeat(list("abcd"), [50, 21, 3, 1]))
    weight = np.ones(75)
    weight[np.flatnonzero(y == "a")[:5]] = 0
    splits = make_splits(Problem(np.zeros((75, 1)), y, weight=weight), 4, seed)
    tested = np.sort(np.concatenate([split.test for split in splits]))
    np.testing.assert_array_equal(tested, np.flatnonzero((weight > 0) & (y != "d")))
    for train, test in splits:
        assert not set(train) & set(test) and set(y[train]) == set("abcd")
        assert (y[test] == "a").sum() in (11, 12) and (y[test] == "b").sum() in (5, 6)


def test_little_effort_leaves_fits_unproved_and_says_so():
    rng = np.random.default_rng(8)
    problem = Problem(rng.normal(size=(60, 60)), np.arange(60) % 2)
    first, second = (tune(problem, [0.005], folds=2, effort=0.05) for _ in range(2))
    assert first.proved_fits == 0 and first.solution.status == "time_limit" and first.solution.gap > 0
    assert first.trials == second.trials and first.solution.objective == second.solution.objective


def test_an_interrupted_fit_stops_the_tuning(monkeypatch):
    path = api.path
    monkeypatch.setattr(
        api,
        "path",
        lambda *args, **kw: [dataclasses.replace(fit, status="interrupted") for fit in path(*args, **kw)],
    )
    with pytest.raises(KeyboardInterrupt):
        tune(Problem(*linear(30, 0)), [0.1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 31}, "2 to 30 folds"),
        ({"folds": 0.001}, "no row"),
        ({"folds": [([0], [99])]}, "pairs of row positions"),
        ({"lambdas": []}, "at least one"),
        ({"lambdas": [-1.0]}, "lambda must be"),
        ({"gammas": [2.0]}, "gamma must be"),
        ({"rule": "best"}, "Unknown rule"),
        ({"screen": 0}, "screen must be"),
        ({"seed": -1}, "seed"),
        ({"jobs": 0}, "jobs"),
        ({"tuning_set": (np.ones((3, 2)), [1, 1, -1])}, "2 columns"),
        ({"tuning_set": (np.ones((2, 10)), [1, 7])}, "class 7"),
    ],
)
def test_bad_options_get_a_message(options, message):
    with pytest.raises(InputError, match=message):
        tune(Problem(*overlapping(30, 0)), **{"lambdas": [0.1], **options})
