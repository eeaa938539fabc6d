"""The rows of a delimited text file, as text with their line numbers."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from plmodels.errors import InputError
from plmodels.formats.text import read_text
from plmodels.tabular import limits
from plmodels.tabular.values import parse_number

# On a tie the earlier wins: commas also stand inside numbers, and spaces inside names.
_DELIMITERS = "\t;|,"
_HEAD_ROWS, _HEAD_SIZE = 100, 100_000
_LAST_LINE = "\0"  # never in a file's text; a quote left open swallows it
_SPOKEN = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SPACED_NUMBERS = re.compile(r"\s*[-+]?[\d.]+(\s+[-+]?[\d.]+(e[-+]?\d+)?)+\s*", re.IGNORECASE)


class Record(NamedTuple):
    line: int
    cells: list[str]


def head_of(records: Iterator[Record]) -> list[Record]:
    """Take enough rows to tell the layout by, and few of a wide table."""
    head: list[Record] = []
    size = 0
    for record in records:
        head.append(record)
        size += len(record.cells)
        if len(head) >= _HEAD_ROWS or (size > _HEAD_SIZE and len(record.cells) * 4 < size):
            break
    return head


def _lines(text: str, delimiter: str, source: Path) -> Iterator[str]:
    for match in re.finditer(r".*\n|.+", text):
        line = match[0]
        if len(line) > limits.MAX_COLUMNS:
            limits.check_size(str(source), 1, line.count(delimiter) + 1)
        yield line.replace("\t", " ").strip() + "\n" if delimiter == " " else line


def _split(text: str, delimiter: str, source: Path) -> Iterator[Record]:
    lines = chain(_lines(text, delimiter, source), [_LAST_LINE])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [_LAST_LINE]:
                return
            if cells and cells[-1].endswith(_LAST_LINE):
                raise csv.Error("a quote is never closed")
            if any(map(str.strip, cells)):
                yield Record(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        cause = str(error)
        if "field limit" in cause:
            cause = f"a cell is longer than the limit of {csv.field_size_limit():,} characters"
        raise InputError(
            f"{source}, line {line}: This row cannot be split into cells: {cause}. "
            f"Check its quotes or, if {delimiter!r} does not separate the cells, pass --separator."
        ) from None


def regular_rows(records: Iterable[Record]) -> int:
    """How many rows share the commonest width, if that is more than one cell."""
    widths = Counter(len(record.cells) for record in records)
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    return count if width > 1 else 0


def _holds_columns(head: list[Record]) -> bool:
    """Whether most rows have a cell that is really several numbers, with spaces between them."""

    def several(cell: str) -> bool:
        return bool(_SPACED_NUMBERS.fullmatch(cell)) and math.isnan(parse_number(cell, "."))

    return 2 * sum(any(several(cell) for cell in cells if " " in cell) for _, cells in head) > len(head)


def _delimiter(text: str, source: Path) -> str:
    """The one that splits the first rows most evenly. Titles and decimal commas mislead `csv.Sniffer`."""
    scores: dict[str, int] = {}
    errors: list[InputError] = []
    spaced = False  # so that tabs are only more white space
    for delimiter in _DELIMITERS + " ":
        if delimiter in text and (delimiter != " " or spaced or not (errors or any(scores.values()))):
            try:
                head = head_of(_split(text, delimiter, source))
                scores[delimiter] = regular_rows(head)
                spaced = spaced or (delimiter == "\t" and _holds_columns(head))
            except InputError as error:
                errors.append(error)
    if not any(scores.values()) and errors:
        raise errors[-1]
    if spaced and scores.get(" ", 0) >= scores["\t"]:
        del scores["\t"]
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _named_delimiter(separator: str) -> str:
    delimiter = _SPOKEN.get(separator.lower(), separator)
    if len(delimiter) != 1 or delimiter.isalnum() or delimiter in '"\n\r\0':
        raise InputError(f"--separator takes one sign such as ';', or tab or space, not {separator!r}.")
    return delimiter


class DelimitedText:
    def __init__(self, path: Path, encoding: str | None, separator: str | None) -> None:
        named = "" if separator is None else _named_delimiter(separator)
        text = read_text(path, encoding)
        most = limits.MAX_CELLS
        if len(text) > most and text.count("\n") + max(map(text.count, _DELIMITERS)) > most:
            raise InputError(f"{path} has more cells than the limit of {most:,}.")
        self._path, self._text, self.delimiter = path, text, named or _delimiter(text, path)

    def records(self) -> Iterator[Record]:
        """The rows that are not empty."""
        return _split(self._text, self.delimiter, self._path)

    def starts_with_quote(self, line: int) -> bool:
        return next(islice(_lines(self._text, self.delimiter, self._path), line - 1, None)).startswith('"')

    def lines_from(self, line: int) -> list[str]:
        lines = self._text.split("\n")[line - 1 :]
        while not lines[-1]:
            lines.pop()
        return lines
