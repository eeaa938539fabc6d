"""The rows that a fitted model is applied to or tuned on."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plmodels import matching
from plmodels.aliases import FilePath, Floats
from plmodels.errors import InputError
from plmodels.formats.dat import schema
from plmodels.formats.dat.file import DatFiles, dat_text
from plmodels.formats.tables.fields import dropped_note
from plmodels.formats.tables.reader import read_table
from plmodels.formats.text import by_kind, is_dat
from plmodels.tabular import applying, columns
from plmodels.tabular.encoding import Encoding, Feature
from plmodels.tabular.table import Table, frame_table

if TYPE_CHECKING:
    from pandas import DataFrame


class Rows(NamedTuple):
    X: Floats
    y: np.ndarray | None
    names: list[str]
    notes: tuple[str, ...]
    offset: Floats | None = None


def _table_rows(
    table: Table, encoding: Encoding, wanted: list[Feature], response: bool, drop_missing: bool
) -> Rows:
    offsets = [] if encoding.offset is None else [table.column(encoding.offset)]
    for column in table.words.keys() & offsets:
        raise columns.not_a_number(table, column)
    target = None if encoding.target is None else table.find(encoding.target)
    if response and target is None:
        target = len(table.names) - 1 if encoding.target is None else table.column(encoding.target)
    required = [*offsets, *([target] if response and target is not None else [])]
    complete = applying.usable_rows(table, encoding, wanted, drop_missing, required)
    others = [column for column in columns.identifiers(table) if table.names[column] not in encoding.columns]
    names = columns.row_names(table, others)[complete].tolist()
    table = table if complete.all() else table.rows(complete)
    known = target is not None and not columns.gaps(table, [target]).any()
    y = columns.response(table, target) if known and target is not None else None
    notes = dropped_note(complete) + applying.unseen_notes(table, encoding, wanted)
    if encoding.imputes:
        notes += applying.filled_note(table, encoding, wanted)
    offset = table.numbers[:, offsets[0]] if offsets else None
    return Rows(applying.finite_features(table, encoding, wanted), y, names, tuple(notes), offset)


def _dat_rows(paths: Sequence[Path], wanted: list[Feature], with_offset: bool) -> Rows:
    dat = DatFiles(map(dat_text, paths), [schema.OFFSET] * with_offset, data_only=True)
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


def read_rows(
    source: FilePath | Sequence[FilePath] | DataFrame,
    encoding: Encoding,
    *,
    features: Iterable[str] | None = None,
    response: bool = False,
    drop_missing: bool = False,
    with_offset: bool = False,
    **layout: Any,
) -> Rows:
    """New rows in a known encoding, matching columns by name. Only those that `features` need must be there.

    With `response` the target column must be there too. Without, `y` is None unless that column is complete.
    `with_offset` says that the rows must give one.
    """
    wanted = encoding.features if features is None else encoding.select(features)
    if not isinstance(source, str | PathLike | list | tuple):
        matching.refuse_repeats(source, applying.columns_behind(wanted))
        rows = _table_rows(frame_table(source), encoding, wanted, response, drop_missing)
    elif (files := by_kind(source))[0] is None:
        is_dat(files[1][0], **layout)
        rows = _dat_rows(files[1], wanted, with_offset)
        if response and rows.y is None:
            raise InputError(f"{source} does not give y for every row.")
    else:
        rows = _table_rows(read_table(files[0], **layout), encoding, wanted, response, drop_missing)
        rows = rows._replace(
            notes=(*rows.notes, *(f"{path} plays no part: the table gives the rows." for path in files[1]))
        )
    if with_offset and rows.offset is None:
        raise InputError(
            "The model's offset was not a column of a table. Give the new rows as a .dat file with theirs."
        )
    return rows
