"""A last row that sums up a table, and is no observation."""

import numpy as np

from plmodels.tabular.table import Table

_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
_ROWS_TO_SUSPECT_SUMS = 5


def _refuse_summary_row(table: Table) -> None:
    for column, words in table.words.items():
        last = words[-1]
        leads = column == 0 or np.isnan(table.numbers[-1, 0])
        if leads and last.casefold().rstrip(":") in _SUMMARIES and (words == last).sum() == 1:
            raise table.error(
                -1, column, f"{last!r} looks like a summary row, not an observation. Remove it."
            )


def _refuse_row_of_sums(table: Table) -> None:
    """A last row that is the sum of the others wherever it has a number, and so needs no label."""
    filled = np.isfinite(table.numbers[-1]).nonzero()[0]
    if len(filled) < 2 or len(table.numbers) <= _ROWS_TO_SUSPECT_SUMS:
        return
    for column in filled:
        above = table.numbers[:-1, column]
        with np.errstate(all="ignore"):
            total, size = np.nansum(above), np.nansum(np.abs(above))
            if np.count_nonzero(above) < 2 or not abs(table.numbers[-1, column] - total) <= 1e-9 * size < abs(
                total
            ):
                return
    raise table.error(
        -1, filled[0], "This row holds the sums of the others, so it is no observation. Remove it."
    )


def refuse_totals(table: Table) -> None:
    _refuse_summary_row(table)
    _refuse_row_of_sums(table)
