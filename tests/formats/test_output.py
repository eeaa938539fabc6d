import csv
import os

import pytest

from plmodels import InputError, formats
from plmodels.formats.atomic import replacing


def test_text_that_starts_like_a_formula_stays_text(tmp_path):
    row = ["=1+1", " @SUM(A1)", "-2+3", "-1", -1.5, "-", 'a,"b"\nc']
    formats.write_csv(tmp_path / "a.csv", ["+x"], [row])
    with open(tmp_path / "a.csv", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'+x"],
            ["'=1+1", "' @SUM(A1)", "'-2+3", "-1", "-1.5", "-", row[-1]],
        ]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["a.txt"])


def test_a_link_stays_a_link_and_a_private_file_stays_private(tmp_path):
    path, link = tmp_path / "a.txt", tmp_path / "link.txt"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot write .*nowhere"):
        formats.write_csv(tmp_path / "nowhere" / "a.csv", ["a"], [])
