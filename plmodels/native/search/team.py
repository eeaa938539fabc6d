"""The workers of one solve: one at first, then two that trade incumbents and open nodes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from plmodels.aliases import Floats
from plmodels.control import Steps
from plmodels.native.jit import HUGE
from plmodels.native.relaxations.interface import forget_reach
from plmodels.native.search import incumbent, tree
from plmodels.native.search.branching import Gaps
from plmodels.native.search.clock import SLICE
from plmodels.native.search.scaled import Scaled
from plmodels.native.search.worker import Worker

_NEXT_GAP = 0.9  # of the gap so far: a scout's work grows exponentially as its gap shrinks


class Team:
    def __init__(self, scaled: Scaled) -> None:
        self.scaled, self.main = scaled, Worker(scaled, scaled.data)
        self.best, self.workers = self.main.best, [self.main]
        self.proved = 0.0  # a bound from outside the current trees
        self.cutoff = HUGE  # no solution above this is wanted
        self._helper: Worker | None = None
        self._tightened = False

    def begin(self, cutoff: float) -> None:
        """Forget all but the incumbent and the warm start."""
        self.cutoff = cutoff
        if self._tightened:
            forget_reach(self.main.relaxation)
        self.workers, self.proved, self._tightened, self.main.caveat = [self.main], 0.0, False, None
        self.main.tree.state["stage"], self.main.tree.state["nodes"] = tree.NEW, 0

    def restart_within(self, reach: Floats) -> None:
        np.minimum(self.main.relaxation.reach, reach, out=self.main.relaxation.reach)
        self._tightened, self.proved = True, self.bound()
        self.main.tree.state["stage"] = tree.NEW

    @property
    def objective(self) -> float:
        return float(self.best.score["objective"])

    @property
    def goal(self) -> float:
        """What a solution must beat."""
        return min(self.objective, self.cutoff)

    @property
    def finished(self) -> bool:
        return all(worker.finished for worker in self.workers)

    def bound(self) -> float:
        if self.main.tree.state["stage"] == tree.NEW:
            return self.proved
        return max(self.proved, min(self.goal, *[tree.lower_bound(each.tree) for each in self.workers]))

    def nodes(self) -> int:
        return sum([int(worker.tree.state["nodes"]) for worker in self.workers])

    def figures(self) -> tuple[float, float, int]:
        """(objective, bound, nodes), in the problem's units."""
        yardstick = self.scaled.units.yardstick
        return self.objective * yardstick, self.bound() * yardstick, self.nodes()

    def caveats(self) -> tuple[str, ...]:
        """Why the lowest bound stayed open, if exact arithmetic left one so."""
        found = [worker.caveat for worker in self.workers if worker.caveat]
        return (min(found)[1],) if found else ()

    def search_alone(self, gaps: Gaps, work: float) -> Steps:
        while work > 0 and not self.main.finished:
            done = self.main.search(gaps, min(work, SLICE))
            work -= done
            yield done

    def add_helper(self) -> None:
        scaled = self.scaled
        helper = self._helper = self._helper or Worker(scaled, scaled.kind.for_another_thread(scaled.data))
        helper.tree.state["stage"], helper.tree.state["floor"] = tree.FINISHED, HUGE
        helper.tree.state["nodes"], helper.best.score["objective"], helper.caveat = 0, HUGE, None
        helper.relaxation.reach[:] = self.main.relaxation.reach
        self.workers = [self.main, helper]

    def epoch(self, gaps: Gaps, work: float, pool: ThreadPoolExecutor | None) -> float:
        """Both workers search for the same work. They trade between epochs, so threads change nothing."""
        main, helper = self.workers
        incumbent.share(main.best, helper.best)
        for busy, idle in ((main, helper), (helper, main)):
            if idle.finished and not busy.finished:
                idle.tree = tree.hand_over(busy.tree, idle.tree)
        beside = pool.submit(helper.search, gaps, work) if pool else None
        done = main.search(gaps, work) + (beside.result() if beside else helper.search(gaps, work))
        incumbent.share(main.best, helper.best)
        return done

    def scout(self) -> Steps:
        """Prove ever smaller gaps in another tree: a depth-first bound hardly moves until the end."""
        scout, reached = Worker(self.scaled, self.scaled.data, settles=False), True
        scout.relaxation.reach[:], scout.best = self.main.relaxation.reach, self.best
        while reached and self.goal > 0:
            gap = _NEXT_GAP * (1.0 - self.bound() / self.goal)
            scout.tree.state["stage"] = tree.NEW
            while not scout.finished:
                yield scout.search(Gaps(gap, gap, self.cutoff), SLICE)
            bound = tree.lower_bound(scout.tree)
            self.proved = max(self.proved, min(bound, self.goal))
            reached = bound >= self.goal * (1 - gap)  # otherwise it met a node that needs exact arithmetic
