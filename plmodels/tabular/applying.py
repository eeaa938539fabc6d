"""A known encoding, applied to rows that it was not learnt from."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from plmodels.aliases import Floats, Mask
from plmodels.errors import InputError, listing, suggestion
from plmodels.tabular import columns
from plmodels.tabular.encoding import Encoding, Feature
from plmodels.tabular.table import Table
from plmodels.tabular.values import is_missing


def columns_behind(features: Iterable[Feature]) -> list[str]:
    return list(dict.fromkeys(factor.column for feature in features for factor in feature.factors))


def _read_as_numbers(table: Table, column: int) -> None:
    """True and false are 1 and 0, as they are in a numeric frame. Any other word is refused."""
    words = np.char.lower(table.words[column].astype(str))
    if not all(word in ("true", "false") or is_missing(word) for word in set(words.tolist())):
        raise columns.not_a_number(table, column)
    table.numbers[words == "true", column], table.numbers[words == "false", column] = 1.0, 0.0
    del table.words[column]


def _literal_columns(table: Table, encoding: Encoding, names: Iterable[str]) -> list[int]:
    """Those in which a word such as NA was learnt as a label."""
    return [table.column(name) for name in names if any(map(is_missing, encoding.levels.get(name, ())))]


def usable_rows(
    table: Table,
    encoding: Encoding,
    features: Sequence[Feature],
    drop_missing: bool = False,
    required: Sequence[int] = (),
) -> Mask:
    """The rows that give these features, and have a value in each `required` column."""
    needed = {name: table.column(name) for name in columns_behind(features)}
    for name, column in needed.items():
        if column in table.words and name not in encoding.levels:
            _read_as_numbers(table, column)
    return columns.complete_rows(
        table,
        sorted({*needed.values(), *required}),
        drop_missing,
        _literal_columns(table, encoding, needed),
        impute=encoding.imputes,
        predictors=needed.values(),
        fitted=True,
    )


def filled_note(table: Table, encoding: Encoding, features: Sequence[Feature]) -> list[str]:
    names = columns_behind(features)
    return columns.filled_note(
        table, list(map(table.column, names)), _literal_columns(table, encoding, names)
    )


def unseen_notes(table: Table, encoding: Encoding, features: Sequence[Feature]) -> list[str]:
    notes = []
    for name in filter(encoding.levels.__contains__, columns_behind(features)):
        levels = encoding.levels[name]
        known = set(levels)
        if unseen := Counter(label for label in encoding.levels_of(table, name) if label not in known):
            effect = f"count as {levels[0]!r}" if len(levels) == 2 else "get no level's effect"
            notes.append(
                f"Column {name!r}: the model has not seen {listing(list(map(repr, unseen)))}, so "
                f"{unseen.total()} row(s) {effect}.{suggestion(next(iter(unseen)), levels)}"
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
