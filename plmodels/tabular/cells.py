"""Cells of text become one matrix of numbers, and the words of the columns that hold any.

The work goes by batches of rows and never column by column, so a wide table reads as fast as a tall one.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count
from typing import Any
from unicodedata import normalize

import numpy as np

from plmodels.aliases import Floats
from plmodels.tabular.values import is_missing, parse_number, to_numbers


def tidy(word: str) -> str:
    return normalize("NFC", word.strip())


class Cells:
    def __init__(self, width: int, mark: str | None) -> None:
        self.count = 0
        self._mark = mark
        self._wordy = np.zeros(width, bool)
        self._blocks: list[Floats] = []
        self._words: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # rows, columns, words

    def add(self, rows: list[list[str]]) -> None:
        cells = np.fromiter(chain.from_iterable(rows), object).reshape(len(rows), -1)
        plain = cells[:, ~self._wordy].ravel().tolist()
        if self._mark == "," and plain:  # a point then groups thousands, which is for `parse_number` to check
            plain = "\0".join(plain).replace(".", "_").replace(",", ".").split("\0")
        numbers = np.full(cells.shape, np.nan)
        numbers[:, ~self._wordy] = to_numbers(plain).reshape(len(rows), -1)
        at_rows, at_columns = np.isnan(numbers).nonzero()
        distinct: defaultdict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(distinct.__getitem__, cells[at_rows, at_columns].tolist()), np.intp)
        self._add_block(numbers, at_rows, at_columns, codes, distinct)

    def add_lines(self, lines: list[str], delimiter: str) -> bool:
        """Add rows at C speed, if each is one line with plain numbers wherever no word has been met."""
        if self._mark == "," or delimiter == " " or lines[-1].count('"') % 2:
            return False
        wordy = self._wordy.nonzero()[0]
        distinct: defaultdict[str, int] = defaultdict(count().__next__)
        converters: dict[Any, Any] = dict.fromkeys(wordy.tolist(), distinct.__getitem__)
        try:
            numbers = np.loadtxt(
                lines, delimiter=delimiter, quotechar='"', comments=None, converters=converters, ndmin=2
            )
        except ValueError:
            return False
        padded_quote = any(word.startswith(" ") and '"' in word for word in distinct)
        if numbers.shape != (len(lines), len(self._wordy)) or padded_quote:
            return False
        rows, columns = np.repeat(np.arange(len(lines)), len(wordy)), np.tile(wordy, len(lines))
        self._add_block(numbers, rows, columns, numbers[rows, columns].astype(np.intp), distinct)
        return True

    def _add_block(
        self,
        numbers: Floats,
        rows: np.ndarray,
        columns: np.ndarray,
        codes: np.ndarray,
        distinct: Iterable[str],
    ) -> None:
        """Settle the cells at (rows, columns), whose texts are `distinct` at `codes`."""
        values = np.array([parse_number(cell, self._mark) for cell in distinct], float)
        words = np.array([tidy(cell) for cell in distinct], object)
        numbers[rows, columns] = values[codes]
        text = np.isnan(values)
        real = text & ~np.array([is_missing(word) for word in words], bool)
        self._wordy[columns[real[codes]]] = True
        kept = (text & (words != ""))[codes]
        self._words.append((rows[kept] + self.count, columns[kept], words[codes[kept]]))
        self._blocks.append(numbers)
        self.count += len(numbers)

    def finish(self) -> tuple[Floats, dict[int, np.ndarray]]:
        rows, columns, words = map(np.concatenate, zip(*self._words, strict=True))
        wordy = self._wordy.nonzero()[0]
        grid = np.full((len(wordy), self.count), "", object)
        kept = self._wordy[columns]
        grid[np.searchsorted(wordy, columns[kept]), rows[kept]] = words[kept]
        return np.concatenate(self._blocks), dict(zip(wordy.tolist(), grid, strict=True))
