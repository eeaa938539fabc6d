"""Weka's ARFF files, dense or sparse, as tables."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from plmodels.errors import InputError
from plmodels.formats.text import read_text
from plmodels.tabular import limits
from plmodels.tabular.table import Table, frame_table

_WORD = r"""(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[^\s,{}'"]++)"""
_ATTRIBUTE = re.compile(
    rf"""@attribute\s+(?P<name>{_WORD})\s*
    (?: (?P<nominal>\{{\s*{_WORD}(?:\s*,\s*{_WORD})*+\s*\}})
      | (?P<number>numeric|real|integer)\b(?:\s*[\[(].*)?
      | string | date\b.* )
    \s*(?:%.*)?""",
    re.IGNORECASE | re.VERBOSE,
)
# The library's own messages fail on a value with a % in it.
_CAUSES = {
    "BadAttributeName": "An earlier attribute has this name. Rename one",
    "BadDataFormat": "This row does not have one value for each attribute",
    "BadLayout": "An ARFF file has @relation, each @attribute, @data, and then rows with commas between "
    "their values. A value with a space goes in quotes, and a row takes no weight",
    "BadNominalValue": "A value is not in its attribute's list. Add it there, or write ? if it is missing",
    "BadNumericalValue": "A numeric attribute has a value that is no number. Write ? if it is missing",
}


class _Lines:
    """A file's lines for liac-arff, counted so that an error has its place."""

    def __init__(self, text: str) -> None:
        self._text, self.number = text, 0

    def __iter__(self) -> Iterator[str]:
        for number, line in enumerate(map(str.strip, self._text.split("\n")), 1):
            self.number = number
            yield _plain_declaration(line) if line.startswith("@") else line


def _plain_declaration(line: str) -> str:
    """The library takes no tabs or dates, cuts 1.5 to 1 in an integer, and can hang on a faulty list."""
    if not line.lower().startswith("@attribute"):
        return "@relation data" if line.lower().startswith("@relation") else line
    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise ValueError(
            "An attribute has a name and then numeric, string, date or a list such as {low, 'very high'}"
        )
    return f"@attribute {match['name']} {match['nominal'] or ('numeric' if match['number'] else 'string')}"


def read_arff(path: Path, encoding: str | None) -> Table:
    import arff
    import pandas as pd

    lines, places = _Lines(read_text(path, encoding)), []
    rows: list[np.ndarray] = []
    try:
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        for row in content["data"]:
            limits.check_size(str(path), len(rows) + 1, len(row))
            rows.append(np.array(row, object))
            places.append(lines.number)
    except InputError:
        raise
    except (arff.ArffException, ValueError, csv.Error) as error:
        cause = _CAUSES.get(type(error).__name__) or error
        raise InputError(f"{path}, line {lines.number}: {cause}.") from None
    if not rows:
        raise InputError(f"{path} has no rows of data.")
    names, types = zip(*content["attributes"], strict=True)
    frame = pd.DataFrame(
        {
            place: values.astype(float) if kind == "NUMERIC" else values
            for place, (kind, values) in enumerate(zip(types, np.transpose(rows), strict=True))
        }
    )
    nominal = {place for place, kind in enumerate(types) if isinstance(kind, list)}
    table = frame_table(frame, names)
    return replace(table, source=str(path), lines=np.array(places), declared=nominal, from_python=False)
