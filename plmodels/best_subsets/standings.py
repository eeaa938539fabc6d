"""The best subsets found so far, and what is known of all the others."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plmodels.aliases import Mask
from plmodels.criteria import Criterion, group_widths
from plmodels.problem import Problem
from plmodels.solution import Candidate


class Member(NamedTuple):
    support: Mask
    features: int  # as a criterion counts them
    objective: float
    candidate: Candidate


@dataclass(eq=False)
class Family:
    """The subsets of one size that hold some groups and lack others. None has an objective below `bound`."""

    size: int
    inside: frozenset[int] = frozenset()
    outside: frozenset[int] = frozenset()
    bound: float = 0.0
    leader: Member | None = None  # the best one known
    searched: bool = False  # to the end, so that another search would add nothing
    tries: int = 0
    divisible: bool = True  # or else it stands for all subsets of its size that are not listed singly

    @property
    def single(self) -> bool:
        return len(self.inside) == self.size


class Standings:
    """Every subset belongs to one of the `families` of its size.

    Subsets compete for `places` within their size or, under a criterion, across all sizes.
    """

    def __init__(
        self, sizes: Iterable[int], places: int, criterion: Criterion | None, problem: Problem
    ) -> None:
        self.places, self.criterion = places, criterion
        self.families: dict[int, list[Family]] = {size: [] for size in sizes}
        self._group_of = problem.group_of
        self._widths = group_widths(problem) if criterion else np.ones(problem.group_count, int)
        self._fewest_features = [0, *np.sort(self._widths).cumsum().tolist()]

    def width(self, support: Mask) -> int:
        return int(self._widths[np.unique(self._group_of[support])].sum())

    def _score(self, family: Family, objective: float, features: int | None = None) -> float:
        if self.criterion is None or math.isinf(objective):
            return objective
        return self.criterion.score(objective, family.size, features or self._fewest_features[family.size])

    def _objective(self, score: float, size: int, features: int) -> float:
        if self.criterion is None or score == math.inf:
            return score
        return self.criterion.objective(score, size, features)

    def _leading_score(self, family: Family) -> float:
        return (
            self._score(family, family.leader.objective, family.leader.features)
            if family.leader
            else math.inf
        )

    def rivals(self, size: int) -> list[Family]:
        """All that compete with a subset of this size."""
        return (
            [each for some in self.families.values() for each in some]
            if self.criterion
            else self.families[size]
        )

    def ahead(self, size: int) -> list[Family]:
        """Those whose leaders hold the places, best first."""
        return sorted((each for each in self.rivals(size) if each.leader), key=self._leading_score)[
            : self.places
        ]

    def cutoffs(self, sizes: Iterable[int]) -> dict[int, float]:
        """The objective that a subset of each size must beat to take a place."""
        found, last = {}, None
        for size in sizes:
            if last is None or not self.criterion:
                ahead = self.ahead(size)
                last = self._leading_score(ahead[-1]) if len(ahead) == self.places else math.inf
            fewest = self._fewest_features[min(size, len(self._fewest_features) - 1)]
            found[size] = self._objective(last, size, fewest)
        return found

    def placed(self, size: int) -> list[tuple[int, Member, float]]:
        """For each place: the size, the best known subset, and a bound on what could take the place."""
        singles, others = [], math.inf
        for family in self.rivals(size):
            if family.single:
                singles.append(self._score(family, family.bound, family.leader and family.leader.features))
            else:
                others = min(others, self._score(family, family.bound))
        bounds = sorted(singles + [others] * self.places)
        return [
            (each.size, each.leader, self._objective(bound, each.size, each.leader.features))
            for each, bound in zip(self.ahead(size), bounds, strict=False)
            if each.leader
        ]
