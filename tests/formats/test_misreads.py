"""Files that invite a silent misreading give the right values, or a message with the way out."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from openpyxl import Workbook

from plmodels import InputError, Problem, formats, matching
from plmodels.cli import main
from plmodels.formats import Encoding

FAULTS = Path(__file__).parent / "faults"
L1 = ("--penalty", "l1", "--lambda", "0.001", "--solver", "highs")


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write_file


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("uncalculated.xlsx", "line 2, column 'ab': .*never calculated. Open .* save it"),
        ("time-response.xlsx", "'00:22:00' is not a number.*--categorical 'y'"),
        ("cp1251.csv", "--encoding"),
        ("words-without-header.data", "looks like data.*--header-line 0"),
        ("plain-table.dat", "looks like a table.*--separator space"),
        ("other-names.dat", "must be called x.* and y.*'A' looks like x"),
        ("one-feature.dat", "x needs two subscripts"),
    ],
)
def test_a_refusal_names_the_way_out(name, message):
    with pytest.raises(InputError, match=message):
        formats.load(FAULTS / name)


@pytest.mark.parametrize(
    ("name", "options", "rows", "features", "first", "note"),
    [
        ("uncalculated.xlsx", {"ignore": "ab"}, 40, "a b", [0.126, -1.259, -0.205], None),
        ("hidden-column.xlsx", {}, 40, "a b", [0.126, -1.259, -0.205], "'helper': it is hidden"),
        ("hidden-column.xlsx", {"target": "helper"}, 40, "a b y", [0.126, -1.259, -0.205, 2.5], None),
        ("totals-row.xlsx", {}, 40, "a b", [0.126, -1.259, -0.205], "row 42"),
        ("cp1251.csv", {"encoding": "cp1251", "only": "город=Москва"}, 24, "город=Москва", [1, 0.08], None),
        (
            "leading-zeros.csv",
            {"categorical": "code"},
            24,
            "a code=001 code=01 code=1",
            [0.35, 0, 1, 0, 0.08],
            None,
        ),
        ("leading-zeros.csv", {}, 24, "a code=001 code=01 code=1", [0.35, 0, 1, 0, 0.08], "--numeric"),
        ("leading-zeros.csv", {"numeric": "code"}, 24, "a code", [0.35, 1, 0.08], None),
        ("leading-zero-labels.csv", {"loss": "squared"}, 24, "a b", [0.35, 0.08, 1], "leading zeros"),
        ("words-without-header.data", {"header_line": 0}, 12, "x1=red x2=small", [1, 0, "keep"], None),
        ("repeating-row-names.csv", {}, 24, "a", [0.13, 0.63], "'row.names': it looks like an identifier"),
        ("plus-minus.csv", {}, 12, "a b", [0.13, -0.13, "+"], None),
        ("row-names-comma.csv", {}, 8, "a b", [0.13, -0.13, 5.26], "identifier"),
        (
            "spaces-then-tab.data",
            {"header_line": 0, "target": "x1"},
            10,
            "x2 x3",
            [0.13, -0.13, 5.26],
            "'x4'",
        ),
        ("plain-table.dat", {"header_line": 0, "separator": "space"}, 8, "x1 x2", [0.13, -0.13, 1], None),
        ("genes-in-rows.csv", {"transpose": True, "only": "g1"}, 6, "g1", [-1.42, -1.26], "'gene'"),
        ("small.arff", {"keep": "a"}, 4, "a", [1, "u"], None),
    ],
)
def test_the_right_reading(name, options, rows, features, first, note):
    problem, _, notes = formats.load(FAULTS / name, **options)
    assert (len(problem.y), problem.feature_names) == (rows, tuple(features.split()))
    assert [*problem.X[0], problem.y[0]] == first
    assert [note in each for each in notes] == [True] * bool(note)


def test_labels_match_across_formats_and_keep_their_zeros(tmp_path):
    model = tmp_path / "model.json"
    run("solve", FAULTS / "booleans.xlsx", *L1, "-o", model)
    assert run("predict", model, FAULTS / "booleans.csv").stderr.startswith("Note: 0 of 24 predictions")
    run("solve", FAULTS / "leading-zero-labels.csv", "--loss", "hinge", *L1, "-o", model)
    result = run("predict", model, FAULTS / "leading-zero-labels.csv", "--json")
    predicted = json.loads(result.stdout)["prediction"]
    assert (predicted[::3], predicted[2::3]) == (["01"] * 8, ["007"] * 8)  # 02 lies between them


@pytest.mark.parametrize(
    ("classes", "cells", "expected"),
    [
        ([1, 7], ["007", "01"], [7, 1]),
        (["007", "01"], ["7", "1"], ["007", "01"]),
        ([False, True], ["TRUE", "false"], [True, False]),
        (["+", "-"], ["-", "-"], ["-", "-"]),
        (["a", "b"], ["A", "c"], ["a", "c"]),
        (None, ["007", "01"], [7, 1]),
    ],
)
def test_a_response_takes_the_models_spelling(write, classes, cells, expected):
    path = write("a,y\n" + "".join(f"0.5,{cell}\n" for cell in cells))
    classes = classes and np.array(classes)
    assert (
        formats.read_rows(path, Encoding.plain("a", "y"), response=True, classes=classes).y.tolist()
        == expected
    )


@pytest.mark.parametrize(
    ("levels", "cells", "expected"),
    [
        (None, ["01", "007"], [[1], [7]]),  # fitted as numbers, as by the first release
        (("1", "7"), ["01", "007"], [[0], [1]]),
        (("007", "01"), ["1", "7"], [[1], [0]]),
        (("01", "1", "2"), ["001", "01"], [[0, 0, 0], [1, 0, 0]]),
        (("1.1", "1.10"), ["1.10", "1.10"], [[1], [1]]),
        (("0.25", "0.5"), ["0.50", "0.250"], [[1], [0]]),
        (("+", "-"), ["-", "-"], [[1], [1]]),
        (("EU", "NA"), ["NA", "NA"], [[1], [1]]),
        (("Fin", "Inf"), ["Inf", "Inf"], [[1], [1]]),
    ],
)
def test_new_rows_take_the_models_levels(write, levels, cells, expected):
    encoding = Encoding(("k",), {"k": levels} if levels else {})
    path = write("k,other\n" + "".join(f"{cell},0.5\n" for cell in cells))
    for source in (path, pd.DataFrame({"k": cells})):
        assert formats.read_rows(source, encoding).X.tolist() == expected


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize(
    "pair",
    [("1", "01"), ("1.1", "1.10"), ("100000", "1E5"), ("12345678901234567890", "12345678901234567891")],
)
def test_categories_with_equal_values_stay_apart(write, pair, late):
    cells = [pair[0]] * (300 if late else 3) + [pair[1]] * 2
    path = write("k,y\n" + "".join(f"{cell},{row / 7}\n" for row, cell in enumerate(cells)))
    problem, encoding, _ = formats.load(path, categorical="k")
    assert encoding.levels["k"] == tuple(sorted(pair))
    formats.write_dat(problem, path.with_suffix(".dat"))
    assert formats.read(path.with_suffix(".dat")).feature_names == (f"k={max(pair)}",)


def test_zeros_make_codes_only_of_whole_numbers(write):
    rows = "".join(f"{k % 2 + 10},{k / 8},{k % 3 - 1},{k / 7}\n" for k in range(300))
    problem = formats.load(write(f"zip,size,step,y\n{rows}09,012,01,1\n")).problem
    assert problem.feature_names == ("zip=09", "zip=10", "zip=11", "size", "step")
    assert problem.X[-1].tolist() == [1, 0, 0, 12, 1]


def test_codes_survive_in_row_names_and_in_an_exported_dat(write):
    table = write("id,a,y\n001,0.5,01\n01,0.7,1\n1,0.1,01\n")
    problem = formats.load([table, write("param weight := '01' 5;", "more.dat")]).problem
    formats.write_dat(problem, table.with_suffix(".dat"))
    for each in (problem, formats.read(table.with_suffix(".dat"))):
        assert (each.obs_names, each.y.tolist()) == (("001", "01", "1"), ["01", "1", "01"])
        assert each.weight.tolist() == [1, 5, 1]


def in_words(names, labels, rows):
    return f"{names}\n" + "".join(f"{k / 8};{labels[k % len(labels)]};{k / 4}\n" for k in range(rows))


@pytest.mark.parametrize("rows", [6, 400])
@pytest.mark.parametrize(
    ("encoding", "names", "labels"),
    [
        ("cp1252", "âge;durée;qualité", ["élevé", "modéré", "Côte d’Azur"]),
        ("cp1252", "Größe µg/m³;Höhe;Preis €", ["groß", "süß"]),
        ("cp1252", "määrä;ikä;pää", ["Hämeenlinna", "Jyväskylä", "Töölö"]),
        ("utf-8", "é;è;ê", ["à", "ù"]),
        ("cp1251", "доза;город;цена", ["1.5", "2.5"]),
        ("cp1253", "δόση;πόλη;τιμή", ["Αθήνα", "Πάτρα"]),
        ("gbk", "剂量;城市;价格", ["北京", "上海"]),
        ("shift_jis", "用量;都市;価格", ["東京", "大阪"]),
    ],
)
def test_text_is_right_or_refused(write, encoding, names, labels, rows):
    path = write(in_words(names, labels, rows), encoding=encoding)
    named = None if encoding in ("cp1252", "utf-8") else encoding
    if named:
        with pytest.raises(InputError, match="--encoding"):
            formats.load(path)
    found = formats.load(path, encoding=named).encoding
    assert ";".join([*found.columns, found.target]) == names


def test_every_file_of_a_command_is_read_with_its_options(write, tmp_path):
    text = "проба:a:b:c:d:e:f\nдоза:1.5:2.5:3:5:7:9.5\nцена:3.5:5.5:6.5:10.5:14.5:19.5\n"
    table, model = write(text, encoding="cp1251"), tmp_path / "model.json"
    layout = ("--encoding", "cp1251", "--separator", ":", "--transpose")
    rules = write("param upper := доза 5;", "rules.dat", "cp1251")
    test = shutil.copy(table, tmp_path / "test.csv")
    grid = ("--penalty", "l1", "--loss", "absolute", "--lambdas", "0.001,0.002", "--solver", "highs")
    run("tune", table, rules, *layout, *grid, "--tuning-set", test, "--test", test, "-o", model)
    printed = json.loads(run("predict", model, table, *layout, "--json").stdout)
    assert printed["row"] == list("abcdef")
    assert printed["prediction"] == pytest.approx([3.5, 5.5, 6.5, 10.5, 14.5, 19.5])


@pytest.mark.parametrize("start", ["gene,", ",", "", "Trial 7\n# by gene,,\ngene,"])
def test_a_transposed_table_equals_the_plain_one(write, monkeypatch, start):
    monkeypatch.setattr("plmodels.formats.tables.reader._BATCH_CELLS", 5)
    text = f"{start}s1,s2,s3\ng1,0.5,NA,2\nzip,01,1,01\ntown,u,v,u\nclass,+,-,-\n"
    plain = "name,g1,zip,town,class\ns1,0.5,01,u,+\ns2,NA,1,v,-\ns3,2,01,u,-\n"
    turned = formats.load(write(text), transpose=True, impute=True).problem
    expected = formats.load(write(plain, "b.csv"), impute=True).problem
    for name in ("X", "y", "feature_names", "obs_names"):
        assert np.array_equal(getattr(turned, name), getattr(expected, name))
    with pytest.raises(InputError, match=f"line {start.count('\n') + 2}, observation 2, column 'g1'"):
        formats.load(write(text), transpose=True)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,y\n1,2\n3,5\n", {"separator": "ab"}, "--separator takes one sign"),
        ("a,y\n1,2\n3,5\n", {"encoding": "klingon"}, "--encoding takes a name"),
        ("é,y\n1,2\n3,5\n", {"encoding": "ascii"}, "does not fit --encoding ascii"),
        ("a:y\n1:2\n3:5\n", {}, "pass --separator"),
        ("x,y\n1,2,5\n2,3,7\n3,4,1\n", {}, "3 cell.*--separator"),
        ("a,y\n0.5,u\n0.7,u\n", {}, "one class.*--target"),
        ("a,k,y\n0.5,EU,1\n0.7,NA,2\n0.1,EU,3\n", {}, "If 'NA' is a label, pass --categorical 'k'"),
        ("a,k,y\n0.5,u,1\n0.7,#REF!,2\n0.1,u,3\n", {}, "line 3, column 'k'.*formula's error"),
        ("a,y\n" + "0.5,2024-01-01\n0.7,2024-01-02\n0.1,2024-01-03\n" * 2, {}, "times and dates"),
        ("a,y\n1.5,2\n3,5\n2,1\n7,1\n4,4\n17.5,13\n", {}, "line 7.*sums of the others"),
        ("1 1:0.5 2:1\n-1 2:0.7\n", {}, "looks like a LIBSVM file"),
        ("0.5,1,2\n0.7,3,4\n", {"transpose": True}, "--header-line 0"),
    ],
)
def test_a_table_is_refused_with_the_way_out(write, text, options, message):
    with pytest.raises(InputError, match=message):
        formats.load(write(text), **options)


@pytest.mark.parametrize("before", [2, 300])
def test_the_limit_on_a_cells_length(write, before):
    start = "a,y\n" + "0.5,u\n0.7,u\n" * before
    assert (
        len(formats.load(write(f"{start}1,{'v' * 131_072}\n"), target="a").encoding.levels["y"][1]) == 131_072
    )
    with pytest.raises(InputError, match=f"line {2 * before + 2}: .*limit of 131,072 characters"):
        formats.load(write(f"{start}1,{'v' * 131_073}\n"), target="a")


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book, path = Workbook(), tmp_path / "a.xlsx"
    sheet = book.active
    rows = [[0.5, 1, 1, 7, 1.5], ["junk"], [0.7, 2, 3, 12, 2.5], [0.2, 4, 9, 7, 4]]
    for row in [["=TODAY()"], ["a", "b", "c", "zip", "y"], *rows, [None, None, None, None, "=SUM(E3:E6)"]]:
        sheet.append(row)
    sheet.column_dimensions.group("B", "C", hidden=True)
    sheet.row_dimensions[4].hidden = True
    for cell in sheet["D"]:
        cell.number_format = "000"
    book.save(path)
    problem, _, notes = formats.load(path)
    assert (problem.feature_names, problem.obs_names) == (("a", "zip=012"), ("1", "3", "4"))
    assert problem.y.tolist() == [1.5, 2.5, 4]
    assert [note.partition(":")[0] for note in notes[:3]] == [
        "Left out row 7 of the sheet",
        "Left out row 4 of the sheet",
        "Left out column 'b', 'c'",
    ]
    assert formats.read_rows(path, Encoding.plain("c")).X.tolist() == [[1], [3], [9]]


def test_frames_with_pandas_own_types():
    y = [1.5, 2.5, 4, 0.5]
    nullable = pd.DataFrame({"a": [1, None, 3, 8], "b": [True, False, None, True]}).convert_dtypes()
    assert Problem(nullable, y, impute=True).X.tolist() == [
        [1, 0, 1, 0],
        [3, 1, 0, 0],
        [3, 0, 1, 1],
        [8, 0, 1, 0],
    ]
    labels = ["1.1", "1.10", "NA", "inf"]
    names = Problem(pd.DataFrame({"k": pd.Categorical(labels)}), y).feature_names
    assert names == tuple(f"k={label}" for label in labels)
    with pytest.raises(InputError, match=r"row 2, column 'day'.*missing"):
        Problem(pd.DataFrame({"day": pd.to_datetime(["2024-01-01", None, "2024-01-02", "2024-01-01"])}), y)
    names = Problem(pd.DataFrame({"k": ["None", "Shed"] * 2}), y).feature_names
    with pytest.raises(InputError, match="keep_default_na=False"):
        matching.new_rows(pd.DataFrame({"k": [None, "Shed"]}), names)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("cp1251", ["Москва", "Казань", "Тверь"]), ("cp1252", ["Genève", "Århus", "Köln"])],
)
def test_labels_are_judged_however_long_the_ascii_header_is(tmp_path, encoding, labels):
    rows = [
        [f"gene{j}" for j in range(200)] + ["town"],
        *([f"{i}.5"] * 200 + [labels[i % 3]] for i in range(9)),
    ]
    (path := tmp_path / "wide.csv").write_bytes("\n".join(map(",".join, rows)).encode(encoding))
    if encoding != "cp1252":
        with pytest.raises(InputError, match="--encoding"):
            formats.read(path)
    named = None if encoding == "cp1252" else encoding
    assert formats.read(path, encoding=named).classes.tolist() == sorted(labels)
