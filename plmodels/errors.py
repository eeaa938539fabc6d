"""The errors that users see: each is one message that names its cause."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class PlmodelsError(Exception):
    """Base of every error that plmodels raises on purpose."""


class InputError(PlmodelsError, ValueError):
    """The data or the options are wrong. `setting` names the `Problem` field at fault, if one is."""

    def __init__(self, message: str, setting: str | None = None) -> None:
        super().__init__(message)
        self.setting = setting


class SolverError(PlmodelsError, RuntimeError):
    """The input was fine, but there is no answer."""


class NumericalError(SolverError):
    """An outside solver gave up on the model's numbers."""


class LicenceError(SolverError):
    """An outside solver's licence does not cover the model."""


def listing(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return ` Did you mean 'x'?` for the nearest known name, or nothing."""
    spellings = {option.lower(): option for option in known}
    nearest = get_close_matches(name.lower(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def choose(what: str, name: object, known: Iterable[str]) -> str:
    """Return the known name that `name` spells in any letter case."""
    options = list(known)
    if (lowered := str(name).lower()) in options:
        return lowered
    hint = suggestion(lowered, options)
    raise InputError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(options)}.", what)
