"""For squared loss, the native enumeration lists the best subsets of many sizes at once."""

import math

import numpy as np

from plmodels.best_subsets.standings import Family, Member, Standings
from plmodels.control import Control
from plmodels.native.enumeration.engine import Enumerator
from plmodels.native.enumeration.products import Found, Products
from plmodels.native.search import clock
from plmodels.native.units import Prepared
from plmodels.objective import OwnTerms
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Stop, fit_of, relative_gap

_SHARP = 0.4  # of the gap: the enumeration keeps half for itself


class Listing:
    """Until it `publish`es, each of its sizes is one family in the standings."""

    def __init__(
        self, problem: Problem, sizes: list[int], standings: Standings, gap: float, prepared: Prepared
    ) -> None:
        self._problem, self.sizes, self._standings = problem, sizes, standings
        self._allowed, scoring = _SHARP * max(gap, SMALLEST_GAP), None
        if criterion := standings.criterion:
            score = criterion.score(1.0, sizes[0], sizes[0])
            scoring = (
                1 / np.array([criterion.objective(score, size, size) for size in sizes]),
                np.zeros(len(sizes)),
            )
        products = Products.of(problem, prepared)
        self._enumerator = Enumerator(problem, products, sizes, standings.places, gap, scoring)
        self._steps = self._enumerator.steps()

    @property
    def unsettled(self) -> list[int]:
        return [] if self._enumerator.stuck else self._enumerator.unsettled

    def run(self, control: Control) -> Stop:
        enumerator = self._enumerator
        for size, cutoff in self._standings.cutoffs(self.sizes).items():
            enumerator.limit(size, cutoff)
        # A limit ends only this turn: the steps go on in the next.
        return clock.run((work for work in self._steps), control, lambda: (math.inf, 0.0, enumerator.nodes))

    def _member(self, found: Found, size: int) -> Member:
        own, objective = OwnTerms(used=found.support), found.objective
        if relative_gap(objective, found.bound) > self._allowed:
            objective = fit_of(self._problem, found.coef, found.intercept, own).objective
        nodes, caveats = self._enumerator.nodes, tuple(self._enumerator.caveats.values())[:1]
        candidate = Candidate(
            found.coef, found.intercept, 0.0, "finished", "native", None, nodes, caveats=caveats, own=own
        )
        return Member(found.support, size, objective, candidate)

    def _singles(self) -> dict[int, list[Family]]:
        singles: dict[int, list[Family]] = {size: [] for size in self.sizes}
        for size in self._enumerator.leading_sizes():
            for found in self._enumerator.found(size):
                inside, member = frozenset(found.support.nonzero()[0].tolist()), self._member(found, size)
                singles[size].append(Family(size, inside, frozenset(), found.bound, member, searched=True))
        return singles

    def _inform(self, whole: Family, singles: list[Family]) -> None:
        whole.bound = max(
            whole.bound, min([self._enumerator.bound(whole.size), *(each.bound for each in singles)])
        )
        leaders = [each.leader for each in (whole, *singles) if each.leader]
        whole.leader = min(leaders, key=lambda each: each.objective, default=None)

    def inform(self) -> None:
        """Give each size's family the best subset and the bound so far."""
        for size, singles in self._singles().items():
            for whole in self._standings.families[size]:
                self._inform(whole, singles)

    def publish(self) -> None:
        """Replace each size's family by the listed subsets and one closed family for all others.

        Where rounding leaves the list in doubt, the family stays, for a search that can cope.
        """
        by_size, families = self._singles(), self._standings.families
        doubtful = {
            size
            for size, singles in by_size.items()
            if (self._enumerator.stuck and size in self._enumerator.unsettled)
            or any(
                each.leader and relative_gap(each.leader.objective, each.bound) > self._allowed
                for each in singles
            )
        }
        for size, singles in by_size.items():
            for whole in list(families[size]):
                if size in doubtful or (doubtful and self._standings.criterion):
                    self._inform(whole, singles)
                    continue
                known = whole.leader and frozenset(whole.leader.support.nonzero()[0].tolist())
                for each in singles:
                    each.bound = max(each.bound, whole.bound)
                    whole.leader = None if each.inside == known else whole.leader
                whole.bound, whole.searched = max(whole.bound, self._enumerator.bound(size)), True
                whole.divisible = False
                families[size] = singles + [whole] * (whole.bound < math.inf and (size > 0 or not singles))
