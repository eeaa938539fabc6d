"""One depth-first search. Where floating point cannot prove a node, it turns to exact arithmetic."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from plmodels.control import Resumable, Steps
from plmodels.native import curves
from plmodels.native.jit import HUGE
from plmodels.native.relaxations import audit
from plmodels.native.relaxations.state import WORK_PER_SECOND
from plmodels.native.search import branching, decisions, incumbent, tree
from plmodels.native.search.scaled import Scaled
from plmodels.rules import IN
from plmodels.solution import Fit, fit_of

if TYPE_CHECKING:
    from plmodels.rational.nodes import Settler

_LEAVING_THE_KERNEL = 3e-5 * WORK_PER_SECOND
_MOST_CIRCUIT_ENTRIES = 100_000  # every proof with suspects reads them all


class Worker:
    """It has a relaxation and an incumbent of its own. Unless it `settles`, an unproved node stays so."""

    def __init__(self, scaled: Scaled, data: Any, settles: bool = True) -> None:
        self.scaled, self.relaxation, self._settles = scaled, scaled.kind.new(data), settles
        p, problem = len(scaled.penalty.least), scaled.problem
        self.best = incumbent.new_incumbent(problem.scores, p, self.relaxation.basis.table.shape[1])
        self.tree = tree.new_tree(p, self.relaxation.basis)
        self.audit = audit.new_audit(p + 1, len(problem.sample.y), problem.scores)
        self.decisions = decisions.new_decisions(problem)
        # The lowest bound that exact arithmetic left open, and why.
        self.caveat: tuple[float, str] | None = None
        self._settling: Steps | None = None
        self._circuits: set[bytes] = set()

    @property
    def finished(self) -> bool:
        return bool(self.tree.state["stage"] == tree.FINISHED)

    @property
    def floating(self) -> bool:
        """Whether the search goes on in floating point, which is far quicker than what follows."""
        return bool(self.tree.state["stage"] < tree.STUCK)

    def search(self, gaps: branching.Gaps, work: float) -> float:
        done, run = 0.0, self.tree.state
        if run["stage"] != tree.STUCK:
            self.tree, self._settling = tree.with_room(self.tree, run["depth"]), None
            done = branching.search(
                self.tree,
                self.relaxation,
                self.audit,
                self.scaled.penalty,
                self.decisions,
                self.best,
                gaps,
                work,
            )
        if run["stage"] == tree.STUCK:
            self._settling, done = self._settling or self._settle(gaps), done + _LEAVING_THE_KERNEL
            for seconds in self._settling:
                done += seconds * WORK_PER_SECOND
                if done >= work:
                    break
        return done

    @cached_property
    def _settler(self) -> Settler:
        from plmodels.rational.nodes import Settler

        return Settler(self.scaled.problem)

    def best_fit(self) -> Fit:
        problem = self.scaled.problem
        coef, intercept = incumbent.in_users_units(self.best, self.scaled.units)
        return fit_of(problem, coef, intercept, incumbent.held_in(self.best, problem, coef))

    def offer(self, fit: Fit | None) -> None:
        if fit is not None and fit.objective < self.best.score["objective"] * self.scaled.units.yardstick:
            incumbent.adopt(self.best, self.scaled.units, self.scaled.problem, fit)

    def _learn_circuits(self) -> bool:
        """Look for exact dependences among the failed proof's flat suspects. True if any is new."""
        from plmodels.rational.dependence import circuits

        table, flat, rows, intercept = self.scaled.kind.suspect_design(
            self.relaxation, self.scaled.problem, self.audit
        )
        known = len(self._circuits)
        for members, exceptions in circuits(table, rows, intercept):
            key = np.concatenate((flat[members], [-1], exceptions)).tobytes()
            if key not in self._circuits and len(self.audit.circuits) < _MOST_CIRCUIT_ENTRIES:
                self._circuits.add(key)
                self.audit = audit.with_circuit(self.audit, flat[members], exceptions)
        return len(self._circuits) > known

    def _latest_point(self) -> Fit:
        """The relaxation's own point, however rough, as a start for the exact solve."""
        v = self.best.trial_coef
        return Fit(*self.scaled.units.coefficients(np.nan_to_num(v).clip(-1e100, 1e100)), np.inf, np.inf)

    def _engine_split(self, j: int, split: float) -> float:
        """A magnitude of w as one of v, on the curve's own knot if that is what it stands for."""
        size, knots = split / self.scaled.units.unit[j], self.scaled.penalty.curves[curves.BEND :, j]
        return next(
            (knot for knot in knots if abs(knot - size) <= 1e-12 * knot),
            size if split >= 0 else curves.EXCLUDED,
        )

    def _settle(self, gaps: branching.Gaps) -> Steps:
        from plmodels.rational.nodes import NONZERO
        from plmodels.rational.relaxation import Node

        run, problem, units = self.tree.state, self.scaled.problem, self.scaled.units
        run["feature"] = tree.NO_FEATURE
        if self._settles and not self.best.score["exact"] and (fit := self.best_fit()).objective == 0:
            self.offer(fit)
        elif self._settles and self.audit.state["failed"] and self._learn_circuits():
            run["stage"] = tree.RUNNING
            return
        elif self._settles:
            low, high = self.tree.low, np.where(self.tree.high < HUGE, self.tree.high * units.unit, np.inf)
            counted = self.tree.counted.copy()
            if problem.ruled:
                counted = self.decisions.groups["status"][self.decisions.group_of] == IN
            node = Node(np.where(low > 0, np.maximum(low * units.unit, NONZERO), 0.0), high, counted)
            cutoff = min(self.best.score["objective"], gaps.ceiling) * units.yardstick * (1 - gaps.sought)
            outcome = yield from self._settler.settle(
                problem, node, self._latest_point(), cutoff, 0.1 * gaps.proved
            )
            self.offer(outcome.fit)
            run["bound"] = max(run["bound"], min(outcome.bound / units.yardstick, HUGE))
            if outcome.split is not None:
                run["feature"], run["split"] = outcome.split[0], self._engine_split(*outcome.split)
            elif outcome.note and (self.caveat is None or run["bound"] < self.caveat[0]):
                self.caveat = float(run["bound"]), outcome.note
        run["stage"] = tree.SETTLED

    def polish(self, gap: float) -> Steps:
        """Refit the incumbent's features exactly, if rounding leaves its objective in doubt."""
        problem, fit = self.scaled.problem, self.best_fit()
        if self.best.score["objective"] * self.scaled.units.yardstick > fit.objective * (1 + gap) > 0:
            from plmodels.rational.nodes import around

            node = around(problem, fit)
            settling = Resumable(self._settler.settle(problem, node, fit, np.inf, 0.1 * gap))
            yield from (seconds * WORK_PER_SECOND for seconds in settling.steps())
            self.offer(settling.result.fit)
