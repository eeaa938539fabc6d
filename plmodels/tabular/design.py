"""The columns that a model is fitted on, before their missing values are filled in."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plmodels import checks
from plmodels.errors import InputError, listing
from plmodels.tabular import columns
from plmodels.tabular.encoding import Encoding
from plmodels.tabular.table import Table, frame_table, has_text


@dataclass(frozen=True, eq=False)
class Design:
    """`Problem` takes this as X and fits the medians itself, since they depend on its weights."""

    table: Table
    encoding: Encoding

    @classmethod
    def of(cls, X: Any, names: Sequence[str], impute: bool) -> Self:
        """From a data frame or a matrix. Every numeric column is fitted, whatever its name."""
        if not (text := has_text(X)):
            X = checks.matrix(X, names, allow_missing=True)
        elif not len(X):
            raise InputError(f"X must be a table with rows and columns; its shape is {X.shape}.", "X")
        names = checks.names("feature_names", names, X.shape[1], "x")
        table = frame_table(X, names)
        literal = {j for j, dtype in enumerate(X.dtypes) if dtype.name == "category"} if text else set()
        inputs = _without_identifiers(table, literal)
        for column in sorted(table.words.keys() & set(inputs) - literal):
            columns.check_labels(table, column)
            columns.check_level_count(table, column)
        columns.complete_rows(table, inputs, False, literal, predictors=inputs, impute=impute)
        categories = [column for column in inputs if column in table.words or column in literal]
        encoding = Encoding.learn(table, inputs, categories, 1, None, impute=impute, literal=literal)
        if isinstance(names, checks.Numbered):
            encoding = replace(encoding, columns=checks.Numbered(encoding.columns))
        return cls(table, encoding)


def _without_identifiers(table: Table, literal: set[int]) -> list[int]:
    identifiers = [j for j in columns.identifiers(table) if j in table.words and j not in literal]
    inputs = np.delete(np.arange(len(table.names)), identifiers).tolist()
    names = listing([repr(table.names[column]) for column in identifiers], 10)
    advice = f"To fit it, {columns.as_category(table, identifiers[0])}" if identifiers else ""
    if not inputs:
        raise InputError(f"{table.source} has only {names}, which looks like an identifier. {advice}", "X")
    if identifiers:
        warnings.warn(f"Left out column {names}: it looks like an identifier. {advice}", stacklevel=2)
    return inputs
