"""A `Problem` as a .dat file that reads back exactly."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from plmodels.aliases import FilePath, Floats
from plmodels.fields import Form, parameters
from plmodels.formats.atomic import replacing
from plmodels.formats.dat import schema
from plmodels.problem import Problem
from plmodels.tabular.values import is_missing, number_text, to_number

_BARE = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_COUNTING_NUMBER = re.compile(r"0|[1-9][0-9]{0,14}")
_KEYWORDS = frozenset({"set", "param", "default", "data", "end", "tr"})


def quoted(text: str) -> str:
    return "'" + re.sub(r"\r\n?|\n", "\\\\\n", text.replace("'", "''")) + "'"


def data_word(value: Any) -> str:
    if isinstance(value, str):
        special = value in _KEYWORDS or is_missing(value) or not math.isnan(to_number(value))
        return value if _BARE.fullmatch(value) and not special else quoted(value)
    if isinstance(value, int | np.integer):
        return str(int(value))
    return number_text(float(value)).replace("inf", "Infinity")


def _member(name: str) -> str:
    return name if _COUNTING_NUMBER.fullmatch(name) else data_word(name)


def _entries(name: str, keys: Iterable[str], values: Iterable[str], default: str = "") -> str:
    lines = (f"\n  {key} {value}" for key, value in zip(keys, values, strict=True))
    return f"param {name}{default and f' default {default}'} :={''.join(lines)};\n"


def _settings(problem: Problem) -> Iterator[str]:
    shown = parameters(type(problem.penalty_function))  # even at their defaults
    for name, setting in schema.PARAMETERS.items():
        if (value := getattr(problem, setting.name)) is None or not setting.scalar:
            continue
        if setting.form is Form.SEQUENCE:
            yield _entries(name, map(str, range(1, len(value) + 1)), map(data_word, value.tolist()))
        elif setting.form is Form.WORD or setting.name in shown or value != setting.default:
            yield f"param {name} := {data_word(value)};\n"


def data_statements(name: str, value: Any, word: Callable[[Any], str] = data_word) -> Iterator[str]:
    """A set or a parameter, given as `Problem.extra` holds it."""

    def words(item: Any, separator: str = " ") -> str:
        return separator.join(map(word, item)) if isinstance(item, tuple) else word(item)

    if not isinstance(value, Mapping):
        scalar = isinstance(value, str) or not isinstance(value, Iterable)
        yield (
            f"param {name} := {word(value)};\n"
            if scalar
            else f"set {name} := {' '.join(map(words, value))};\n"
        )
    elif any(isinstance(members, list | set) for members in value.values()):
        for key, members in value.items():
            yield from data_statements(f"{name}[{words(key, ', ')}]", members, word)
    else:
        default = word(value.default) if isinstance(value, schema.Defaulted) else ""
        yield _entries(name, map(words, value), map(word, value.values()), default)


def table_statement(name: str, rows: Iterable[str], columns: Iterable[str], cells: Floats) -> Iterator[str]:
    yield f"param {name} : {' '.join(columns)} :="
    for row, values in zip(rows, cells, strict=True):
        yield f"\n  {row} {' '.join(map(number_text, values.tolist()))}"
    yield ";\n"


def _statements(problem: Problem) -> Iterator[str]:
    rows, columns = list(map(_member, problem.obs_names)), list(map(_member, problem.feature_names))
    yield from _settings(problem)
    yield f"\nset OBS := {' '.join(rows)};\nset FEATURES := {' '.join(columns)};\n\n"
    for name, setting in schema.PARAMETERS.items():
        values = getattr(problem, setting.name)
        if setting.vector and (values != setting.filler).any():
            yield _entries(
                name, rows if setting.form is Form.PER_ROW else columns, map(data_word, values.tolist())
            )
        elif setting.names_features and values:
            listed = (
                {key: list(each) for key, each in values.items()} if setting.form is Form.SETS else values
            )
            yield from data_statements(name, listed)
    for name, value in problem.extra.items():
        yield from data_statements(name, value)
    numeric = problem.y.dtype.kind in "iuf"
    yield _entries(
        "y", rows, map(data_word, problem.y.tolist()) if numeric else map(quoted, problem.y.astype(str))
    )
    yield "\n"
    yield from table_statement("x", rows, columns, problem.X)
    yield "\nend;\n"


def write_dat(problem: Problem, path: FilePath) -> None:
    """Write the data, every setting and the sets and parameters of a user's model."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_statements(problem))
