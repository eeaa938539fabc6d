"""A table as the fields of a `Problem`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from plmodels.errors import InputError, listing
from plmodels.tabular import columns
from plmodels.tabular.design import Design
from plmodels.tabular.encoding import Encoding
from plmodels.tabular.table import Table

Fields = dict[str, Any]
Names = str | Sequence[str]


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def dropped_note(complete: np.ndarray) -> list[str]:
    dropped = np.count_nonzero(~complete)
    return [f"Left out {dropped} of {len(complete)} rows, which have missing values."] if dropped else []


def _left_out_note(table: Table, left_out: Sequence[int], why: str) -> list[str]:
    names = listing([repr(table.names[column]) for column in left_out], 10)
    return [f"Left out column {names}: {why}"] if left_out else []


def _response_column(table: Table, target: str | None, taken: set[int], suspects: set[int]) -> int:
    if target is not None:
        return table.column(target)
    column = max(set(range(len(table.names))) - taken, default=0)
    if column in suspects:
        if column in table.words:
            columns.check_labels(table, column, is_response=True)
        raise InputError(
            f"{table.source}: The last column, {table.names[column]!r}, looks like an identifier. "
            f"Name the response with --target.{columns.as_numbers(table, [column])}"
        )
    return column


def _fold_labels(table: Table, column: int, response: int) -> np.ndarray:
    """No row is dropped for want of a label, so that the rows are the same with the column ignored."""
    if column == response:
        raise InputError(f"{table.names[column]!r} is the response, so it cannot be the --fold-column too.")
    if (missing := columns.gaps(table, [column])).any():
        message = f"The value is missing ({missing.sum()} in all). With --fold-column every row needs one."
        raise table.error(int(missing.argmax()), column, message)
    return np.array(table.labels(column)) if column in table.spelt else columns.response(table, column)


def _read_as_numbers(table: Table, numeric: set[int]) -> None:
    for column in sorted(numeric):
        if column in table.words:
            raise columns.not_a_number(table, column)
        table.spelt.pop(column, None)
        table.declared.discard(column)


def table_fields(
    table: Table,
    degree: int,
    interactions: bool,
    drop_missing: bool,
    impute: bool,
    target: str | None,
    weight_column: str | None,
    offset_column: str | None,
    fold_column: str | None,
    ignore: Names,
    keep: Names,
    categorical: Names,
    numeric: Names,
) -> tuple[Fields, Encoding, list[str]]:
    ignored, kept, literal, quantities = (
        set(map(table.column, listed(names))) for names in (ignore, keep, categorical, numeric)
    )
    for column in literal & quantities:
        raise InputError(f"Column {table.names[column]!r} cannot be both --categorical and --numeric.")
    if fold_column is not None:
        ignored.add(table.column(fold_column))
    named = {"weight": weight_column, "offset": offset_column}
    by_row = {field: table.column(name) for field, name in named.items() if name is not None}
    columns.check_formulas(table, {*quantities, *by_row.values()})
    _read_as_numbers(table, {*quantities, *by_row.values()})
    table.take_as_written(literal)
    hidden = set(map(table.column, table.hidden)) - kept - literal - quantities
    suspects = set(columns.identifiers(table)) - kept - literal - quantities - hidden
    response = _response_column(table, target, {*ignored, *by_row.values(), *hidden}, suspects)
    taken = {response, *by_row.values(), *ignored}
    identifiers, unseen = sorted(suspects - taken), sorted(hidden - taken)
    taken |= hidden
    empty = sorted(
        set(np.flatnonzero(np.isnan(table.numbers).all(axis=0)).tolist()) - table.words.keys() - taken
    )
    inputs = sorted(set(range(len(table.names))).difference(taken, identifiers, empty))
    if not inputs:
        advice = "If its cells were not split, pass --separator."
        if len(table.names) > 1:
            advice = "The others are left out; --keep fits one that is hidden or looks like an identifier."
        raise InputError(
            f"{table.source} has no column to use as a feature besides {table.names[response]!r}. {advice}"
        )

    used = sorted([*inputs, response, *by_row.values()])
    columns.check_formulas(table, used)
    text = table.text_columns()
    categories = [column for column in inputs if column in text or column in literal]
    notes = [*table.notes, *_left_out_note(table, unseen, "it is hidden. To fit it, pass --keep.")]
    advice = f"To fit it, pass --keep.{columns.as_numbers(table, identifiers)}"
    notes += _left_out_note(table, identifiers, f"it looks like an identifier. {advice}")
    notes += _left_out_note(table, empty, "it is empty.")
    notes += columns.check_counters(table, sorted(set(inputs) - kept - literal - quantities - text))
    guessed = sorted(text & {response, *categories} - literal - table.declared)
    for column in guessed:
        columns.check_labels(table, column, column == response)
        if column not in (response, *kept):
            columns.check_level_count(table, column)
    if codes := [repr(table.names[column]) for column in guessed if table.is_coded(column)]:
        advice = columns.as_numbers(table, guessed)
        notes.append(f"Column {listing(codes, 10)} has leading zeros, so it is read as text.{advice}")

    complete = columns.complete_rows(table, used, drop_missing, predictors=inputs, impute=impute)
    names = columns.row_names(table, identifiers)[complete]
    table = table if complete.all() else table.rows(complete)
    encoding = Encoding.learn(table, inputs, categories, degree, table.names[response], interactions, impute)
    if impute:
        notes += columns.filled_note(table, inputs)
    if "offset" in by_row:
        encoding = dataclasses.replace(encoding, offset=table.names[by_row["offset"]])
    fields = {
        "X": Design(table, encoding) if impute else encoding.apply(table, encoding.features),
        "impute": impute,
        "y": columns.response(table, response),
        "feature_names": encoding.feature_names,
        "obs_names": names,
        **{field: table.numbers[:, column] for field, column in by_row.items()},
    }
    if fold_column is not None:
        fields["fold_labels"] = _fold_labels(table, table.column(fold_column), response)
    return fields, encoding, notes + dropped_note(complete)
