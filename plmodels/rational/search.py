"""Branch and bound with every node settled exactly, for problems that the native engine does not take."""

from collections.abc import Generator

import numpy as np

from plmodels.control import Control
from plmodels.problem import Problem
from plmodels.rational.nodes import NONZERO, ZERO_OR_COUNTED, Settler, obeying, root
from plmodels.rational.relaxation import Node
from plmodels.solution import SMALLEST_GAP, Candidate, Fit, Stop, fit_of, least_fit


def _children(node: Node, j: int, split: float) -> tuple[Node, Node]:
    """(feature j is at most `split`, it is at least that and counted)."""
    small, large = (Node(*map(np.copy, node)) for _ in range(2))
    small.high[j], large.counted[j] = split, True
    if split != ZERO_OR_COUNTED:
        large.low[j] = max(split, NONZERO)
    return small, large


class _Search:
    def __init__(self, problem: Problem, best: Fit, bound: float, gap: float) -> None:
        self.problem, self.best, self.gap = problem, best, gap
        self.open = [(bound, node, best) for node in [obeying(problem, root(problem))] if node]
        self.floor, self.nodes = np.inf, 0
        self.notes: tuple[str, ...] = ()

    @property
    def bound(self) -> float:
        return min(self.floor, self.best.objective, *(bound for bound, _, _ in self.open))

    def steps(self) -> Generator[float]:
        settler, gap = Settler(self.problem), self.gap
        while self.open:
            bound, node, start = self.open[-1]  # it stays listed until it is settled, for the bound's sake
            following, note = [], None
            if bound < (cutoff := self.best.objective * (1 - 0.5 * gap)):
                outcome = yield from settler.settle(self.problem, node, start, cutoff, 0.1 * gap)
                self.nodes += 1
                bound, note = max(bound, outcome.bound), outcome.note
                if outcome.fit is not None and outcome.fit.objective < self.best.objective:
                    self.best = outcome.fit
                if outcome.split is not None:
                    children = (obeying(self.problem, child) for child in _children(node, *outcome.split))
                    following = [(bound, child, outcome.fit or start) for child in children if child]
                    bound = bound if following else np.inf
            if not following and bound < self.floor:
                self.floor, self.notes = bound, (note,) if note else ()
            self.open[-1:] = following


def solve(problem: Problem, control: Control, start: Candidate | None = None) -> Candidate:
    """The optimum and its proof or, at a limit, the best found. Neither figure is worse than `start`'s."""
    fits = [least_fit(problem)]
    if start is not None and start.coef is not None:
        fits.append(fit_of(problem, start.coef, start.intercept, start.own))
    search = _Search(
        problem,
        min(fits, key=lambda fit: fit.objective),
        start.bound if start else 0.0,
        max(control.gap, SMALLEST_GAP),
    )
    stop: Stop = control.run(search.steps(), lambda: (search.best.objective, search.bound, search.nodes))
    if search.best.objective == np.inf:
        ending = "infeasible" if search.bound == np.inf else stop
        return Candidate(None, 0.0, search.bound, ending, "native", None, search.nodes)
    best = search.best
    return Candidate(
        best.coef,
        best.intercept,
        search.bound,
        stop,
        "native",
        None,
        search.nodes,
        caveats=search.notes,
        own=best.own,
    )
