"""CSV output that a spreadsheet opens as data."""

import csv
import math
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from plmodels.aliases import FilePath
from plmodels.formats.atomic import replacing
from plmodels.tabular.values import to_number

_FORMULA_STARTS = ("=", "+", "-", "@")


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    formula = (
        text.startswith(_FORMULA_STARTS) and text not in ("+", "-") and not math.isfinite(to_number(text))
    )
    return "'" + value if formula else value


def write_csv(path: FilePath | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write to the file, or with None to standard output."""
    records = (map(_inert, row) for row in chain([header], rows))
    if path is None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(records)
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(records)
