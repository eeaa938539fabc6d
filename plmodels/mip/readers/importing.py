"""From the values in a solution file to checked coefficients in the user's units."""

import math
from itertools import product
from pathlib import Path

import numpy as np

from plmodels.aliases import Floats
from plmodels.control import Control
from plmodels.errors import InputError, SolverError
from plmodels.mip.ampl.data import class_names, symbol
from plmodels.mip.ampl.translation import name_and_index
from plmodels.mip.bounds.box import coefficient_units
from plmodels.mip.bounds.incumbent import Incumbent, Point
from plmodels.mip.language.blueprint import Blueprint
from plmodels.mip.language.data import shift_for
from plmodels.mip.readers.solutions import Answer, read_solution
from plmodels.mip.search import diagnosis
from plmodels.mip.search.completion import whole_solution
from plmodels.mip.search.driver import Driver
from plmodels.mip.writers.names import Labeler
from plmodels.mip.writers.scaling import coefficient_powers, objective_power
from plmodels.problem import Problem
from plmodels.solution import Solution, index_text, verify

_SPECKS = (1e-3, 1e-5, 1e-7, 1e-10, 0.0)  # coefficients under these, over their natural size, are tried at 0
_DIGITS = 2e-5  # how far a solver's tolerance, or a report's six digits, may move a value
_SAME_VALUE = 1e-7
_CLAIM = 1e-4


def _leading_values(problem: Problem, answer: Answer, intercept: str, path: Path) -> Floats:
    """w and then b, as the file has them."""
    classes = [(name,) for name in class_names(problem)] if problem.multiclass else [()]
    members = [("w", (j, *k)) for j, k in product(problem.feature_names, classes)]
    members += [(intercept, k) for k in classes if problem.intercept]
    stranger = "Import with the files and options that the model was exported with."
    if isinstance(answer.values, list):
        if len(answer.values) < len(members):
            raise InputError(f"{path} has fewer columns than this problem has coefficients. {stranger}")
        return np.array(answer.values[: len(members)])
    labeler = Labeler(problem)
    places = {labeler.label(name, index or None): k for k, (name, index) in enumerate(members)}
    places |= {
        f"{name}[{index_text(tuple(map(symbol, index)))}]": k for k, (name, index) in enumerate(members)
    }
    values = np.full(len(members), np.nan)
    for label, value in answer.values.items():
        if label.startswith(("w[", f"{intercept}[")):  # from a .mod file
            name, index = name_and_index(label)
            label = f"{name}[{index_text(index)}]"
        if label in places:
            values[places[label]] = value
        elif label.startswith(("w(", "w[", "b(", "b[")) and label[0] + intercept != "bcentred_b":
            raise InputError(f"{path} has {label}, which is no coefficient of this problem. {stranger}")
    if answer.complete and np.isnan(values[: len(classes) * len(problem.feature_names)]).all():
        raise InputError(f"{path} has none of this problem's coefficients. {stranger}")
    return np.nan_to_num(values)


def _point(driver: Driver, answer: Answer, path: Path) -> Point:
    problem, recipe = driver.problem, driver.rendering.recipe
    values = _leading_values(problem, answer, "centred_b" if recipe.centred else "b", path)
    values *= coefficient_powers(problem, recipe.changes_objective)
    coef, b = np.split(values, [len(problem.feature_names) * problem.scores])
    coef, shift, sample = coef.reshape(-1, problem.scores).T, shift_for(problem, recipe), problem.sample
    b = b + shift.y + coef @ (sample.center - shift.x) if problem.intercept else np.zeros(len(coef))
    return Point(coef * sample.scale, b) if problem.multiclass else Point(coef[0] * sample.scale, float(b[0]))


def _nearby(driver: Driver, point: Point) -> Point:
    """A point that obeys every rule, and differs only in digits that the file cannot vouch for."""
    model = driver.checker.model_for(point)
    held = model.holding(point, intercept=True)
    columns = np.arange(model.leading)
    room = _DIGITS * (np.abs(held.lower[columns]) + (held.lower[columns] != 0))
    lower = np.maximum(held.lower[columns] - room, model.program.lower[columns])
    window = held.limited(
        columns, lower, np.minimum(held.upper[columns] + room, model.program.upper[columns])
    )
    if (window.lower <= window.upper).all() and (
        x := whole_solution(window, driver.control.remaining)
    ) is not None:
        return model.point(x)
    names, _ = diagnosis.conflict(model, window, driver.control.remaining)
    raise SolverError(
        f"The solution breaks {' with '.join(names) or 'a bound, a rule, the budget or a sum to zero'}."
    )


def _checked(driver: Driver, point: Point) -> Incumbent:
    """The sparsest reading of a point that scores as well as any."""
    natural, readings = coefficient_units(driver.problem), []
    for speck in _SPECKS:
        clean = point._replace(w=np.where(np.abs(point.w) < speck * natural, 0.0, point.w))
        reading = driver.new_incumbent()
        reading.offer(clean)
        if reading.point is not None and np.allclose(
            reading.point.w / natural, clean.w / natural, _DIGITS, _DIGITS
        ):
            readings.append(reading)
    if not readings:
        reading = driver.new_incumbent()
        if (
            reading.offer(_nearby(driver, point._replace(w=point.w * (np.abs(point.w) > _DIGITS * natural))))
            == math.inf
        ):
            raise SolverError("The solution breaks the budget, max_features or a rule.")
        return reading
    best = min(reading.value for reading in readings)
    return next(reading for reading in readings if reading.value <= best + _SAME_VALUE * abs(best))


def _claim_note(answer: Answer, incumbent: Incumbent, natural: float) -> tuple[str, ...]:
    claimed, value = answer.objective, incumbent.value
    if claimed * value > 0 and objective_power(abs(value), natural) != 1:  # the file's objective was scaled
        claimed *= 10.0 ** round(math.log10(value / claimed))
    if not abs(claimed - value) > _CLAIM * max(abs(value), 1e-6 * natural):
        return ()
    return (
        f"The file's objective is {claimed:.8g}, but its coefficients score {value:.8g}. Either the "
        "solver stopped early or leant on its tolerances, or the export had other data or options.",
    )


def imported(problem: Problem, path: Path, blueprint: Blueprint, control: Control) -> Solution:
    answer = read_solution(path)
    driver = Driver(problem, "highs", blueprint, control, exported=True)
    driver.incumbent = incumbent = _checked(driver, _point(driver, answer, path))
    notes = _claim_note(answer, incumbent, incumbent.own.natural if incumbent.own else problem.loss_scale)
    candidate = driver.answer("local")
    named = blueprint.formulation or blueprint.restatement
    candidate = candidate._replace(
        solver=answer.solver, formulation=candidate.formulation if named else None, nodes=None, notes=notes
    )
    return verify(driver.problem, candidate, control)
