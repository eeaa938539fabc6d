"""From a file to a table in memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from plmodels.errors import InputError
from plmodels.formats.tables import layout
from plmodels.formats.tables.records import DelimitedText, Record, head_of, sheet_records
from plmodels.formats.text import kind_of
from plmodels.tabular import limits
from plmodels.tabular.cells import Cells, tidy
from plmodels.tabular.table import UNNAMED, Table

_BATCH_CELLS = 1 << 15
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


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
