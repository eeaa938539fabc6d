"""The rows that a fitted model is applied to or tuned on."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plmodels import matching
from plmodels.aliases import FilePath, Floats
from plmodels.errors import InputError
from plmodels.formats.dat import schema
from plmodels.formats.dat.file import DatFiles, dat_text
from plmodels.formats.kinds import by_kind, is_libsvm, refuse_options
from plmodels.formats.libsvm import libsvm_rows
from plmodels.formats.tables.fields import dropped_note
from plmodels.formats.tables.reader import read_table
from plmodels.tabular import applying, columns
from plmodels.tabular.encoding import Encoding, Feature
from plmodels.tabular.table import Table, frame_table
from plmodels.tabular.values import number_text, respelt, to_numbers

if TYPE_CHECKING:
    from pandas import DataFrame


class Rows(NamedTuple):
    X: Any  # sparse, from a LIBSVM file
    y: np.ndarray | None
    names: list[str]
    notes: tuple[str, ...]
    offset: Floats | None = None


def _table_rows(
    table: Table,
    encoding: Encoding,
    wanted: list[Feature],
    response: bool,
    drop_missing: bool,
    classes: np.ndarray | None,
) -> Rows:
    offsets = [] if encoding.offset is None else [table.column(encoding.offset)]
    for column in table.words.keys() & offsets:
        raise columns.not_a_number(table, column)
    target = None if encoding.target is None else table.find(encoding.target)
    if response and target is None:
        target = len(table.names) - 1 if encoding.target is None else table.column(encoding.target)
    if target is not None and classes is not None:
        table.take_as_labels(target, map(str, classes.tolist()))
    required = [*offsets, *([target] if response and target is not None else [])]
    complete = applying.usable_rows(table, encoding, wanted, drop_missing, required)
    others = [column for column in columns.identifiers(table) if table.names[column] not in encoding.columns]
    names = columns.row_names(table, others)[complete].tolist()
    table = table if complete.all() else table.rows(complete)
    known = target is not None and not columns.gaps(table, [target]).any()
    y = columns.response(table, target) if known and target is not None else None
    notes = [*table.notes, *dropped_note(complete), *applying.unseen_notes(table, encoding, wanted)]
    if encoding.imputes:
        notes += applying.filled_note(table, wanted)
    offset = table.numbers[:, offsets[0]] if offsets else None
    return Rows(applying.finite_features(table, encoding, wanted), y, names, tuple(notes), offset)


def _dat_rows(paths: Sequence[Path], wanted: list[Feature], with_offset: bool, encoding: str | None) -> Rows:
    dat = DatFiles(
        [dat_text(path, encoding) for path in paths], [schema.OFFSET] * with_offset, data_only=True
    )
    table = Table(dat.source, dat.names("FEATURES"), dat.array("x"))

    # `export` writes indicators, powers and products as columns of their own.
    def as_written(feature: Feature) -> Feature:
        if feature.partner and feature.name not in table.places:
            return as_written(feature.factors[0])._replace(partner=as_written(feature.partner))
        return Feature(feature.name) if feature.name in table.places or feature.level is not None else feature

    wanted = list(map(as_written, wanted))
    X = applying.finite_features(table, Encoding.plain(table.names), wanted)
    offset = dat.array("offset") if with_offset else None
    return Rows(X, dat.response(), dat.names("OBS"), tuple(dat.notes), offset)


def _as_fitted(y: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    """The response in a model's own terms: its classes as it spells them, or else numbers where it can be."""
    labels = [number_text(each) if isinstance(each, float) else str(each) for each in y.tolist()]
    if classes is not None:
        known = {str(each): each for each in classes.tolist()}
        spelt = respelt(labels, known)
        labels = [spelt.get(label, label) for label in labels]
        if known.keys() >= set(labels):
            return np.array([known[label] for label in labels])
        if classes.dtype.kind == "U" and not known.keys().isdisjoint(labels):
            return np.array(labels)
    return numbers if y.dtype.kind == "U" and np.isfinite(numbers := to_numbers(labels)).all() else y


def _file_rows(
    source: FilePath | Sequence[FilePath],
    encoding: Encoding,
    wanted: list[Feature],
    with_offset: bool,
    layout: dict[str, Any],
    of_table: Callable[[Table], Rows],
) -> Rows:
    text_encoding = layout.pop("encoding", None)
    table, dats = by_kind(source, text_encoding, layout.get("separator"))
    if table is None:
        refuse_options(dats[0], **layout)
        return _dat_rows(dats, wanted, with_offset, text_encoding)
    if is_libsvm(table):
        refuse_options(table, **layout)
        rows = Rows(*libsvm_rows(table, text_encoding, encoding, wanted))
    else:
        rows = of_table(read_table(table, encoding=text_encoding, labelled=encoding.levels, **layout))
    return rows._replace(
        notes=(*rows.notes, *(f"{path} plays no part: the table gives the rows." for path in dats))
    )


def read_rows(
    source: FilePath | Sequence[FilePath] | DataFrame,
    coding: Encoding,
    /,
    *,
    features: Iterable[str] | None = None,
    response: bool = False,
    drop_missing: bool = False,
    with_offset: bool = False,
    classes: np.ndarray | None = None,
    **layout: Any,
) -> Rows:
    """New rows in a known encoding, matching columns by name. Only those that `features` need must be there.

    With `response` the target column must be there too. Without, `y` is None unless that column is complete.
    `with_offset` says that the rows must give one. `classes` are the model's, if it has any.
    """
    wanted = coding.features if features is None else coding.select(features)

    def of_table(table: Table) -> Rows:
        return _table_rows(table, coding, wanted, response, drop_missing, classes)

    if isinstance(source, str | PathLike | list | tuple):
        rows = _file_rows(source, coding, wanted, with_offset, layout, of_table)
    else:
        matching.refuse_repeats(source, applying.columns_behind(wanted))
        rows = of_table(frame_table(source))
    if rows.y is not None:
        rows = rows._replace(y=_as_fitted(rows.y, classes))
    elif response:
        raise InputError(f"{source} does not give y for every row.")
    if with_offset and rows.offset is None:
        raise InputError(
            "The model's offset was not a column of a table. Give the new rows as a .dat file with theirs."
        )
    return rows
