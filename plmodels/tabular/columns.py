"""What each column of a table is for: a feature, a category, the response, or an identifier to leave out."""

import re
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from plmodels.errors import InputError, listing
from plmodels.tabular.table import UNNAMED, Table
from plmodels.tabular.values import is_missing, mostly_numbers, narrowed, twin_labels

# Names that mark an identifier even when values repeat, and names that do so only when none does.
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(uu)?id|id[\W_].*|unnamed: \d+)|.*[a-z]I[Dd]")
_SERIAL_NAME = re.compile(
    r"#|n°|\.\.\.1|idx|index|key|name|identifier|(no|nr|num|number)\.?"
    r"|(row|obs|observation|subject|patient|participant|respondent|sample|case|record|serial|customer|client"
    r"|user|student|employee|account|order|item)[\W_]?(id|no|nr|num|number|names?|index|code)?\.?",
    re.IGNORECASE,
)
# A number in a form that is not read: money, a percentage, a ledger's minus, or the other decimal mark.
_AMOUNT = re.compile(r"[-+(<>]?[$€£¥]? ?-?(\d{1,3}([., ]\d{3})+|\d+)([.,]\d+)? ?[-%$€£¥)]?")
_MEASURE = re.compile(r"[-+]?\d+([.,]\d+)? ?[^\W\d_]{1,4}")
# In fewer rows than this, a column that counts up may well be chance.
_ROWS_TO_SUSPECT_COUNTING = 10
_FEW_LEVELS = 20


def _words(table: Table, column: int) -> list[str]:
    words = table.words[column].tolist() if column in table.words else []
    missing = set(filter(is_missing, set(words)))
    return [word for word in words if word not in missing]


def _first_row(table: Table, column: int, word: str) -> int:
    return table.words[column].tolist().index(word)


def _mixed(table: Table, column: int, words: list[str]) -> bool:
    numbers = table.numbers[:, column]
    return mostly_numbers(numbers[~np.isnan(numbers)], words)


def _has_units(words: list[str]) -> bool:
    distinct = set(words)
    pattern_counts = sum(bool(_AMOUNT.fullmatch(word)) for word in distinct)
    if len(distinct) > _FEW_LEVELS // 2:  # a few, such as 10mg and 20mg, are categories
        pattern_counts += sum(bool(_MEASURE.fullmatch(word)) for word in distinct)
    return 2 * pattern_counts > len(distinct)


def not_a_number(table: Table, column: int, advice: str = "") -> InputError:
    word = _words(table, column)[0]
    if re.fullmatch(r"[-+]?[\d.,]*\d", word):
        advice = (
            " The table must use one decimal mark, and a workbook must store numbers as numbers." + advice
        )
    return table.error(_first_row(table, column, word), column, f"{word[:60]!r} is not a number.{advice}")


def as_category(table: Table, column: int) -> str:
    """How to have a column one-hot encoded as it stands."""
    if table.from_python:
        return "give it the dtype 'category'."
    return f"pass --categorical {table.names[column]!r}."


def check_labels(table: Table, column: int) -> None:
    """Refuse words that are really numbers with a slip or a unit, or that spell a label two ways."""
    words = _words(table, column)
    advice = as_category(table, column)
    if _mixed(table, column, words) or _has_units(words):
        raise not_a_number(
            table, column, f" Write a plain number or, if the column holds categories, {advice}"
        )
    if twins := twin_labels(words):
        message = f"It has both {twins[0]!r} and {twins[1]!r}. Spell them alike or, if they differ, {advice}"
        raise table.error(_first_row(table, column, twins[1]), column, message)


def check_level_count(table: Table, column: int) -> None:
    levels, rows = len(set(_words(table, column))), len(table.numbers)
    if levels > max(_FEW_LEVELS, rows // 2):
        name = repr(table.names[column])
        leave_out = "Drop it" if table.from_python else f"Leave it out with --ignore {name}"
        raise InputError(
            f"{table.source}: Column {name} has {levels} different words in {rows} rows, like an identifier. "
            f"{leave_out} or, to one-hot encode it, {as_category(table, column)}"
        )


def _is_identifier(table: Table, column: int) -> bool:
    name, numbers, words = table.names[column], table.numbers[:, column], _words(table, column)
    numbers = numbers[~np.isnan(numbers)]
    if name == UNNAMED:
        return True
    if (numbers % 1).any():
        return False
    distinct = len(set(words)) + len(np.unique(numbers))
    if distinct <= 2:
        return False
    if _ID_NAME.fullmatch(name):
        return True
    unique = distinct == len(words) + len(numbers)
    if _SERIAL_NAME.fullmatch(name):
        return unique
    return unique and 2 * len(words) > len(table.numbers) and not _has_units(words)


def identifiers(table: Table) -> list[int]:
    named = [
        column
        for column, name in enumerate(table.names)
        if name == UNNAMED or _ID_NAME.fullmatch(name) or _SERIAL_NAME.fullmatch(name)
    ]
    with np.errstate(invalid="ignore"):
        return [column for column in sorted({*named, *table.words}) if _is_identifier(table, column)]


def check_counters(table: Table, columns: Sequence[int]) -> list[str]:
    """Refuse a column that numbers the rows: it may be time or rank, but just as well an identifier.

    Returns notes on the weaker cases: a tiny table, and a first column of rising whole numbers with gaps.
    """
    numbers, among, notes = table.numbers, np.array(columns, np.intp), []
    if len(numbers) < 3:
        return []
    for column in among[(numbers[1, among] == numbers[0, among] + 1) | (among == 0)].tolist():
        values, name = numbers[:, column], repr(table.names[column])
        if not (np.isfinite(values) & (np.trunc(values) == values)).all():
            continue
        counts, long = (np.diff(np.sort(values)) == 1).all(), len(values) >= _ROWS_TO_SUSPECT_COUNTING
        if counts and long:
            raise InputError(
                f"{table.source}: Column {name} counts the rows, like an identifier. "
                f"Leave it out with --ignore {name}, or fit it with --keep {name}."
            )
        if counts or (long and column == 0 and (np.diff(values) > 0).all()):
            notes.append(f"Column {name} is fitted. If it is an identifier, pass --ignore {name}.")
    return notes


def gaps(table: Table, columns: Sequence[int], literal: Collection[int] = ()) -> NDArray[np.bool_]:
    """Which cells of the columns are missing. In a `literal` column, a word such as NA is a label."""
    missing = np.isnan(table.numbers)
    for column in table.words.keys() & set(columns):
        words = table.words[column].tolist()
        absent = {""} if column in literal else set(filter(is_missing, set(words)))
        missing[:, column] &= np.fromiter(map(absent.__contains__, words), bool, len(words))
    return missing[:, columns]


def _by_column(table: Table, columns: Sequence[int], missing: NDArray[np.bool_]) -> str:
    counts = missing.sum(axis=0)
    worst = [place for place in np.argsort(-counts, kind="stable") if counts[place]]
    return listing([f"{counts[place]} in {table.names[columns[place]]!r}" for place in worst])


def filled_note(table: Table, columns: Sequence[int], literal: Collection[int]) -> list[str]:
    missing = gaps(table, columns, literal)
    if not missing.any():
        return []
    return [f"Filled in {missing.sum()} missing value(s): {_by_column(table, columns, missing)}."]


def _ways_out(table: Table, imputable: bool, fitted: bool, any_complete: bool) -> str:
    ways = ["Fill them in"]
    if imputable:
        option = "impute=True" if table.from_python else "--impute"
        ways.append(f"{'fit the model with' if fitted else 'pass'} {option} to have predictors filled in")
    if table.from_python:
        ways.append("drop those rows")
    else:
        ways.append("pass --drop-missing to leave those rows out" if any_complete else "--ignore a column")
    return f"{', '.join(ways[:-1])}, or {ways[-1]}."


def complete_rows(
    table: Table,
    columns: Sequence[int],
    drop_missing: bool,
    literal: Collection[int],
    *,
    predictors: Collection[int],
    impute: bool,
    fitted: bool = False,
) -> NDArray[np.bool_]:
    """The rows to use. Infinite values are refused, and so are missing ones unless their rows may go.

    With `impute`, the `predictors` among the columns may have gaps. `fitted` says that the model exists.
    """
    infinite = np.isinf(table.numbers)[:, columns]
    if infinite.any():
        row, place = divmod(int(infinite.argmax()), len(columns))
        raise table.error(row, columns[place], f"The value is infinite ({infinite.sum()} in all).")
    missing, fillable = gaps(table, columns, literal), np.isin(columns, list(predictors))
    if impute:
        missing[:, fillable] = False
    complete = missing.sum(axis=1) == 0
    if complete.all() or (drop_missing and complete.any()):
        return complete
    advice = _ways_out(table, bool(missing[:, fillable].any()), fitted, bool(complete.any()))
    row = int(complete.argmin())
    raise table.error(
        row,
        columns[missing[row].argmax()],
        f"The value is missing. In all, {(~complete).sum()} of {len(complete)} rows have missing values "
        f"({_by_column(table, columns, missing)}). {advice}",
    )


def response(table: Table, column: int) -> np.ndarray:
    return (
        np.array(table.labels(column)) if _words(table, column) else narrowed(table.numbers[:, column].copy())
    )


def row_names(table: Table, candidates: Sequence[int]) -> np.ndarray:
    """The first identifier that tells all the rows apart, or else their numbers."""
    for column in candidates:
        labels = table.labels(column)
        if "" not in labels and len(set(labels)) == len(labels):
            return np.array(labels, object)
    return np.array(list(map(str, range(1, len(table.numbers) + 1))), object)
