"""What each column of a table is for: a feature, a category, the response, or an identifier to leave out."""

import re
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from plmodels.errors import InputError, listing
from plmodels.tabular.table import UNNAMED, Table
from plmodels.tabular.values import mostly_numbers, narrowed, twin_labels

# What R and pandas call the row names, which may repeat or have any form.
_ROW_NAMES = re.compile(rf"{re.escape(UNNAMED)}|row[\W_]?names?", re.IGNORECASE)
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
_CLOCK = r"\d+:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm]|Z|[-+]\d\d:\d\d)?"
_TIME = re.compile(
    rf"(-?\d+ days?,? \+?)?{_CLOCK}|(\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}})([ T]{_CLOCK})?"
)
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula whose value a workbook does not hold
_FAILED_FORMULAS = frozenset({UNCALCULATED, "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})
PANDAS_GAPS = " pandas reads labels such as None and NA as gaps, unless it is given keep_default_na=False."
# In fewer rows than this, a column that counts up may well be chance.
_ROWS_TO_SUSPECT_COUNTING = 10
_FEW_LEVELS = 20


def _words(table: Table, column: int) -> list[str]:
    words = table.words[column].tolist() if column in table.words else []
    missing = table.missing_words(column, set(words))
    return [word for word in words if word not in missing]


def _first_row(table: Table, column: int, word: str) -> int:
    return table.words[column].tolist().index(word)


def _mixed(table: Table, column: int, words: list[str]) -> bool:
    numbers = table.numbers[:, column]
    return not table.is_coded(column) and mostly_numbers(numbers[np.isfinite(numbers)], words)


def _has_units(words: list[str]) -> bool:
    distinct = set(words)
    pattern_counts = sum(bool(_AMOUNT.fullmatch(word)) for word in distinct)
    if len(distinct) > _FEW_LEVELS // 2:  # a few, such as 10mg and 20mg, are categories
        pattern_counts += sum(bool(_MEASURE.fullmatch(word)) for word in distinct)
    return 2 * pattern_counts > len(distinct)


def not_a_number(table: Table, column: int, advice: str = "") -> InputError:
    word = _words(table, column)[0]
    if re.fullmatch(r"[-+]?[\d.,]*\d", word):
        marks = " A text file must use one decimal mark, which --decimal names, and a workbook must store"
        advice = advice if table.from_python else f"{marks} numbers as numbers.{advice}"
    return table.error(_first_row(table, column, word), column, f"{word[:60]!r} is not a number.{advice}")


def as_category(table: Table, column: int) -> str:
    """How to have a column one-hot encoded as it stands."""
    if table.from_python:
        return "give it the dtype 'category'."
    return f"pass --categorical {table.names[column]!r}."


def _to_leave_out(table: Table, column: int) -> str:
    return "Drop it" if table.from_python else f"Leave it out with --ignore {table.names[column]!r}"


def check_formulas(table: Table, columns: Collection[int]) -> None:
    """Refuse a spreadsheet's error values, which would otherwise pass for categories."""
    for column in sorted(table.words.keys() & columns):
        for word in filter(_FAILED_FORMULAS.__contains__, table.words[column]):
            message = f"{word!r} is not a number, but a formula's error. Mend the formula."
            if word == UNCALCULATED:
                message = (
                    "The formula's value is missing, as it was never calculated. "
                    "Open the workbook in a spreadsheet program, recalculate it and save it."
                )
            raise table.error(_first_row(table, column, word), column, message)


def check_labels(table: Table, column: int, is_response: bool = False) -> None:
    """Refuse words that are really numbers with a slip or a unit, or times, or one label in two spellings."""
    words = _words(table, column)
    advice = as_category(table, column)
    if _mixed(table, column, words) or _has_units(words):
        raise not_a_number(
            table, column, f" Write a plain number or, if the column holds categories, {advice}"
        )
    distinct = set(words)
    few = 2 if is_response else _FEW_LEVELS // 2  # such as the hours of three shifts
    if len(distinct) > few and 2 * sum(bool(_TIME.fullmatch(word)) for word in distinct) > len(distinct):
        raise not_a_number(
            table,
            column,
            f" Write times and dates as numbers of minutes or days or, if they are categories, {advice}",
        )
    if twins := twin_labels(words):
        message = f"It has both {twins[0]!r} and {twins[1]!r}. Spell them alike or, if they differ, {advice}"
        raise table.error(_first_row(table, column, twins[1]), column, message)


def check_level_count(table: Table, column: int) -> None:
    coded = table.is_coded(column)
    levels, rows = len(set(table.labels(column) if coded else _words(table, column))), len(table.numbers)
    if levels > max(_FEW_LEVELS, rows // 2):
        kind = "codes with leading zeros" if coded else "words"
        raise InputError(
            f"{table.source}: Column {table.names[column]!r} has {levels} different {kind} in {rows} rows, "
            f"like an identifier. {_to_leave_out(table, column)} or, to one-hot encode it, "
            f"{as_category(table, column)}{as_numbers(table, [column])}"
        )


def as_numbers(table: Table, columns: Collection[int]) -> str:
    """How to have codes fitted as numbers, if any of the columns could be."""
    if not any(table.is_coded(column) and column not in table.words for column in columns):
        return ""
    way = "give it a numeric dtype" if table.from_python else "pass --numeric"
    return f" If the zeros only pad a quantity, {way}."


def _is_identifier(table: Table, column: int) -> bool:
    name, numbers, words = table.names[column], table.numbers[:, column], _words(table, column)
    if _ROW_NAMES.fullmatch(name):
        return True
    if column in table.spelt and (table.is_coded(column) or _named_like_identifier(name)):
        words = [
            label
            for label, gap in zip(table.labels(column), gaps(table, [column]).flat, strict=True)
            if not gap
        ]
        numbers = numbers[:0]
    numbers = numbers[~np.isnan(numbers)]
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
    return unique and 2 * len(words) > len(table.numbers) and (column in table.spelt or not _has_units(words))


def _named_like_identifier(name: str) -> bool:
    return bool(_ROW_NAMES.fullmatch(name) or _ID_NAME.fullmatch(name) or _SERIAL_NAME.fullmatch(name))


def identifiers(table: Table) -> list[int]:
    named = [column for column, name in enumerate(table.names) if _named_like_identifier(name)]
    with np.errstate(invalid="ignore"):
        return [column for column in sorted({*named, *table.text_columns()}) if _is_identifier(table, column)]


def check_counters(table: Table, columns: Sequence[int]) -> list[str]:
    """Refuse a column that numbers the rows: it may be time or rank, but just as well an identifier.

    Returns notes on the weaker cases: a tiny table, a first column of rising whole numbers with gaps, and
    whole numbers that repeat under a name such as `subject`.
    """
    numbers, among, notes = table.numbers, np.array(columns, np.intp), []
    if len(numbers) < 3:
        return []
    serial = {column for column in columns if _SERIAL_NAME.fullmatch(table.names[column])}
    rising = among[(numbers[1, among] == numbers[0, among] + 1) | (among == 0)].tolist()
    for column in sorted({*rising, *serial}):
        values, name = numbers[:, column], repr(table.names[column])
        if not (np.isfinite(values) & (np.trunc(values) == values)).all():
            continue
        counts, long = (np.diff(np.sort(values)) == 1).all(), len(values) >= _ROWS_TO_SUSPECT_COUNTING
        if counts and long:
            raise InputError(
                f"{table.source}: Column {name} counts the rows, like an identifier. "
                f"Leave it out with --ignore {name}, or fit it with --keep {name}."
            )
        if counts or column in serial or (long and column == 0 and (np.diff(values) > 0).all()):
            notes.append(f"Column {name} is fitted. If it is an identifier, pass --ignore {name}.")
    return notes


def gaps(table: Table, columns: Sequence[int]) -> NDArray[np.bool_]:
    """Which cells of the columns are missing."""
    missing = np.isnan(table.numbers.take(np.array(columns, np.intp), axis=1))
    for place, column in enumerate(columns):
        if (texts := table.words.get(column, table.spelt.get(column))) is not None:
            absent = table.missing_words(column, set(texts))
            missing[:, place] &= np.fromiter(map(absent.__contains__, texts), bool, len(texts))
    return missing


def _by_column(table: Table, columns: Sequence[int], missing: NDArray[np.bool_]) -> str:
    counts = missing.sum(axis=0)
    worst = [place for place in np.argsort(-counts, kind="stable") if counts[place]]
    return listing([f"{counts[place]} in {table.names[columns[place]]!r}" for place in worst])


def filled_note(table: Table, columns: Sequence[int]) -> list[str]:
    missing = gaps(table, columns)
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
    *,
    predictors: Collection[int],
    impute: bool,
    fitted: bool = False,
    labelled: Collection[int] = (),
) -> NDArray[np.bool_]:
    """The rows to use. Infinite values are refused, and so are missing ones unless their rows may go.

    With `impute`, the `predictors` among the columns may have gaps. `fitted` says that the model exists,
    and has categories in the `labelled` columns.
    """
    infinite = np.isinf(table.numbers)[:, columns]
    infinite[:, np.isin(columns, [*table.words, *table.declared, *labelled])] = False  # Inf is then a word
    if infinite.any():
        row, place = divmod(int(infinite.argmax()), len(columns))
        raise table.error(
            row,
            columns[place],
            f"The value is infinite ({infinite.sum()} in all). Write a finite number, or nothing.",
        )
    missing, fillable = gaps(table, columns), np.isin(columns, list(predictors))
    if impute:
        missing[:, fillable] = False
    complete = missing.sum(axis=1) == 0
    if complete.all() or (drop_missing and complete.any()):
        return complete
    advice = _ways_out(table, bool(missing[:, fillable].any()), fitted, bool(complete.any()))
    row = int(complete.argmin())
    column = columns[missing[row].argmax()]
    if fitted and table.from_python and column in labelled:
        advice += PANDAS_GAPS
    if column in table.words and (word := table.words[column][row]) and not fitted:
        advice += f" If {word!r} is a label, {as_category(table, column)}"
    raise table.error(
        row,
        column,
        f"The value is missing. In all, {(~complete).sum()} of {len(complete)} rows have missing values "
        f"({_by_column(table, columns, missing)}). {advice}",
    )


def response(table: Table, column: int) -> np.ndarray:
    numbers = table.numbers[:, column]
    text = not np.isfinite(numbers).all() or column in table.declared or table.is_coded(column)
    return np.array(table.labels(column)) if text else narrowed(numbers.copy())


def row_names(table: Table, candidates: Sequence[int]) -> np.ndarray:
    """The first identifier that tells all the rows apart, or else their numbers, counting hidden rows."""
    for column in candidates:
        labels = table.labels(column)
        if "" not in labels and len(set(labels)) == len(labels):
            return np.array(labels, object)
    numbers = np.arange(1, len(table.numbers) + 1)
    if table.hidden_lines and table.lines is not None:
        numbers += np.searchsorted(table.hidden_lines, table.lines)
    return np.array(list(map(str, numbers.tolist())), object)
