"""What an outside solver's claim must pass before it is handed on."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.control import Control, Resumable
from plmodels.errors import SolverError
from plmodels.mip import clock
from plmodels.mip.backends.base import Ending
from plmodels.mip.search.resolution import loose_features, unresolved
from plmodels.problem import Problem
from plmodels.solution import SMALLEST_GAP, Candidate, Fit, fit_of, relative_gap

_TOLERANCES_SHARE = 0.1  # of the gap: taken off every bound for what the solver's tolerances may have added
UNCHECKED = "there was no time to check it"


def withdrawn(candidate: Candidate, reason: str) -> Candidate:
    caveat = f"No bound from {candidate.solver} can be trusted: {reason[0].lower()}{reason[1:]}."
    return candidate._replace(
        bound=min(candidate.floor, candidate.bound), assumed_m=False, notes=(), caveats=(caveat,)
    )


def _refitted(problem: Problem, candidate: Candidate, fit: Fit, control: Control) -> Candidate:
    """The claim, set against the exact optimum for the features that the solver chose."""
    from plmodels.rational.nodes import Settler, around

    gap = max(control.gap, SMALLEST_GAP)
    refit = Resumable(Settler(problem).settle(problem, around(problem, fit), fit, np.inf, 0.01 * gap))
    with clock.overtime():
        left = clock.left()
    stop: Ending = "time_limit"
    if left:
        stop = Control(time_limit=left).run(refit.steps(), lambda: (fit.objective, 0.0, 0))
    if stop != "finished":
        return withdrawn(candidate._replace(stop=stop), UNCHECKED)
    exact = refit.result
    if exact.fit is not None and exact.fit.objective < fit.objective * (1 - gap):
        candidate = candidate._replace(coef=exact.fit.coef, intercept=exact.fit.intercept)
    if exact.split is None and relative_gap(candidate.bound, exact.bound) > gap:
        return withdrawn(candidate, "exact arithmetic does not confirm it for the features that it chose")
    return candidate


def vetted(problem: Problem, candidate: Candidate, control: Control, reach: Floats | float) -> Candidate:
    """The claim with only as much of its bound as holds. The model limited each |w| to its `reach`."""
    gap = max(control.gap, SMALLEST_GAP)
    if candidate.coef is None:
        reason = unresolved(problem, np.inf)
        if reason and candidate.stop == "infeasible":
            raise SolverError(f"{candidate.solver} finds no solution, but cannot be trusted: {reason}.")
        return withdrawn(candidate, reason) if reason else candidate
    own = candidate.own
    fit = fit_of(problem, candidate.coef, candidate.intercept, own)
    if fit.objective == candidate.floor:  # nothing scores below it
        return candidate._replace(bound=0.0, assumed_m=False, notes=())
    if reason := unresolved(problem, fit.objective, own):
        return withdrawn(candidate, reason)
    bound = min(float(candidate.bound), fit.objective)
    bound -= abs(bound) * _TOLERANCES_SHARE * min(gap, 1e-6)
    overshot = relative_gap(fit.objective, candidate.bound, own) < -gap
    if overshot or (candidate.stop == "finished" and relative_gap(fit.objective, bound, own) > gap):
        return withdrawn(candidate, "its bound and its best solution do not meet")
    candidate = candidate._replace(bound=bound)
    if candidate.stop == "finished" and len(loose_features(problem, fit.objective, reach)):
        return _refitted(problem, candidate, fit, control)
    return candidate
