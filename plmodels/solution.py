"""What a route claims (`Candidate`), the check that every claim passes (`verify`), and the result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np

from plmodels import matching
from plmodels.advice import CONSTANT, UNPAID, advice, constant_note
from plmodels.aliases import Floats, Mask
from plmodels.conditioning import fits_exactly
from plmodels.control import Control
from plmodels.errors import SolverError
from plmodels.objective import OwnTerms
from plmodels.prediction import Link, Predictor
from plmodels.problem import Problem
from plmodels.separation import separation_note

Status = Literal[
    "optimal", "optimal_within_m", "unattained", "time_limit", "interrupted", "local", "infeasible"
]
Stop = Literal["finished", "time_limit", "interrupted", "local", "infeasible"]

# No route resolves a smaller relative gap in double precision.
SMALLEST_GAP = 1e-9
_FEASIBILITY = 1e-7
_ZERO = 1e-9  # of the natural size of a user's objective


class Candidate(NamedTuple):
    """A route's answer in the user's units; `coef` is None if it has none."""

    coef: Floats | None  # (p,), or (classes, p)
    intercept: float | Floats
    bound: float  # valid for the optimum; when nothing is known, 0 or, under a user's objective, −inf
    stop: Stop
    solver: str
    formulation: str | None = None
    nodes: int | None = None
    assumed_m: bool = False  # the bound holds only inside a box that the route had to assume
    notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()  # notes that apply only if the bound falls short of a proof
    own: OwnTerms | None = None  # for these very coefficients
    conflict: tuple[str, ...] = ()  # a user's constraints that leave no solution

    @property
    def floor(self) -> float:
        """The bound that needs no proof."""
        return -np.inf if self.own and self.own.changes_objective else 0.0


class Fit(NamedTuple):
    """Coefficients in the user's units, valued by the problem itself."""

    coef: Floats
    intercept: float | Floats
    objective: float  # infinite if they break a rule
    loss: float
    own: OwnTerms | None = None


@dataclass(frozen=True, eq=False)
class Solution(Predictor):
    """A verified result in the user's units. With no answer, the objective and coefficients are NaN."""

    problem: Problem = field(repr=False)
    status: Status
    objective: float
    bound: float
    gap: float
    coef: Floats  # (p,), or (classes, p)
    intercept: float | Floats
    loss: float  # the mean loss alone
    solver: str
    formulation: str | None
    nodes: int | None
    seconds: float
    notes: tuple[str, ...] = ()
    own: OwnTerms | None = field(default=None, repr=False)
    conflict: tuple[str, ...] = ()

    @property
    def variables(self) -> dict[str, Any]:
        """Those of a user's model: a value, or a dict of them by index."""
        return dict(self.own.variables) if self.own else {}

    @property
    def slacks(self) -> dict[str, Any]:
        """How far each of a user's constraints is from binding, in the same form."""
        return dict(self.own.slacks) if self.own else {}

    @property
    def replaced(self) -> list[str]:
        """Which of the loss and the penalty are a user's own."""
        return [name for name in ("loss", "penalty") if getattr(self.own, name, None) is not None]

    @property
    def proved(self) -> bool:
        return self.status in ("optimal", "optimal_within_m", "unattained")

    @property
    def found(self) -> bool:
        """Whether there are coefficients at all."""
        return not np.isnan(self.objective)

    @property
    def support(self) -> np.ndarray:
        """True for each feature that is in: it has a coefficient, or a rule brings it in."""
        return self.problem.members(self.coef, self.own) & self.found

    @property
    def selected(self) -> list[str]:
        return list(compress(self.problem.feature_names, self.support))

    def scores(self, rows: Floats) -> Floats:
        """b + rows·coef, for a checked matrix of the problem's columns."""
        return rows @ self.coef.T + self.intercept

    @property
    def classes(self) -> np.ndarray | None:  # type: ignore[override]
        return self.problem.classes

    @property
    def link(self) -> Link | None:  # type: ignore[override]
        return None if "loss" in self.replaced else self.problem.loss_function.link

    @property
    def has_offset(self) -> bool:  # type: ignore[override]
        return bool(self.problem.offset.any())

    def decision_function(self, X: Any) -> Floats:
        """Scores for a data frame, with columns matched by name, or a matrix of all features in order."""
        return self.scores(matching.new_rows(X, self.problem.feature_names))

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values; None stands for what is missing or infinite."""
        names, classes = self.problem.feature_names, self.problem.classes
        coef: Any = None
        intercept: Any = None
        if self.found and classes is not None and self.problem.multiclass:
            labels = [str(label) for label in classes.tolist()]
            rows = (dict(zip(names, row, strict=True)) for row in self.coef.tolist())
            coef = dict(zip(labels, rows, strict=True))
            intercept = dict(zip(labels, np.asarray(self.intercept).tolist(), strict=True))
        elif self.found:
            coef, intercept = dict(zip(names, self.coef.tolist(), strict=True)), self.intercept
        figures = {"objective": self.objective, "bound": self.bound, "gap": self.gap}
        return {
            "status": self.status,
            **{name: value if np.isfinite(value) else None for name, value in figures.items()},
            "intercept": intercept,
            "coef": coef,
            "selected": self.selected,
            "solver": self.solver,
            "formulation": self.formulation,
            "seconds": self.seconds,
            "nodes": self.nodes,
            "notes": list(self.notes),
            "variables": {name: by_text(values) for name, values in self.variables.items()},
            "slacks": {name: by_text(values) for name, values in self.slacks.items()},
            "conflict": list(self.conflict),
        }


def index_text(index: Any) -> str:
    return ",".join(map(str, index)) if isinstance(index, tuple) else str(index)


def by_text(values: Any) -> Any:
    return (
        {index_text(index): value for index, value in values.items()} if isinstance(values, dict) else values
    )


def vanishes(objective: float, own: OwnTerms | None) -> bool:
    """Whether a user's objective, whose terms may cancel, is 0 but for rounding."""
    return own is not None and own.changes_objective and abs(objective) <= _ZERO * own.natural


def relative_gap(objective: float, bound: float, own: OwnTerms | None = None) -> float:
    """(objective − bound) / |objective|; negative if the bound lies above the objective."""
    if objective == bound or (vanishes(objective, own) and vanishes(bound, own)):
        return 0.0
    return np.inf if bound == -np.inf else (objective - bound) / abs(objective or bound)


def to_user_units(problem: Problem, w: Floats, b: float | Floats) -> tuple[Floats, Any]:
    """(coef, intercept) from coefficients of the standardised columns."""
    coef = w + 0.0  # a copy, with no negative zeros
    if problem.standardize:
        coef /= problem.sample.scale
        b = b - coef @ problem.sample.center
    return coef, b if coef.ndim == 2 else float(b) + 0.0


def _broken_rule(
    problem: Problem, coef: Floats, intercept: float | Floats, penalty: float, own: OwnTerms | None
) -> str | None:
    if problem.bounded:
        w = coef * problem.sample.scale
        if (np.abs(np.clip(w, *problem.box) - w) > _FEASIBILITY * np.abs(w)).any():
            return "the coefficient bounds"
    if problem.ruled and (row := problem.rules.broken(problem.members(coef, own))):
        return row.label
    if problem.max_features is not None and np.atleast_2d(coef).any(axis=0).sum() > problem.cap:
        return "max_features"
    if problem.budget is not None and penalty > problem.budget * (1 + _FEASIBILITY):
        return "the budget"
    if not problem.intercept and np.any(intercept):
        return "the zero intercept"
    if coef.ndim == 2:
        both = np.column_stack((coef, intercept))
        if (np.abs(both.sum(axis=0)) > _FEASIBILITY * np.abs(both).max(axis=0)).any():
            return "the sum-to-zero constraints"
    return None


def fit_of(problem: Problem, coef: Floats, intercept: float | Floats, own: OwnTerms | None = None) -> Fit:
    """An exact fit that costs nothing else has objective 0, so that no search tries to better it."""
    objective, loss, penalty = problem.evaluate(coef, intercept, own)
    if not objective < np.inf or _broken_rule(problem, coef, intercept, penalty, own):
        return Fit(coef, intercept, np.inf, loss, own)
    if (
        objective == loss
        and getattr(own, "loss", None) is None
        and fits_exactly(problem, coef, intercept, loss)
    ):
        return Fit(coef, intercept, 0.0, 0.0, own)
    return Fit(coef, intercept, objective, loss, own)


def holding(problem: Problem, inside: Mask | None) -> OwnTerms | None:
    """What says that these features are in. Most rules need no telling: the coefficients settle it."""
    return OwnTerms(used=inside) if problem.ruled and problem.rules.open else None


def first_members(problem: Problem) -> OwnTerms | None:
    """What lets the least coefficients obey the rules."""
    return holding(problem, problem.rules.first if problem.ruled else None)


def least_fit(problem: Problem) -> Fit:
    """The coefficients nearest to zero that the bounds allow."""
    coef, own = np.clip(0.0, *problem.box) / problem.sample.scale, first_members(problem)
    if problem.multiclass:
        return fit_of(problem, np.tile(coef, (problem.scores, 1)), np.zeros(problem.scores), own)
    return fit_of(problem, coef, problem.constant_score, own)


def _binding_m(problem: Problem, coef: Floats) -> tuple[str, ...]:
    if problem.big_m is None:
        return ()
    size = np.abs(np.atleast_2d(coef)).max(axis=0) * problem.sample.scale
    names = ", ".join(compress(problem.feature_names, size >= problem.big_m * (1 - _FEASIBILITY)))
    return (f"M = {problem.big_m:g} binds for {names}: a larger M may give a better fit.",) if names else ()


def _no_answer(problem: Problem, candidate: Candidate, seconds: float) -> Solution:
    if candidate.stop not in ("infeasible", "time_limit", "interrupted"):
        raise SolverError(f"{candidate.solver} stopped without a solution.")
    shape = (problem.scores,) if problem.multiclass else ()
    coef = np.full((*shape, problem.X.shape[1]), np.nan)
    bound = np.inf if candidate.stop == "infeasible" else candidate.bound
    figures = (np.nan, bound, np.nan, coef, np.nan, np.nan)
    route = (candidate.solver, candidate.formulation, candidate.nodes)
    return Solution(
        problem, candidate.stop, *figures, *route, seconds, candidate.notes, None, candidate.conflict
    )  # type: ignore[arg-type]


def verify(problem: Problem, candidate: Candidate, control: Control) -> Solution:
    """Recompute the objective from the coefficients, and grant only the status that it earns."""
    coef, intercept, own, floor = candidate.coef, candidate.intercept, candidate.own, candidate.floor
    if problem.provisional and candidate.stop != "infeasible":
        note = "The time limit cut short the first fit, so the adaptive factors are only provisional."
        stop: Stop = "time_limit" if candidate.stop == "finished" else candidate.stop
        candidate = candidate._replace(bound=floor, stop=stop, notes=(*candidate.notes, note))
    if coef is None:
        return _no_answer(problem, candidate, control.elapsed)
    objective, loss, penalty = problem.evaluate(coef, intercept, own)
    if not objective < np.inf:
        raise SolverError(f"{candidate.solver} returned coefficients that are not finite.")
    if rule := _broken_rule(problem, coef, intercept, penalty, own):
        raise SolverError(f"{candidate.solver} returned coefficients that break {rule}.")

    endless = () if own and own.changes_objective else separation_note(problem, coef, intercept, objective)
    notes = candidate.notes + _binding_m(problem, coef) + endless
    bound, allowed = max(candidate.bound, floor), max(control.gap, SMALLEST_GAP)
    gap = relative_gap(objective, bound, own)
    rounding_only = gap > allowed and relative_gap(objective - loss, bound) <= allowed
    if rounding_only and getattr(own, "loss", None) is None and fits_exactly(problem, coef, intercept, loss):
        exact = "The fit is exact: every residual is at rounding level, so the loss is given as 0."
        notes += (exact,) * (not endless)
        objective, loss = objective - loss, 0.0
        gap = max(relative_gap(objective, bound), 0.0)
    status: Status
    if gap < -max(allowed, _FEASIBILITY):
        notes += (
            f"The solver's bound, {bound:.10g}, lies above this solution's objective: no claim is made.",
        )
        status, bound, gap = "local", floor, relative_gap(objective, floor)
    elif candidate.stop == "local":
        status = "local"
    elif gap <= allowed:
        status = "optimal_within_m" if candidate.assumed_m else "unattained" if endless else "optimal"
    elif candidate.stop in ("time_limit", "interrupted"):
        notes += candidate.caveats
        status = candidate.stop  # type: ignore[assignment]
    else:
        notes += candidate.caveats or (
            "The solver finished, but its bound does not prove these coefficients optimal.",
        )
        status = "local"
    notes += advice(problem, coef, loss, own)
    figures = (objective, min(bound, objective), max(gap, 0.0), coef, intercept, loss)
    route = (candidate.solver, candidate.formulation, candidate.nodes)
    return Solution(problem, status, *figures, *route, control.elapsed, notes, own)


def _without(solution: Solution, openings: tuple[str, ...]) -> Solution:
    notes = tuple(text for text in solution.notes if not text.startswith(openings))
    return solution if notes == solution.notes else replace(solution, notes=notes)


def _says(solution: Solution, opening: str) -> bool:
    return any(text.startswith(opening) for text in solution.notes)


def at_chosen_lambda(solution: Solution) -> Solution:
    """The solution without the advice that is for a user who gave λ."""
    plain = _without(solution, (UNPAID, CONSTANT))
    if not _says(solution, CONSTANT):
        return plain
    return replace(plain, notes=(*plain.notes, constant_note(solution.problem, lambda_given=False)))


def advised_once(path: Sequence[Solution]) -> list[Solution]:
    """A path with each piece of advice on one fit only. Its top is meant to be a constant, unlike its end."""
    first_unpaid = next((fit for fit in path if fit.notes and _says(fit, UNPAID)), None)
    end = min(path, key=lambda fit: fit.problem.lam or 0.0, default=None)
    return [
        _without(fit, (UNPAID,) * (fit is not first_unpaid) + (CONSTANT,) * (fit is not end))
        if fit.notes
        else fit
        for fit in path
    ]
