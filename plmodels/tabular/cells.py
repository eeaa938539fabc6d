"""Cells of text become one matrix of numbers, and the words of the columns that hold any.

The work goes by batches of rows and never column by column, so a wide table reads as fast as a tall one.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from plmodels.aliases import Floats
from plmodels.tabular.values import is_missing, parse_number, to_numbers

# A whole number that may be a code, and whose value would lose its leading zeros or its last digits.
_CODE = r"(?:0\d|\d{16})\d*"
_CODE_CELL = re.compile(rf"\s*{_CODE}\s*")

Texts = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns, and what stands there


class Contents(NamedTuple):
    """As in `Table`."""

    numbers: Floats
    words: dict[int, np.ndarray]
    spelt: dict[int, np.ndarray]


def _may_hold_codes(lines: Iterable[str], delimiter: str) -> bool:
    opening = re.compile(rf'{re.escape(delimiter)}[ "]*{_CODE}')
    return any(opening.search(delimiter + line) for line in lines)


def tidy(word: str) -> str:
    return normalize("NFC", word.strip())


class Cells:
    def __init__(self, width: int, mark: str | None) -> None:
        self.count = 0
        self._mark = mark
        self._wordy = np.zeros(width, bool)
        self._blocks: list[Floats] = []
        self._words: list[Texts] = []
        self._codes: list[Texts] = []

    def add(self, rows: Sequence[Sequence[str]]) -> None:
        cells = np.fromiter(chain.from_iterable(rows), object).reshape(len(rows), -1)
        if _may_hold_codes(map("\0".join, rows), "\0"):
            self._keep_codes(cells, np.arange(cells.shape[1]))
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
        dialect: dict[str, Any] = {"delimiter": delimiter, "quotechar": '"', "comments": None, "ndmin": 2}
        try:
            numbers = np.loadtxt(lines, converters=converters, **dialect)
        except ValueError:
            return False
        odd = any(
            (word.startswith(" ") and '"' in word) or len(word) > csv.field_size_limit() for word in distinct
        )
        if numbers.shape != (len(lines), len(self._wordy)) or odd:
            return False
        whole = (np.trunc(numbers[0]) == numbers[0]).nonzero()[0]
        if len(whole) and _may_hold_codes(lines, delimiter):
            self._keep_codes(np.loadtxt(lines, object, usecols=whole.tolist(), **dialect), whole)
        rows, columns = np.repeat(np.arange(len(lines)), len(wordy)), np.tile(wordy, len(lines))
        self._add_block(numbers, rows, columns, numbers[rows, columns].astype(np.intp), distinct)
        return True

    def _keep_codes(self, cells: np.ndarray, columns: np.ndarray) -> None:
        codes = set(filter(_CODE_CELL.fullmatch, set(cells.flat)))
        found = np.fromiter(map(codes.__contains__, cells.flat), bool).reshape(cells.shape)
        rows, places = found.nonzero()
        texts = np.fromiter(map(str.strip, cells[found]), object)
        self._codes.append((rows + self.count, columns[places], texts))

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

    def _by_column(self, texts: list[Texts], wanted: np.ndarray) -> dict[int, np.ndarray]:
        if not texts:
            return {}
        rows, columns, words = map(np.concatenate, zip(*texts, strict=True))
        kept = wanted[columns]
        present, places = np.unique(columns[kept], return_inverse=True)
        grid = np.full((len(present), self.count), "", object)
        grid[places, rows[kept]] = words[kept]
        return dict(zip(present.tolist(), grid, strict=True))

    def finish(self) -> Contents:
        numbers = np.concatenate(self._blocks)
        spelt = self._by_column(self._words, np.isnan(np.fmax.reduce(numbers)) & ~self._wordy)
        if self._codes:  # among fractions and negative numbers, leading zeros are only padding
            quantities = ((np.trunc(numbers) < numbers) | (numbers < 0)).any(axis=0) & ~self._wordy
            spelt |= self._by_column(self._codes, ~quantities)
        return Contents(numbers, self._by_column(self._words, self._wordy), spelt)
