"""What each release stored still opens, and gives the same answers."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import plmodels
from plmodels.cli import main

FOLDER = Path(__file__).parent / "released"
MODELS = [path for path in sorted(FOLDER.glob("*/*.json")) if path.name != "optima.json"]


def name(path):
    return f"{path.parent.name}/{path.name}"


@pytest.mark.filterwarnings("ignore:The response's")
@pytest.mark.parametrize("solver", ["auto", "highs"])
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.dat")), ids=name)
def test_a_data_file_keeps_its_optimum(path, solver):
    solution = plmodels.solve(plmodels.read(path), solver)
    assert solution.proved
    assert solution.objective == pytest.approx(
        json.loads((path.parent / "optima.json").read_text())[path.name]
    )


@pytest.mark.parametrize("path", MODELS, ids=name)
def test_a_saved_model_keeps_its_predictions(path, tmp_path):
    table, expected = path.with_suffix(".csv"), pd.read_csv(path.with_suffix(".predictions.csv"))
    result = CliRunner().invoke(main, ["predict", str(path), str(table), "-o", str(tmp_path / "out.csv")])
    assert result.exit_code == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), expected, rtol=1e-12, atol=0)
    model = plmodels.load_model(path)
    assert model.predict(pd.read_csv(table)).tolist() == pytest.approx(expected["prediction"].tolist())
    assert model.about == json.loads(path.read_text())["about"]
