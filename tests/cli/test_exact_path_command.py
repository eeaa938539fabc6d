"""path --exact, as a user runs it."""

import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from plmodels.cli import main

# Uncorrelated columns with y = 3a + b: under the squared loss a is worth 9, and b is worth 1.
TABLE = "a,b,y\n1,1,4.5\n1,-1,2.5\n-1,1,-1.5\n-1,-1,-3.5\n"
IONOSPHERE = shlex.quote(str(Path(__file__).parents[2] / "data" / "ionosphere.csv"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)
    Path("epsilon.dat").write_text("param epsilon := 0.01;")


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_the_table_has_a_row_for_each_piece():
    result = run("path t.csv --exact --penalty l0")
    assert [line.split() for line in result.stdout.splitlines()[2:]] == [
        ["inf", "9", "0", "10", "0", "optimal"],
        ["9", "1", "1", "1", "1", "optimal", "+a"],
        ["1", "0", "2", "0", "2", "optimal", "+b"],
    ]
    assert "epsilon is 0 here" in result.stderr


def test_json_gives_intervals_in_which_solve_agrees():
    answer = json.loads(run("path t.csv --exact --penalty l0 --epsilon 0 --ratio 0.01 --json").stdout)
    pieces = answer["path"]
    assert (answer["breakpoints"], answer["notes"]) == (pytest.approx([9, 1]), [])
    assert [piece["lambda_high"] for piece in pieces] == [None, *answer["breakpoints"]]
    assert [piece["lambda_low"] for piece in pieces] == pytest.approx([9, 1, 0.09])
    assert [piece["entered"] for piece in pieces] == [[], ["a"], ["b"]]
    for piece in pieces:
        alone = json.loads(
            run(f"solve t.csv --penalty l0 --epsilon 0 --lambda {piece['lambda']} --json").stdout
        )
        assert alone["selected"] == piece["selected"]
        line = piece["rest"] + piece["lambda"] * piece["penalty"]
        assert [piece["objective"], line] == pytest.approx([alone["objective"]] * 2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "An exact path takes"),
        ("--penalty l0 --epsilon 0.01", "Give epsilon 0"),
        ("--penalty l0 --set epsilon=0.01", "Give epsilon 0"),
        ("epsilon.dat --penalty l0", "Give epsilon 0"),
        ("--count 5", "only one of --count and --exact"),
        ("--lambdas 1,2", "only one of --lambdas and --exact"),
        ("--penalty l0 --ratio 1", "ratio must be"),
    ],
)
def test_refusals(words, message):
    assert message in run(f"path t.csv --exact {words}", 2).stderr


@pytest.mark.parametrize(
    ("words", "shown", "absent"),
    [
        (f"{IONOSPHERE} --penalty l1 --ratio 0.3", "By penalty", "not proved"),
        ("t.csv --penalty l0 --method local", "not proved", "By penalty"),
    ],
)
def test_the_picture(words, shown, absent):
    run(f"path {words} --exact --plot path.svg")
    picture = Path("path.svg").read_text()
    assert shown in picture
    assert absent not in picture
