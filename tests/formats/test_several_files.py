"""A problem from a table and several .dat files, with --set on top."""

import pytest

from plmodels import InputError, formats
from plmodels.formats.dat.schema import Declaration

X = "param x : a b := 1 0 1  2 5 3  3 2 2;"
Y = "param y := 1 0.5  2 1.5  3 4;"
TABLE = "a,b,y\n0,1,0.5\n5,3,1.5\n2,2,4\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def written(*texts, **options):
        paths = [tmp_path / f"{k}.{'csv' if text is TABLE else 'dat'}" for k, text in enumerate(texts, 1)]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return formats.read([path.name for path in paths], **options)

    return written


@pytest.mark.parametrize("data", [[f"data; {Y} end;", X], [TABLE]])
def test_the_files_add_up_in_any_order(read, data):
    settings = "data; param lambda := 0.5; param lower := b 0; param weight := 3 2; end;"
    for problem in (read(*data, settings), read(settings, *data)):
        assert (problem.X.tolist(), problem.y.tolist()) == ([[0, 1], [5, 3], [2, 2]], [0.5, 1.5, 4])
        assert (problem.lam, problem.lower[1], problem.weight.tolist()) == (0.5, 0, [1, 1, 2])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([X + Y, "\n" + Y], "2.dat, line 2: y was already given in 1.dat, line 1"),
        ([TABLE, Y], "2.dat, line 1: y was already given in 1.csv"),
        ([TABLE, "set FEATURES := a;"], "2.dat, line 1: FEATURES was already given in 1.csv"),
        ([TABLE, "param lower := c 0;"], "2.dat, line 1: 'c' is not in FEATURES, which comes from the table"),
        ([TABLE, TABLE], "one table"),
        ([X, "param lambda := 1;"], "No .dat file gives 'param y'"),
        ([X, Y, "\nparam gamma := 3;"], "3.dat, line 2: gamma"),
        (["param lambda := 1", X + Y], "1.dat, line 1: Expected ';'"),
        ([X + Y + "set OBS := 1..4;"], r"x\[4, a\] has no value"),
        ([X + Y + "\nset OBS := 1..99999999999;"], "line 2: .*a range takes"),
    ],
)
def test_a_fault_names_its_places(read, texts, message):
    with pytest.raises(InputError, match=message):
        read(*texts)


@pytest.mark.parametrize("members", ["1..3", "1 .. 3", "1..3 by 1", "3 .. 1 by -1"])
def test_a_range(read, members):
    problem = read(f"set OBS := {members};" + X + Y)
    assert dict(zip(problem.obs_names, problem.y, strict=True)) == {"1": 0.5, "2": 1.5, "3": 4}


def test_a_name_that_looks_like_a_range_stays_a_name(read):
    assert list(read("set FEATURES := 1..5; param x : 1..5 := 1 0  2 1  3 2;" + Y).feature_names) == ["1..5"]


def test_what_follows_the_end_gets_a_word(read):
    with pytest.warns(UserWarning, match="1.dat, line 3: What follows 'end;' is not read"):
        assert read(X + Y + "end;\n# a comment\nparam lambda := 9;").lam is None


def test_assignments_override_the_files(read):
    declarations = [Declaration("S", "set"), Declaration("most", "param")]
    text = X + Y + "param budget := 2; param lower := a 1 b 2; set S := p; param most := 1;"
    assignments = ["lambda=0.5", "lower[b] = -1", "upper[a]=7", "S=1..3", "most=4", "loss=absolute"]
    problem = read(text, declarations=declarations, assignments=assignments)
    assert (problem.lam, problem.budget, problem.loss) == (0.5, None, "absolute")
    assert (problem.lower.tolist(), problem.upper[0]) == ([1, -1], 7)
    assert problem.extra == {"S": [1, 2, 3], "most": 4}
    for wrong, message in (
        ("gama=1", "--set gama=1: Unknown .*'gamma'"),
        ("gamma", "NAME=VALUE"),
        ("ridge=1", "both"),
    ):
        with pytest.raises(InputError, match=message):
            read(X + Y, assignments=[wrong], ridge=2)
