"""A problem as Newton's method reads it."""

from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.reference import by_reference
from plmodels.native.relaxations.newton import rows
from plmodels.native.units import Units
from plmodels.problem import Problem


@by_reference
class NewtonData(NamedTuple):
    columns: Floats  # (features + 1, n); the last is the intercept's, and is zero without one
    intercept: bool
    loss: rows.Loss
    target: Floats  # by case
    lightness: Floats  # the number of classes over each case's share
    escape: Floats  # the sign of the direction in which each case's loss falls for ever, or 0
    vanishing: bool  # some case's does
    axes: Floats  # orthonormal rows that span a feature's coefficients, which sum to zero over classes
    norm: float  # of the penalty, over classes
    ridge: Floats
    lower: Floats
    upper: Floats
    size: Floats  # at least each column's root mean square
    grain: Floats  # by column, and last the response: the size that its rounding errors are relative to


def _axes(classes: int) -> Floats:
    """Helmert's contrasts."""
    axes = np.tri(max(classes - 1, 1), classes) - np.arange(1, max(classes, 2))[:, None] * np.eye(
        max(classes - 1, 1), classes, 1
    )
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def prepare(problem: Problem, units: Units, lower: Floats, upper: Floats, prove: bool) -> NewtonData:
    classes, sample = problem.scores, problem.sample
    loss = rows.describe(problem, units.error_unit, units.yardstick)
    escape = problem.loss_function.escapes(sample.y)
    return NewtonData(
        units.columns,
        problem.intercept,
        loss,
        np.tile(units.target, classes),
        np.tile(classes / sample.share, classes),
        loss.description[rows.Y] - 1.0 if loss.function == rows.SOFTMAX else np.tile(escape, classes),
        bool(escape.any()),
        _axes(classes),
        float(problem.penalty_function.norm) if problem.multiclass else 2.0,
        np.append(units.ridge(problem), 0.0),
        lower,
        upper,
        units.column_size,
        np.append(units.grain, units.response_grain),
    )


def for_another_thread(data: NewtonData) -> NewtonData:
    return data
