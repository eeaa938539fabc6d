"""Where the local search starts from: nothing, the best solution so far, and random changes to that."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.control import Control, Steps
from plmodels.native import curves, refusal
from plmodels.native.lqa import LocalQuadratic, step_seconds
from plmodels.native.relaxations.state import WORK_PER_SECOND
from plmodels.native.search import local
from plmodels.native.search.clock import SLICE
from plmodels.native.search.decisions import new_decisions
from plmodels.native.search.incumbent import Incumbent
from plmodels.native.search.scaled import Scaled
from plmodels.problem import Problem

KICKS = 10  # in the local method: enough for the medium reference cases
_LONGEST_LQA, _LONGEST_LQA_STEP = 1.0, 0.02  # nominal seconds; the L2 fit takes dozens of steps


class Heuristics:
    def __init__(self, scaled: Scaled, best: Incumbent) -> None:
        self.penalty, self.best = scaled.penalty, best
        self.relaxation = scaled.kind.new(scaled.data)
        self.walk = local.new_walk(len(scaled.penalty.least), self.relaxation.basis)
        self.decisions = new_decisions(scaled.problem)
        self.random = np.random.default_rng(0)
        self.lqa: LocalQuadratic | None = None

    def _walk_from(self, anchor: Floats, moves: bool = True) -> Steps:
        self.walk.anchor[:], self.walk.state["stage"], self.walk.state["earlier"] = anchor, local.NEW, np.inf
        while self.walk.state["stage"] != local.FINISHED:
            yield local.improve(
                self.walk, self.relaxation, self.penalty, self.decisions, self.best, moves, SLICE
            )

    def from_best(self) -> Steps:
        yield from self._walk_from(self.best.size[:-1])

    def first_walks(self) -> Steps:
        start = self.best.size[:-1].copy()
        yield from self._walk_from(self.penalty.least)
        if (start != self.penalty.least).any():
            yield from self._walk_from(start)

    def kicks(self, count: int) -> Steps:
        """Swap a few of the incumbent's features for others that the last walk liked, and walk from there."""
        penalty, random = self.penalty, self.random
        for _ in range(count):
            anchor = self.best.size[:-1].copy()
            used = ((anchor > 0) & (penalty.least == 0)).nonzero()[0]
            anchor[random.permutation(used)[: random.integers(1, 2 + len(used) // 2)]] = 0.0
            room = min(penalty.cap - np.count_nonzero(anchor), random.integers(1, 6))
            added = random.permutation(self.walk.pool[: self.walk.state["pooled"]])[:room]
            anchor[added] = 2.0 * penalty.curves[curves.FLAT, added] + 1.0
            yield from self._walk_from(anchor)

    def polish(self) -> Steps:
        yield from self._walk_from(self.best.size[:-1], moves=False)

    def from_lqa(self, problem: Problem) -> Steps:
        """Walk down from the slides' local solution, or from as near to it as a little work gets."""
        if refusal(problem, "lqa") is None and step_seconds(*problem.sample.X.shape) < _LONGEST_LQA_STEP:
            self.lqa, spent = self.lqa or LocalQuadratic(problem), 0.0
            for seconds in self.lqa.steps(problem, Control(time_limit=None)):
                yield seconds * WORK_PER_SECOND
                if (spent := spent + seconds) > _LONGEST_LQA:
                    break
            yield from self._walk_from(np.abs(self.lqa.v[:-1]))

    def alone(self, problem: Problem) -> Steps:
        """The `local` method. With λ inside the penalty: the local linear approximation, from the lasso."""
        if problem.penalty_function.holds_lambda and problem.max_features is None and not problem.ruled:
            yield from self._walk_from(self.penalty.least, moves=False)
        else:
            yield from self.first_walks()
            yield from self.kicks(KICKS)
