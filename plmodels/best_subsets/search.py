"""The K best subsets on any route, by Lawler's partition.

A family's best member is found by one solve, with rules that keep it in the family. The other members fall
into smaller families: those that lack its first free group, those that hold that one and lack its second, and
so on. A family is left alone once its bound shows that it holds no place.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator

import numpy as np

from plmodels.aliases import Mask
from plmodels.best_subsets.standings import Family, Member, Standings
from plmodels.control import Control
from plmodels.problem import OwnTerms, Problem
from plmodels.routes import Route
from plmodels.rules import Row
from plmodels.solution import SMALLEST_GAP, Candidate, Solution, Stop, relative_gap, verify

_FIRST_LOOK = 0.03  # work for each family before any gets more, so that every size soon has a good model
_LOOK_PER_CELL = 1e-7
_GLANCE = 0.1  # of that, for a size that has nothing when a limit is reached


class Search:
    def __init__(self, route: Route, problem: Problem, standings: Standings, control: Control) -> None:
        self.route, self.problem, self.standings, self.control = route, problem, standings, control
        self.sizes, self._group_of = list(standings.families), problem.group_of
        self._leaders = np.unique(self._group_of, return_index=True)[1].tolist()
        # Under other rules a subset cannot always be filled up with idle features.
        self._fillable = not (route.custom or (problem.ruled and problem.rules.restrictive))
        self._why_empty: dict[int, Candidate] = {}
        self.stop: Stop = "finished"

    @property
    def _work_left(self) -> float:
        return (self.control.work_limit or math.inf) - self.control.work_done

    def _within(self, family: Family) -> Problem:
        leaders, names = self._leaders, self.problem.feature_names
        rows = [Row(f"{names[leaders[g]]} in", [leaders[g]], [-1.0], -1.0) for g in sorted(family.inside)]
        if outside := [leaders[g] for g in family.outside]:
            rows.append(Row("left out", outside, [1.0] * len(outside), 0.0))
        if not self._fillable:
            rows.append(Row(f"a size of {family.size}", leaders, [-1.0] * len(leaders), -family.size))
        return self.problem.replace(max_features=family.size).held_to(rows)

    def _filled(self, support: Mask, family: Family) -> Mask:
        groups = np.bincount(self._group_of, support) > 0
        spare = [g for g in (~groups).nonzero()[0].tolist() if g not in family.outside]
        groups[spare[: family.size - int(groups.sum())]] = True
        return groups[self._group_of]

    def _start(self, family: Family) -> Candidate | None:
        """The family's own leader or, for a whole size, the best model that is no larger."""
        known = [family.leader] if family.leader else []
        if self._fillable and not (family.inside or family.outside):
            smaller = (self.standings.families[size] for size in self.sizes if size < family.size)
            known += [each.leader for some in smaller for each in some if each.leader]
        return min(known, key=lambda each: each.objective).candidate if known else None

    def _solve(self, family: Family, work: float, seconds: float) -> None:
        control, problem = self.control, self._within(family)
        limits = dataclasses.replace(
            control,
            time_limit=control.elapsed + seconds if seconds < math.inf else None,
            work_limit=work if work < math.inf else None,
            cutoff=self.standings.cutoffs([family.size])[family.size],
        )
        candidate, solution = self.route.for_rules(problem, self._start(family)).solve(problem, limits)
        control.started, control.work_done = limits.started, limits.work_done  # compiling is off the clock
        family.tries, family.bound = family.tries + 1, max(family.bound, solution.bound)
        family.searched = candidate.stop not in ("time_limit", "interrupted")
        if solution.found and (family.leader is None or solution.objective < family.leader.objective):
            support = self._filled(solution.support, family)
            filled = candidate._replace(own=(candidate.own or OwnTerms())._replace(used=support))
            family.leader = Member(support, int(support.sum()), solution.objective, filled)
        if candidate.stop == "infeasible":
            self._why_empty[family.size] = candidate
            self.standings.families[family.size].remove(family)
        if candidate.stop == "interrupted":
            raise KeyboardInterrupt

    def _divide(self, family: Family) -> None:
        """Leave the family with its leader alone."""
        assert family.leader and family.leader.candidate.coef is not None
        size = np.abs(np.atleast_2d(family.leader.candidate.coef)).max(axis=0)
        strength = np.bincount(self._group_of, size * self.problem.unit_scaling[1])
        free = set(self._group_of[family.leader.support].tolist()) - family.inside
        # The families that come first are the large ones, and lacking a strong group soon rules them out.
        for group in sorted(free, key=lambda g: -strength[g]):
            if len(family.outside) + family.size < len(self._leaders):
                lacking = Family(family.size, family.inside, family.outside | {group}, family.bound)
                self.standings.families[family.size].append(lacking)
            family.inside |= {group}
        family.tries = 0

    def _within_gap(self, objective: float, family: Family) -> bool:
        allowed = max(self.control.gap, SMALLEST_GAP)
        return objective < math.inf and relative_gap(objective, family.bound) <= allowed

    def _open(self, size: int, cutoff: float) -> list[Family]:
        """The families of this size that may still hold a place."""
        return [each for each in self.standings.families[size] if not self._within_gap(cutoff, each)]

    def _unsettled(self) -> list[int]:
        return [
            size
            for size, cutoff in self.standings.cutoffs(self.sizes).items()
            if any(not (each.single and each.searched) for each in self._open(size, cutoff))
        ]

    def _next(self, size: int, tries: int) -> Family | None:
        """One that has had no more than so many tries. Small families come first: they set the cutoff."""
        while families := self._open(size, self.standings.cutoffs([size])[size]):
            if waiting := [each for each in families if not each.searched and each.tries <= tries]:
                return max(waiting, key=lambda each: len(each.inside))
            ahead = self.standings.ahead(size)[: self.standings.places - 1]
            divisible = [
                each
                for each in families
                if each.leader
                and not each.single
                and (each in ahead or self._within_gap(each.leader.objective, each))
            ]
            if not divisible:
                break
            self._divide(min(divisible, key=lambda each: each.bound))
        return None

    def _rounds(self) -> Iterator[tuple[Family, float, float]]:
        """(a family to search, the work and the seconds that it may take)"""
        control, look = self.control, _FIRST_LOOK + _LOOK_PER_CELL * self.problem.X.size * self.problem.scores
        for size in self._unsettled():
            families, spent = self.standings.families[size], control.remaining == 0 or self._work_left <= 0
            if not any(each.leader for each in families) and (family := self._next(size, 0)):
                yield family, look * (_GLANCE if spent else 1), math.inf
        for tries in range(3):
            for waiting, size in reversed(list(enumerate(reversed(self._unsettled())))):
                while (
                    (seconds := control.remaining)
                    and self._work_left > 0
                    and (family := self._next(size, tries))
                ):
                    # More than an even share, as a search that is cut short starts afresh.
                    share = (1 + waiting) ** -0.5 if tries == 1 else 1.0
                    yield family, share * self._work_left if tries else look, share * seconds

    def run(self, progress: Callable[[int, int], None] | None) -> None:
        try:
            for family, work, seconds in self._rounds():
                if progress:
                    progress(len(self.sizes) - len(self._unsettled()), len(self.sizes))
                self._solve(family, work, seconds)
        except KeyboardInterrupt:
            self.stop = "interrupted"

    def _ending(self) -> Stop:
        if self.stop == "interrupted":
            return self.stop
        if self.route.method != "exact":
            return "local"
        return "time_limit" if self.control.remaining == 0 or self._work_left <= 0 else "finished"

    def _placed(self, size: int) -> list[Solution]:
        stop, sized = self._ending(), {}
        found = []
        for own_size, member, bound in self.standings.placed(size):
            if own_size not in sized:
                sized[own_size] = self.problem.replace(max_features=own_size)
            candidate = member.candidate._replace(bound=min(bound, member.objective), stop=stop)
            found.append(verify(sized[own_size], candidate, self.control))
        return found

    def _missing(self, size: int) -> Solution:
        note = f"No model has a size of {size}: there are only {len(self._leaders)} to choose from."
        candidate = Candidate(None, 0.0, math.inf, "infeasible", "native", notes=(note,))
        if self.standings.rivals(size):
            stop: Stop = "interrupted" if self.stop == "interrupted" else "time_limit"
            candidate = Candidate(None, 0.0, self.route.floor, stop, "native")
        else:
            candidate = self._why_empty.get(size, candidate)
        return verify(self.problem.replace(max_features=size), candidate, self.control)

    def solutions(self, every_size: bool) -> list[Solution]:
        """With `every_size`, one that can have no model gets a solution that says why."""
        found = []
        for size in self.sizes[:1] if self.standings.criterion else self.sizes:
            shown = every_size or self.standings.rivals(size)
            found += self._placed(size) or ([self._missing(size)] if shown else [])
        return found or [self._missing(self.sizes[0])]
