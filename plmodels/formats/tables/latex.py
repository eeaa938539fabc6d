"""A table for a paper."""

from collections.abc import Sequence

from tabulate import tabulate

from plmodels.aliases import FilePath
from plmodels.formats.atomic import replacing
from plmodels.formats.prose import in_latex


def write_latex(path: FilePath, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A `tabular` that needs no package, with figures to the right."""
    sides = [
        "left" if any(each.strip("-+.e0123456789") for each in column) else "right"
        for column in zip(*rows, strict=True)
    ]
    cells = [list(map(in_latex, row)) for row in rows]
    text = tabulate(cells, list(map(in_latex, header)), "latex_raw", disable_numparse=True, colalign=sides)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")
