"""LIBSVM files, which stay sparse. The feature of index k is called xk."""

import re
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plmodels.checks import LARGEST_VALUE, Numbered
from plmodels.errors import InputError
from plmodels.formats.text import read_text
from plmodels.tabular import limits
from plmodels.tabular.encoding import Encoding, Feature
from plmodels.tabular.values import narrowed

_INDEXED = re.compile(r"x(0|[1-9]\d{0,6})")
_DATA_LINE = re.compile(rb"^[^\S\n]*[^\s#]", re.MULTILINE)


class _Contents(NamedTuple):
    X: Any  # a sparse array by rows, whose column k is the file's index k
    y: np.ndarray
    names: list[str]
    notes: list[str]

    @property
    def first_index(self) -> int:
        """1 as in LIBSVM itself, or 0 as scikit-learn writes."""
        return int(self.X.indices.all())


def _line(content: bytes, offset: int) -> int:
    return content.count(b"\n", 0, offset) + 1


def _read(path: Path, encoding: str | None) -> _Contents:
    from scipy.sparse import csr_array
    from sklearn.datasets import load_svmlight_file

    content = read_text(path, encoding).encode()
    stream = BytesIO(content)
    try:
        X, y = load_svmlight_file(stream, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path}, line {_line(content, stream.tell() - 1)}: {str(error)[:200].rstrip('.')}. A LIBSVM row "
            "is one number, the response, and then INDEX:VALUE pairs by rising index, as in '-1 2:0.5 7:1'."
        ) from None
    if not len(y):
        raise InputError(f"{path} has no rows of data.")
    limits.check_size(str(path), 1, X.shape[1] - 1)
    unusable = ~(np.abs(y) < LARGEST_VALUE)
    unusable[np.searchsorted(X.indptr, np.flatnonzero(~(np.abs(X.data) < LARGEST_VALUE)), "right") - 1] = True
    if unusable.any():
        starts = [match.start() for match in _DATA_LINE.finditer(content)]
        line = _line(content, starts[unusable.argmax()])
        raise InputError(
            f"{path}, line {line}: A value is missing, infinite or huge. Mend or remove the row."
        )
    notes = [f"{path}: The qid of each row plays no part."] * (b"qid:" in content)
    return _Contents(csr_array(X), narrowed(y.copy()), list(map(str, range(1, len(y) + 1))), notes)


def libsvm_fields(
    path: Path, encoding: str | None, ignore: Sequence[str]
) -> tuple[dict[str, Any], Encoding, list[str]]:
    rows = _read(path, encoding)
    indices = np.arange(rows.first_index, rows.X.shape[1])
    if ignore:
        indices = np.delete(indices, Encoding.plain(f"x{k}" for k in indices.tolist()).positions(ignore))
    if not len(indices):
        raise InputError(f"{path} has no INDEX:VALUE pair to use as a feature.")
    names = tuple([f"x{k}" for k in indices.tolist()])
    fields = {"X": rows.X[:, indices], "y": rows.y, "feature_names": names, "obs_names": rows.names}
    return fields, Encoding.plain(names, "y"), rows.notes


def _indices(columns: Sequence[str], first: int) -> dict[str, int]:
    """Each of a model's columns goes by the index in its name or, if any has none, by its position."""
    if not isinstance(columns, Numbered) and all(map(_INDEXED.fullmatch, columns)):
        return {name: int(name[1:]) for name in columns}
    return {name: k for k, name in enumerate(columns, first)}


def libsvm_rows(
    path: Path, encoding: str | None, coding: Encoding, wanted: Sequence[Feature]
) -> tuple[Any, np.ndarray, list[str], tuple[str, ...]]:
    """(X, y, names, notes) for a model, which may have more columns than the file, or fewer."""
    if coding.levels or any(feature != Feature(feature.column) for feature in wanted):
        raise InputError(
            f"The model has categories, powers, products or gaps, which {path} cannot give. Use a table."
        )
    rows = _read(path, encoding)
    indices = _indices(coding.columns, rows.first_index)
    if len(new := np.setdiff1d(rows.X.indices, list(indices.values()))):
        rows.notes.append(
            f"{path} has {len(new):,} index(es) that the model has not seen, such as {new[0]}. "
            "They play no part."
        )
    rows.X.resize(len(rows.y), max(indices.values(), default=0) + 1)
    X = rows.X[:, np.array([indices[feature.column] for feature in wanted], np.intp)]
    return X, rows.y, rows.names, tuple(rows.notes)
