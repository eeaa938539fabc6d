"""The model as it leaves plmodels: right without the driver's help."""

from typing import NamedTuple

import numpy as np

from plmodels.aliases import Mask
from plmodels.control import Control
from plmodels.errors import InputError
from plmodels.mip.bounds.box import coefficient_units
from plmodels.mip.language.blueprint import Blueprint
from plmodels.mip.programs.model import Model
from plmodels.mip.search.driver import Driver
from plmodels.mip.search.resolution import unresolved
from plmodels.problem import Problem
from plmodels.solution import verify

# With more cells than this, tightening takes longer than building: the penalty alone gives the bounds.
TIGHTENED_CELLS = 12_000
_SECONDS = 60.0
# Around a proved optimum, the box keeps this many natural sizes.
_ROOM = 10.0
# A bound of more natural sizes than this, times a default integrality tolerance, lets a coefficient in free.
_TOO_WIDE = 100.0
_WIDE = "The bounds on w are left wide: use an integrality tolerance of 1e-9."


class StandAlone(NamedTuple):
    model: Model
    notes: tuple[str, ...]


def _too_wide(driver: Driver) -> Mask:
    """A user's own M stays as it is, where the driver has left it in a published formulation."""
    reach, natural = driver.box.reach, coefficient_units(driver.problem)
    return driver.assumed | (driver.bounded & (reach > _TOO_WIDE * natural) & ~driver.keeps_given_m)


def _fit_to_optimum(driver: Driver) -> tuple[str, ...]:
    """Solve first. A mesh is exact only where it was refined, and a wide bound can be narrowed
    only around the optimum."""
    problem = driver.problem
    solution = verify(problem, driver.solve(), driver.control)
    if solution.status == "interrupted":
        raise KeyboardInterrupt
    notes = driver.assumption()
    if solution.proved and driver.incumbent.point is not None and np.isfinite(driver.box.reach).any():
        reach = np.maximum(_ROOM * coefficient_units(problem), 2 * driver.incumbent.point.size)
        driver.box = driver.box.within(np.where(_too_wide(driver), reach, np.inf))
        notes = tuple(
            f"{note} The file's bounds are narrowed around the optimum found there." for note in notes
        )
    elif _too_wide(driver).any():
        notes += (_WIDE,)
    if not driver.mesh.exact:
        curve = f"The {problem.penalty} penalty is stated by {'tangents' if driver.mesh.ratios else 'chords'}"
        if driver.mesh.tangents:
            curve = f"The {problem.loss} loss is stated by tangents"
        claim = (
            "refined until the model's optimum is the problem's"
            if solution.proved
            else (f"not fully refined after {_SECONDS:g} s: the model's optimum is a lower bound")
        )
        notes += (f"{curve}, {claim}.",)
    return notes


def _prepare(driver: Driver) -> tuple[str, ...]:
    if reason := unresolved(
        driver.problem, driver.incumbent.value, driver.incumbent.own
    ):  # nor could bounds that HiGHS derives
        return (*driver.assumption(), f"Do not trust a solver's proof for this model: {reason}.")
    if not driver.mesh.exact:
        return _fit_to_optimum(driver)
    if driver.problem.sample.X.size > TIGHTENED_CELLS:
        return (*driver.assumption(), _WIDE) if driver.bounded.any() else ()
    if not driver.bounded.any():  # quickly solved, and the size of its optimum says whether to scale it
        return _fit_to_optimum(driver)
    if driver.find_incumbent() == "interrupted":
        raise KeyboardInterrupt
    driver.bound_tightly()
    return _fit_to_optimum(driver) if _too_wide(driver).any() else ()


def stand_alone(problem: Problem, blueprint: Blueprint, bounded: bool = True) -> StandAlone:
    """Unless it is to be `bounded` well, only the model's algebra is of use."""
    driver = Driver(problem, "highs", blueprint, Control(time_limit=_SECONDS), exported=True)
    if (driver.box.lower > driver.box.upper).any():
        raise InputError(
            "A coefficient's lower or upper bound lies beyond M, which leaves no model.", "big_m"
        )
    driver.bound_cheaply()
    notes = _prepare(driver) if bounded else ()
    if not np.array_equal(driver.box, problem.box):
        notes += (
            "The bounds on w were derived for this problem, from the objective of a known solution: after "
            "any change to it, export again.",
        )
    if driver.rendering.recipe.centred:
        notes += ("Some data lies far from 0, so centred_b stands in for b. `plmodels import` gives b.",)
    return StandAlone(
        Model(driver.problem, driver.rendering, driver.box, driver.mesh, driver.expected), notes
    )
