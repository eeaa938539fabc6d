"""A file's kind and its text, within the size limit."""

import gzip
import zlib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from plmodels.aliases import FilePath
from plmodels.errors import InputError, suggestion
from plmodels.tabular import limits

_TABLE_KINDS = (".csv", ".tsv", ".txt", ".tab", ".data", ".xlsx")
# The first that fits wins, so valid UTF-8 is never second-guessed.
_ENCODINGS = ["ascii", "utf_8", "utf_32", "utf_16", "cp1252"]
# Past this many bytes, a file's length is measured before any more of it is held in memory.
_FIRST_READ = 1 << 25


def kind_of(path: Path) -> str:
    """The suffix in lower case, without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_dat(path: Path, **table_options: Any) -> bool:
    kind = kind_of(path)
    if kind != ".dat" and kind not in _TABLE_KINDS:
        raise InputError(
            f"Cannot tell the format of {path} from its name. Use .dat, .csv, .tsv or .txt, "
            "each of which may be gzipped, or .xlsx."
        )
    for name, value in table_options.items() if kind == ".dat" else ():
        if value not in (None, (), []):
            raise InputError(f"--{name.replace('_', '-')} applies to tables, and {path} is a .dat file.")
    return kind == ".dat"


def by_kind(files: FilePath | Sequence[FilePath]) -> tuple[Path | None, list[Path]]:
    """The table, if there is one, and the .dat files."""
    paths = [Path(each) for each in ([files] if isinstance(files, str | PathLike) else files)]
    tables = [path for path in paths if not is_dat(path)]
    if len(tables) > 1 or not paths:
        raise InputError(
            f"Give one table or .dat files, or both; got {' and '.join(map(str, tables)) or 'none'}."
        )
    return next(iter(tables), None), [path for path in paths if path not in tables]


def too_large(path: Path) -> InputError:
    return InputError(f"{path} is larger than the limit of {limits.MAX_BYTES:,} bytes, once unpacked.")


def read_bytes(path: Path) -> bytes:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            start = file.read(min(_FIRST_READ, limits.MAX_BYTES))
            if not file.read(1):
                return start
            file.seek(limits.MAX_BYTES)
            if file.read(1):
                raise too_large(path)
            file.seek(0)
            return file.read()
    except FileNotFoundError:
        hint = suggestion(path.name, (other.name for other in path.parent.glob("*")))
        raise InputError(f"There is no file {path}.{hint}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_text(path: Path) -> str:
    """The decoded text, with every line ending as a newline."""
    matches = from_bytes(read_bytes(path), cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path} is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
