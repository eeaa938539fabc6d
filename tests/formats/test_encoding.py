import json

import pandas as pd
import pytest

from plmodels import InputError, formats
from plmodels.formats import Encoding

TRAINING = "size,colour,flag,sex,y\n1,red,0,f,3\n-2,green,1,m,5\n3,blue,1,f,4\n0.5,red,0,m,1\n"
STORED = {
    "columns": ["size", "colour", "flag", "sex"],
    "levels": {"colour": ["blue", "green", "red"], "sex": ["f", "m"]},
    "degree": 3,
    "unpowered": ["flag"],
    "target": "y",
}
ENCODING = Encoding.from_dict(STORED)


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "a.csv").write_text(text)
        return tmp_path / "a.csv"

    return write


def test_the_stored_form_and_the_features_it_stands_for(table):
    problem, encoding, _ = formats.load(table(TRAINING), degree=3)
    assert json.loads(json.dumps(encoding.to_dict())) == STORED | {"interactions": False, "offset": None}
    names = "size colour=blue colour=green colour=red flag sex=m size^2 size^3"
    assert problem.feature_names == ENCODING.feature_names == tuple(names.split())
    assert problem.X[1].tolist() == [-2, 0, 1, 0, 1, 1, 4, -8]


def test_new_rows_are_matched_by_name(table):
    rows = formats.read_rows(table("id;Sex;note;flag;colour;size\nk7;m;;1;Red;2,5\n"), ENCODING)
    assert rows.X.tolist() == [[2.5, 0, 0, 1, 1, 1, 6.25, 15.625]]
    assert rows.y is None


def test_an_unseen_category_sets_no_indicator(table):
    rows = formats.read_rows(table("size,colour,flag,sex\n1,gren,0,x\n1,red,0,m\n"), ENCODING)
    assert rows.X.tolist() == [[1, 0, 0, 0, 0, 0, 1, 1], [1, 0, 0, 1, 0, 1, 1, 1]]
    assert "'gren', so 1 row(s) get no level's effect. Did you mean 'green'" in rows.notes[0]
    assert "'x', so 1 row(s) count as 'f'" in rows.notes[1]


def test_only_the_wanted_features_need_be_there(table):
    path = table("id,size,flag,y\np,2,,7\nq,3,,8\nr,,,9\n")
    rows = formats.read_rows(path, ENCODING, features=["size^2", "size"], drop_missing=True)
    assert (rows.X.tolist(), rows.y.tolist(), rows.names) == ([[4, 2], [9, 3]], [7, 8], ["p", "q"])
    assert formats.read_rows(path, ENCODING, features=[]).X.shape == (3, 0)
    assert formats.read_rows(table("size\n2\n"), ENCODING, features=["size"]).X.tolist() == [[2]]


def test_a_file_a_frame_and_an_exported_dat_give_the_training_rows(table, tmp_path):
    path = table(TRAINING)
    problem = formats.read(path, degree=3)
    formats.write_dat(problem, tmp_path / "a.dat")
    for source in (path, pd.read_csv(path).iloc[:, ::-1], tmp_path / "a.dat"):
        rows = formats.read_rows(source, ENCODING, response=True)
        assert (rows.X.tolist(), rows.y.tolist()) == (problem.X.tolist(), problem.y.tolist())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRAINING.replace("size", "sise"), "no column 'size'. Did you mean 'sise'"),
        (TRAINING.replace("-2", "big"), "line 3, column 'size': 'big' is not a number"),
        (
            TRAINING.replace("-2", ""),
            "line 3, column 'size': The value is missing.*fit the model with --impute",
        ),
        (TRAINING.replace("-2", "1e200"), "overflow"),
        (TRAINING.replace(",y", ",z"), "no column 'y'"),
    ],
)
def test_new_rows_that_do_not_fit(table, text, message):
    with pytest.raises(InputError, match=message):
        formats.read_rows(table(text), ENCODING, response=True)


@pytest.mark.parametrize(
    "damage",
    [{"degree": 10**9}, {"columns": "size"}, {"levels": []}, {"levels": {"other": ["a"]}}, {"target": 1}],
)
def test_a_damaged_encoding_is_refused(damage):
    with pytest.raises(InputError, match="damaged"):
        Encoding.from_dict(STORED | damage)
