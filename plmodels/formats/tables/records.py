"""The rows of a delimited text file or a workbook, as text with their line numbers."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from plmodels.errors import InputError
from plmodels.formats.text import read_bytes, read_text, too_large
from plmodels.tabular import limits

# On a tie the earlier wins: commas also stand inside numbers, and spaces inside names.
_DELIMITERS = "\t;|,"
_HEAD_ROWS, _HEAD_SIZE = 100, 100_000
_LAST_LINE = "\0"  # never in a file's text; a quote left open swallows it
_EXCEL_ROWS = 1 << 20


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
        yield line.strip() + "\n" if delimiter == " " else line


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
        raise InputError(f"{source}, line {line}: This row cannot be split into cells: {error}.") from None


def _regular_rows(records: Iterable[Record]) -> int:
    """How many rows share the commonest width, if that is more than one cell."""
    widths = Counter(len(record.cells) for record in records)
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    return count if width > 1 else 0


def _delimiter(text: str, source: Path) -> str:
    """The one that splits the first rows most evenly. Titles and decimal commas mislead `csv.Sniffer`."""
    scores: dict[str, int] = {}
    errors: list[InputError] = []
    for delimiter in _DELIMITERS + " ":
        if delimiter in text and (delimiter != " " or not (errors or any(scores.values()))):
            try:
                scores[delimiter] = _regular_rows(head_of(_split(text, delimiter, source)))
            except InputError as error:
                errors.append(error)
    if not any(scores.values()) and errors:
        raise errors[-1]
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


class DelimitedText:
    def __init__(self, path: Path) -> None:
        text = read_text(path)
        most = limits.MAX_CELLS
        if len(text) > most and text.count("\n") + max(map(text.count, _DELIMITERS)) > most:
            raise InputError(f"{path} has more cells than the limit of {most:,}.")
        self._path, self._text, self.delimiter = path, text, _delimiter(text, path)

    def records(self) -> Iterator[Record]:
        """The rows that are not empty."""
        return _split(self._text, self.delimiter, self._path)

    def lines_from(self, line: int) -> list[str]:
        lines = self._text.split("\n")[line - 1 :]
        while not lines[-1]:
            lines.pop()
        return lines


def sheet_records(path: Path, sheet: str | None) -> Iterator[Record]:
    """The rows of a workbook's one sheet of data. A formula gives its saved value and is never run."""
    from openpyxl import load_workbook

    content = BytesIO(read_bytes(path))
    try:
        if sum(part.file_size for part in ZipFile(content).infolist()) > limits.MAX_BYTES:
            raise too_large(path)
        with warnings.catch_warnings(action="ignore"):  # about styles and drawings, which do not matter here
            book = load_workbook(content, read_only=True, data_only=True)
        for each in book.worksheets:
            each.reset_dimensions()  # some programs record a wrong size, which would cut the table short
        if sheet is None:
            visible = [each for each in book.worksheets if each.sheet_state == "visible"]
            found = [each for each in visible if _regular_rows(head_of(_rows(each.values, path)))] or visible[
                :1
            ]
        else:
            found = [each for each in book.worksheets if each.title.casefold() == sheet.casefold()]
        if len(found) != 1:
            raise InputError(f"{path}: Choose a sheet with --sheet: {', '.join(map(repr, book.sheetnames))}.")
        yield from _rows(found[0].values, path)
    except InputError, MemoryError:
        raise
    except Exception as error:  # openpyxl lets the errors of its zip and XML readers through as they are
        raise InputError(f"{path} is not a readable .xlsx workbook: {error}.") from None


def _rows(values: Iterable[tuple[object, ...]], path: Path) -> Iterator[Record]:
    seen = 0
    for line, row in enumerate(values, 1):
        seen += len(row)
        if line > _EXCEL_ROWS or seen > limits.MAX_CELLS:
            raise InputError(f"{path} spans more than {_EXCEL_ROWS:,} rows or {limits.MAX_CELLS:,} cells.")
        if row.count(None) < len(row):
            cells = ["" if value is None else str(value) for value in row]
            if any(map(str.strip, cells)):
                yield Record(line, cells)
