"""The names that a user's model sees without declaring them, and values as GLPK reads them."""

import math
import sys
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from plmodels import shape
from plmodels.aliases import Floats
from plmodels.fields import Form
from plmodels.formats.dat import schema
from plmodels.formats.dat.writer import data_statements, data_word, quoted, table_statement
from plmodels.problem import Problem
from plmodels.tabular.values import number_text, to_number

RESERVED = ("OBS", "FEATURES", "CLASSES", "x", "y", "w", "b", "used")
_LONGEST_NAME = 100  # bytes


def symbol(name: str) -> str:
    """A name that GLPK can hold: one that is long or has control characters is cut, and kept distinct."""
    if name.isprintable() and len(name.encode()) <= _LONGEST_NAME:
        return name
    start = "".join(filter(str.isprintable, name)).encode()[: _LONGEST_NAME - 9].decode(errors="ignore")
    return f"{start}~{zlib.crc32(name.encode(errors='replace')):08x}"


def glpk_word(value: Any) -> str:
    """In GMPL 1 and '1' differ, so a name that spells a number is that number."""
    if isinstance(value, str):
        if math.isfinite(number := to_number(value)) and number_text(number) == value != "-0":
            return value
        return data_word(value) if symbol(value) == value else quoted(symbol(value))
    if isinstance(value, float) and math.isinf(value):  # what Infinity stands for; data has no word for it
        return repr(math.copysign(sys.float_info.max, value))
    return data_word(value)


def class_names(problem: Problem) -> list[str]:
    return [] if problem.classes is None else [str(label) for label in problem.classes.tolist()]


def row_names(problem: Problem) -> list[str]:
    return [problem.obs_names[i] for i in problem.sample.rows]


def responses(problem: Problem) -> list[Any]:
    y, labels = problem.sample.y.tolist(), class_names(problem)
    return [labels[int(k)] for k in y] if problem.multiclass else y


class Table(NamedTuple):
    rows: Iterable[Any]
    columns: Iterable[Any]
    cells: Floats


def statements_for(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, Table):
        return table_statement(name, map(glpk_word, value.rows), map(glpk_word, value.columns), value.cells)
    return data_statements(name, value, glpk_word)


class Offer(NamedTuple):
    declaration: str
    value: Any


def offered(problem: Problem, reach: Floats) -> dict[str, Offer]:
    """The sets and parameters that a model may use, in the data's units. `reach` bounds each |w|."""
    sample, rows, features = problem.sample, row_names(problem), list(problem.feature_names)
    vectors = {
        "share": ("OBS", sample.share),
        "penalty_factor": ("FEATURES", problem.penalty_factor),
        "column_scale": ("FEATURES", sample.scale),
        "M": ("FEATURES", reach),
    }
    offers = {
        "OBS": Offer("set OBS", rows),
        "FEATURES": Offer("set FEATURES", features),
        "PENALISED": Offer(
            "set PENALISED within FEATURES", [features[j] for j in np.flatnonzero(shape.penalised(problem))]
        ),
        "x": Offer("param x {OBS, FEATURES}", Table(rows, features, sample.X)),
        "y": Offer(
            "param y {OBS}" + " symbolic" * problem.multiclass,
            dict(zip(rows, responses(problem), strict=True)),
        ),
    }
    if sample.offset.any():
        vectors["offset"] = "OBS", sample.offset
    if problem.multiclass:
        offers["CLASSES"] = Offer("set CLASSES", class_names(problem))
    for name, (index, values) in vectors.items():
        members = rows if index == "OBS" else features
        offers[name] = Offer(f"param {name} {{{index}}}", dict(zip(members, values.tolist(), strict=True)))
    for name, setting in schema.PARAMETERS.items():
        if (
            setting.form in (Form.NUMBER, Form.COUNT)
            and (value := getattr(problem, setting.name)) is not None
        ):
            offers.setdefault(
                name, Offer(f"param {name}", problem.counting_size if name == "epsilon" else value)
            )
    return offers
