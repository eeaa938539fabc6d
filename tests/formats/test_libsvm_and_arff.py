import gzip
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from plmodels import InputError, Problem, formats
from plmodels.cli import main
from plmodels.formats import Encoding
from plmodels.formats.libsvm import libsvm_fields

SMALL = Path(__file__).parent / "faults/small.libsvm"
HEADER = """% a trial
@RELATION\t'my trial'
@attribute âge\tinteger
@attribute 'the dose' REAL % in mg
@attribute day date "yyyy-MM-dd"
@attribute note string
@attribute town {Zürich, 'La Chaux', NA}
@attribute grade {1,2,3}
@data
"""


def dense(X):
    return sparse.csr_array(X).toarray().tolist()


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="a.libsvm"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write_file


def test_a_libsvm_file(tmp_path):
    (tmp_path / "a.svm.gz").write_bytes(gzip.compress(b"# note\n" + SMALL.read_bytes()))
    for path in (SMALL, tmp_path / "a.svm.gz"):
        problem = formats.read(path)
        assert dense(problem.X) == [[0.5, 0, 1], [-0.2, 0.4, -1], [0, 0.1, 0.8], [-0.7, 0, 0]]
        assert (problem.y.tolist(), problem.feature_names) == ([1, -1, 1, -1], ("x1", "x2", "x3"))
    assert dense(formats.read(SMALL, ignore="x2").X)[1] == [-0.2, -1]


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_model_of_an_array_takes_the_indices_in_order(tmp_path, zero_based):
    X, y = np.array([[1, 0, 2], [0, 3, 0.5]]), [1.5, 2.5]
    dump_svmlight_file(X, y, str(tmp_path / "a.libsvm"), zero_based=zero_based)
    own = formats.load(tmp_path / "a.libsvm")
    assert dense(own.problem.X) == X.tolist()
    for encoding in (own.encoding, Problem(X, y).encoding, Encoding.plain("abc")):
        assert dense(formats.read_rows(tmp_path / "a.libsvm", encoding).X) == X.tolist()


def test_no_dense_copy_is_made(write):
    path = write("".join(f"{k % 2} {k + 1}:1 20000:2\n" for k in range(2000)))  # 320 MB if dense
    libsvm_fields(SMALL, None, ())  # the imports are not measured
    tracemalloc.start()
    fields, encoding, _ = libsvm_fields(path, None, ())
    rows = formats.read_rows(path, encoding)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fields["X"].shape == rows.X.shape == (2000, 20_000)
    assert peak < 64e6  # half of this is the buffer for reading any file


@pytest.mark.parametrize(
    ("rows", "expected", "note"), [("0 1:2\n0\n", [5, 1], ""), ("0 1:1 3:1 9:7\n", [2], "such as 9")]
)
def test_predict_takes_fewer_columns_or_more(write, tmp_path, rows, expected, note):
    training = write("1\n3 1:1\n1 2:1\n0 3:1\n2 1:1 2:1 3:1\n")  # y = 1 + 2 x1 − x3
    model = str(tmp_path / "model.json")
    options = ["--loss", "absolute", "--penalty", "l1", "--lambda", "0.001", "--solver", "highs"]
    assert CliRunner().invoke(main, ["solve", str(training), *options, "-o", model]).exit_code == 0
    result = CliRunner().invoke(main, ["predict", model, str(write(rows, "new.libsvm")), "--json"])
    assert json.loads(result.stdout)["prediction"] == pytest.approx(expected)
    assert ("has not seen" in result.stderr, note in result.stderr) == (bool(note), True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 3:1 2:1", "line 3: .*rising index"),
        ("1 2", "line 3: .*INDEX:VALUE"),
        ("yes 1:1", "line 3: .*one number"),
        ("1 99999999999:1", "line 3"),
        ("1 2:nan", "line 3: A value is missing"),
        ("1 3000000:1", "the limit is 2,000,000"),
    ],
)
def test_a_faulty_libsvm_row(write, row, message):
    with pytest.raises(InputError, match=message):
        formats.load(write(f"# note\n-1 1:1\n{row}\n1 1:2\n"))


def test_what_libsvm_cannot_give_is_refused():
    with pytest.raises(InputError, match="--degree does not apply"):
        formats.load(SMALL, degree=2)
    with pytest.raises(InputError, match="--transpose does not apply"):
        formats.read_rows(SMALL, Encoding.plain(["x1"]), transpose=True)
    with pytest.raises(InputError, match="Use a table"):
        formats.read_rows(SMALL, Encoding(("x1",), degree=2))


def test_an_arff_file_with_dense_and_sparse_rows(write):
    rows = "61.5,2,2024-01-01,u,NA,3\n% note\n47, ?, 2024-01-02, 'v, w', 'La Chaux', 2\n"
    rows += "{1 4, 2 2024-01-03, 3 u}\n"
    problem = formats.load(write(HEADER + rows, "a.arff"), impute=True, keep="town").problem
    assert dict(zip(problem.feature_names, problem.X.T.tolist(), strict=True)) == {
        "âge": [61.5, 47, 0],
        "the dose": [2, 3, 4],
        "the dose=(missing)": [0, 1, 0],
        "note=v, w": [0, 1, 0],
        "town=La Chaux": [0, 1, 0],
        "town=NA": [1, 0, 0],
        "town=Zürich": [0, 0, 1],
    }
    assert (problem.y.tolist(), problem.loss) == (["3", "2", "1"], "hinge")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,2,d,u,Bern,3\n", "line 10: A value is not in its attribute's list"),
        (HEADER + "1,2,d,u,NA,3,4\n", "line 10: This row does not have one value"),
        (HEADER + "1,2%,d,u,NA,3\n", "line 10: A numeric attribute"),
        (HEADER + "1,?,d,u,NA,3\n1,2,d,u,NA,2\n", "line 10, column 'the dose'.*--impute"),
        (HEADER.replace("3}", "3, " * 60 + "4"), "line 8: An attribute has"),
        (HEADER.replace("string", "relational"), "line 6: An attribute has"),
        (HEADER, "no rows of data"),
        ("a,y\n1,2\n", "An ARFF file has"),
    ],
)
def test_a_faulty_arff_file(write, text, message):
    with pytest.raises(InputError, match=message):
        formats.load(write(text, "a.arff"))
