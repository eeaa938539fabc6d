"""Tables as people save them give the clean table's problem, or a message that names the cause."""

import gzip
import random
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from plmodels import InputError, formats
from plmodels.cli.options import Source

CLEAN = """âge,dose,town,outcome
61,1200.5,Bern,good
47,-0.25,Zürich,bad
55,3,Bern,good
38,0.125,Genf,bad
66,17.75,Zürich,good
"""
LINES = CLEAN.splitlines()
NAMES = ("âge", "dose", "town=Bern", "town=Genf", "town=Zürich")
X = [
    [61, 1200.5, 1, 0, 0],
    [47, -0.25, 0, 0, 1],
    [55, 3, 1, 0, 0],
    [38, 0.125, 0, 1, 0],
    [66, 17.75, 0, 0, 1],
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def with_column(name, cells):
    return "\n".join(f"{cell},{line}" for cell, line in zip([name, *cells], LINES, strict=True))


@pytest.fixture
def load(tmp_path):
    def load_content(content, name="my table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return formats.load(tmp_path / name, **options)

    return load_content


def assert_clean(dataset):
    assert dataset.problem.feature_names == NAMES
    assert dataset.problem.X.tolist() == X
    assert dataset.problem.y.tolist() == ["good", "bad", "good", "bad", "good"]


UNTIDY = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "thousands with points": GERMAN.replace("1200", "1.200"),
    "thousands with commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "separator hint": "sep=;\n" + GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "padding": CLEAN.replace(",", " , "),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "true minus": CLEAN.replace("-", "−"),
    "title": "Trial 7\n" + CLEAN,
    "padded title": "Trial 7,,,\nExported,2024,,\n\n" + CLEAN,
    "title with commas": "Trial 7, wave 2, final, checked\n\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "empty first column": with_column("", [""] * 5),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_forms(load, form):
    dataset = load(UNTIDY[form])
    assert_clean(dataset)
    assert dataset.notes == ()


@pytest.mark.parametrize("form", [form for form, content in UNTIDY.items() if isinstance(content, str)])
def test_untidy_forms_past_the_first_rows(load, form, monkeypatch):
    """Once the layout is known, the rest of a file may take a faster route."""
    monkeypatch.setattr("plmodels.formats.tables.records._HEAD_ROWS", 5 if "title" in form else 3)
    assert_clean(load(UNTIDY[form]))


def test_gzip_and_upper_case_names(load):
    assert_clean(load(gzip.compress(CLEAN.encode()), name="A.TSV.GZ"))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("", "01234"),
        ("Unnamed: 0", "01234"),
        ("id", "97531"),
        ("PatientID", "97531"),
        ("Row No.", "12345"),
        ("who", "vwxyz"),
    ],
)
def test_an_identifier_names_the_rows_and_is_not_fitted(load, name, cells):
    dataset = load(with_column(name, cells))
    assert_clean(dataset)
    assert dataset.problem.obs_names == tuple(cells)
    assert "identifier" in dataset.notes[0]


def test_row_names_as_r_writes_them(load):
    assert_clean(load(with_column("", "12345")[1:].replace(",", "\t")))
    assert_clean(load(with_column("", "vwxyz")[1:]))


def test_measurements_are_not_taken_for_identifiers(load):
    dataset = load("acid,copy_number,y\n" + "".join(f"{k * k + 5},{70 - 3 * k},{k % 2}\n" for k in range(12)))
    assert dataset.problem.feature_names == ("acid", "copy_number")
    assert "'acid' is fitted" in dataset.notes[0]


def test_python_users_are_warned_of_a_column_left_out(tmp_path):
    (tmp_path / "a.csv").write_text(with_column("id", "12345"), encoding="utf-8")
    with pytest.warns(UserWarning, match="'id'"):
        formats.read(tmp_path / "a.csv")


def test_a_column_that_counts_the_rows_needs_a_decision(load):
    text = "t,a,y\n" + "".join(f"{k},{k * k % 7},{k % 5}\n" for k in range(1, 13))
    with pytest.raises(InputError, match=r"--ignore 't'.*--keep 't'"):
        load(text)
    assert load(text, keep="t").problem.feature_names == ("t", "a")
    assert load(text, ignore="T").problem.feature_names == ("a",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("55", "5S"), "line 4, column 'âge': '5S' is not a number"),
        (CLEAN.replace("55", "5_5"), "line 4, column 'âge': '5_5' is not a number"),
        (CLEAN.replace("55", "inf"), "line 4, column 'âge': The value is infinite"),
        (
            CLEAN.replace("55", "?").replace("3,", ","),
            "line 4, column 'âge': The value is missing. In all, 1 of 5",
        ),
        (CLEAN.replace("Genf", "NA"), "line 5, column 'town': The value is missing"),
        (CLEAN.replace("Genf", "bern"), "line 5, column 'town': It has both 'Bern' and 'bern'"),
        (CLEAN.replace("Genf,bad", "Genf,Bad"), "line 5, column 'outcome': It has both"),
        (CLEAN.replace("0.125", "0,125"), "line 5: This row has 5 cell(s), but the header has 4"),
        (CLEAN.replace("3,Bern", "Bern"), "line 4: This row has 3 cell(s)"),
        (CLEAN.replace("Genf,bad", 'Genf,"bad'), "line 5: This row cannot be split into cells: a quote"),
        (GERMAN.replace("17,75", "17.75"), "line 6, column 'dose': '17.75' is not a number"),
        (with_column("share", [f"{k}%" for k in range(5)]), "line 2, column 'share': '0%' is not a number"),
        (with_column("fee", [f'"{k},5"' for k in range(4)] + ["1"]), "decimal mark"),
        (CLEAN + "Total,1221.125,,\n", "line 7, column 'âge': 'Total' looks like a summary row"),
        (CLEAN.replace("dose", "town"), "Two columns are named 'town'"),
        (CLEAN.replace("dose", ""), "The column after 'âge' has values but no name"),
        ("\n".join(LINES[1:]), "line 1: This looks like data"),
        ("a;y\n1,234;1\n5,678;2\n", "line 2: '1,234' may be a decimal or a number of thousands"),
        ("a;y\n1.234;1\n5.678;2\n", "--decimal"),
        ("a,id\n0.5,7\n0.7,9\n0.1,4\n", "The last column, 'id', looks like an identifier"),
        ("a,b,y\n1,2,5,3\n4,5,1,6\n", "line 2: This row has 4 cell(s)"),
        ("a,y\nlow,1\nlow,2\nlow,3\n0.5,4\n", "line 2, column 'a': 'low' is not a number"),
        ("a;y\n" + "0;1\n" * 200 + "1,234;2\n", "line 202, column 'a': '1,234' is not a number"),
        ("y\n1\n2\n", "no column to use as a feature"),
        (LINES[0], "no rows of data"),
        ("", "no rows of data"),
        (b"\x00\x01\x02\x81", "is not text"),
    ],
)
def test_faults_are_named(load, text, message):
    with pytest.raises(InputError, match=f"my table.csv.*{re.escape(message)}"):
        load(text)


def test_options_settle_what_is_ambiguous(load):
    assert load("a;y\n1,234;1\n5,678;2\n", decimal=",").problem.X.ravel().tolist() == [1.234, 5.678]
    assert load("a;y\n1,234;1\n5,678;2\n", decimal=".").problem.X.ravel().tolist() == [1234, 5678]
    assert load("\n".join(LINES[1:]), header_line=0).problem.X.tolist() == X
    assert_clean(load("w,x,y,z\n" + CLEAN, header_line=2))
    dataset = load("g,k,y\nAA,1,1\nAa,2,2\nNA,5,3\nAA,5,4\n", categorical=["g", "k"])
    assert dataset.problem.feature_names == ("g=AA", "g=Aa", "g=NA", "k=1", "k=2", "k=5")


@pytest.mark.parametrize(("rows", "loss", "other"), [(12, "squared", "hinge"), (30, "hinge", "squared")])
def test_a_few_whole_numbers_need_a_loss_except_in_a_dat_file(load, rows, loss, other):
    text = "a,y\n" + "".join(f"{k / 7},{k % 3}\n" for k in range(rows))
    with pytest.raises(InputError, match=r"only 3 values.*--loss"):
        load(text)
    assert load(text, loss="squared").notes == ()
    dat = f"set OBS := {' '.join(map(str, range(rows)))}; set FEATURES := a;"
    dat += f"param x : a := {' '.join(f'{k} {k / 7}' for k in range(rows))};"
    dat += f"param y := {' '.join(f'{k} {k % 3}' for k in range(rows))};"
    dataset = load(dat, name="a.dat")
    assert dataset.problem.preferring_logistic().loss == loss
    assert f"--loss {other}" in dataset.notes[0]


def test_a_fold_column_labels_the_rows_and_is_not_fitted(load):
    text = "a,y,site\n1.5,2.5,u\n,1,v\n2.5,3,w\n0.5,7,u\n"
    dataset = load(text, fold_column="site", drop_missing=True)
    assert (dataset.problem.feature_names, dataset.encoding.target) == (("a",), "y")
    assert dataset.fold_labels.tolist() == ["u", "w", "u"]
    assert load(CLEAN).fold_labels is None
    with pytest.raises(InputError, match=r"line 4, column 'site'.*--fold-column"):
        load(text.replace("w", ""), fold_column="site", drop_missing=True)
    source = Source((Path("a.csv"),), {"ignore": ("b",), "fold_column": "site"})
    assert source.arguments(loss="logistic") == [
        "a.csv",
        "--ignore",
        "b",
        "--ignore",
        "site",
        "--loss",
        "logistic",
    ]


def test_numbers_can_be_column_names(load):
    assert load("0,1,2\n5,6.5,7\n8,9,1\n").problem.feature_names == ("0", "1")
    assert load("400,402,kind\n5,6,a\n8,9,b\n1,2,a\n3,1,b\n").problem.feature_names == ("400", "402")


def test_target_weights_and_chosen_features(load):
    problem = load(CLEAN, target="Dose", weight_column="âge", only=["outcome=good", "town=Genf"]).problem
    assert problem.feature_names == ("town=Genf", "outcome=good")
    assert (problem.y[0], problem.weight[0], problem.loss) == (1200.5, 61, "squared")
    with pytest.raises(InputError, match="Did you mean 'dose'"):
        load(CLEAN, target="dosis")


def test_rows_with_missing_values_go_only_on_request(load):
    dataset = load(CLEAN + "NA,1,Chur,bad\n20,1,Bern,\n", drop_missing=True)
    assert_clean(dataset)
    assert "2 of 7 rows" in dataset.notes[0]


@pytest.mark.parametrize(
    "row", ["1.5,oops,u", "1.5,1_0,u", "1.5,nan,u", "1.5,,u", "1.5,1,U", "1.5,1", '1.5,1,"u']
)
@pytest.mark.parametrize("place", [900, 999])
def test_a_fault_far_down_a_long_table_is_found(load, row, place):
    rows = [f"{k % 97}.5,{k % 89},{'uv'[k % 2]}" for k in range(1000)]
    rows[place] = row
    with pytest.raises(InputError, match=f"line {place + 2}[,:]"):
        load("a,b,y\n" + "\n".join(rows))


def test_values_equal_those_that_pandas_wrote_and_those_of_the_exported_dat(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(40, 2000)) * 10.0 ** rng.integers(-8, 8, 2000)).add_prefix("g ")
    frame["class"] = rng.choice(["a, b", 'say "c"', "d\ne"], 40)
    frame.to_csv(tmp_path / "a.csv")
    problem = formats.load(tmp_path / "a.csv").problem
    formats.write_dat(problem, tmp_path / "a.dat")
    for each in (problem, formats.read(tmp_path / "a.dat")):
        assert np.array_equal(each.X, frame.iloc[:, :-1])
        assert (each.y.tolist(), each.feature_names) == (frame["class"].tolist(), tuple(frame.columns[:-1]))


def test_mutated_tables_give_a_problem_or_a_message(load, rounds=1500):
    rng, accepted = random.Random(rounds), 0
    seeds = [text for text in UNTIDY.values() if isinstance(text, str)]
    pieces = ["", "", *',;\t"\n .-e#', "NA", "inf", "id", "Total", "1e999", "1,5", "9" * 400]
    for _ in range(rounds):
        parts = re.findall(r"\w+|\W", rng.choice(seeds))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(parts) + 1)
            parts[at : at + rng.choice([0, 1, 1, 2, 8, 40])] = [rng.choice(pieces)]
        try:
            load("".join(parts), drop_missing=rng.random() < 0.5, degree=rng.choice([1, 2]))
            accepted += 1
        except InputError as error:
            assert "my table.csv" in str(error)
    assert 0 < accepted < rounds


def save_workbook(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [LINES[0].split(","), *([*x[:2], *line.split(",")[2:]] for x, line in zip(X, LINES[1:], strict=True))]


def test_a_workbook_with_a_title_a_margin_and_a_sheet_of_notes(tmp_path):
    rows = [["Trial 7"], [], *([None, *row] for row in ROWS)]
    assert_clean(formats.load(save_workbook(tmp_path / "a.xlsx", notes=[["Read me"]], trial=rows)))


def test_two_sheets_of_data_need_a_choice(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", first=ROWS[:3], second=ROWS)
    with pytest.raises(InputError, match=r"--sheet.*'first', 'second'"):
        formats.load(path)
    assert_clean(formats.load(path, sheet="Second"))


@pytest.mark.parametrize(("cell", "message"), [("=1+1", "missing"), ("1,234", "'1,234' is not a number")])
def test_a_workbooks_formulas_are_not_run_nor_its_text_guessed_at(tmp_path, cell, message):
    path = save_workbook(tmp_path / "a.xlsx", trial=[*ROWS, [1, cell, "Bern", "bad"]])
    with pytest.raises(InputError, match=f"line 7, column 'dose': .*{message}"):
        formats.load(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", CLEAN, "not a readable .xlsx"),
        ("a.csv.gz", CLEAN, "Cannot read"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Cannot read"),
        ("a.parquet", CLEAN, "Cannot tell the format"),
    ],
)
def test_files_that_are_not_what_they_are_called(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load(content, name=name)
