"""From a file to a table in memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plmodels.errors import InputError
from plmodels.formats.kinds import kind_of, refuse_options
from plmodels.formats.tables import layout
from plmodels.formats.tables.arff import read_arff
from plmodels.formats.tables.records import DelimitedText, Record, head_of
from plmodels.formats.tables.totals import refuse_totals
from plmodels.formats.tables.workbook import Sheet
from plmodels.tabular import limits
from plmodels.tabular.cells import Cells, tidy
from plmodels.tabular.columns import UNCALCULATED
from plmodels.tabular.table import UNNAMED, Table

_BATCH_CELLS = 1 << 15
_LIBSVM_ROW = re.compile(r"[-+.\d]+( [1-9]\d*:[-+.\deE]+)+")


class _Reading(NamedTuple):
    source: str
    text: DelimitedText | None  # None for a workbook
    decimal: str | None
    header_line: int | None
    labelled: set[str]  # in folded case

    def mark(self, body: list[Record]) -> str | None:
        if self.text is None:
            return None
        return self.decimal or layout.decimal_mark(body, self.text.delimiter, self.source)

    def labelled_among(self, names: list[str]) -> list[int]:
        return [place for place, name in enumerate(names) if name.casefold() in self.labelled]


def _fitted(records: Iterable[Record], width: int, source: str, may_be_short: bool) -> Iterator[Record]:
    """Each row at the header's width. A row that is not would put values in the wrong columns."""
    for record in records:
        line, cells = record
        if len(cells) != width:
            count = len(cells) if len(cells) < width else len(layout.trimmed(cells))
            if count > width or (len(cells) < width and not may_be_short):
                raise InputError(
                    f"{source}, line {line}: This row has {count} cell(s), but the header has {width}. "
                    "Mend the row or, if the layout was mistaken, pass --separator or --header-line."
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


def _refuse_data_as_names(names: list[str], body: list[Record], line: int, source: str, part: str) -> None:
    if layout.looks_like_data(names, body):
        raise InputError(
            f"{source}, line {line}: This looks like data, not {part}. If the table has no "
            f"header, pass --header-line 0; if this is the header, pass --header-line {line}."
        )


def _has_row_names(names: list[str], body: list[Record], text: DelimitedText | None) -> bool:
    quoted = bool(text and body and text.starts_with_quote(body[0].line))
    return layout.has_row_names(names, body, text.delimiter if text else "", quoted)


def _header(
    head: list[Record], header_line: int | None, text: DelimitedText | None, source: str
) -> tuple[list[str], list[Record]]:
    """The names, and the first rows of data."""
    if header_line == 0:
        width = max(len(layout.trimmed(record.cells)) for record in head)
        return [f"x{k}" for k in range(1, width + 1)], head
    index = 0 if header_line else layout.header_index(head)
    names, body = [tidy(name) for name in layout.trimmed(head[index].cells)], head[index + 1 :]
    if header_line is None:
        _refuse_data_as_names(names, body, head[index].line, source, "column names")
    return ["", *names] if _has_row_names(names, body, text) else names, body


def _by_rows(head: list[Record], records: Iterator[Record], reading: _Reading) -> Table:
    """The table whose observations are the file's rows."""
    text, source, header_line = reading.text, reading.source, reading.header_line
    names, body = _header(head, header_line, text, source)
    if not body:
        raise InputError(f"{source} has no rows of data.")
    cells = Cells(len(names), reading.mark(body), reading.labelled_among(names))
    lines = _add_records(cells, body, len(names), source, not text)
    if text and (following := next(records, None)):
        rest = text.lines_from(following.line)
        limits.check_size(source, cells.count + len(rest) - rest.count(""), len(names))
        if cells.add_lines(rest, text.delimiter):
            lines.append(np.arange(len(rest)) + following.line)
            records = iter(())
        else:
            records = chain([following], records)
        del rest
    lines += _add_records(cells, records, len(names), source, not text)
    return Table(source, names, *cells.finish(), lines=np.concatenate(lines))


def _by_columns(head: list[Record], records: Iterator[Record], reading: _Reading) -> Table:
    """The table whose observations are the file's columns, after a first one of names."""
    text, source, header_line = reading.text, reading.source, reading.header_line
    if not header_line:
        head = layout.without_titles(head)
    if header_line != 0 and _has_row_names(layout.trimmed(head[0].cells), head[1:], text):
        head[0] = Record(head[0].line, ["", *head[0].cells])
    width = max(len(layout.trimmed(record.cells)) for record in head)
    margin = min(len(cells) - len(list(dropwhile("".__eq__, cells))) for _, cells in head)
    first = margin + (header_line != 0)
    if width <= first:
        raise InputError(f"{source} has no columns of data. If its cells were not split, pass --separator.")
    mark = reading.mark([Record(line, cells[first:]) for line, cells in head])
    if header_line is None:
        names = [tidy(cells[margin]) if margin < len(cells) else "" for _, cells in head]
        turned = zip(*(cells[first:] for _, cells in head), strict=False)
        below = [Record(head[0].line, list(cells)) for cells in islice(turned, 100)]
        _refuse_data_as_names(names, below, head[0].line, source, "a first column of names")

    names, lines, blocks = [], [], []
    words: dict[int, np.ndarray] = {}
    spelt: dict[int, np.ndarray] = {}
    fitted = _fitted(chain(head, records), width, source, not text)
    for batch in batched(fitted, 1 + _BATCH_CELLS // width, strict=False):
        start = len(names)
        limits.check_size(source, width - first, start + len(batch))
        for line, row in batch:
            if any(row[:margin]):
                raise InputError(f"{source}, line {line}: This row starts to the left of the names.")
            names.append(tidy(row[margin]) if header_line != 0 else f"x{len(names) + 1}")
            lines.append(line)
        cells = Cells(len(batch), mark, reading.labelled_among(names[start:]))
        cells.add(list(zip(*(row[first:] for _, row in batch), strict=True)))
        part = cells.finish()
        blocks.append(part.numbers)
        words |= {start + column: texts for column, texts in part.words.items()}
        spelt |= {start + column: texts for column, texts in part.spelt.items()}
    column_lines = {name or UNNAMED: line for name, line in zip(names, lines, strict=True)}
    return Table(source, names, np.hstack(blocks), words, spelt, column_lines=column_lines)


def _named(table: Table, hidden: set[int]) -> Table:
    """Drop the nameless columns that show no content, and refuse missing or repeated names."""
    nameless = [column for column, name in enumerate(table.names) if not name]
    empty = [
        j for j in nameless if j in hidden or (j not in table.words and np.isnan(table.numbers[:, j]).all())
    ]
    table.hidden = {name for column, name in enumerate(table.names) if column in hidden and name}
    if len(empty) == len(table.names):
        raise InputError(f"{table.source} has no rows of data.")
    if empty:
        kept = np.delete(np.arange(len(table.names)), empty).tolist()
        table = replace(
            table,
            names=[table.names[j] for j in kept],
            numbers=table.numbers[:, kept],
            words={new: table.words[old] for new, old in enumerate(kept) if old in table.words},
            spelt={new: table.spelt[old] for new, old in enumerate(kept) if old in table.spelt},
        )
    table.names[0] = table.names[0] or UNNAMED
    advice = "or, if the names are on another line or there are none, pass --header-line."
    if UNCALCULATED in table.names:
        raise InputError(
            f"{table.source}: A column's name is a formula that was never calculated. "
            "Open the workbook in a spreadsheet program, recalculate it and save it."
        )
    if "" in table.names:
        before = table.names[table.names.index("") - 1]
        raise InputError(
            f"{table.source}: The column after {before!r} has values but no name. Give it one {advice}"
        )
    if len(table.places) < len(table.names):
        twice = Counter(table.names).most_common(1)[0][0]
        raise InputError(f"{table.source}: Two columns are named {twice!r}. Rename one {advice}")
    return table


def read_table(
    path: Path,
    *,
    decimal: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    transpose: bool = False,
    labelled: Iterable[str] = (),
) -> Table:
    """`labelled` names the columns that are known to hold categories, in which 1.10 is not 1.1."""
    source, kind = str(path), kind_of(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    if kind == ".arff":
        refuse_options(
            path,
            decimal=decimal,
            header_line=header_line,
            sheet=sheet,
            separator=separator,
            transpose=transpose,
        )
        return read_arff(path, encoding)
    if kind == ".xlsx":
        refuse_options(path, decimal=decimal, encoding=encoding, separator=separator)
        origin: Sheet | DelimitedText = Sheet(path, sheet, transpose)
    else:
        refuse_options(path, sheet=sheet)
        origin = DelimitedText(path, encoding, separator)
    text = origin if isinstance(origin, DelimitedText) else None
    records = (record for record in origin.records() if record.line >= (header_line or 0))
    if not (head := head_of(records)):
        raise InputError(f"{source} has no rows of data.")
    if separator is None and all(_LIBSVM_ROW.fullmatch(" ".join(cells)) for _, cells in head):
        raise InputError(
            f"{source} looks like a LIBSVM file. Rename it to .libsvm or, if it is a table, pass --separator."
        )

    reading = _Reading(source, text, decimal, header_line, {tidy(name).casefold() for name in labelled})
    table = (_by_columns if transpose else _by_rows)(head, records, reading)
    hidden: set[int] = set()
    if isinstance(origin, Sheet):
        table.notes, table.hidden_lines, hidden = origin.notes(), origin.hidden_lines, origin.hidden_columns
    table = _named(table, hidden)
    refuse_totals(table)
    return table
