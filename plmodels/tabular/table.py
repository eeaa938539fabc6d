"""A table in memory, and how a data frame or an array becomes one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plmodels.aliases import Floats
from plmodels.errors import InputError, suggestion
from plmodels.tabular.cells import Cells, tidy
from plmodels.tabular.values import number_text

UNNAMED = "(unnamed)"  # a first column without a name, where pandas and R write the row names


@dataclass
class Table:
    source: str
    names: list[str]
    numbers: Floats  # NaN where a cell is missing or a word
    lines: NDArray[np.intp] | None = None
    words: dict[int, np.ndarray] = field(default_factory=dict)  # "" where a cell is a number or empty
    from_python: bool = False  # so advice cannot name the options for reading a file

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
        return labels.tolist()

    def rows(self, kept: Any) -> Table:
        words = {column: values[kept] for column, values in self.words.items()}
        lines = None if self.lines is None else self.lines[kept]
        return replace(self, numbers=self.numbers[kept], lines=lines, words=words)

    def error(self, row: int, column: int, message: str) -> InputError:
        line = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return InputError(f"{self.source}, {line}, column {self.names[column]!r}: {message}")


def has_text(X: Any) -> bool:
    """Whether it is a pandas frame with a column of text, categories or other objects."""
    return hasattr(X, "iloc") and X.ndim == 2 and any(dtype.kind == "O" for dtype in set(X.dtypes))


def frame_table(X: Any, names: Sequence[str] = ()) -> Table:
    """A data frame or a matrix, with its text read as a file's would be. `names` replace its own."""
    import pandas as pd

    names = [tidy(str(name)) for name in (names if len(names) else X.columns)]
    source = "The data frame" if hasattr(X, "columns") else "X"
    if not hasattr(X, "iloc"):
        X = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else np.asanyarray(X)).infer_objects()
    numeric = np.array([dtype.kind in "iuf" for dtype in X.dtypes], bool)
    numbers, words = np.empty(X.shape), {}
    numbers[:, numeric] = X.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    if X.size and not numeric.all():
        others, columns = X.iloc[:, ~numeric], (~numeric).nonzero()[0].tolist()
        cells = Cells(len(columns), None)
        cells.add(np.where(others.isna(), "", others.astype(object).to_numpy().astype(str)).tolist())
        numbers[:, columns], found = cells.finish()
        words = {columns[place]: values for place, values in found.items()}
    return Table(source, names, numbers, None, words, from_python=True)
