"""The K best subsets on any route, by Lawler's partition.

A family's best member is found by one solve, with rules that keep it in the family. The other members fall
into smaller families: those that lack its first free group, those that hold that one and lack its second, and
so on. A family is left alone once its bound shows that it holds no place.
"""

import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from plmodels.aliases import Mask
from plmodels.best_subsets.standings import Family, Member, Standings
from plmodels.control import Control
from plmodels.native import enumeration, grouping
from plmodels.objective import OwnTerms
from plmodels.problem import Problem
from plmodels.routes import Route
from plmodels.rules import OUT, Row
from plmodels.solution import SMALLEST_GAP, Candidate, Solution, Stop, relative_gap, verify

if TYPE_CHECKING:
    from plmodels.best_subsets.listing import Listing

_FIRST_LOOK = 0.03  # work for each family before any gets more, so that every size soon has a good model
_LOOK_PER_CELL = 1e-7
_BUILDING = 3.0  # more for an outside solver, whose model takes a while to build
_GLANCE = 0.02  # seconds, for a size that has nothing when the time is up
_ALL_GLANCES = 0.5  # seconds: after them, a size takes the best smaller model
_BEFORE_A_LOOK = 1.0  # work for the enumeration, which needs no other search unless it is long
_LISTING_SHARE = 0.5  # of a limit, where other searches wait
_BETWEEN_REPORTS = 0.25


class Search:
    def __init__(
        self,
        route: Route,
        problem: Problem,
        standings: Standings,
        control: Control,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._progress = progress
        self.route, self.problem, self.standings, self.control = route, problem, standings, control
        self.sizes, self._group_of = list(standings.families), problem.group_of
        self._leaders = grouping.leaders(problem)
        # Under other rules a subset cannot always be filled up with idle features.
        self._fillable = not (route.custom or (problem.ruled and problem.rules.restrictive))
        root = problem.rules.root if problem.ruled else None
        self._barred = set() if root is None else set((root == OUT).nonzero()[0].tolist())
        self._choices = len(self._leaders) - len(self._barred)
        for size, families in standings.families.items():
            families += [Family(size, bound=route.floor)] * (size <= self._choices)
        self._why_empty: dict[int, Candidate] = {}
        self._look = _FIRST_LOOK + _LOOK_PER_CELL * problem.X.size * problem.scores
        self._look += 0 if route.natively else _BUILDING
        self._cut_short = False  # the enumeration was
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
            rows.append(grouping.at_least(leaders, family.size))
        return self.problem.replace(max_features=family.size).held_to(rows)

    def _filled(self, support: Mask, family: Family) -> Mask:
        groups = np.bincount(self._group_of, support) > 0
        spare = [
            g for g in (~groups).nonzero()[0].tolist() if g not in family.outside and g not in self._barred
        ]
        groups[spare[: family.size - int(groups.sum())]] = True
        return groups[self._group_of]

    def _start(self, family: Family) -> Member | None:
        """The family's own leader or, for a whole size, the best model that is no larger."""
        known = [family.leader] if family.leader else []
        if self._fillable and not (family.inside or family.outside):
            smaller = (self.standings.families[size] for size in self.sizes if size < family.size)
            known += [each.leader for some in smaller for each in some if each.leader]
        return min(known, key=lambda each: each.objective, default=None)

    def _limits(self, work: float, seconds: float, cutoff: float = math.inf) -> Control:
        return dataclasses.replace(
            self.control,
            time_limit=self.control.elapsed + seconds if seconds < math.inf else None,
            work_limit=work if work < math.inf else None,
            cutoff=cutoff,
        )

    def _account(self, limits: Control, stop: Stop) -> None:
        self.control.started, self.control.work_done = limits.started, limits.work_done  # less any compiling
        if stop == "interrupted":
            raise KeyboardInterrupt

    def _consider(self, family: Family, candidate: Candidate, support: Mask, objective: float) -> None:
        if family.leader is None or objective < family.leader.objective:
            support = self._filled(support, family)
            filled = candidate._replace(own=(candidate.own or OwnTerms())._replace(used=support))
            family.leader = Member(support, self.standings.width(support), objective, filled)

    def _solve(self, family: Family, work: float, seconds: float) -> None:
        limits = self._limits(work, seconds, self.standings.cutoffs([family.size])[family.size])
        problem, start = self._within(family), self._start(family)
        candidate, solution = self.route.for_rules(problem, start and start.candidate).solve(problem, limits)
        family.tries, family.bound = family.tries + 1, max(family.bound, solution.bound)
        family.searched = candidate.stop not in ("time_limit", "interrupted")
        if solution.found:
            self._consider(family, candidate, solution.support, solution.objective)
        if candidate.stop == "infeasible":
            self._why_empty[family.size] = candidate
            self.standings.families[family.size].remove(family)
        self._account(limits, candidate.stop)

    def _divide(self, family: Family) -> None:
        """Leave the family with its leader alone."""
        assert family.leader and family.leader.candidate.coef is not None
        strength = grouping.strengths(self.problem, family.leader.candidate.coef)
        free = set(self._group_of[family.leader.support].tolist()) - family.inside
        # The families that come first are the large ones, and lacking a strong group soon rules them out.
        for group in sorted(free, key=lambda g: -strength[g]):
            if len(family.outside) + family.size < self._choices:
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
            if any(
                not each.searched or (each.divisible and not each.single) for each in self._open(size, cutoff)
            )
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
                and each.divisible
                and not each.single
                and (each in ahead or self._within_gap(each.leader.objective, each))
            ]
            if not divisible:
                break
            self._divide(min(divisible, key=lambda each: each.bound))
        return None

    @property
    def _spent(self) -> bool:
        return self.control.remaining == 0 or self._work_left <= 0

    @property
    def _overdue(self) -> bool:
        return self.control.elapsed > (self.control.time_limit or math.inf) + _ALL_GLANCES

    def _report(self, elsewhere: Iterable[int] = ()) -> None:
        if self._progress:
            self._progress(
                len(self.sizes) - len(set(self._unsettled()).difference(elsewhere)), len(self.sizes)
            )

    def _first_looks(self, settled: Iterable[int] = ()) -> None:
        """Give every size a good model. Past a limit, only those that have none get a glance."""
        sizes = [size for size in self._unsettled() if size not in settled]
        for place, size in enumerate(sizes):
            for family in self._open(size, self.standings.cutoffs([size])[size]):
                if family.tries or family.searched or (self._spent and family.leader):
                    continue
                if self._overdue and (smaller := self._start(family)):
                    self._consider(family, smaller.candidate, smaller.support, smaller.objective)
                    continue
                work, seconds = (
                    left / (len(sizes) - place) for left in (self._work_left, self.control.remaining)
                )
                seconds = max(seconds, _GLANCE) if self.route.natively else math.inf
                self._solve(family, min(self._look, max(work, 0.1 * self._look)), seconds)
                self._report(settled)

    def _list(self, listing: Listing, work: float, share: float) -> None:
        until = self.control.work_done + work
        ends = self.control.elapsed + share * self.control.remaining
        while (
            listing.unsettled
            and not self._spent
            and self.control.work_done < until
            and self.control.elapsed < ends
        ):
            limits = self._limits(
                min(until - self.control.work_done, _BETWEEN_REPORTS), self.control.remaining
            )
            self._account(limits, listing.run(limits))
            self._report(set(listing.sizes).difference(listing.unsettled))

    def _enumerate(self) -> None:
        route, problem = self.route, self.problem
        usable = route.natively and route.method == "exact" and not route.custom
        sizes = [
            size
            for size in self.sizes
            if usable and self.standings.families[size] and enumeration.suits(problem, size)
        ]
        if not sizes or (problem.ruled and problem.rules.first is None):
            return
        from plmodels.best_subsets.listing import Listing

        listing = Listing(problem, sizes, self.standings, self.control.gap, route.prepared)
        try:
            self._list(listing, min(_BEFORE_A_LOOK, _LISTING_SHARE * self._work_left), _LISTING_SHARE)
            if listing.unsettled:
                listing.inform()
                self._first_looks(set(sizes).difference(listing.unsettled))
                share = 1.0 if set(sizes).issuperset(self._unsettled()) else _LISTING_SHARE
                self._list(listing, share * self._work_left, share)
        finally:
            self._cut_short = bool(listing.unsettled)
            listing.publish()

    def _rounds(self) -> None:
        for tries in range(3):
            for waiting, size in reversed(list(enumerate(reversed(self._unsettled())))):
                # More than an even share, as a search that is cut short starts afresh.
                share = (1 + waiting) ** -0.5 if tries < 2 else 1.0
                while not self._spent and (family := self._next(size, tries)):
                    self._solve(
                        family,
                        share * self._work_left if tries else self._look,
                        share * self.control.remaining,
                    )
                    self._report()

    def run(self) -> None:
        try:
            self._enumerate()
            self._first_looks()
            self._rounds()
        except KeyboardInterrupt:
            self.stop = "interrupted"

    def _ending(self) -> Stop:
        if self.stop == "interrupted":
            return self.stop
        if self.route.method != "exact":
            return "local"
        return "time_limit" if self._spent or self._cut_short else "finished"

    def _placed(self, size: int) -> list[Solution]:
        stop, sized = self._ending(), {}
        found = []
        for own_size, member, bound in self.standings.placed(size):
            if own_size not in sized:
                sized[own_size] = self.problem.replace(max_features=own_size)
            candidate = member.candidate._replace(bound=bound, stop=stop)
            found.append(verify(sized[own_size], candidate, self.control))
        return found

    def _missing(self, size: int) -> Solution:
        note = f"No model has a size of {size}: there are only {self._choices} to choose from."
        candidate = Candidate(None, 0.0, math.inf, "infeasible", "native", notes=(note,))
        if self.standings.families[size]:
            stop: Stop = "interrupted" if self.stop == "interrupted" else "time_limit"
            candidate = Candidate(None, 0.0, self.route.floor, stop, "native")
        else:
            candidate = self._why_empty.get(size, candidate)
        return verify(self.problem.replace(max_features=size), candidate, self.control)

    def solutions(self, every_size: bool) -> list[Solution]:
        """With `every_size`, one that can have no model gets a solution that says why."""
        found = []
        for size in self.sizes:
            placed = [] if self.standings.criterion and size > self.sizes[0] else self._placed(size)
            families = self.standings.families[size]
            untried = families and not self.standings.criterion
            found += placed + (
                [self._missing(size)] if (not placed and untried) or (every_size and not families) else []
            )
        return found or [self._missing(self.sizes[0])]
