"""A file's bytes and its text, within the size limit."""

import gzip
import re
import zlib
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes
from charset_normalizer.md import mess_ratio

from plmodels.errors import InputError, suggestion
from plmodels.tabular import limits

# The first that fits wins, so valid UTF-8 is never second-guessed.
_ENCODINGS = ["ascii", "utf_8", "utf_32", "utf_16", "cp1252"]
# Read as Windows-1252, other scripts mostly have a mess ratio above 1, and Western text one below 0.2.
_MOST_MESS, _MOST_MESS_IN_WORDS = 0.5, 1.0
_NOT_ASCII, _WORDS_SEEN = re.compile(r"[a-zA-Z]{0,20}[^\0-\x7f](?:[a-zA-Z]|[^\0-\x7f]){0,20}"), 1000
# Past this many bytes, a file's length is measured before any more of it is held in memory.
_FIRST_READ = 1 << 25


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


def _detected(content: bytes) -> str | None:
    # The mess is judged on the start, which has the names, and only where the encoding is a guess.
    matches = from_bytes(content, steps=1, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None or match.encoding != "cp1252":
        return None if match is None else str(match)
    # On a wide table the start may be all ASCII, so the words that are not are judged too.
    text = str(match)
    words = dict.fromkeys(each[0] for each in islice(_NOT_ASCII.finditer(text), _WORDS_SEEN))
    garbled = len(words) > 1 and mess_ratio(" ".join(words), 100) > _MOST_MESS_IN_WORDS
    return None if garbled or match.chaos > _MOST_MESS else text


def _decoded(content: bytes, encoding: str, path: Path) -> str:
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding takes a name such as cp1251 or shift_jis, not {encoding!r}.") from None
    except UnicodeError as error:
        raise InputError(f"{path} does not fit --encoding {encoding}: {error}.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    """The decoded text, with every line ending as a newline."""
    content = read_bytes(path)
    text = _detected(content) if encoding is None else _decoded(content, encoding, path)
    if text is None or "\0" in text:
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8, Windows-1252, or UTF-16 with a byte-order mark'}. "
            "Save it as UTF-8 or, for a data file, name its encoding, as in --encoding cp1251."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
