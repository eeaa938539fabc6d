"""Cells of text become one matrix of numbers, and the words of the columns that hold any.

The work goes by batches of rows and never column by column, so a wide table reads as fast as a tall one.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from plmodels.aliases import Floats
from plmodels.tabular.values import is_missing, parse_number, to_numbers

# Numbers that may be labels, and whose values would lose their spelling: 007, 17 digits, 1E5 and Inf.
_CODE = r"(?:0\d+|\d++(?:[eE]\d+|(?<=\d{16}))|(?i:inf(?:inity)?))"
_CODE_CELL = re.compile(rf"\s*{_CODE}\s*")
# 1.10 is far too common a way to write 1.1 to keep it everywhere.
_LABEL_CELL = re.compile(rf"\s*(?:{_CODE}|\d+\.\d*[1-9]0+)\s*")

Texts = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns, and what stands there


class Contents(NamedTuple):
    """As in `Table`."""

    numbers: Floats
    words: dict[int, np.ndarray]
    spelt: dict[int, np.ndarray]


def _may_hold_codes(lines: Iterable[str], delimiter: str) -> bool:
    opening = re.compile(rf'{re.escape(delimiter)}[ "]*+{_CODE}')
    return any(opening.search(delimiter + line) for line in lines)


def tidy(word: str) -> str:
    return normalize("NFC", word.strip())


class Cells:
    def __init__(self, width: int, mark: str | None, labelled: Iterable[int] = ()) -> None:
        """`labelled` columns are known to hold categories."""
        self.count = 0
        self._mark = mark
        self._wordy = np.zeros(width, bool)
        self._labelled = np.isin(np.arange(width), list(labelled))
        self._blocks: list[Floats] = []
        self._words: list[Texts] = []
        self._codes: list[Texts] = []

    def add(self, rows: Sequence[Sequence[str]]) -> None:
        cells = np.fromiter(chain.from_iterable(rows), object).reshape(len(rows), -1)
        self._keep_codes(lambda columns: cells[:, columns], _may_hold_codes(map("\0".join, rows), "\0"))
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
        whole = np.trunc(numbers[0]) == numbers[0]
        self._keep_codes(
            lambda columns: np.loadtxt(lines, object, usecols=columns.tolist(), **dialect),
            whole & (whole.any() and _may_hold_codes(lines, delimiter)),
        )
        rows, columns = np.repeat(np.arange(len(lines)), len(wordy)), np.tile(wordy, len(lines))
        self._add_block(numbers, rows, columns, numbers[rows, columns].astype(np.intp), distinct)
        return True

    def _keep_codes(self, cells_of: Callable[[np.ndarray], np.ndarray], suspect: np.ndarray | bool) -> None:
        """Note the spellings that matter, in the labelled columns and the `suspect` ones."""
        for chosen, pattern in (self._labelled, _LABEL_CELL), (suspect & ~self._labelled, _CODE_CELL):
            if len(columns := chosen.nonzero()[0]):
                cells = cells_of(columns)
                codes = set(filter(pattern.fullmatch, set(cells.flat)))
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

    def _by_column(self, texts: list[Texts]) -> dict[int, np.ndarray]:
        rows, columns, words = map(np.concatenate, zip(*texts, strict=True))
        present, places = np.unique(columns, return_inverse=True)
        grid = np.full((len(present), self.count), "", object)
        grid[places, rows] = words
        return dict(zip(present.tolist(), grid, strict=True))

    def _words_in(self, wanted: np.ndarray) -> list[Texts]:
        kept = (wanted[columns] for _, columns, _ in self._words)
        return [
            (rows[k], columns[k], words[k])
            for k, (rows, columns, words) in zip(kept, self._words, strict=True)
        ]

    def finish(self) -> Contents:
        numbers = np.concatenate(self._blocks)
        markers = self._words_in((self._labelled | np.isnan(np.fmax.reduce(numbers))) & ~self._wordy)
        return Contents(
            numbers, self._by_column(self._words_in(self._wordy)), self._by_column(markers + self._codes)
        )
