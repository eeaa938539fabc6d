"""A table in memory, and how a data frame or an array becomes one."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plmodels.aliases import Floats
from plmodels.errors import InputError, suggestion
from plmodels.tabular.cells import Cells, tidy
from plmodels.tabular.values import is_missing, missing_among, number_text

UNNAMED = "(unnamed)"  # a first column without a name, where pandas and R write the row names
_LEADING_ZERO = re.compile(r"0\d+")


@dataclass
class Table:
    source: str
    names: list[str]
    numbers: Floats  # NaN where a cell is missing or a word
    words: dict[int, np.ndarray] = field(default_factory=dict)  # "" where a cell is a number or empty
    # The text of other cells, where it may matter: numbers such as 007, and NA where there are no words.
    spelt: dict[int, np.ndarray] = field(default_factory=dict)
    lines: NDArray[np.intp] | None = None  # of each row in its file
    column_lines: dict[str, int] | None = None  # in their place, if the file was transposed
    declared: set[int] = field(default_factory=set)  # the columns that their source says are categories
    hidden: set[str] = field(default_factory=set)  # the columns that a workbook does not show
    hidden_lines: Sequence[int] = ()  # and the rows, which were not read
    notes: tuple[str, ...] = ()
    from_python: bool = False  # so advice cannot name the options for reading a file
    _meant: dict[int, set[str]] = field(default_factory=dict)

    @cached_property
    def places(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        folded: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            folded.setdefault(tidy(name).casefold(), []).append(column)
        return folded

    def find(self, name: str) -> int | None:
        """The column of that name or, failing that, the only one that differs just in letter case."""
        if name in self.places:
            return self.places[name]
        alike = self._folded.get(tidy(name).casefold(), [])
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> int:
        if (found := self.find(name)) is None:
            raise InputError(f"{self.source} has no column {name!r}.{suggestion(name, self.names)}")
        return found

    def labels(self, column: int) -> list[str]:
        """Every cell of a column as text."""
        numbers = self.numbers[:, column]
        labels = self.words[column].copy() if column in self.words else np.full(len(numbers), "", object)
        numeric = ~np.isnan(numbers)
        labels[numeric] = [number_text(number) for number in numbers[numeric].tolist()]
        if column in self.spelt:
            labels = np.where(self.spelt[column] == "", labels, self.spelt[column])
        return labels.tolist()

    def is_coded(self, column: int) -> bool:
        """Whether it has whole numbers with leading zeros, which makes all its cells text."""
        if not any(map(_LEADING_ZERO.fullmatch, set(self.spelt.get(column, ())))):
            return False
        numbers = self.numbers[:, column]  # among fractions and negative numbers, the zeros are only padding
        return column in self.words or not ((np.trunc(numbers) < numbers) | (numbers < 0)).any()

    def text_columns(self) -> set[int]:
        return {*self.words, *self.declared, *filter(self.is_coded, self.spelt)}

    def take_as_labels(self, column: int, words: Iterable[str]) -> None:
        """These words are labels in that column, even those such as NA. No other such word is."""
        self._meant[column] = set(filter(None, words))

    def take_as_written(self, columns: Iterable[int] = ()) -> None:
        """Only an empty cell is a gap in the declared columns, and in those of `columns` that have words."""
        for column in self.declared | (self.words.keys() & columns):
            self.take_as_labels(column, self.labels(column))

    def missing_words(self, column: int, words: Collection[str]) -> set[str]:
        """Those of a column's distinct words that mark a gap."""
        if column in self._meant:
            return set(filter(is_missing, words)) - self._meant[column]
        return missing_among(words)

    def rows(self, kept: Any) -> Table:
        return replace(
            self,
            numbers=self.numbers[kept],
            lines=None if self.lines is None else self.lines[kept],
            words={column: values[kept] for column, values in self.words.items()},
            spelt={column: values[kept] for column, values in self.spelt.items()},
        )

    def error(self, row: int, column: int, message: str) -> InputError:
        name = self.names[column]
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        if self.column_lines is not None:
            place = f"line {self.column_lines[name]}, observation {row % len(self.numbers) + 1}"
        return InputError(f"{self.source}, {place}, column {name!r}: {message}")


def has_text(X: Any) -> bool:
    """Whether it is a pandas frame with a column of text, categories, times or other objects."""
    return hasattr(X, "iloc") and X.ndim == 2 and any(dtype.kind in "OUMm" for dtype in set(X.dtypes))


def frame_table(X: Any, names: Sequence[str] = ()) -> Table:
    """A data frame or a matrix, with its text read as a file's would be. `names` replace its own."""
    import pandas as pd

    names = [tidy(str(name)) for name in (names if len(names) else X.columns)]
    source = "The data frame" if hasattr(X, "columns") else "X"
    if not hasattr(X, "iloc"):
        X = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else np.asanyarray(X)).infer_objects()
    numeric = np.array([dtype.kind in "iuf" for dtype in X.dtypes], bool)
    table = Table(source, names, np.empty(X.shape), from_python=True)
    table.numbers[:, numeric] = X.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    if X.size and not numeric.all():
        others, columns = X.iloc[:, ~numeric], (~numeric).nonzero()[0].tolist()
        cells = Cells(len(columns), None, range(len(columns)))
        cells.add([list(map(str, row)) for row in np.where(others.isna(), "", others.astype(object))])
        table.numbers[:, columns], words, spelt = cells.finish()
        table.words = {columns[place]: values for place, values in words.items()}
        table.spelt = {columns[place]: values for place, values in spelt.items()}
        table.declared = {j for j, dtype in enumerate(X.dtypes) if dtype.name == "category"}
    return table
