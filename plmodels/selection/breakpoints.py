"""The whole path with no grid: every λ at which the optimum changes, and the fit in between."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from plmodels import api, checks
from plmodels.aliases import FilePath
from plmodels.control import DEFAULT_GAP, DEFAULT_TIME_LIMIT, Control, Progress
from plmodels.errors import InputError
from plmodels.mip import Blueprint, Models
from plmodels.problem import Problem
from plmodels.routes import Route
from plmodels.selection.descent import Descent
from plmodels.selection.envelope import intervals
from plmodels.selection.linearity import piecewise_linear
from plmodels.selection.lines import Line
from plmodels.solution import Solution, Stop, relative_gap, verify

# Of several reasons why a piece may lack a proof, the first is given.
_STOPS: tuple[Stop, ...] = ("local", "time_limit", "interrupted", "finished")


class PathPiece(NamedTuple):
    """One fit, for every λ from `low` to `high`. Its objective there is `rest` + λ × `penalty`.

    `solution` is stated at a λ inside, but its status and gap hold for the whole interval.
    """

    high: float
    low: float
    rest: float
    penalty: float
    solution: Solution

    @property
    def proved(self) -> bool:
        return self.solution.proved

    def objective(self, lam: float) -> float:
        return self.rest + lam * self.penalty


@dataclass(frozen=True, eq=False)
class ExactPath:
    """The pieces, from the largest λ down. Each begins where the one before it ends."""

    pieces: tuple[PathPiece, ...]
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        proved = sum(piece.proved for piece in self.pieces)
        ends = f"{self.pieces[0].high:g} to {self.pieces[-1].low:g}"
        return f"ExactPath({len(self.pieces)} pieces, {proved} proved, lambda from {ends})"

    @property
    def breakpoints(self) -> list[float]:
        return [piece.low for piece in self.pieces[:-1]]

    @property
    def proved(self) -> bool:
        return all(piece.proved for piece in self.pieces)

    def at(self, lam: float) -> PathPiece:
        """The piece that holds this λ; at a breakpoint, the one with the smaller penalty."""
        for piece in self.pieces:
            if piece.low <= lam <= piece.high:
                return piece
        raise InputError(
            f"This path covers lambda from {self.pieces[-1].low:g} to {self.pieces[0].high:g}, not {lam}."
        )


def _inside(high: float, low: float) -> float:
    if high == math.inf:
        return 2 * low or 1.0
    return math.sqrt(high) * math.sqrt(low) or high / 2


def _piece(
    problem: Problem, line: Line, high: float, low: float, descent: Descent, control: Control
) -> PathPiece:
    """The optimum is concave in λ, so a line lies farthest above it at one of its ends.

    A piece with no upper end has the least penalty there is, and can only gain as λ grows.
    """
    lam, ends = _inside(high, low), [low] if high == math.inf else [low, high]
    floor = line.fit.floor
    sides = [(line.at(end), max(descent.bounds.at(end), floor)) for end in ends]
    # By size, so that `verify` also hears of a bound that lies above the fit.
    gap = max((relative_gap(*side, line.fit.own) for side in sides), key=abs)
    shortfall = gap * abs(line.at(lam)) if math.isfinite(gap) else math.inf
    if min(objective for objective, _ in sides) < 0 and gap > 0:  # a user's objective may pass through 0
        shortfall = max(shortfall, *(objective - bound for objective, bound in sides))
    claims = [claim for end in ends for claim in descent.bounds.claims(end)]
    stops = {descent.stop, *(claim.stop for claim in claims)}
    fit = line.fit._replace(
        bound=line.at(lam) - shortfall,
        stop=next(stop for stop in _STOPS if stop in stops),
        assumed_m=any(claim.assumed_m for claim in claims),
        notes=tuple(dict.fromkeys(text for claim in (line.fit, *claims) for text in claim.notes)),
        caveats=tuple(dict.fromkeys(text for claim in claims for text in claim.caveats)),
    )
    return PathPiece(high, low, line.rest, line.penalty, verify(problem.at(lam), fit, control))


def exact_path(
    problem: Problem,
    solver: str = "auto",
    formulation: FilePath | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    *,
    ratio: float | None = None,
    gap: float = DEFAULT_GAP,
    method: str = "exact",
    model: Models = None,
    template: FilePath | None = None,
    work_limit: float | None = None,
    threads: int = 2,
    solver_options: Mapping[str, Any] | None = None,
    log: api.Log = False,
    progress: Callable[[Progress], None] | None = None,
    on_solution: Callable[[Solution], None] | None = None,
) -> ExactPath:
    """Every piece of the path, down to `ratio` times the first breakpoint. The limits apply to each solve.

    Without a `ratio` it runs to 0, unless the proofs reach their limit or the pieces become too many.
    """
    if ratio is not None:
        ratio = checks.number("ratio", ratio, least=0, below=1)
    heard = api.listener(log)
    control = Control(gap, time_limit, work_limit, threads, progress, solver_options or {}, heard)
    blueprint = Blueprint.of(formulation, template, model)
    problem, notes = piecewise_linear(problem.densified(), blueprint)
    problem = api.with_adaptive_factors(problem)
    route = Route(problem, solver, method, blueprint)
    descent = Descent(problem, route, control, ratio, on_solution)
    descent.run()
    lines, stated = descent.envelope.distinct(descent.high, descent.low, descent.tie), route.stated(problem)
    spans = zip(lines, intervals(lines, descent.high, descent.low), strict=True)
    pieces = tuple(_piece(stated, line, *span, descent, control) for line, span in spans)
    return ExactPath(pieces, (*notes, *descent.notes))
