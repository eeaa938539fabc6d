import re
from pathlib import Path

import numpy as np
import pytest

from plmodels import InputError, formats
from plmodels.formats.dat.schema import Declaration

SYNTAX = Path(__file__).parent / "dat-syntax"
DATA = "param y := 1 3  2 4  3 9;\nparam x : a b :=\n1 1 2\n2 3 4\n3 5 7;\n"
TEMPLATE = [
    Declaration("cost", "param", ("FEATURES",), required=True),
    Declaration("cap", "param"),
    Declaration("NEEDS", "set", within=("FEATURES", "FEATURES")),
    Declaration("GROUPS", "set"),
    Declaration("MEMBERS", "set", ("GROUPS",), within=("FEATURES",)),
    Declaration("colour", "param", ("GROUPS", "FEATURES"), symbolic=True),
]


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "a.dat").write_text(text, encoding="utf-8")
        return formats.read(tmp_path / "a.dat", **options)

    return read_text


@pytest.mark.parametrize("path", sorted(SYNTAX.glob("accept/*.dat")), ids=lambda path: path.stem)
@pytest.mark.filterwarnings("ignore:.*What follows")
def test_every_layout_states_the_same_problem(path):
    problem = formats.read(path)
    assert problem.X.tolist() == [[0.5, 2], [1.5, 0], [-1, 1], [2, -1], [0, 3], [1, 1]]
    assert problem.y.tolist() == [3.1, 2.9, -1.2, 3.3, 2.2, 3.4]
    assert problem.evaluate(np.array([1.975, 0.7125]), 0.0625)[0] == pytest.approx(0.33367708)


REFUSALS = {
    "decimal-comma": (4, "Decimals take a point"),
    "duplicate-row": (13, "given twice"),
    "duplicate-statement": (13, "already given on line 4"),
    "include": (13, "'include'"),
    "load": (13, "'load'"),
    "missing-cell": (8, "x[2, b] has no value"),
    "missing-semicolon": (3, "';' is missing"),
    "misspelt-parameter": (13, "Did you mean 'gamma'?"),
    "not-a-number": (5, "'NA'"),
    "short-last-row-with-default": (12, "has 2 items"),
    "short-row": (9, "has 2 items"),
    "two-values": (4, "takes one value"),
    "unknown-member": (5, "'7' is not in OBS"),
}


@pytest.mark.parametrize("path", sorted(SYNTAX.glob("refuse/*.dat")), ids=lambda path: path.stem)
def test_a_refusal_names_the_file_the_line_and_the_cause(path):
    line, cause = REFUSALS[path.stem]
    with pytest.raises(InputError, match=f"{path.name}, line {line}: .*{re.escape(cause)}"):
        formats.read(path)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (DATA + "param gamma := 2;", 6, "gamma must be"),
        (DATA + "param lambda := -1;", 6, "lambda must be"),
        (DATA + "param lambda := 1_0;", 6, "'1_0'"),
        (DATA + "param lambda = 1;", 6, "Write :="),
        (DATA + "param lambda := 1", 6, "Expected ';'"),
        (DATA + "param loss := hinje;", 6, "Did you mean 'hinge'?"),
        (DATA + "param loss := 'hinge;\n", 6, "quote is not closed"),
        (DATA + "param loss := ‘hinge’;", 6, "straight quotes"),
        (DATA + "/* note\n\n", 6, "never closed"),
        (DATA + "param standardize := 2;", 6, "1 or 0"),
        (DATA + "param lower := c 0;", 6, "'c' is not in FEATURES"),
        (DATA + "param slopes := 2 1;", 6, "Number the slopes from 1"),
        (DATA + "set lambda := 1;", 6, "Write 'param lambda'"),
        (DATA + "param payoff := a 1;", 6, "--template"),
        ("set OBS := 1 2 3\nset FEATURES := a b;\n" + DATA, 1, "';' is missing"),
        ("set OBS := 1 2 3 2.0;\n" + DATA, 1, "twice"),
        (DATA.replace("3 4\n", "3 inf\n"), 4, "'inf'"),
        (DATA.replace("3 4\n", "3,5 4\n"), 4, "Decimals take a point"),
        (DATA.replace("2 4  ", ""), 1, "y[2] has no value"),
        (DATA.replace("2 4  ", "2 4x "), 1, "but also '4x'"),
        (DATA.replace("1 3  2 4  3 9", "1 yes 2 no 3 Yes"), 1, "both 'yes' and 'Yes'"),
        (DATA.replace("1 3  2 4  3 9", "1 yes 2 yes 3 yes"), 1, "one class"),
        ("param y := 1 2;", 1, "without 'param x'"),
    ],
)
def test_other_faults_are_located(read, text, line, cause):
    with pytest.raises(InputError, match=f"a.dat, line {line}: .*{re.escape(cause)}"):
        read(text)


def test_options_override_the_file_and_the_file_overrides_defaults(read):
    problem = read(
        DATA + "param budget := 2; param gamma := 0.5; param standardize := no;",
        lam=0.1,
        defaults={"standardize": True, "ridge": 3},
    )
    assert (problem.lam, problem.budget, problem.gamma) == (0.1, None, 0.5)
    assert (problem.standardize, problem.ridge) == (False, 3)


def test_a_bad_option_is_not_blamed_on_the_file(read):
    with pytest.raises(InputError, match=r"^gamma must be"):
        read(DATA + "param gamma := 0.5;", gamma=2)
    with pytest.raises(InputError, match="Did you mean 'gamma'"):
        read(DATA, gama=0.2)
    with pytest.raises(InputError, match="--ignore applies to tables"):
        read(DATA, ignore=["a"])


def test_entries_left_out_of_an_optional_parameter_keep_its_default(read):
    problem = read(DATA + "param weight := 2 0; param : lower upper := a 0 .  b -Infinity 4;")
    assert problem.weight.tolist() == [1, 0, 1]
    assert (problem.lower.tolist(), problem.upper.tolist()) == ([0, -np.inf], [np.inf, 4])


def test_the_sets_give_the_order_and_the_spelling(read):
    problem = read("set OBS := 3 2 01; set FEATURES := b a;" + DATA)
    assert (problem.obs_names, problem.feature_names) == (("3", "2", "01"), ("b", "a"))
    assert problem.X.tolist() == [[7, 5], [4, 3], [2, 1]]
    assert problem.y.tolist() == [9, 4, 3]


def test_degree_leaves_the_powers_unbounded(read):
    problem = read(DATA + "param lower := b 0;", degree=2)
    assert problem.feature_names == ("a", "b", "a^2", "b^2")
    assert problem.X[2].tolist() == [5, 7, 25, 49]
    assert problem.lower.tolist() == [-np.inf, 0, -np.inf, -np.inf]


def test_a_template_gets_its_sets_and_parameters(read, tmp_path):
    text = """param cost default 1 := b 2.5; param cap := 3; set NEEDS := (b, a); set GROUPS := 7 old;
    set MEMBERS[7] := a b; set MEMBERS[old] := ; param colour := [7, *] a red b '1';"""
    problem = read(DATA + text, declarations=TEMPLATE)
    assert problem.extra == {
        "cost": {"a": 1, "b": 2.5},
        "cap": 3,
        "NEEDS": [("b", "a")],
        "GROUPS": [7, "old"],
        "MEMBERS": {7: ["a", "b"], "old": []},
        "colour": {(7, "a"): "red", (7, "b"): "1"},
    }
    formats.write_dat(problem, tmp_path / "b.dat")
    assert formats.read(tmp_path / "b.dat", declarations=TEMPLATE).extra == problem.extra
    rows = formats.read_rows(tmp_path / "b.dat", formats.Encoding.plain(["b"]))
    assert rows.X.tolist() == [[2], [4], [7]]


@pytest.mark.parametrize(
    "pairs", ["(a,b) (b,b)", "a b, b b", "(*,b) a b", ": a b := a - + b - +", "(tr) a b := b + +"]
)
def test_every_layout_of_a_set_of_pairs(read, pairs):
    problem = read(DATA + f"param cost default 0; set NEEDS {pairs};", declarations=TEMPLATE)
    assert problem.extra["NEEDS"] == [("a", "b"), ("b", "b")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "without 'param cost'"),
        ("param cost := a 1;", "cost[b] has no value"),
        ("param cost := a 1 b dear;", "'dear'"),
        ("param cost default 1; set NEEDS := (a, c);", "'c' is not in FEATURES"),
    ],
)
def test_a_templates_data_is_checked_too(read, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(DATA + text, declarations=TEMPLATE)
