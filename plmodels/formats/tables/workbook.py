"""The rows of a workbook's sheet, as it shows them. A formula gives its saved value and is never run."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

from plmodels.errors import InputError, listing
from plmodels.formats.tables.records import Record, head_of, regular_rows
from plmodels.formats.text import read_bytes, too_large
from plmodels.tabular import limits
from plmodels.tabular.columns import UNCALCULATED

if TYPE_CHECKING:
    from plmodels.formats.tables.markup import Markup

_EXCEL_ROWS = 1 << 20
_ZERO_PADDED = re.compile("00+")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # openpyxl lets the errors of its zip and XML readers through as they are
        raise InputError(f"{path} is not a readable .xlsx workbook: {error}.") from None


def _text(cell: Any) -> str:
    if type(cell.value) is int and _ZERO_PADDED.fullmatch(cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)


def _rows(sheet: Any, path: Path) -> Iterator[Record]:
    seen = 0
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table short
    for line, row in enumerate(sheet.rows, 1):
        seen += len(row)
        if line > _EXCEL_ROWS or seen > limits.MAX_CELLS:
            raise InputError(f"{path} spans more than {_EXCEL_ROWS:,} rows or {limits.MAX_CELLS:,} cells.")
        yield Record(line, list(map(_text, row)))


def _filled(records: Iterable[Record]) -> Iterator[Record]:
    return (record for record in records if any(map(str.strip, record.cells)))


def _chosen(book: Any, name: str | None, path: Path) -> Any:
    if name is None:
        visible = [each for each in book.worksheets if each.sheet_state == "visible"]
        found = [each for each in visible if regular_rows(head_of(_filled(_rows(each, path))))] or visible[:1]
    else:
        found = [each for each in book.worksheets if each.title.casefold() == name.casefold()]
    if len(found) != 1:
        raise InputError(f"{path}: Choose a sheet with --sheet: {', '.join(map(repr, book.sheetnames))}.")
    return found[0]


class Sheet:
    """`hidden_lines` and `notes` are complete once all the records have been read."""

    def __init__(self, path: Path, name: str | None, transposed: bool) -> None:
        from openpyxl.reader.excel import ExcelReader

        from plmodels.formats.tables.markup import read_markup

        content = BytesIO(read_bytes(path))
        with _reading(path):
            if sum(part.file_size for part in ZipFile(content).infolist()) > limits.MAX_BYTES:
                raise too_large(path)
            with warnings.catch_warnings(action="ignore"):  # about styles and drawings, which do not matter
                reader = ExcelReader(content, read_only=True, data_only=True)
                reader.read()
            self._sheet = _chosen(reader.wb, name, path)
            self._markup: Markup = read_markup(reader, self._sheet.title)
        self._path = path
        # A hidden variable stays in the table, to be had by name. A hidden observation does not.
        self.hidden_columns = set() if transposed else self._markup.hidden_columns
        self._hidden_cases = self._markup.hidden_columns if transposed else set()
        self.hidden_lines: list[int] = []
        self._totals: list[int] = []

    def records(self) -> Iterator[Record]:
        markup = self._markup
        with _reading(self._path):
            for line, cells in _rows(self._sheet, self._path):
                for column in markup.uncalculated.get(line, ()):
                    cells[column] = UNCALCULATED
                if self._hidden_cases:
                    cells = [cell for column, cell in enumerate(cells) if column not in self._hidden_cases]
                if line in markup.totals:
                    self._totals.append(line)
                elif not any(map(str.strip, cells)):
                    continue
                elif line in markup.hidden_rows:
                    self.hidden_lines.append(line)
                else:
                    yield Record(line, cells)

    def notes(self) -> tuple[str, ...]:
        from openpyxl.utils import get_column_letter

        unhide = "hidden or filtered out. To use it, show it and save the workbook."
        left_out = (
            ("row", list(map(str, self._totals)), "a row of totals."),
            ("row", list(map(str, self.hidden_lines)), unhide),
            ("column", [get_column_letter(column + 1) for column in sorted(self._hidden_cases)], unhide),
        )
        return tuple(
            f"Left out {part} {listing(places)} of the sheet: it is {why}"
            for part, places, why in left_out
            if places
        )
