"""Schedules the enumeration's trees, answers their questions, and reads off the results."""

from collections.abc import Sequence

import numpy as np

from plmodels.aliases import Floats
from plmodels.control import Steps
from plmodels.native.enumeration import LARGEST_INVERSE, state, tree
from plmodels.native.enumeration.dependences import Dependences
from plmodels.native.enumeration.products import Found, Products
from plmodels.native.enumeration.state import ABSENT, Enumeration
from plmodels.native.enumeration.tables import DIAGONAL, FIRST, MOMENT, TAG
from plmodels.native.jit import HUGE, aligned, record
from plmodels.native.lanes import WIDTH
from plmodels.native.relaxations.state import WORK_PER_SECOND
from plmodels.native.search.clock import SLICE
from plmodels.native.search.decisions import Decisions, new_decisions
from plmodels.native.small import compile_unless_small
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP

_TOGETHER = 0.5 * WORK_PER_SECOND  # before single sizes get trees of their own
_QUESTION = 0.002 * WORK_PER_SECOND


class Enumerator:
    """The best `places` subsets of each size or, given a `scoring`, of all the sizes.

    That is a (weight, charge) for each size, and a subset scores weight × objective + charge.
    """

    def __init__(
        self,
        problem: Problem,
        products: Products,
        sizes: Sequence[int],
        places: int,
        gap: float,
        scoring: tuple[Floats, Floats] | None = None,
        within: Dependences | None = None,
    ) -> None:
        compile_unless_small(problem)
        self._problem, self._products, self._shared = problem, products, scoring is not None
        self.unsettled, self.nodes = sorted(sizes), 0
        self.stuck = False  # on a dependence that it cannot account for
        # The sizes at which a subset with an inexact dependence may win.
        self.caveats: dict[int, str] = {}
        self._leeway, self._shift = 1 - 0.5 * max(gap, SMALLEST_GAP), products.shift(max(sizes))
        contests, p = 1 if self._shared else max(sizes) + 1, len(products.matrix) - 1
        weight, charge, cutoff = np.outer([1.0, 0.0, 0.0], np.ones(max(sizes) + 3))
        cutoff[sizes] = HUGE
        if scoring is not None:
            weight[sizes], charge[sizes] = scoring[0], scoring[1] / products.unit
        score, slot = np.full((contests, places), np.inf), np.tile(np.arange(places), (contests, 1))
        subsets = np.zeros((contests, places, p), np.int8)
        self._places = state.Places(score, slot, subsets, weight, charge, cutoff)
        self._floor: dict[int, float] = {}  # of each settled size's subsets that hold no place
        self._dependences, self._gap = Dependences(problem, products, within), gap
        self._trees = {"all": self._plant(self.unsettled[0], self.unsettled[-1])}
        self._spent = dict.fromkeys(("all", "smallest", "largest"), 0.0)

    def _plant(self, smallest: int, largest: int) -> tuple[Enumeration, Decisions, range]:
        matrix, run = self._products.matrix, record(state.RUN)
        p, levels = len(matrix) - 1, largest + 1
        stride, invertible = -(-p // WIDTH) * WIDTH, min(p, LARGEST_INVERSE)
        run["rows"] = p + 1 if self._problem.ridge else self._products.rows
        run["shift"], run["leeway"], run["shared"] = self._products.shift(p), self._leeway, self._shared
        forward, backward = (aligned(levels * (FIRST + p) * stride).reshape(levels, -1, stride) for _ in "fb")
        root, nodes = forward[0], np.zeros(levels + 1, state.NODE)
        root[FIRST:, :p], root[MOMENT, :p], root[TAG, :p] = matrix[:p, :p], matrix[p, :p], np.arange(p)
        root[DIAGONAL, :p] = matrix.diagonal()[:p] - self._shift
        given = {"free": p, "loss": matrix[p, p] - self._shift, "smallest": smallest, "largest": largest}
        for name, value in (given | {"stale": True, "left_out": tree.NO_FEATURE}).items():
            nodes[name][0] = value
        search = Enumeration(
            run,
            nodes,
            forward,
            backward,
            rise=np.zeros((levels, p + 1)),
            scratch=aligned(4 * stride).reshape(4, stride),
            factor=np.zeros((invertible + 1, invertible + 1)),
            path=np.zeros(largest + 2, np.int64),
            role=np.zeros(largest + 2, np.int8),
            marks=np.zeros(p, np.int8),
            suspects=np.zeros(p, np.bool_),
            circuits=self._dependences.circuits,
            places=self._places,
        )
        return search, new_decisions(self._problem), range(smallest, largest + 1)

    def _advance(self, name: str) -> Steps:
        if name not in self._trees:
            size = self.unsettled[0 if name == "smallest" else -1]
            self._trees[name] = self._plant(size, size)
        search, decisions, sizes = self._trees[name]
        run, before = search.run, int(search.run["nodes"])
        search = search._replace(circuits=self._dependences.circuits)
        work = tree.advance(search, decisions, SLICE)
        self.nodes += int(run["nodes"]) - before
        if run["stage"] == state.ASKING:
            self.stuck = not self._dependences.learn(search.suspects.nonzero()[0], int(run["asked"]))
            run["stage"], work = state.RUNNING, work + _QUESTION
        elif run["stage"] == state.FINISHED:
            yield from self._settle([size for size in self.unsettled if size in sizes])
            del self._trees[name]
        yield work

    def _settle(self, sizes: list[int]) -> Steps:
        cutoff, unit, inexact = self._places.cutoff, self._products.unit, self._dependences.inexact
        floor = {size: float(cutoff[size]) * unit if cutoff[size] < HUGE else np.inf for size in sizes}
        for dependence in inexact:
            wider = {size + len(inexact): size for size in sizes if size >= len(dependence.members)}
            if not wider:
                continue
            problem = self._dependences.holding(dependence)
            guard = Enumerator(
                problem, Products(problem), list(wider), 1, self._gap, within=self._dependences
            )
            for theirs, size in wider.items():
                guard.limit(theirs, floor[size] / self._leeway)
            yield from guard.steps()
            self.stuck |= guard.stuck
            for theirs, size in wider.items():
                if (bound := guard.least(theirs)) < floor[size] * self._leeway**0.1:
                    self.caveats[size] = dependence.caveat
                floor[size] = min(floor[size], bound)
        if not self.stuck:
            self._floor |= floor
            self.unsettled, cutoff[sizes] = [size for size in self.unsettled if size not in floor], 0.0

    def steps(self) -> Steps:
        """One tree holds all the sizes. As it settles none before the end, a long search gives half of its
        work to trees for the smallest and the largest size, which are the easiest."""
        spent = self._spent
        while self.unsettled and not self.stuck:
            name = "all"
            if len(self.unsettled) > 1 and spent["smallest"] + spent["largest"] < spent["all"] - _TOGETHER:
                near_the_top = 2 * self.unsettled[-1] > self._problem.X.shape[1]
                name = "largest" if near_the_top and 3 * spent["largest"] < spent["smallest"] else "smallest"
            for work in self._advance(name):
                spent[name] += work
                yield work

    def limit(self, size: int, objective: float) -> None:
        """No subset of this size is wanted unless it is better than this."""
        cutoff = self._places.cutoff
        cutoff[size] = max(min(cutoff[size], self._leeway * objective / self._products.unit), 0.0)

    def bound(self, size: int) -> float:
        """On the objectives of this size's subsets that `found` does not list."""
        if size in self._floor or self._dependences.inexact:
            return self._floor.get(size, 0.0)
        bounds = [tree.open_bound(search, size) for search, _, sizes in self._trees.values() if size in sizes]
        return min(max([0.0, *bounds]), float(self._places.cutoff[size])) * self._products.unit

    def least(self, size: int) -> float:
        """A bound on the objectives of all subsets of this size."""
        return min([self.bound(size), *(each.bound for each in self.found(size))])

    def found(self, size: int) -> list[Found]:
        """Best first."""
        table, contest = self._places, 0 if self._shared else size
        subsets, scores = table.subsets[contest, table.slot[contest]], table.score[contest]
        mine = (scores < np.inf) & ((subsets != ABSENT).sum(axis=1) == size)
        bounds = (scores[mine] - table.charge[size]) / table.weight[size]
        return self._products.fitted(subsets[mine], bounds) if mine.any() else []

    def leading_sizes(self) -> list[int]:
        """Those of the subsets that hold places."""
        table = self._places
        held = table.subsets[np.arange(len(table.slot))[:, None], table.slot][table.score < np.inf]
        return sorted(set((held != ABSENT).sum(axis=1).tolist()))
