"""What the first rows of a table say about it: where its header is, and which decimal mark it uses."""

import re
from collections import Counter
from itertools import islice, pairwise
from statistics import median_high

import numpy as np

from plmodels.errors import InputError
from plmodels.formats.tables.records import Record
from plmodels.tabular.values import is_missing, parse_number, to_number

_CELLS_FOR_DECIMAL_MARK = 20_000


def _is_number(cell: str) -> bool:
    return not np.isnan(to_number(cell.replace(",", ".")))


def decimal_mark(body: list[Record], delimiter: str, source: str) -> str | None:
    """The mark that the cells show, if any. 1,234 alone shows neither, nor does 1.234 among semicolons."""
    votes: Counter[str] = Counter()
    unclear = None
    cells = ((line, cell) for line, row in body for cell in row if "," in cell or "." in cell)
    for line, cell in islice(cells, _CELLS_FOR_DECIMAL_MARK):
        marks = [mark for mark in ".," if not np.isnan(parse_number(cell, mark))]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif marks and ("," in cell or delimiter == ";"):
            unclear = unclear or (line, cell.strip())
        if votes.total() > 50:
            break
    if unclear and not votes:
        raise InputError(
            f"{source}, line {unclear[0]}: {unclear[1]!r} may be a decimal or a number of thousands. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )
    return max(".,", key=votes.__getitem__) if votes else None


def trimmed(cells: list[str]) -> list[str]:
    """The cells without padding, and without the empty ones at the end."""
    stripped = list(map(str.strip, cells))
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def header_index(head: list[Record]) -> int:
    """The first row that is not a title or a comment: those are narrower than the table or set apart."""
    rows = [trimmed(record.cells) for record in head]
    filled = [len(row) - row.count("") for row in rows]
    usual = median_high(filled[len(filled) // 2 :])
    for index, row in enumerate(rows[:-1]):
        below = rows[index + 1]
        apart = head[index + 1].line > head[index].line + 1 + "".join(row).count("\n")
        outranked = apart or len(below) > len(row) or (row[0].startswith("#") and len(row[0]) > 1)
        names_below = (
            outranked
            and filled[index + 1] >= usual - 1
            and not any(_is_number(cell) or (cell and is_missing(cell)) for cell in below)
            and all(any(map(_is_number, later)) for later in rows[index + 2 : index + 5] or [[]])
        )
        if filled[index] >= max(usual - 1, min(usual, 2)) and not names_below:
            return index
    return 0


def without_titles(head: list[Record]) -> list[Record]:
    """For a transposed table, whose first row need not be names: a title is a comment or a lone cell."""
    usual = median_high(len(trimmed(cells)) for _, cells in head)
    for index, (_, cells) in enumerate(head):
        comment = cells[0].startswith("#") and len(cells[0]) > 1
        if not comment and len(cells) >= usual - 1 and len(trimmed(cells)) >= min(usual, 2):
            return head[index:]
    return head


def _recurs(names: list[str], body: list[Record]) -> bool:
    """Whether most of the names are also values in their own columns."""
    below = zip(*(map(str.strip, cells) for _, cells in body), strict=False)
    return 2 * sum(bool(name) and name in cells for name, cells in zip(names, below, strict=False)) > len(
        names
    )


def looks_like_data(names: list[str], body: list[Record]) -> bool:
    """Whether the supposed header is a row of data: a number wherever the next row has one, or like words."""
    given = [name for name in names if name]
    if not body or all(name == str(k) for k, name in enumerate(given)):  # pandas names columns 0, 1, 2, …
        return False
    over_numbers = (
        name
        for name, cell in zip(names, body[0].cells, strict=False)
        if not is_missing(name) and _is_number(cell)
    )
    if (first := next(over_numbers, None)) is None:
        return _recurs(names, body)
    if not _is_number(first) or not all(map(_is_number, over_numbers)):
        return False
    # Wavelengths or years can be names, but then the response's name is not one of its labels.
    labels = [row[len(names) - 1].strip() for _, row in body if len(row) >= len(names)]
    named_labels = (
        not _is_number(names[-1]) and names[-1] not in labels and 2 * len(set(labels)) <= len(labels)
    )
    return not named_labels


def _numbered(body: list[Record]) -> bool:
    """Whether rising numbers start the rows, and the decimal mark is a point."""
    rising = all(a < b for a, b in pairwise(to_number(cells[0]) for _, cells in body))
    return rising and any(re.fullmatch(r"-?\d\d?\.\d+", cell) for _, cells in body for cell in cells)


def has_row_names(names: list[str], body: list[Record], delimiter: str, quoted: bool) -> bool:
    """Whether every row starts with a name, perhaps `quoted`, that the header skips, as R writes them."""
    firsts = {cells[0] for _, cells in body}
    one_longer = all(len(cells) == len(names) + 1 for _, cells in body)
    if len(names) < 2 or len(body) < 2 or not one_longer or len(firsts) < len(body):
        return False
    # 1,5 also makes a row one longer.
    split_decimals = delimiter == "," and any(map(_is_number, firsts)) and not (quoted or _numbered(body))
    return any(cells[-1].strip() for _, cells in body) and not split_decimals
