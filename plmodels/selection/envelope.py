"""What is known of the optimal objective as a function of λ, which is concave.

Each fit is a line above it. Each chord between two bounds lies below it.
"""

import math
from bisect import bisect_left, insort
from collections.abc import Sequence
from itertools import pairwise

from plmodels.selection.lines import Line, crossing
from plmodels.solution import Candidate

_SAME_PENALTY = 1e-13  # the same factors, summed in another order


def _hidden(sparse: Line, middle: Line, dense: Line) -> bool:
    return crossing(sparse, middle) <= crossing(middle, dense)


class Envelope:
    """The lines that are lowest somewhere, by rising penalty, and so by falling λ."""

    def __init__(self) -> None:
        self.lines: list[Line] = []

    def corner(self, place: int) -> float:
        """The λ below which this line gives way to the next."""
        return crossing(*self.lines[place : place + 2]) if place + 1 < len(self.lines) else -math.inf

    def place_at(self, lam: float) -> int:
        return bisect_left(range(len(self.lines)), True, key=lambda place: self.corner(place) <= lam)

    def add(self, line: Line, lam: float, tie: float) -> int | None:
        """Take a line if it is better than all others at this λ, and return its place."""
        lines = self.lines
        if lines and not lines[self.place_at(lam)].exceeds(line, lam, tie):
            return None
        margin = _SAME_PENALTY * abs(line.penalty)
        start = bisect_left(lines, line.penalty - margin, key=lambda each: each.penalty)
        end = bisect_left(lines, True, key=lambda each: each.penalty > line.penalty + margin)
        while start > 1 and _hidden(lines[start - 2], lines[start - 1], line):
            start -= 1
        while end < len(lines) and lines[end].rest >= line.rest:  # worse at every λ
            end += 1
        while end + 1 < len(lines) and _hidden(line, lines[end], lines[end + 1]):
            end += 1
        lines[start:end] = [line]  # one step, so that Ctrl-C cannot leave it half done
        return start

    def distinct(self, high: float, low: float, tie: float) -> list[Line]:
        """The lines between two λ, less those that matter only within a tie, as a degenerate optimum does."""
        lines = self.lines[self.place_at(high) : self.place_at(low) + 1]

        def needless(kept: int, following: int, lam: float) -> bool:
            # All that were passed over count, so that small errors cannot add up.
            return not any(lines[kept].exceeds(line, lam, tie) for line in lines[kept + 1 : following])

        places = [0]
        for following in range(2, len(lines)):
            if not needless(places[-1], following, crossing(lines[places[-1]], lines[following])):
                places.append(following - 1)
        if not needless(places[-1], len(lines), low):
            places.append(len(lines) - 1)
        return [lines[place] for place in places]


def intervals(lines: Sequence[Line], high: float, low: float) -> list[tuple[float, float]]:
    """(high, low) for each of some successive lines."""
    corners = [min(max(crossing(*pair), low), high) for pair in pairwise(lines)]
    return list(pairwise([high, *corners, low]))


class Bounds:
    """What each solve proved, by its λ."""

    def __init__(self) -> None:
        self.lambdas: list[float] = []  # rising
        self._claims: dict[float, Candidate] = {}

    def __contains__(self, lam: float) -> bool:
        return lam in self._claims

    def add(self, lam: float, claim: Candidate) -> None:
        known = lam in self
        self._claims[lam] = claim._replace(coef=None, own=None)
        if not known:
            insort(self.lambdas, lam)

    def _around(self, lam: float) -> list[float]:
        place = bisect_left(self.lambdas, lam)
        return [lam] if lam in self else self.lambdas[max(place - 1, 0) : place + 1]

    def claims(self, lam: float) -> list[Candidate]:
        """Those on which the bound at this λ rests."""
        return [self._claims[each] for each in self._around(lam)]

    def at(self, lam: float) -> float:
        if lam in self:
            return self._claims[lam].bound
        if len(around := self._around(lam)) < 2:
            return -math.inf
        (left, right), (below, above) = around, self.claims(lam)
        return ((right - lam) * below.bound + (lam - left) * above.bound) / (right - left)
