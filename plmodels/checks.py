"""Turn what a user passed into clean values, or say what is wrong with it."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from plmodels import matrices
from plmodels.aliases import Floats
from plmodels.errors import InputError, suggestion

# Squares and sums of squares of larger values overflow.
_LARGEST_OFFSET = 100.0
LARGEST_VALUE = 1e100
_MOST_KEPT = 10_000  # made-up names: spelling them is a large part of a small solve


class CleanNames(tuple[str, ...]):
    """Names whose type says where they come from, and which are therefore passed on as they are."""


class Numbered(CleanNames):
    """Names that were made up, as the user gave none."""


def number(
    setting: str,
    value: Any,
    spoken: str | None = None,
    /,
    *,
    least: float = -math.inf,
    most: float = math.inf,
    above: float = -math.inf,
    below: float = math.inf,
) -> float:
    try:
        result = float(value)
    except TypeError, ValueError:
        result = math.nan
    if least <= result <= most and above < result < below:
        return result
    limits = {"at least": least, "above": above, "at most": most, "below": below}
    wanted = " and ".join(f"{words} {limit:g}" for words, limit in limits.items() if math.isfinite(limit))
    raise InputError(f"{spoken or setting} must be a finite number, {wanted}; got {value}.", setting)


def count(setting: str, value: Any) -> int | None:
    if value is None:
        return None
    result = number(setting, value, least=0)
    if result % 1:
        raise InputError(f"{setting} must be a whole number; got {value}.", setting)
    return int(result)


def flag(setting: str, value: Any) -> bool:
    if value not in (0, 1):
        raise InputError(f"{setting} must be true or false; got {value!r}.", setting)
    return bool(value)


def is_masked(values: Any) -> bool:
    """NumPy's conversions drop a mask, and would hand on whatever lies under it."""
    return isinstance(values, np.ndarray) and bool(np.any(getattr(values, "mask", False)))


def _floats(setting: str, values: Any) -> Floats:
    try:
        if np.iscomplexobj(values):
            raise ValueError("complex numbers are not supported")
        # A frame's own conversion knows that pandas' NA is a missing number.
        result = (
            values.to_numpy(float, na_value=np.nan)
            if hasattr(values, "iloc")
            else np.asarray(values, dtype=float)
        )
        return np.where(values.mask, np.nan, result) if is_masked(values) else result
    except (TypeError, ValueError) as error:
        raise InputError(f"{setting} must hold numbers only: {error}.", setting) from None


def _refuse_cells(values: Any, bad: np.ndarray, columns: Sequence[Any]) -> None:
    """`bad` has a (row, column) for each."""
    if len(bad):
        row, column = min(bad.tolist())
        advice = " A fit with impute=True fills in missing ones." * bool(np.isnan(values[row, column]))
        name = repr(str(columns[column])) if len(columns) == values.shape[1] else column + 1
        raise InputError(
            f"X has {len(bad)} missing, infinite or huge value(s); "
            f"the first is {values[row, column]} in row {row + 1}, column {name}.{advice}",
            "X",
        )


def _sparse(X: Any, columns: Sequence[Any]) -> Any:
    if np.iscomplexobj(X):
        raise InputError("X must hold numbers only: complex numbers are not supported.", "X")
    values = matrices.by_column(X)
    if (bad := ~(np.abs(values.data) < LARGEST_VALUE)).any():
        _refuse_cells(values, np.column_stack((values.indices, matrices.cell_columns(values)))[bad], columns)
    return values


def matrix(X: Any, columns: Sequence[Any], fewest_rows: int = 1, allow_missing: bool = False) -> Floats:
    """A large sparse matrix stays sparse."""
    if matrices.stays_sparse(X):
        return _sparse(X, columns)
    values = _floats("X", matrices.dense(X))
    if values.ndim != 2 or len(values) < fewest_rows or not values.shape[1]:
        raise InputError(f"X must be a table with rows and columns; its shape is {values.shape}.", "X")
    if len(values) and not -LARGEST_VALUE < values.min() <= values.max() < LARGEST_VALUE:
        bad = np.argwhere(
            np.abs(values) >= LARGEST_VALUE if allow_missing else ~(np.abs(values) < LARGEST_VALUE)
        )
        _refuse_cells(values, bad, columns)
    return values


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value
        return True


def response(y: Any, n: int) -> np.ndarray:
    values = np.asarray(y)
    if values.shape not in ((n,), (n, 1)):
        raise InputError(f"y must hold one value for each of the {n} rows; its shape is {values.shape}.", "y")
    values = values.reshape(n)
    missing = np.zeros(n, dtype=bool)
    if values.dtype.kind == "O":
        missing = np.array([_is_missing(value) for value in values])
        values = np.array(values.tolist())
    if values.dtype.kind == "f":
        missing = ~(np.abs(values, dtype=float) < LARGEST_VALUE)
    if is_masked(y):
        missing = missing | y.mask.reshape(n)
    if missing.any():
        raise InputError(
            f"y has {missing.sum()} missing or infinite value(s), first in row {missing.argmax() + 1}.",
            "y",
        )
    if values.dtype.kind not in "biufUS":
        raise InputError(f"y must hold numbers or text, not {values.dtype}.", "y")
    return values


@lru_cache(maxsize=16)
def _numbered(prefix: str, length: int) -> Numbered:
    return Numbered([f"{prefix}{position}" for position in range(1, length + 1)])


def names(setting: str, given: Sequence[Any], length: int, prefix: str) -> tuple[str, ...]:
    if not len(given):
        return (_numbered if length <= _MOST_KEPT else _numbered.__wrapped__)(prefix, length)
    result = given if isinstance(given, CleanNames) else tuple(map(str, given))
    if len(result) != length:
        raise InputError(f"{setting} must hold {length} names, not {len(result)}.", setting)
    if len(set(result)) < length:
        raise InputError(f"{setting} holds {Counter(result).most_common(1)[0][0]!r} more than once.", setting)
    return result


def _vector(setting: str, values: Any, length: int, default: float) -> Floats:
    if values is None:
        return np.full(length, default)
    result = _floats(setting, values)
    if result.shape not in ((), (length,)):
        raise InputError(f"{setting} must hold {length} values; its shape is {result.shape}.", setting)
    if np.isnan(result).any():
        raise InputError(f"{setting} has a missing value.", setting)
    return np.full(length, result)


def nonnegative(setting: str, values: Floats) -> Floats:
    if not 0 <= values.min() <= values.max() < LARGEST_VALUE:
        raise InputError(f"Every value of {setting} must be finite and at least 0.", setting)
    return values


def weights(values: Any, n: int) -> Floats:
    result = nonnegative("weight", _vector("weight", values, n, 1.0))
    if not result.any():
        raise InputError("Every weight is zero, which leaves no rows.", "weight")
    return result


def offsets(values: Any, n: int) -> Floats:
    result = _vector("offset", values, n, 0.0)
    if (largest := np.abs(result).max(initial=0.0)) > _LARGEST_OFFSET:
        message = (
            f"An offset is the logarithm of an exposure, so {largest:g} is too large. Take its log first."
        )
        raise InputError(message, "offset")
    return result


def per_feature(setting: str, values: Any, features: Sequence[str], default: float) -> Floats:
    """One number for all, one for each, or a mapping (a dict, a pandas Series) from some features' names."""
    if hasattr(values, "items"):
        given = {str(name): value for name, value in values.items()}
        for name in sorted(given.keys() - set(features)):
            raise InputError(f"{setting} names no feature {name!r}.{suggestion(name, features)}", setting)
        values = [given.get(name, default) for name in features]
    return _vector(setting, values, len(features), default)


def ordered(lower: Floats, upper: Floats, features: Sequence[str]) -> None:
    empty = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
    if empty.any():
        j = int(empty.argmax())
        raise InputError(
            f"{features[j]!r} has lower bound {lower[j]:g} and upper bound {upper[j]:g}.", "lower"
        )


def sequence(setting: str, values: Any) -> Floats:
    result = _floats(setting, values).ravel()
    return nonnegative(setting, result) if len(result) else result
