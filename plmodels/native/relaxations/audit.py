"""What turns a relaxation's approximate optimum into a bound that holds for the user's own numbers.

Rounding leaves each feature a *violation*: a rate at which the objective might still fall as it moves. A
small violation times a huge coefficient can hide a far better fit, so every one is paid for, in one of three
ways. Where the penalty keeps growing, it is a share of the penalty's slope, and costs that share of the
bound. Where the feature has a limit, it is charged all the way there. The other features are *suspects*:
their violations can be cancelled by a small change of the dual point, provided that their columns are
provably independent.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from plmodels.accuracy import UNIT_ROUNDOFF
from plmodels.native.jit import HUGE, dot, inline, kernel, record

# A feature's role. A flat suspect has no penalty at all; an implied one is an exact combination of such.
CLEAR, SUSPECT, FLAT, IMPLIED = range(4)
# In place of a bound, where rounding may hide anything.
UNPROVED = -HUGE

# Above any solver's tolerance: a feature with such a violation is really pressing on its limit.
PRESSING = 1e-9
# Operations that each cell goes through on its way from the user's table, with room to spare.
_PREPARATION = 12
_MOST_SUSPECTS = 4000  # their factorisation then takes seconds

_STATE = np.dtype(
    [
        ("allowance", np.float64),  # the share of the bound that one violation may cost
        ("size", np.float64),  # of the bound
        ("discount", np.float64),  # the largest violation over its slope
        ("suspects", np.int64),
        ("grew", np.bool_),  # there are new suspects
        ("failed", np.bool_),  # the latest proof did, and its suspects are still listed
    ],
    align=True,
)


class Audit(NamedTuple):
    state: Any
    role: np.ndarray
    suspects: np.ndarray
    violation: np.ndarray  # by feature
    matrix: np.ndarray  # scratch: inner products of the suspects above the diagonal, their factor below
    # Exact dependences, each as: how many features, how many rows, the features, the rows.
    circuits: np.ndarray


def new_audit(features: int, rows: int) -> Audit:
    room = min(features, rows, _MOST_SUSPECTS)
    lists = np.zeros((2, features), np.int64)
    return Audit(record(_STATE), *lists, np.zeros(features), np.empty((room, room)), np.zeros(0, np.int64))  # type: ignore[call-arg]


def with_circuit(audit: Audit, features: np.ndarray, exceptions: np.ndarray) -> Audit:
    """Note that the last feature is a combination of the others and the intercept, but for some rows."""
    run = ([len(features), len(exceptions)], features, exceptions)
    return audit._replace(circuits=np.concatenate((audit.circuits, *run)))


@inline
def sum_error(terms: int) -> float:
    """The most that a sum of so many products of prepared cells is off, over the sum of their sizes."""
    return (terms + _PREPARATION) * UNIT_ROUNDOFF


@inline
def begin(audit: Audit, allowance: float, size: float) -> None:
    run = audit.state
    for place in range(run.suspects):
        audit.role[audit.suspects[place]] = CLEAR
    run.allowance, run.size, run.discount, run.suspects, run.grew = allowance, abs(size), 0.0, 0, False


@inline
def _pay(audit: Audit, j: int, violation: float, room: float, growth: float) -> float:
    run = audit.state
    if violation <= 0.0 or room <= 0.0:
        return 0.0
    if violation <= run.allowance * growth:
        run.discount = max(run.discount, violation / growth)
        return 0.0
    if room < 0.5 * HUGE and (
        violation * room <= 0.1 * run.allowance * run.size or violation > PRESSING * run.size
    ):
        return violation * room
    if audit.role[j] == CLEAR:
        audit.role[j], audit.suspects[run.suspects], run.grew = SUSPECT, j, True
        run.suspects += 1
    return 0.0


@kernel
def least(
    audit: Audit, j: int, right: float, left: float, growth: float, lower: float, upper: float
) -> float:
    """The least within the limits of right·v for v > 0 and −left·v for v < 0, with violations paid for.

    `growth` is a slope that the feature's penalty has however far it goes.
    """
    forced = right * max(lower, 0.0) - left * min(upper, 0.0)
    rightwards = _pay(audit, j, -right, upper - max(lower, 0.0), growth)
    return forced - rightwards - _pay(audit, j, -left, min(upper, 0.0) - lower, growth)


@inline
def _idle(dual: np.ndarray, rows: np.ndarray, n: int) -> bool:
    for row in rows:
        for case in range(row, len(dual), n):
            if dual[case] != 0.0:
                return False
    return True


@kernel
def independent_suspects(audit: Audit, dual: np.ndarray, n: int) -> int:
    """Move the suspects that no known circuit implies to the front. Returns their number."""
    circuits, at = audit.circuits, 0
    while at < len(circuits):
        features = circuits[at + 2 : at + 2 + circuits[at]]
        exceptions = circuits[at + 2 + len(features) :][: circuits[at + 1]]
        at += 2 + len(features) + len(exceptions)
        flat = True
        for j in features:
            flat &= audit.role[j] == FLAT
        if flat and _idle(dual, exceptions, n):
            audit.role[features[len(features) - 1]] = IMPLIED
    count = 0
    for place in range(audit.state.suspects):
        j = audit.suspects[place]
        if audit.role[j] != IMPLIED:
            audit.suspects[place], audit.suspects[count] = audit.suspects[count], j
            count += 1
    return count


@inline
def _definite(matrix: np.ndarray, count: int, diagonal: float) -> bool:
    """Whether Cholesky's method succeeds with this value on the diagonal."""
    for i in range(count):
        for k in range(i):
            matrix[i, k] = (matrix[k, i] - dot(matrix[i], matrix[k], k)) / matrix[k, k]
        pivot = diagonal - dot(matrix[i], matrix[i], i)
        if not pivot > 0.0:
            return False
        matrix[i, i] = math.sqrt(pivot)
    return True


@kernel
def least_singular_value(matrix: np.ndarray, count: int, error: float) -> float:
    """A lower bound for unit columns, given their inner products to within `error`; 0 if none is shown."""
    margin, square = 2.0 * count * (error + sum_error(count)), 0.9 if count == 1 else 1e-2
    while square > margin:
        if _definite(matrix, count, 1.0 - square - margin):
            return math.sqrt(square)
        square *= 1e-2
    return 0.0
