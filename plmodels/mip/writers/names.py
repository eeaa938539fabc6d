"""Names for LP, MPS and NL files: readable, unique, and within what every reader accepts."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from plmodels.mip.ampl.data import class_names
from plmodels.problem import Problem

# Two members and a component's name stay under 120 characters, which every solver that we tried reads.
_LONGEST = 36
_UNSAFE = re.compile(r"[^A-Za-z0-9_]+")
# What an LP file's reader takes for a keyword, or for part of a number.
_MISREAD = re.compile(
    r"(min|max)(imi[sz]e|imum)?|st|subject|such|bounds?|free|gen(erals?)?|int(egers?)?|bin(ary|aries)?|semis?|sos|end|e\d*",
    re.IGNORECASE,
)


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

    def __init__(self, problem: Problem) -> None:
        self._unique = _Unique()
        self.spelling = (
            safe_names(problem.obs_names)
            | safe_names(class_names(problem))
            | safe_names(problem.feature_names)
        )

    def __call__(self, item: Any) -> str:
        return self.label(item.parent_component().local_name, item.index())

    def label(self, name: str, index: Any = None) -> str:
        name = _plain(name)
        if name.lower().startswith(("inf", "nan")) or (index is None and _MISREAD.fullmatch(name)):
            name = f"_{name}"
        if index is not None:
            members = map(str, index if isinstance(index, tuple) else (index,))
            inside = ",".join(self.spelling.get(member) or _plain(member) for member in members)
            name = f"{name}({inside[: 2 * _LONGEST + 8]})"
        return self._unique(name)
