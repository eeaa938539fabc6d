"""Tables with text and missing values, from files and from data frames."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression

import plmodels
from plmodels import InputError, Problem, formats
from plmodels.cli import main

RANDOM = np.random.default_rng(0)
COMPLETE = pd.DataFrame(
    {
        "age": RANDOM.normal(50, 10, 40).round(1),
        "town": RANDOM.choice(["Ayr", "Bath", "Cork"], 40),
        "smoker": RANDOM.random(40) < 0.5,
        "grade": pd.Categorical(RANDOM.choice([1, 2, 5], 40)),
        "dose": RANDOM.normal(size=40).round(2),
    }
)
FRAME = COMPLETE.assign(
    age=COMPLETE["age"].mask(np.arange(40) % 5 == 0), town=COMPLETE["town"].mask(np.arange(40) % 7 == 0)
)
Y = (0.3 * COMPLETE["age"] + 4 * (FRAME["town"] == "Cork") + FRAME["dose"] + RANDOM.normal(size=40)).round(2)
NEW = pd.DataFrame(
    {"age": [None, 30], "town": ["Cork", None], "smoker": [True, False], "grade": [5, 1], "dose": [1, None]}
)


def by_hand(frame):
    """The features of `FRAME`, up to the levels that the others imply."""
    return np.column_stack(
        [
            frame["age"].fillna(FRAME["age"].median()),
            frame["age"].isna(),
            *(frame["town"] == town for town in ("Ayr", "Bath", "Cork")),
            frame["smoker"],
            *(frame["grade"] == grade for grade in (2, 5)),
            frame["dose"].fillna(FRAME["dose"].median()),
        ]
    ).astype(float)


EXPECTED = LinearRegression().fit(by_hand(FRAME), Y).predict(by_hand(NEW))
LEAST_SQUARES = {"penalty": "l2", "lam": 1e-9, "impute": True}


@pytest.fixture
def table(tmp_path):
    FRAME.assign(y=Y).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


def test_a_frame_and_a_file_give_the_same_features(table):
    from_file, _, notes = formats.load(table, impute=True, categorical="grade")
    problem = Problem(FRAME, Y, impute=True)
    names = "age age=(missing) town=(missing) town=Ayr town=Bath town=Cork"
    names += " smoker=True grade=1 grade=2 grade=5 dose"
    assert problem.feature_names == from_file.feature_names == tuple(names.split())
    assert problem.X.tolist() == from_file.X.tolist()
    assert np.delete(problem.X, [2, 7], axis=1).tolist() == by_hand(FRAME).tolist()
    assert notes == ("Filled in 14 missing value(s): 8 in 'age', 6 in 'town'.",)


def saved(fitted, folder):
    plmodels.save_model(folder / "model.json", fitted)
    return plmodels.load_model(folder / "model.json")


def solution(X=FRAME):
    return plmodels.solve(Problem(X, Y, **LEAST_SQUARES))


def estimator(X=FRAME):
    return plmodels.SparseRegressor(**LEAST_SQUARES).fit(X, Y)


FITS = {
    "solution": lambda X, folder: pickle.loads(pickle.dumps(solution(X))),
    "tuning": lambda X, folder: plmodels.tune(
        Problem(X, Y, penalty="l2", impute=True), [1e-9], folds=2, standardize=False
    ),
    "estimator": lambda X, folder: estimator(X),
    "saved solution": lambda X, folder: saved(solution(X), folder),
    "saved estimator": lambda X, folder: saved(estimator(X), folder),
}


@pytest.mark.parametrize("kind", FITS)
def test_every_model_encodes_and_fills_in_new_rows(kind, tmp_path):
    model = FITS[kind](FRAME, tmp_path)
    np.testing.assert_allclose(model.predict(NEW.iloc[:, ::-1]), EXPECTED, rtol=1e-5)
    with pytest.warns(UserWarning, match="has not seen 'Dover'"):
        unseen = model.predict(NEW.assign(town="Dover"))
    # A ridge on the raw indicators makes the effects of a column's levels sum to zero.
    every = [model.predict(NEW.assign(town=town)) for town in ("Ayr", "Bath", "Cork", None)]
    np.testing.assert_allclose(unseen, np.mean(every, axis=0), rtol=1e-3)


@pytest.mark.parametrize("kind", FITS)
def test_an_array_with_gaps_matches_scikit_learn(kind, tmp_path):
    X, new = (frame[["age", "dose"]].to_numpy(float) for frame in (FRAME, NEW))
    imputer = SimpleImputer(strategy="median", add_indicator=True).fit(X)
    expected = LinearRegression().fit(imputer.transform(X), Y).predict(imputer.transform(new))
    np.testing.assert_allclose(FITS[kind](X, tmp_path).predict(new), expected, rtol=1e-5)


def test_the_commands_save_and_apply_the_medians(table, tmp_path):
    model, new = str(tmp_path / "model.json"), tmp_path / "new.csv"
    NEW.to_csv(new, index=False)
    solve = [
        "solve",
        str(table),
        "--categorical",
        "grade",
        "--penalty",
        "l2",
        "--lambda",
        "1e-9",
        "-o",
        model,
    ]
    assert "pass --impute" in CliRunner().invoke(main, solve).stderr
    assert CliRunner().invoke(main, [*solve, "--impute"]).exit_code == 0
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 4
    printed = CliRunner().invoke(main, ["predict", model, str(new), "--json"]).stdout
    np.testing.assert_allclose(json.loads(printed)["prediction"], EXPECTED, rtol=1e-5)


def test_a_fold_has_its_own_medians_also_in_powers_and_products(table):
    whole = formats.load(table, impute=True, degree=2, interactions=True).problem
    train, test = np.arange(13), np.arange(13, 40)
    training = whole.subset(train)
    assert FRAME["age"][train].median() != FRAME["age"].median()
    age = FRAME["age"].fillna(FRAME["age"][train].median())
    rows = pd.DataFrame(np.vstack((training.X, training.filled(whole, test))), columns=whole.feature_names)
    expected = np.column_stack((age, FRAME["age"].isna(), age**2, age * FRAME["dose"]))
    np.testing.assert_allclose(rows[["age", "age=(missing)", "age^2", "age*dose"]], expected)
    assert whole.X.shape[1] == whole.encoding.width
    narrow = whole.replace(standardize=True).subset(columns=[0]).subset(train)
    np.testing.assert_allclose(narrow.X.ravel(), age[train])


def test_weights_count_as_repeated_rows():
    weight = np.arange(40) % 4
    medians = Problem(FRAME, Y, weight=weight, impute=True).encoding.medians
    assert medians == pytest.approx(FRAME.loc[FRAME.index.repeat(weight), ["age", "dose"]].median().to_dict())


def test_a_missing_response_is_never_filled_in(tmp_path):
    (tmp_path / "a.csv").write_text("a,y\n1.5,2\n,3.5\n100,\n2.5,1\n")
    with pytest.raises(InputError, match=r"1 in 'y'\). Fill them in, or pass --drop-missing"):
        formats.load(tmp_path / "a.csv", impute=True)
    problem = formats.load(tmp_path / "a.csv", impute=True, drop_missing=True).problem
    assert problem.X.tolist() == [[1.5, 0], [2, 1], [2.5, 0]]


def test_a_frame_of_numbers_and_booleans_keeps_its_names(tmp_path):
    X = COMPLETE[["age", "smoker"]]
    model = saved(plmodels.solve(Problem(X, Y, penalty="l2", lam=1e-9)), tmp_path)
    assert model.features == ["age", "smoker"]
    np.testing.assert_allclose(model.predict(X), LinearRegression().fit(X, Y).predict(X), rtol=1e-5)


def test_an_identifier_in_a_frame_is_left_out():
    X = COMPLETE[["age"]].assign(name=[f"person {k}" for k in range(40)])
    with pytest.warns(UserWarning, match="Left out column 'name'"):
        model = plmodels.SparseRegressor(0.0).fit(X, Y)
    np.testing.assert_allclose(model.predict(X), np.polyval(np.polyfit(X["age"], Y, 1), X["age"]))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME, "row 1, column 'age'.*impute=True"),
        (FRAME[["age"]].to_numpy(), "impute=True"),
        (COMPLETE.assign(age=["5S", *COMPLETE["age"][1:]]), "'5S' is not a number.*dtype 'category'"),
        (pd.concat([COMPLETE, COMPLETE["town"]], axis=1), "more than one column 'town'"),
    ],
)
def test_a_bad_frame_gets_advice_for_python(X, message):
    with pytest.raises(InputError, match=message):
        Problem(X, Y)


def test_an_unfitted_estimator_is_not_saved(tmp_path):
    with pytest.raises(InputError, match="fitted"):
        plmodels.save_model(tmp_path / "model.json", plmodels.SparseRegressor())


@pytest.mark.parametrize("medians", [None, {"age": 1}, {"age": "1", "dose": 2}, {"age": np.nan, "dose": 2}])
def test_damaged_medians_are_refused(medians):
    stored = Problem(FRAME, Y, impute=True).encoding.to_dict()
    with pytest.raises(InputError, match="damaged"):
        formats.Encoding.from_dict(stored | {"medians": medians})
