"""Inputs past the real limits are refused in a process that has too little memory to hold them."""

import gzip
import os
import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

from plmodels import InputError, formats
from plmodels.formats.dat.schema import Declaration
from plmodels.tabular import limits

MEMORY_CAP = 600 << 20
READ = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, ({MEMORY_CAP}, {MEMORY_CAP}))
from plmodels import InputError, formats
try:
    formats.load(sys.argv[1], categorical=sys.argv[3:], degree=int(sys.argv[2]))
except InputError as error:
    print(error)
"""


def numbers(count, separator=" "):
    return separator.join(map(str, range(count)))


def huge_file(folder):
    with open(folder / "a.csv", "wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    return [folder / "a.csv", 1]


def gzip_bomb(folder):
    (folder / "a.dat.gz").write_bytes(gzip.compress(b"0 " * 5_000_000) * 101)
    return [folder / "a.dat.gz", 1]


def many_cells(folder):
    (folder / "a.csv.gz").write_bytes(gzip.compress(b",,,,,,,,,\n" * 1_000_000) * 11)
    return [folder / "a.csv.gz", 1]


def long_line(folder):
    (folder / "a.csv").write_text("1," * (limits.MAX_COLUMNS + 1))
    return [folder / "a.csv", 1]


def default_value(folder):
    sets = f"set OBS := {numbers(40_000)}; set FEATURES := {numbers(40_000)};"
    (folder / "a.dat").write_text(sets + "param x default 0; param y default 1;")
    return [folder / "a.dat", 1]


def one_hot(folder):
    (folder / "a.csv").write_text("kind,y\n" + "".join(f"k{k},{k % 2}\n" for k in range(40_000)))
    return [folder / "a.csv", 1, "kind"]


def powers(folder):
    rows = "".join(",".join([digit] * 1001) + "\n" for digit in "137")
    (folder / "a.csv").write_text(numbers(1001, ",") + "\n" + rows * 1700)
    return [folder / "a.csv", 20]


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
@pytest.mark.parametrize(
    "make", [huge_file, gzip_bomb, many_cells, long_line, default_value, one_hot, powers]
)
def test_refused_under_a_memory_cap(tmp_path, make):
    command = [sys.executable, "-c", READ, *map(str, make(tmp_path))]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "limit" in result.stdout


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    with ZipFile(tmp_path / "a.xlsx", "w", ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 200_000)
    with pytest.raises(InputError, match="larger than the limit"):
        formats.load(tmp_path / "a.xlsx")


def test_a_sparse_workbook_counts_the_cells_that_it_spans(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 50_000)
    book = Workbook()
    for row in range(1, 9):
        book.active.cell(row, 16_000, 1)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="spans more than"):
        formats.load(tmp_path / "a.xlsx")


def test_a_default_cannot_fill_a_huge_template_parameter(tmp_path):
    text = f"param x := 1 a 1; param y := 1 1; set S := {numbers(1000)}; param c default 0;"
    (tmp_path / "a.dat").write_text(text)
    with pytest.raises(InputError, match="c has 1,000,000,000 values"):
        formats.load(
            tmp_path / "a.dat", declarations=[Declaration("S", "set"), Declaration("c", "param", ("S",) * 3)]
        )


@pytest.mark.parametrize("degree", [0, 1.5, 10**9])
def test_degrees_out_of_range(tmp_path, degree):
    (tmp_path / "a.csv").write_text("a,y\n1,2\n5,3\n")
    with pytest.raises(InputError, match="from 1 to 20"):
        formats.load(tmp_path / "a.csv", degree=degree)
