"""Whatever the file holds, the reader gives a problem or a located error; and what we write, we read."""

import dataclasses
import random
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from plmodels import InputError, Problem, formats
from plmodels.formats.dat.schema import Declaration

SEEDS = [path.read_text("utf-8-sig") for path in sorted(Path(__file__).parent.glob("dat-syntax/*/*.dat"))]
SEEDS.append(
    SEEDS[0]
    + "set G := 1 u; set S[u] := (a,b) (*,a) b; set P : a b := a + -; param c default 1 := [1,*] a 2;"
)
DECLARATIONS = [
    Declaration("G", "set"),
    Declaration("S", "set", ("G",), within=("FEATURES", None)),
    Declaration("P", "set", within=(None, None)),
    Declaration("c", "param", ("G", "FEATURES")),
]
WORDS = """: := ; , . [ ] ( ) * (tr) ' " '' # /* */ + - \\ é ² ٣ 1e999 nan -0 1 7 a b
set param default end data x y OBS FEATURES weight lower slopes loss max_features G S P c"""
PIECES = [*WORDS.split(), "\n", "\x1b", "9" * 5000]


def mutate(text, rng):
    parts = re.findall(r"\s+|\w+|:=|.", text)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(parts) + 1)
        copied = parts[rng.randrange(len(parts) + 1) :][:12]
        inserted = rng.choice([[], [rng.choice(PIECES)], [f" {rng.choice(PIECES)} "], copied])
        parts[at : at + rng.choice([0, 1, 1, 2, 10, 60])] = inserted
    return "".join(parts)


@pytest.mark.filterwarnings("ignore:.*What follows")
def test_mutated_files_give_a_problem_or_a_located_error(tmp_path, rounds=1200):
    rng, path, accepted = random.Random(rounds), tmp_path / "a.dat", 0
    for _ in range(rounds):
        text = mutate(rng.choice(SEEDS + SEEDS[-1:] * 10), rng)
        path.write_text(text, encoding="utf-8")
        try:
            formats.read(path, declarations=DECLARATIONS)
            accepted += 1
        except InputError as error:
            located = re.match(rf"{re.escape(str(path))}, line (\d+): ", str(error))
            assert located and 1 <= int(located[1]) <= text.count("\n") + 1, (text, error)
    assert 0 < accepted < rounds


NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), max_size=5) | st.sampled_from(
    [
        "set",
        "param",
        "x",
        "default",
        ".",
        "1",
        "1.0",
        "01",
        "1e5",
        "inf",
        "NA",
        "a'b",
        "{{ 7*7 }}",
        "=1+1",
        "a\\\nb",
    ]
)
VALUES = st.floats(-1e90, 1e90)


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    features=st.lists(NAMES, min_size=2, max_size=2, unique=True),
    rows=st.lists(NAMES, min_size=2, max_size=2, unique=True),
    y=st.lists(NAMES, min_size=2, max_size=2, unique=True) | st.lists(VALUES, min_size=2, max_size=2),
    cells=st.lists(VALUES, min_size=4, max_size=4),
)
def test_names_and_numbers_survive_a_round_trip(tmp_path, features, rows, y, cells):
    problem = Problem(np.reshape(cells, (2, 2)), y, feature_names=features, obs_names=rows)
    assert_round_trip(problem, tmp_path)


def assert_round_trip(problem, folder):
    formats.write_dat(problem, folder / "a.dat")
    again = formats.read(folder / "a.dat")
    for field in dataclasses.fields(Problem):
        np.testing.assert_equal(getattr(again, field.name), getattr(problem, field.name), field.name)


SETTINGS = [
    {"loss": "quantile", "quantile": 0.3, "penalty": "scad", "scad_a": 4, "lam": 0.1, "ridge": 1e-9},
    {"budget": 2, "gamma": 0.2, "epsilon": 0, "big_m": 7, "max_features": 0, "intercept": False},
    {"penalty": "piecewise", "breakpoints": [0.1, 2], "slopes": [3, 0, 1], "standardize": True},
    {"penalty": "piecewise", "slopes": [3], "weight": [1, 0, 2.5], "penalty_factor": [0, 1]},
    {"penalty": "l1", "adaptive": True, "pilot_lambda": 0.5, "lower": [-np.inf, 0], "upper": [1, np.inf]},
]


@pytest.mark.parametrize("fields", SETTINGS)
def test_settings_survive_a_round_trip(tmp_path, fields):
    assert_round_trip(Problem([[1, 0.1], [2, 1 / 3], [4, -1e-30]], [1.5, 2, 7], **fields), tmp_path)
