"""A smallest set of requirements that cannot all hold."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plmodels.aliases import Mask
from plmodels.errors import listing

_SMALLEST_SECONDS = 5.0  # for showing that no smaller set conflicts
_MOST_SHOWN = 12

# Given some requirements by number, and seconds: all that one solution of those breaks; None if none.
Trial = Callable[[list[int], float], Mask | None]


class OutOfTime(Exception):
    pass


class Conflict(NamedTuple):
    members: list[int]
    smallest: bool  # otherwise it is only known that none of them is spare

    def names(self, labels: list[str]) -> tuple[str, ...]:
        return tuple(labels[k] for k in sorted(self.members))

    def note(self, labels: list[str], kind: str, given: str = "") -> str:
        names = self.names(labels)
        if len(names) == 1:
            return f"Your {kind} {names[0]} cannot hold{given}."
        claim = "no fewer do" if self.smallest else "without any one of them, the others can hold"
        return f"Your {kind}s {listing(names, _MOST_SHOWN)} conflict{given}; {claim}."


class _Finder:
    def __init__(self, trial: Trial, seconds: float) -> None:
        self._trial, self.deadline = trial, time.monotonic() + seconds

    @property
    def _left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        return left

    def irreducible(self, held: list[int], open_: list[int], grew: bool = True) -> list[int]:
        """Those of `open_` that conflict beside `held`, none of them spare (Junker's QuickXplain)."""
        if grew and self._trial(held, self._left) is None:
            return []
        if len(open_) <= 1:
            return open_
        first, second = open_[: len(open_) // 2], open_[len(open_) // 2 :]
        late = self.irreducible(held + first, second)
        return self.irreducible(held + late, first, bool(late)) + late

    def smallest(self, known: list[int]) -> list[int]:
        """Every conflict holds a requirement that any given solution breaks. So a smallest set that meets
        what each solution so far breaks is either a smallest conflict, or has a solution, which is new."""
        from scipy.optimize import LinearConstraint, milp

        broken: list[Mask] = []
        chosen: list[int] = []
        while len(chosen) < len(known):
            if (breaks := self._trial(chosen, self._left)) is None:
                return chosen
            broken.append(breaks)
            meets, count = LinearConstraint(np.array(broken, float), lb=1), np.ones(len(breaks))
            result = milp(count, constraints=meets, integrality=1, options={"time_limit": self._left})
            if not result.success:
                raise OutOfTime
            chosen = (result.x > 0.5).nonzero()[0].tolist()
        return known


def find_conflict(count: int, trial: Trial, seconds: float) -> Conflict:
    """Among `count` requirements that cannot all hold. Raises OutOfTime if none is found."""
    finder = _Finder(trial, seconds)
    members = finder.irreducible([], list(range(count)))
    finder.deadline = min(finder.deadline, time.monotonic() + _SMALLEST_SECONDS)
    try:
        return Conflict(finder.smallest(members) if len(members) > 1 else members, True)
    except OutOfTime:
        return Conflict(members, False)
