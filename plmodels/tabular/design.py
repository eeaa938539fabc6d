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
        if not has_text(X):
            if hasattr(X, "iloc") and X.ndim == 2 and all(dtype.kind in "biuf" for dtype in X.dtypes):
                X = X.to_numpy(float, na_value=np.nan)  # NumPy makes nothing of pandas' own NA
            X = checks.matrix(X, names, allow_missing=True)
        elif not len(X):
            raise InputError(f"X must be a table with rows and columns; its shape is {X.shape}.", "X")
        names = checks.names("feature_names", names, X.shape[1], "x")
        table = frame_table(X, names)
        table.take_as_written()
        inputs = _without_identifiers(table)
        categories = sorted(table.text_columns().intersection(inputs))
        columns.check_formulas(table, inputs)
        for column in sorted(set(categories) - table.declared):
            columns.check_labels(table, column)
            columns.check_level_count(table, column)
        columns.complete_rows(table, inputs, False, predictors=inputs, impute=impute)
        encoding = Encoding.learn(table, inputs, categories, 1, None, impute=impute)
        if isinstance(names, checks.Numbered):
            encoding = replace(encoding, columns=checks.Numbered(encoding.columns))
        return cls(table, encoding)


def _without_identifiers(table: Table) -> list[int]:
    identifiers = sorted(table.text_columns().intersection(columns.identifiers(table)) - table.declared)
    inputs = np.delete(np.arange(len(table.names)), identifiers).tolist()
    names = listing([repr(table.names[column]) for column in identifiers], 10)
    advice = f"To fit it, {columns.as_category(table, identifiers[0])}" if identifiers else ""
    advice += columns.as_numbers(table, identifiers)
    if not inputs:
        raise InputError(f"{table.source} has only {names}, which looks like an identifier. {advice}", "X")
    if identifiers:
        warnings.warn(f"Left out column {names}: it looks like an identifier. {advice}", stacklevel=2)
    return inputs
