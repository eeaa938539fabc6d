"""What a sheet says beside its values: what is hidden, totalled or not yet calculated.

openpyxl gives these only for a workbook that it holds whole, and never a formula together with its value.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse

from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries

_EXCEL_COLUMNS = 1 << 14
_TRUE = ("1", "true")
_TOTAL = re.compile(r"(?:SUM\(|AVERAGE\(|SUBTOTAL\(\d+, ?)\$?([A-Z]+)\$?\d+:\$?\1\$?(\d+)\)", re.IGNORECASE)


@dataclass
class Markup:
    """Rows count from 1, as lines do, and columns from 0."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    totals: set[int] = field(default_factory=set)
    uncalculated: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))  # columns, by row


def _is_hidden(element: Element, size: str) -> bool:
    return element.get("hidden") in _TRUE or float(element.get(size, 1)) == 0


def _formulas(row: Element) -> list[tuple[int, Element]]:
    if row.find("{*}c/{*}f") is None:
        return []
    found, column = [], -1
    for cell in row:
        column = coordinate_to_tuple(place)[1] - 1 if (place := cell.get("r")) else column + 1
        if cell.find("{*}f") is not None:
            found.append((column, cell))
    return found


def _is_total(row: Element, line: int, formulas: list[tuple[int, Element]]) -> bool:
    """Whether a cell sums up those above it, and no number in the row was typed in."""
    matches = ((column, _TOTAL.fullmatch(cell.findtext("{*}f", ""))) for column, cell in formulas)
    return any(
        match and match[1].upper() == get_column_letter(column + 1) and int(match[2]) < line
        for column, match in matches
    ) and not any(
        cell.get("t", "n") == "n" and cell.findtext("{*}v") and cell.find("{*}f") is None for cell in row
    )


def _table_totals(archive: Any, part: str) -> set[int]:
    """The totals rows of the sheet's Excel tables."""
    rows: set[int] = set()
    if (relations := get_rels_path(part)) in archive.namelist():
        for relation in get_dependents(archive, relations):
            if relation.Type.endswith("/table"):
                table = fromstring(archive.read(relation.target))
                if int(table.get("totalsRowCount", 0)):
                    rows.add(range_boundaries(table.attrib["ref"])[3])
    return rows


def read_markup(reader: Any, title: str) -> Markup:
    """For the sheet of that title, in a workbook that openpyxl's `ExcelReader` has read."""
    archive = reader.archive
    part = next(relation.target for sheet, relation in reader.parser.find_sheets() if sheet.name == title)
    markup = Markup(totals=_table_totals(archive, part))
    zeros: dict[int, list[int]] = defaultdict(list)  # the lines where a column's formulas give 0
    calculated: set[int] = set()
    line = 0
    for _, element in iterparse(archive.open(part)):
        if element.tag.endswith("}col") and _is_hidden(element, "width"):
            last = min(int(element.attrib["max"]), _EXCEL_COLUMNS)
            markup.hidden_columns.update(range(max(int(element.attrib["min"]) - 1, 0), last))
        elif element.tag.endswith("}row"):
            line = int(float(element.get("r", line + 1)))
            if _is_hidden(element, "ht"):
                markup.hidden_rows.add(line)
            formulas = _formulas(element)
            if _is_total(element, line, formulas):
                markup.totals.add(line)
            for column, cell in formulas if line not in markup.totals else ():
                if (value := cell.findtext("{*}v")) == "0":
                    zeros[column].append(line)
                elif value or cell.get("t") in ("str", "inlineStr"):
                    calculated.add(column)
                else:
                    markup.uncalculated[line].append(column)
            element.clear()
    # Programs that cannot calculate write 0 for each formula, and ask for a calculation on opening.
    calculation = fromstring(archive.read(reader.parser.workbook_part_name)).find("{*}calcPr")
    if calculation is not None and calculation.get("fullCalcOnLoad") in _TRUE:
        for column in zeros.keys() - calculated:
            for line in zeros[column]:
                markup.uncalculated[line].append(column)
    return markup
