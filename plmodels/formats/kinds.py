"""Which reader a file is for."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from plmodels.aliases import FilePath
from plmodels.errors import InputError
from plmodels.formats.text import read_text

_DELIMITED = (".csv", ".tsv", ".txt", ".tab", ".data")
_LIBSVM = (".libsvm", ".svm", ".svmlight")
_KINDS = (".dat", ".xlsx", ".arff", *_DELIMITED, *_LIBSVM)
_STATEMENT = re.compile(r":=|(?:^|;|\*/)[ \t]*(?:param|set)\s", re.MULTILINE)
_ROW = re.compile(r"^[ \t]*(?!data\b|end\b)[-+.\"\w]", re.MULTILINE)


def kind_of(path: Path) -> str:
    """The suffix in lower case, without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_libsvm(path: Path) -> bool:
    return kind_of(path) in _LIBSVM


def is_dat(path: Path) -> bool:
    if (kind := kind_of(path)) not in _KINDS:
        raise InputError(
            f"Cannot tell the format of {path} from its name. Use .dat, .csv, .tsv, .txt, .arff or .libsvm, "
            "each of which may be gzipped, or .xlsx. With --separator, any text file is read as a table."
        )
    return kind == ".dat"


def is_plain_table(text: str) -> bool:
    """Whether a .dat file has rows and no statement: many programs give their tables that suffix."""
    return not _STATEMENT.search(text) and not text.lstrip().startswith("/*") and len(_ROW.findall(text)) > 1


def _is_table(path: Path, encoding: str | None, separator: str | None) -> bool:
    if separator is None:
        return not is_dat(path)
    return kind_of(path) != ".dat" or is_plain_table(read_text(path, encoding))


def by_kind(
    files: FilePath | Sequence[FilePath], encoding: str | None, separator: str | None
) -> tuple[Path | None, list[Path]]:
    """The table or LIBSVM file, if there is one, and the .dat files."""
    paths = [Path(each) for each in ([files] if isinstance(files, str | PathLike) else files)]
    tables = [path for path in paths if _is_table(path, encoding, separator)]
    if len(tables) > 1 or not paths:
        raise InputError(
            f"Give one table or .dat files, or both; got {' and '.join(map(str, tables)) or 'none'}."
        )
    return next(iter(tables), None), [path for path in paths if path not in tables]


def refuse_options(path: Path, **options: Any) -> None:
    """Complain of the first of these options that is set, since this kind of file has no use for it."""
    for name, value in options.items():
        if value is not False and value not in (None, (), []):
            flag = f"--{name.replace('_', '-')}"
            if kind_of(path) == ".dat":
                raise InputError(f"{flag} applies to tables, and {path} is a .dat file.")
            raise InputError(f"{flag} does not apply to {path}.")
