"""The one way in which a user's rows are lined up: columns by name, and labelled rows in one order."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from plmodels import checks
from plmodels.aliases import Floats
from plmodels.checks import Numbered
from plmodels.errors import InputError, listing, suggestion
from plmodels.tabular.applying import columns_behind, encoded_rows
from plmodels.tabular.encoding import Encoded, Encoding
from plmodels.tabular.table import frame_table, has_text


def column_names(X: Any) -> list[str]:
    """A data frame's names; none for an array."""
    return list(map(str, getattr(X, "columns", ())))


def goes_by_name(X: Any, names: Sequence[str]) -> bool:
    """Columns go by position only where one side has no names: an array, or a frame with numbered columns."""
    own = column_names(X)
    if not own or set(names) <= set(own):
        return bool(own)
    numbered = own == list(map(str, range(len(own))))
    return not numbered and (not isinstance(names, Numbered) or not set(names).isdisjoint(own))


def refuse_repeats(X: Any, names: Sequence[str]) -> None:
    counts = Counter(column_names(X))
    if twice := [name for name in names if counts[name] > 1]:
        raise InputError(f"The data frame has more than one column {twice[0]!r}.", "X")


def in_order(X: Any, names: Sequence[str]) -> Any:
    """The named columns of a frame, in that order; anything else as it is."""
    if not goes_by_name(X, names):
        return X
    own = column_names(X)
    labels = dict(zip(own, X.columns, strict=True))
    if missing := [name for name in names if name not in labels]:
        hint = suggestion(missing[0], labels.keys() - set(names))
        raise InputError(f"The data frame has no column {listing(list(map(repr, missing)))}.{hint}", "X")
    refuse_repeats(X, names)
    return X if own == list(names) else X[[labels[name] for name in names]]


def frame_features(X: Any, encoding: Encoding, names: Sequence[str]) -> Floats:
    """The named features of a frame, which needs only the columns behind them."""
    refuse_repeats(X, columns_behind(encoding.select(names)))
    return encoded_rows(frame_table(X), encoding, names)


def _as_features(X: Any, names: Encoded) -> Any:
    """X may hold the features already, or the columns that they are made from."""
    encoding = names.encoding
    if goes_by_name(X, encoding.columns):
        own = set(column_names(X))
        fillable = encoding.imputes and own.issuperset(columns_behind(encoding.select(names)))
        return X if own.issuperset(names) and not fillable else frame_features(X, encoding, names)
    rows = X if hasattr(X, "shape") else np.array(X, dtype=object)
    if rows.shape[1:] != (len(encoding.columns),):
        return X
    table = frame_table(rows, encoding.columns)
    ready = len(names) == len(encoding.columns) and names != encoding.columns
    return X if ready and not (table.words or has_text(X)) else encoded_rows(table, encoding, names)


def new_rows(X: Any, names: Sequence[str], fewest_rows: int = 0) -> Floats:
    """A checked matrix with one column for each name."""
    if isinstance(names, Encoded):
        X = _as_features(X, names)
    rows = checks.matrix(in_order(X, names), names, fewest_rows)
    if rows.shape[1] != len(names):
        raise InputError(f"X has {rows.shape[1]} columns, and the model has {len(names)}.", "X")
    return rows


def row_labels(**parts: Any) -> Any:
    """The pandas index that the parts share, if any has one. The same labels in two orders are refused."""
    indexed = [(name, part.index) for name, part in parts.items() if hasattr(part, "iloc")]
    for name, index in indexed[1:]:
        first, labels = indexed[0]
        if len(index) == len(labels) and not index.equals(labels) and Counter(index) == Counter(labels):
            raise InputError(
                f"{name} has the rows of {first} in another order, by its index. "
                f"Put them in one order, or pass {name}.to_numpy() to pair them by position.",
                name,
            )
    return indexed[0][1] if indexed else None


def carried(setting: str, values: Floats, old: Sequence[str], new: Sequence[str]) -> Any:
    """A value for each feature, for the features of another frame."""
    if (values == values[0]).all():
        return values[0]
    if set(new) <= set(old):
        return np.array(list(map(dict(zip(old, values, strict=True)).get, new)))
    if len(new) == len(old) and all(
        mine == its or its not in old for mine, its in zip(old, new, strict=True)
    ):
        return values  # the columns were renamed
    raise InputError(f"The new X has other columns, so give {setting} again.", setting)
