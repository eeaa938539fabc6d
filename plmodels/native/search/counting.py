"""Problems that count features: a cap on them with no penalty, or squared loss with a plain count as penalty.

Three searches suit different data, and those that apply take turns, sharing their best solution:

- the enumeration, for squared loss;
- the tree on the problem as it is;
- the tree with a price on each feature, over subsets of just the capped size. That adds a constant to the
  objective, and gives the relaxation all the strength of a penalty: it is a Lagrangian bound at every node.
"""

import dataclasses
import math
from collections.abc import Generator
from functools import cached_property

import numpy as np

from plmodels.control import Control, Steps
from plmodels.losses import Kind
from plmodels.native import enumeration, grouping
from plmodels.native.enumeration.engine import Enumerator
from plmodels.native.enumeration.products import Products
from plmodels.native.relaxations.state import WORK_PER_SECOND
from plmodels.native.search import clock
from plmodels.native.search.local import POOL
from plmodels.native.search.schedule import BranchAndBound
from plmodels.native.units import Prepared
from plmodels.problem import Problem
from plmodels.rules import IN, OUT
from plmodels.solution import SMALLEST_GAP, Candidate, Fit, Stop, fit_of, holding, least_fit, relative_gap

_HEAD_START = 0.01 * WORK_PER_SECOND  # of the likelier search, which spares most problems the others' set-up
_FAVOUR = 8.0  # times the other's work goes to the likelier search
_LONGER = 1.2  # each turn than the last
_ROUNDING = 1e-12
_HEDGE = 0.9  # a price above what a feature is worth is far worse than one below it
_LEAN = 0.55  # towards the next feature's gain, in the logarithm
_DEAREST = 100.0  # times the objective: a larger surcharge would take its last digits
_LEAST_GAIN = 1e-4  # of the last feature's, for the next


def _plain_count(problem: Problem) -> float | None:
    """What each feature adds to the objective, if that is all that the penalty does."""
    function, factors = problem.penalty_function, problem.penalty_factor
    if not problem.lam:
        return 0.0
    counts = function.jump and not function.tail.slope and factors.min() == factors.max()
    return problem.lam * function.jump * float(factors[0]) if counts else None


class _Enumerated:
    def __init__(self, problem: Problem, prepared: Prepared, price: float, control: Control) -> None:
        self._problem, self._price, cap = problem, price, problem.max_features
        most = problem.group_count if cap is None else min(cap, problem.group_count)
        self._sizes = list(range(most + 1)) if price or problem.ruled else [most]
        scoring = np.ones(len(self._sizes)), price * np.array(self._sizes)
        self._enumerator = Enumerator(
            problem, Products.of(problem, prepared), self._sizes, 1, control.gap, scoring
        )
        self.steps = self._enumerator.steps()

    def tell(self, best: Fit, goal: float) -> None:
        for size in self._sizes:
            self._enumerator.limit(size, goal - self._price * size)

    def figures(self) -> tuple[Fit | None, float, int]:
        enumerator, fit = self._enumerator, None
        bound = min(enumerator.bound(size) + self._price * size for size in self._sizes)
        for size in enumerator.leading_sizes():
            found = enumerator.found(size)[0]
            fit = fit_of(self._problem, found.coef, found.intercept, holding(self._problem, found.support))
            bound = min(bound, found.bound + self._price * size)
        return fit, bound, enumerator.nodes


class _Tree:
    """The engine's own problem, `stated`, may cost a constant `surcharge` more than the one that is asked."""

    def __init__(
        self, asked: Problem, stated: Problem, engine: BranchAndBound, surcharge: float, control: Control
    ) -> None:
        self._asked, self._stated, self.engine, self.surcharge = asked, stated, engine, surcharge
        self.steps = engine.begin(stated, dataclasses.replace(control, cutoff=control.cutoff + surcharge))

    def tell(self, best: Fit, goal: float) -> None:
        own = best.own
        if self.surcharge:
            own = holding(self._stated, self._stated.rules.completed(self._asked.members(best.coef, own)))
        self.engine.offer(fit_of(self._stated, best.coef, best.intercept, own))

    def figures(self) -> tuple[Fit | None, float, int]:
        found = self.engine.candidate("finished")
        assert found.coef is not None
        fit = fit_of(self._asked, found.coef, found.intercept, None if self.surcharge else found.own)
        return fit, found.bound - self.surcharge * (1 + _ROUNDING), found.nodes or 0


_Search = _Enumerated | _Tree


class _Race:
    """One solve."""

    def __init__(
        self, engine: Counting, problem: Problem, price: float, control: Control, start: Fit
    ) -> None:
        self._engine, self._problem, self._price, self._control = engine, problem, price, control
        self.best, self._bound = start, 0.0
        self._nodes: dict[_Search, int] = {}
        self._ended: set[_Search] = set()
        self._latest: _Search | None = None

    @property
    def _goal(self) -> float:
        return min(self.best.objective, self._control.cutoff)

    @property
    def _proved(self) -> bool:
        return relative_gap(self._goal, self._bound) <= max(self._control.gap, SMALLEST_GAP)

    def figures(self) -> tuple[float, float, int]:
        if self._latest:
            fit, bound, self._nodes[self._latest] = self._latest.figures()
            self._bound = max(self._bound, bound)
            self.best = fit if fit is not None and fit.objective < self.best.objective else self.best
        return self.best.objective, self._bound, sum(self._nodes.values())

    def candidate(self, stop: Stop = "time_limit") -> Candidate:
        (_, bound, nodes), best = self.figures(), self.best
        caveats = self._engine.tree.team.caveats() if "tree" in self._engine.__dict__ else ()
        return Candidate(
            best.coef, best.intercept, bound, stop, "native", None, nodes, caveats=caveats, own=best.own
        )

    def _turn(self, search: _Search, work: float, steps: Steps | None = None) -> Steps:
        """Take some of the search's own steps, or others that work on its best solution."""
        if self._proved or search in self._ended:
            return
        self._latest = search
        search.tell(self.best, self._goal)
        for done in steps or search.steps:
            yield done
            if (work := work - done) <= 0:
                break
        else:
            self._ended.update([] if steps else [search])
        self.figures()
        self._latest = None

    def _nearby(self, size: int, start: Fit) -> Generator[float, None, float]:
        """The objective that a local search reaches under another cap."""
        problem = self._problem.replace(max_features=size)
        engine = BranchAndBound(problem, prove=True, prepared=self._engine.prepared)
        engine.begin(problem, self._control)
        engine.offer(fit_of(problem, start.coef, start.intercept))
        yield from engine.heuristics.from_best()
        return engine.team.figures()[0]

    def _priced_tree(self) -> Generator[float, None, _Tree | None]:
        """A good price lies between what the last feature gains and what the next one would."""
        problem, best, groups = self._problem, self.best, self._problem.group_of
        status = problem.rules.root if problem.ruled else np.zeros(len(groups))
        size = min(problem.max_features or 0, int(np.count_nonzero(status != OUT)))
        strength = grouping.strengths(problem, best.coef)
        strength[(strength == 0) | (status == IN)] = np.inf
        if strength.min() == np.inf:
            return None
        weakened = best._replace(coef=best.coef * (groups != strength.argmin()))
        last = (yield from self._nearby(size - 1, weakened)) - best.objective
        following = best.objective - (yield from self._nearby(size + 1, best))
        if not (last > 0 and self._goal > 0):
            return None
        price = _HEDGE * min(last, last * max(following / last, _LEAST_GAIN) ** _LEAN)
        price = min(price, _DEAREST * self._goal / size)
        leaders, shares = grouping.leaders(problem), 1 / np.bincount(groups)[groups]
        stated = problem.replace(lam=price, penalty="l0", epsilon=0.0, penalty_factor=shares)
        stated = stated.held_to([grouping.at_least(leaders, size)])
        finer = dataclasses.replace(
            self._control, gap=self._control.gap / (1 + 2 * price * size / self._goal)
        )
        engine = BranchAndBound(stated, prove=True, prepared=self._engine.prepared)
        engine.walked = True
        return _Tree(problem, stated, engine, price * size, finer)

    def _better_tree(self, plain: _Tree) -> Generator[float, None, _Tree]:
        """A price needs curvature to act through, and rules under which a subset can always be filled up."""
        problem, (n, p) = self._problem, self._problem.sample.X.shape
        curved = problem.ridge or (problem.loss_function.kind is Kind.SQUARED and p < n)
        if self._price:
            return plain
        priced = curved and not (problem.ruled and problem.rules.restrictive)
        if p <= POOL:
            yield from self._turn(plain, clock.QUICK)
        if not self._proved and (priced or p > POOL):
            yield from self._turn(plain, math.inf, plain.engine.heuristics.from_best())
        return (priced and not self._proved and (yield from self._priced_tree())) or plain

    def steps(self) -> Steps:
        problem, listed = self._problem, None
        most = problem.group_count if problem.max_features is None else problem.max_features
        able, likely = enumeration.takes(problem, most), enumeration.suits(problem, most)
        if likely and not self._price:
            listed = _Enumerated(problem, self._engine.prepared, 0.0, self._control)
            yield from self._turn(listed, _HEAD_START)
        if self._proved:
            return
        plain = _Tree(problem, problem, self._engine.tree, 0.0, self._control)
        tree, work = (yield from self._better_tree(plain)), _HEAD_START * _FAVOUR * (1 if likely else _FAVOUR)
        while not self._proved and tree not in self._ended:
            yield from self._turn(tree, work / _FAVOUR if likely and listed not in self._ended else work)
            if able and not self._proved and tree not in self._ended:
                listed = listed or _Enumerated(problem, self._engine.prepared, self._price, self._control)
                yield from self._turn(listed, work if likely else work / _FAVOUR)
            work *= _LONGER
        yield from self._turn(plain, math.inf)  # a price can blur a small objective


class Counting:
    """Where the penalty does more than count, this is the plain tree."""

    def __init__(self, problem: Problem, start: Candidate | None, prepared: Prepared) -> None:
        self._problem, self._start, self.prepared = problem, start, prepared

    @cached_property
    def tree(self) -> BranchAndBound:
        return BranchAndBound(self._problem, prove=True, start=self._start, prepared=self.prepared)

    def solve(self, problem: Problem, control: Control) -> Candidate:
        price, start = _plain_count(problem), self._start
        if price is None or not (price or problem.max_features is not None):
            return self.tree.solve(problem, control)
        fits = [least_fit(problem)]
        if start is not None and start.coef is not None:
            fits.append(fit_of(problem, start.coef, start.intercept, start.own))
        race = _Race(self, problem, price, control, min(fits, key=lambda fit: fit.objective))
        return race.candidate(clock.run(race.steps(), control, race.figures, race.candidate))
