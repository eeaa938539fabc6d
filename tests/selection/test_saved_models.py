import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plmodels import InputError, Problem, solve
from plmodels.formats.saved import load_model, save_model
from plmodels.studies import four_class, linear, overlapping


def saved(tmp_path, X, y, **settings):
    solution = solve(Problem(X, y, **{"lam": 0.05, "standardize": True, **settings}))
    save_model(tmp_path / "model.json", solution)
    return solution, tmp_path / "model.json"


@pytest.mark.parametrize("lam", [0.05, 1000])
@pytest.mark.parametrize(
    ("design", "labels"),
    [
        (linear, lambda y: y),
        (overlapping, lambda y: y),
        (overlapping, lambda y: y > 0),
        (overlapping, lambda y: np.where(y > 0, "007", "é\n")),
        (four_class, lambda y: np.array(list("-dcba"))[y]),
    ],
)
def test_a_loaded_model_predicts_as_the_solution_did(tmp_path, design, labels, lam):
    X, y = design(60, 0, p=6)
    solution, path = saved(tmp_path, X, labels(y), lam=lam, loss="squared" if design is linear else "hinge")
    model, new = load_model(path), design(200, 1, p=6)[0]
    np.testing.assert_allclose(model.decision_function(new), solution.decision_function(new), atol=1e-12)
    assert model.predict(new).dtype.kind == solution.predict(new).dtype.kind
    if design is not linear:
        np.testing.assert_array_equal(model.predict(new), solution.predict(new))


def test_a_data_frame_needs_only_the_selected_columns_in_any_order(tmp_path):
    X, y = linear(100, 0)
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    solution, path = saved(tmp_path, frame, y, lam=0.5)
    np.testing.assert_allclose(load_model(path).predict(frame[["e", "b", "a"]]), solution.predict(X))
    with pytest.raises(InputError, match="'b'"):
        load_model(path).predict(frame[["e", "a"]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": "other"}, "not a saved model"),
        ({"version": 5}, "Upgrade"),
        ({"coef": [1.0]}, "coef must hold"),
        ({"coef": ["1", "2"]}, "coef must hold"),
        ({"intercept": float("nan")}, "intercept must hold"),
        ({"features": ["x1", "unknown"]}, "features must list"),
        ({"classes": [1]}, "two or more"),
        ({"encoding": 3}, "damaged"),
    ],
)
def test_a_damaged_model_gets_one_message(tmp_path, changes, message):
    _, path = saved(tmp_path, *overlapping(100, 0))
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(InputError, match=message):
        load_model(path)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"\xff\xfe\xfa", b"[" * 100_000, b"[1]"])
def test_other_files_are_not_models(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(InputError, match="not a saved model"):
        load_model(tmp_path / "other")


def test_the_documented_version_1_file_still_predicts(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "saved-models.md").read_text()
    (tmp_path / "model.json").write_text(page.split("```json")[1].split("```")[0])
    model, frame = (
        load_model(tmp_path / "model.json"),
        pd.DataFrame({"town": ["Cork", "Ayr"], "age": [40, 30]}),
    )
    np.testing.assert_allclose(model.decision_function(frame), [0.4, -0.4])
    assert model.predict(frame).tolist() == ["yes", "no"]
