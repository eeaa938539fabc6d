"""A table in memory, and how a file or a data frame becomes one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from plmodels.aliases import Floats
from plmodels.errors import InputError, suggestion
from plmodels.formats import limits
from plmodels.formats.tables import layout
from plmodels.formats.tables.cells import Cells, tidy
from plmodels.formats.tables.records import DelimitedText, Record, head_of, sheet_records
from plmodels.formats.text import kind_of
from plmodels.formats.values import number_text

if TYPE_CHECKING:
    from pandas import DataFrame

UNNAMED = "(unnamed)"  # a first column without a name, where pandas and R write the row names
_BATCH_CELLS = 1 << 15
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


@dataclass
class Table:
    source: str
    names: list[str]
    numbers: Floats  # NaN where a cell is missing or a word
    lines: NDArray[np.intp] | None = None
    words: dict[int, np.ndarray] = field(default_factory=dict)  # "" where a cell is a number or empty

    @cached_property
    def places(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        folded: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            folded.setdefault(tidy(name).casefold(), []).append(column)
        return folded

    def find(self, name: str) -> int | None:
        """The column of that name or, failing that, the only one that differs just in letter case."""
        if name in self.places:
            return self.places[name]
        alike = self._folded.get(tidy(name).casefold(), [])
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> int:
        if (found := self.find(name)) is None:
            raise InputError(f"{self.source} has no column {name!r}.{suggestion(name, self.names)}")
        return found

    def labels(self, column: int) -> list[str]:
        """Every cell of a column as text."""
        numbers = self.numbers[:, column]
        labels = self.words[column].copy() if column in self.words else np.full(len(numbers), "", object)
        numeric = ~np.isnan(numbers)
        labels[numeric] = [number_text(number) for number in numbers[numeric].tolist()]
        return labels.tolist()

    def rows(self, kept: NDArray[np.bool_]) -> "Table":
        words = {column: values[kept] for column, values in self.words.items()}
        lines = None if self.lines is None else self.lines[kept]
        return Table(self.source, self.names, self.numbers[kept], lines, words)

    def error(self, row: int, column: int, message: str) -> InputError:
        line = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return InputError(f"{self.source}, {line}, column {self.names[column]!r}: {message}")


def _fitted(records: Iterable[Record], width: int, source: str, may_be_short: bool) -> Iterator[Record]:
    """Each row at the header's width. A row that is not would put values in the wrong columns."""
    for record in records:
        line, cells = record
        if len(cells) != width:
            count = len(cells) if len(cells) < width else len(layout.trimmed(cells))
            if count > width or (len(cells) < width and not may_be_short):
                raise InputError(
                    f"{source}, line {line}: This row has {count} cell(s), but the header has {width}."
                )
            record = Record(line, cells[:width] + [""] * (width - len(cells)))
        yield record


def _add_records(
    cells: Cells, records: Iterable[Record], width: int, source: str, may_be_short: bool
) -> list[np.ndarray]:
    """Returns the rows' lines."""
    rows, lines = _fitted(records, width, source, may_be_short), []
    while batch := list(islice(rows, 1 + _BATCH_CELLS // width)):
        limits.check_size(source, cells.count + len(batch), width)
        cells.add([record.cells for record in batch])
        lines.append(np.array([record.line for record in batch]))
    return lines


def _header(
    head: list[Record], header_line: int | None, delimiter: str, source: str
) -> tuple[list[str], list[Record]]:
    """The names, and the first rows of data."""
    if header_line == 0:
        width = max(len(layout.trimmed(record.cells)) for record in head)
        return [f"x{k}" for k in range(1, width + 1)], head
    index = 0 if header_line else layout.header_index(head)
    names, body = [tidy(name) for name in layout.trimmed(head[index].cells)], head[index + 1 :]
    if header_line is None and layout.looks_like_data(names, body):
        raise InputError(
            f"{source}, line {head[index].line}: This looks like data, not column names. If the table has no "
            f"header, pass --header-line 0; if this is the header, pass --header-line {head[index].line}."
        )
    return ["", *names] if layout.has_row_names(names, body, delimiter) else names, body


def _named(table: Table) -> Table:
    """Drop the columns that have neither name nor content, and refuse missing or repeated names."""
    nameless = [column for column, name in enumerate(table.names) if not name]
    empty = [j for j in nameless if j not in table.words and np.isnan(table.numbers[:, j]).all()]
    if empty:
        kept = np.delete(np.arange(len(table.names)), empty)
        words = {int(np.searchsorted(kept, column)): values for column, values in table.words.items()}
        table = Table(
            table.source, [table.names[j] for j in kept], table.numbers[:, kept], table.lines, words
        )
    table.names[0] = table.names[0] or UNNAMED
    if "" in table.names:
        before = table.names[table.names.index("") - 1]
        raise InputError(f"{table.source}: The column after {before!r} has values but no name.")
    if len(table.places) < len(table.names):
        raise InputError(
            f"{table.source}: Two columns are named {Counter(table.names).most_common(1)[0][0]!r}."
        )
    return table


def _refuse_summary_row(table: Table) -> None:
    for column, words in table.words.items():
        last = words[-1]
        leads = column == 0 or np.isnan(table.numbers[-1, 0])
        if leads and last.casefold().rstrip(":") in _SUMMARIES and (words == last).sum() == 1:
            raise table.error(
                -1, column, f"{last!r} looks like a summary row, not an observation. Remove it."
            )


def frame_table(frame: "DataFrame") -> Table:
    """A pandas frame, with its text read as a file's would be."""
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    numbers, words = np.empty(frame.shape), {}
    numbers[:, numeric] = frame.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    if frame.size and not numeric.all():
        others, columns = frame.iloc[:, ~numeric], (~numeric).nonzero()[0].tolist()
        cells = Cells(len(columns), None)
        cells.add(np.where(others.isna(), "", others.to_numpy(object).astype(str)).tolist())
        numbers[:, columns], found = cells.finish()
        words = {columns[place]: values for place, values in found.items()}
    return Table("The data frame", [tidy(str(name)) for name in frame.columns], numbers, None, words)


def read_table(
    path: Path, *, decimal: str | None = None, header_line: int | None = None, sheet: str | None = None
) -> Table:
    source, workbook = str(path), kind_of(path) == ".xlsx"
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    if (decimal if workbook else sheet) is not None:
        raise InputError(f"--{'decimal' if workbook else 'sheet'} does not apply to {path}.")
    text = None if workbook else DelimitedText(path)
    records: Iterator[Record] = text.records() if text else sheet_records(path, sheet)
    records = (record for record in records if record.line >= (header_line or 0))
    head, delimiter = head_of(records), text.delimiter if text else ""
    names, body = _header(head, header_line, delimiter, source) if head else ([], [])
    if not body:
        raise InputError(f"{source} has no rows of data.")

    cells = Cells(len(names), (decimal or layout.decimal_mark(body, delimiter, source)) if text else None)
    lines = _add_records(cells, body, len(names), source, workbook)
    if text and (following := next(records, None)):
        rest = text.lines_from(following.line)
        limits.check_size(source, cells.count + len(rest) - rest.count(""), len(names))
        if cells.add_lines(rest, delimiter):
            lines.append(np.arange(len(rest)) + following.line)
            records = iter(())
        else:
            records = chain([following], records)
        del rest
    lines += _add_records(cells, records, len(names), source, workbook)
    numbers, words = cells.finish()
    table = _named(Table(source, names, numbers, np.concatenate(lines), words))
    _refuse_summary_row(table)
    return table
