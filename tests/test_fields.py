"""Each field of `Problem` reaches every interface and every page that lists them."""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import plmodels
from plmodels import Problem
from plmodels.cli import main
from plmodels.fields import SETTINGS, Form
from plmodels.studies import designs

DOCS = Path(__file__).parent.parent / "docs"
X, Y = designs.linear(20, 0)
SCALARS = [setting for setting in SETTINGS.values() if setting.scalar]


def other_value(setting):
    if setting.form is Form.NUMBER:
        return 1.25 * (setting.default or 4)
    special = {"loss": "absolute", "penalty": "l0", "max_features": 2, "class_weight": "balanced"}
    return [0.5] if setting.form is Form.SEQUENCE else special.get(setting.name, not setting.default)


@pytest.mark.parametrize("setting", SCALARS, ids=lambda setting: setting.name)
def test_a_setting_goes_through_every_interface(setting, tmp_path):
    name, value = setting.name, other_value(setting)
    base = {"penalty": "l1", "lam": None if name == "budget" else 0.1}
    y, kind = (Y > 2, plmodels.SparseSVC) if name == "class_weight" else (Y, plmodels.SparseRegressor)
    base |= {"loss": "huber"} if name == "huber_delta" else {}
    problem = Problem(X, y, **base | {name: value})
    plmodels.export(problem, tmp_path / "a.dat")
    assert np.array_equal(getattr(plmodels.read(tmp_path / "a.dat"), name), value)

    plmodels.export(Problem(X, y, **base), tmp_path / "plain.dat")
    key = "lambda" if name == "lam" else name
    words = [f"--{'no-' * (value is False)}{key.replace('_', '-')}", str(np.ravel(value)[0])]
    arguments = ["solve", str(tmp_path / "plain.dat"), *words[: 1 + (setting.form is not Form.FLAG)]]
    assert CliRunner().invoke(main, [*arguments, "-o", str(tmp_path / "m.json")]).exit_code == 0
    assert json.loads((tmp_path / "m.json").read_text())["about"][key] == value

    estimator = kind(**base | {name.replace("intercept", "fit_intercept"): value})
    assert estimator.fit(X, y).objective_ == pytest.approx(plmodels.solve(problem).objective, rel=2e-6)


def test_a_saved_model_holds_the_factors_as_given(tmp_path):
    problem = Problem(X, Y, penalty="l1", lam=0.1, adaptive=True, penalty_factor={"x2": 0}, upper={"x1": 1})
    plmodels.save_model(tmp_path / "m.json", plmodels.solve(problem))
    about = plmodels.load_model(tmp_path / "m.json").about
    assert (about["penalty_factor"], about["upper"], about["lower"]) == ({"x2": 0}, {"x1": 1}, {})


def test_the_estimators_lack_only_what_cannot_apply():
    def lacking(estimator):
        return (
            SETTINGS.keys()
            - inspect.signature(estimator).parameters.keys()
            - {"weight", "offset", "intercept"}
        )

    assert lacking(plmodels.SparseRegressor) == {"class_weight"}
    assert (
        lacking(plmodels.SparseSVC)
        == lacking(plmodels.SparseLogistic) - {"loss"}
        == {"quantile", "huber_delta"}
    )
    assert lacking(plmodels.SparseRegressorCV) == {"lam", "budget", "class_weight"}
    assert plmodels.SparseSVC(0.3).lam == 0.3
    with pytest.raises(TypeError, match="lamda"):
        plmodels.SparseSVC(lamda=0.3)


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=SETTINGS)
def test_the_docs_name_every_setting(setting):
    assert f"`{setting.name}`" in (DOCS / "python.md").read_text()
    assert f"`{setting.spelling}`" in (DOCS / "dat-format.md").read_text()
