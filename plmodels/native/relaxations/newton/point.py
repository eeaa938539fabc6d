"""The state of Newton's method, and all that the searches ask of it but solving and proving.

The basis holds the point: a row of its table is a feature in use, and then its coefficients.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native import curves
from plmodels.native.jit import HUGE, copy, fill, inline, kernel, record
from plmodels.native.penalty import Penalty, below_within
from plmodels.native.reference import by_reference
from plmodels.native.relaxations import state
from plmodels.native.relaxations.audit import sum_error
from plmodels.native.relaxations.newton import by_class, norms, rows
from plmodels.native.relaxations.newton import charges as charge
from plmodels.native.relaxations.newton.charges import Charges
from plmodels.native.relaxations.newton.data import NewtonData
from plmodels.native.relaxations.newton.model import Model, new_model
from plmodels.native.relaxations.newton.products import Products, new_products
from plmodels.native.relaxations.state import NEGATIVE, POSITIVE, Basis, Fit

_MOST_VARIABLES = 4000  # in a model: its factorisation then takes seconds
_NO_CURVATURE = 1e-12  # a smaller ridge gives envelopes that are no better than lines
_FIRST_LEVERAGE = 10.0


_STATE = np.dtype(
    [
        ("watched", np.int64),
        ("priced", np.bool_),  # every gradient that can matter is that of the point
        ("cheap", np.bool_),  # that is worth doing at every step
        ("outside", np.float64),  # what the other features could then take off a bound
        ("spread", np.float64),  # as `rows.totals` gives it
        ("value", np.float64),  # the total of the table
        ("primal", np.float64),  # the objective at the point, without the curves' constants
        ("bound", np.float64),  # and what the latest solve should prove
        ("excess", np.float64),  # what rounding off a kinked loss adds to the gap
        ("earlier_excess", np.float64),
        ("fresh", np.float64),  # the objective of a fresh start
        ("share", np.float64),  # of the latest step that was taken
        ("gain", np.float64),  # by it
        ("stalls", np.int64),
        ("moving", np.int64),
        ("first", np.float64),  # the objective where a step starts, as far as the step changes it
        ("descent", np.float64),  # and its slope there
        ("stiffness", np.float64),
        ("damping", np.float64),  # over the gradient's size
        ("stale", np.bool_),  # the Hessian is too old to serve
        ("leverage", np.float64),  # the share of a bound that proofs have lost for each unit of violation
        ("doubt", np.float64),  # of the latest proof, in the gradient of a column of size 1
        ("held", np.bool_),  # the point is not to move
        ("goal", np.float64),  # of the latest solve
    ],
    align=True,
)


@by_reference
class Newton(NamedTuple):
    data: NewtonData
    basis: Basis
    fit: Fit
    reach: Floats
    state: Any
    charges: Charges
    model: Model
    suspects: Products
    plain: Products  # scratch
    table: Floats  # the loss at the point
    spare: Floats  # another, for `extract`
    anchor: Floats
    line: Floats  # (2, cases): the errors where a step starts, and their change
    end: Floats  # the coefficients where it ends
    watched: np.ndarray  # the features whose gradients are kept up, with all those in use
    moving: np.ndarray  # scratch: the features of a step
    urgency: Floats  # scratch
    distinctness: Floats


def new(data: NewtonData) -> Newton:
    features, classes, cases = len(data.columns), data.axes.shape[1], len(data.target)
    room, kinked = min(features * classes, _MOST_VARIABLES), data.loss.function == rows.KINKED
    basis, (anchor,) = state.new_basis(features, 1 + classes, [cases * kinked])
    shape = (features, classes, cases, room, data.loss.function == rows.SOFTMAX)
    run, fit = record(_STATE), state.new_fit(features - 1)
    run["leverage"], run["stale"], run["damping"] = _FIRST_LEVERAGE, True, 1e-2
    fit.state["curved"] = data.ridge.max() > _NO_CURVATURE
    return Newton(
        data,
        basis,
        fit,
        np.array([data.upper, -data.lower]),
        run,
        charge.new_charges(data),
        new_model(new_products(*shape)),
        new_products(*shape),
        by_class.new_plain(*shape[:-1]),
        rows.new_table(data.loss),
        rows.new_table(data.loss),
        anchor,
        np.zeros((2, cases)),
        np.zeros((features, classes)),
        np.zeros(features, np.int64),
        np.zeros(features, np.int64),
        np.zeros(features),
        np.ones(features),
    )


def tightening_work(newton: Newton) -> float:
    return np.inf


@inline
def _envelope_in_length(charges: Charges, penalty: Penalty, j: int, ridge: float) -> curves.Curve:
    """A ridge lends its curvature only to a function of the length, and the penalty lies above this one."""
    own, longest = curves.load(penalty.curves, j), norms.longest(charges.norm, charges.coef.shape[1])
    in_length = curves.Curve(0.0, own.tail / longest, own.height, own.bend * longest, own.flat * longest)
    return curves.below(in_length, 0.0, HUGE, ridge)


@kernel
def restrict(newton: Newton, j: int, penalty: Penalty, low: float, high: float) -> None:
    charges, reach = newton.charges, max(newton.reach[POSITIVE, j], newton.reach[NEGATIVE, j])
    ridge = charges.ridge[j] if charges.ridge[j] > _NO_CURVATURE else 0.0
    spherical = charges.norm == 2.0
    curve = below_within(penalty, j, low, high, reach, ridge * spherical)
    if not spherical and low == 0.0 and high >= HUGE:
        envelope = _envelope_in_length(charges, penalty, j, ridge)
        if curves.slope(envelope, 0.0) > curve.tail:
            curve, spherical = envelope, True
    threshold = curves.slope(curve, 0.0)
    spherical = spherical or threshold == 0.0
    if spherical != charges.spherical[j] or curve[1:] != curves.load(charges.curves, j)[1:]:
        stays_out = threshold >= 2.0 * charges.threshold[j] and charges.coef.shape[1] == 1
        newton.fit.state.solved &= stays_out and not charge.in_use(charges, j)
    curves.store(charges.curves, j, curve)
    charges.threshold[j], charges.spherical[j] = threshold, spherical


@inline
def charged(newton: Newton, j: int) -> float:
    charges = newton.charges
    return curves.value(curves.load(charges.curves, j), charge.size(charges, j, charges.coef[j]))


@inline
def steepest(newton: Newton, j: int) -> float:
    return newton.charges.threshold[j]


@inline
def take_gradient(newton: Newton, j: int) -> None:
    column, gradient, dual = newton.data.columns[j], newton.charges.gradient[j], newton.table[rows.DUAL]
    n, mean = len(column), 0.0
    for k in range(len(gradient)):
        own, total = dual[k * n :], 0.0
        for i in range(n):
            total += column[i] * own[i]
        gradient[k] = total
        mean += total
    for k in range(len(gradient) if len(gradient) > 1 else 0):  # only differences between classes count
        gradient[k] -= mean / len(gradient)
    newton.fit.state.work += len(dual) + 50


@inline
def out_of_reach(newton: Newton, j: int) -> bool:
    """Whether feature j is at zero, with a charge that no gradient of this spread comes near."""
    steep = newton.charges.threshold[j] > 1.25 * newton.state.spread * newton.data.size[j]
    return steep and not charge.in_use(newton.charges, j)


@kernel
def keep_point(newton: Newton, features: np.ndarray) -> None:
    """Write the coefficients, which are zero but for these features, into the basis, and watch those."""
    run, table, charges, watched, used = newton.state, newton.basis.table, newton.charges, newton.urgency, 0
    for j in features:
        watched[j] = False
    for j in newton.watched[: run.watched]:
        watched[j] = True
    for j in features:
        if charge.in_use(charges, j):
            table[used, 0] = j
            copy(table[used, 1:], charges.coef[j], charges.coef.shape[1])
            used += 1
            if not watched[j]:
                newton.watched[run.watched], run.watched = j, run.watched + 1
    newton.basis.used.rows, newton.basis.used.width = used, table.shape[1]


@kernel
def descent_rate(newton: Newton, j: int) -> float:
    take_gradient(newton, j)
    return charge.pull(newton.charges, j)


@kernel
def extract(newton: Newton, coef: np.ndarray, size: np.ndarray, scratch: np.ndarray) -> float:
    """Write the point. Returns the most that its loss and its ridge can be in the user's units."""
    data, table, errors = newton.data, newton.spare, newton.spare[rows.ERROR]
    fill(size, 0.0, len(size))
    for k in range(len(coef)):
        fill(coef[k], 0.0, coef.shape[1])
    for case in range(len(errors)):
        errors[case] = -data.target[case]
    noise, squares, used = data.grain[len(data.grain) - 1], 0.0, newton.basis.used.rows
    for place in range(used):
        j, w = int(newton.basis.table[place, 0]), newton.basis.table[place, 1:]
        rows.add_scores(errors, data.columns[j], w)
        size[j] = norms.size(data.norm, w)
        noise, squares = noise + size[j] * data.grain[j], squares + data.ridge[j] * norms.length(w) ** 2
        for k in range(len(w)):
            coef[k, j] = w[k]
    rows.evaluate(data.loss, table, newton.anchor, 1.0)
    loss, _, _, spread = rows.totals(data.loss, table, data.target, data.lightness)
    noise *= 2.0 * sum_error(used)
    newton.fit.state.work += (used + 20) * len(errors) + 2 * coef.size
    steepness = len(coef) if data.loss.function == rows.KINKED else spread + math.sqrt(loss) * noise
    return (loss + squares) * (1.0 + sum_error(len(errors))) + noise * steepness
