"""What .dat files and tables share: which words are numbers, which mean "missing", and what makes a label."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from unicodedata import normalize

import numpy as np

from plmodels.aliases import Floats

# "None" is left out on purpose: it is more often a category than a gap.
_DASHES = frozenset({"-", "--", "–", "—"})
_MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?", ".", *_DASHES})
_GROUP = "[ '’\u00a0\u202f{}]"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:{_GROUP.format(other)}\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def is_missing(word: str) -> bool:
    return word.lower() in _MISSING


def missing_among(words: Collection[str]) -> set[str]:
    """Those of a column's distinct words that mark a gap. Beside a plus sign, a dash is its opposite."""
    signs = any(word and not word.strip("+") for word in words)
    return set(filter(is_missing, words)) - (_DASHES if signs else set())


def to_number(word: str) -> float:
    """NaN unless the word is a number. Python alone would read 1_2 as twelve."""
    try:
        return math.nan if "_" in word else float(word)
    except ValueError:
        return math.nan


def to_numbers(words: Sequence[str]) -> Floats:
    """`to_number` of each word."""
    try:
        if "_" not in "".join(words):
            return np.fromiter(map(float, words), float, len(words))
    except ValueError:
        pass
    return np.fromiter(map(to_number, words), float, len(words))


def number_text(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(value).removesuffix(".0")


def _plainly(label: str) -> str:
    word = {"true": "1", "false": "0"}.get(label.casefold(), label.casefold())
    return number_text(number) if math.isfinite(number := to_number(word)) else word


def respelt(labels: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """For each unknown label, the known one that it stands for, if only one fits.

    Programs change letter case, strip leading zeros, and write 1 for true.
    """
    unknown = set(labels).difference(known)
    found: dict[str, str] = {}
    for key in (_plainly, str.casefold) if unknown else ():
        alike: dict[str, list[str]] = {}
        for each in known:
            alike.setdefault(key(each), []).append(each)
        found |= {label: fits[0] for label in unknown if len(fits := alike.get(key(label), [])) == 1}
    return found


def narrowed(numbers: Floats) -> np.ndarray:
    """Whole numbers as integers, so that the class 1 is not reported as 1.0."""
    whole = (np.abs(numbers) < 2**53).all() and not (numbers % 1).any()
    return numbers.astype(np.int64) if whole else numbers


def mostly_numbers(numbers: Floats, words: Sequence[str]) -> bool:
    """Whether the words look like slips among numbers, and not like categories."""
    varied = len(np.unique(numbers)) >= max(3, len(set(words)))
    return len(numbers) >= len(words) or varied or bool((np.trunc(numbers) != numbers).any())


def twin_labels(labels: Iterable[str]) -> tuple[str, str] | None:
    """Two labels that differ only in letter case or a final full stop, in order of appearance."""
    seen: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if (first := seen.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)) != label:
            return first, label
    return None


def parse_number(cell: str, mark: str | None) -> float:
    """A number as people write it, with thousands grouped or a true minus sign; otherwise NaN.

    Where the decimal mark is not known, a cell with a comma is not guessed at.
    """
    if mark is None:
        return np.nan if "," in cell else parse_number(cell, ".")
    cell = cell.strip().replace("−", "-")
    if not _NUMBER[mark].fullmatch(cell):
        return np.nan
    return to_number(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(mark, "."))
