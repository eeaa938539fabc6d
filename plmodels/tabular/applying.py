"""A known encoding, applied to rows that it was not learnt from."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from plmodels.aliases import Floats, Mask
from plmodels.errors import InputError, listing, suggestion
from plmodels.tabular import columns
from plmodels.tabular.encoding import MISSING, Encoding, Feature
from plmodels.tabular.table import Table
from plmodels.tabular.values import is_missing


def columns_behind(features: Iterable[Feature]) -> list[str]:
    return list(dict.fromkeys(factor.column for feature in features for factor in feature.factors))


def _read_as_numbers(table: Table, column: int) -> None:
    """True and false are 1 and 0, as they are in a numeric frame. Any other word is refused."""
    words = np.array([word.lower() for word in table.words[column]], object)
    if not all(word in ("true", "false") or is_missing(word) for word in set(words)):
        raise columns.not_a_number(table, column, " The model was fitted on numbers in this column.")
    table.numbers[words == "true", column], table.numbers[words == "false", column] = 1.0, 0.0
    del table.words[column]


def usable_rows(
    table: Table,
    encoding: Encoding,
    features: Sequence[Feature],
    drop_missing: bool = False,
    required: Sequence[int] = (),
) -> Mask:
    """The rows that give these features, and have a value in each `required` column."""
    needed = {name: table.column(name) for name in columns_behind(features)}
    columns.check_formulas(table, {*needed.values(), *required})
    for name, column in needed.items():
        if name in encoding.levels:
            table.take_as_labels(column, encoding.levels[name])
        elif column in table.words:
            _read_as_numbers(table, column)
    return columns.complete_rows(
        table,
        sorted({*needed.values(), *required}),
        drop_missing,
        impute=encoding.imputes,
        predictors=needed.values(),
        fitted=True,
        labelled=[column for name, column in needed.items() if name in encoding.levels],
    )


def filled_note(table: Table, features: Sequence[Feature]) -> list[str]:
    return columns.filled_note(table, list(map(table.column, columns_behind(features))))


def unseen_notes(table: Table, encoding: Encoding, features: Sequence[Feature]) -> list[str]:
    notes = []
    for name in filter(encoding.levels.__contains__, columns_behind(features)):
        levels = encoding.levels[name]
        known = set(levels)
        if unseen := Counter(label for label in encoding.levels_of(table, name) if label not in known):
            effect = f"count as {levels[0]!r}" if len(levels) == 2 else "get no level's effect"
            hint = suggestion(next(iter(unseen)), levels)
            if MISSING in unseen and table.from_python and not known.isdisjoint(("None", "NA")):
                hint = columns.PANDAS_GAPS
            notes.append(
                f"Column {name!r}: the model has not seen {listing(list(map(repr, unseen)))}, so "
                f"{unseen.total()} row(s) {effect}.{hint}"
            )
    return notes


def finite_features(table: Table, encoding: Encoding, features: Sequence[Feature]) -> Floats:
    if not np.isfinite(X := encoding.apply(table, features)).all():
        raise InputError("The new rows have values so large that their powers or products overflow.")
    return X


def encoded_rows(table: Table, encoding: Encoding, names: Iterable[str]) -> Floats:
    """The named features of every row, with a warning for categories that the model has not seen."""
    features = encoding.select(names)
    usable_rows(table, encoding, features)
    for note in unseen_notes(table, encoding, features):
        warnings.warn(note, stacklevel=2)
    return finite_features(table, encoding, features)
