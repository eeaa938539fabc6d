"""Every way to predict lines new rows up in the same way, and refuses the same things."""

import numpy as np
import pandas as pd
import pytest

import plmodels
from plmodels import InputError, Problem

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(30, 3)), columns=["dose", "age", "height"])
Y = FRAME @ [3.0, -2.0, 1.0] + 0.1 * RANDOM.normal(size=30)
TURNED = FRAME[["height", "dose", "age"]]


def saved(X, folder):
    plmodels.save_model(folder / "model.json", plmodels.solve(Problem(X, Y, lam=0.01)))
    return plmodels.load_model(folder / "model.json")


FITS = {
    "solution": lambda X, folder: plmodels.solve(Problem(X, Y, lam=0.01)),
    "tuning": lambda X, folder: plmodels.tune(Problem(X, Y), [0.01]),
    "saved model": saved,
    "estimator": lambda X, folder: plmodels.SparseRegressor(0.01).fit(X, Y),
}


@pytest.fixture(params=FITS)
def fit(request, tmp_path):
    return lambda X: FITS[request.param](X, tmp_path)


def test_a_frame_is_matched_by_name(fit):
    model = fit(FRAME)
    assert np.abs(model.predict(FRAME) - Y).max() < 0.3
    assert np.array_equal(model.predict(TURNED.assign(note="text")), model.predict(FRAME))
    with pytest.raises(InputError, match="no column 'age'"):
        model.predict(FRAME.rename(columns={"age": "aeg"}))
    with pytest.raises(InputError, match="more than one column 'age'"):
        model.predict(pd.concat([FRAME, -FRAME["age"]], axis=1))


@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_columns_go_by_position_where_one_side_has_no_names(fit):
    assert np.abs(fit(FRAME.to_numpy()).predict(FRAME) - Y).max() < 0.3
    assert np.abs(fit(FRAME).predict(FRAME.to_numpy()) - Y).max() < 0.3


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("hide", [lambda X, at: np.where(at, np.nan, X), np.ma.masked_array])
def test_a_missing_value_in_new_rows_is_refused(fit, hide):
    with pytest.raises(ValueError, match=r"missing|masked|NaN"):
        fit(FRAME).predict(hide(FRAME.to_numpy(), np.eye(30, 3, dtype=bool)))


@pytest.mark.parametrize("part", ["X", "y", "weight"])
def test_a_masked_value_is_not_fitted(part):
    data = {"X": FRAME.to_numpy(), "y": Y.to_numpy(), "weight": np.ones(30)}
    data[part] = np.ma.masked_equal(data[part], data[part].flat[0])
    with pytest.raises(InputError, match="missing"):
        Problem(**data)
    with pytest.raises(InputError, match="masked"):
        plmodels.SparseRegressor().fit(*data.values())


@pytest.mark.parametrize(
    "use",
    [
        lambda y: Problem(FRAME, y),
        lambda y: Problem(FRAME, Y, weight=y.abs()),
        lambda y: Problem(FRAME, Y).replace(y=y),
        lambda y: Problem(FRAME, Y).replace(X=FRAME.loc[y.index]),
        lambda y: plmodels.SparseRegressor().fit(FRAME, y),
        lambda y: plmodels.SparseRegressor().fit(FRAME, Y).score(FRAME, y),
        lambda y: plmodels.tune(Problem(FRAME, Y), [0.01], tuning_set=(FRAME, y)),
        lambda y: plmodels.tune(Problem(FRAME, Y), [0.01]).test(FRAME, y),
    ],
)
def test_rows_in_two_orders_are_refused(use):
    use(Y)
    with pytest.raises(InputError, match="another order"):
        use(Y.sort_values())


def test_a_new_frame_brings_its_names_and_the_limits_follow_them():
    problem = Problem(FRAME, Y, lam=0.01, upper={"dose": 1}, lower=-5)
    turned = plmodels.solve(problem.replace(X=TURNED))
    assert turned.to_dict()["coef"] == pytest.approx(plmodels.solve(problem).to_dict()["coef"])
    assert turned.problem.feature_names == ("height", "dose", "age")
    assert problem.replace(X=FRAME.add_prefix("new ")).upper.tolist() == [1, np.inf, np.inf]
    with pytest.raises(InputError, match="give upper again"):
        problem.replace(X=TURNED.assign(more=1.0))
