"""Names for LP, MPS and NL files: readable, unique, and within what every reader accepts."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

# Two members and a component's name stay under 120 characters, which every solver that we tried reads.
_LONGEST = 36
_UNSAFE = re.compile(r"[^A-Za-z0-9_]+")


def _plain(text: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return _UNSAFE.sub("_", letters)[:_LONGEST] or "_"


class _Unique:
    def __init__(self) -> None:
        self._last_suffix: dict[str, int] = {}

    def __call__(self, wanted: str) -> str:
        name = wanted
        while name in self._last_suffix:
            self._last_suffix[wanted] += 1
            name = f"{wanted}_{self._last_suffix[wanted]}"
        self._last_suffix[name] = 1
        return name


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """A safe spelling of each name. One that is safe already keeps it, whatever else would collide."""
    unique = _Unique()
    return {name: unique(_plain(name)) for name in sorted(names, key=lambda name: _plain(name) != name)}


class Labeler:
    """Gives a Pyomo variable or constraint the label `name(member,member)`."""

    def __init__(self, spelling: dict[str, str]) -> None:
        self._spelling, self._unique = spelling, _Unique()

    def __call__(self, item: Any) -> str:
        name, index = _plain(item.parent_component().local_name), item.index()
        if index is not None:
            members = map(str, index if isinstance(index, tuple) else (index,))
            inside = ",".join(self._spelling.get(member) or _plain(member) for member in members)
            name = f"{name}({inside[: 2 * _LONGEST + 8]})"
        return self._unique(name)
