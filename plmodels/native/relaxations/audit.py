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
from plmodels.native.jit import HUGE, dot, fill, inline, kernel, record
from plmodels.native.reference import by_reference
from plmodels.problem import Problem

# A feature's role. A flat suspect has no penalty at all; an implied one is an exact combination of such.
CLEAR, SUSPECT, FLAT, IMPLIED = range(4)
# In place of a bound, where rounding may hide anything.
UNPROVED = -HUGE

# Above any solver's tolerance: a feature with such a violation is really pressing on its limit.
PRESSING = 1e-9
# Operations that each cell goes through on its way from the user's table, with room to spare.
_PREPARATION = 12
# Rows are summed in blocks, and those in groups, so that rounding error grows with these and hardly with n.
_QUICK_BLOCK, _FINE_BLOCK, _GROUP = 512, 64, 64
_MANY_ROWS = 10_000  # proofs then have less to spare, and take more care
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


@by_reference
class Audit(NamedTuple):
    state: Any
    role: np.ndarray
    suspects: np.ndarray
    violation: np.ndarray  # by feature
    matrix: np.ndarray  # scratch: inner products of the suspects above the diagonal, their factor below
    # Exact dependences, each as: how many variables, how many rows, the variables, the rows. A variable is a
    # feature or, in a proof that treats each class's coefficient apart, a (feature, class).
    circuits: np.ndarray
    implied: np.ndarray  # by variable


def new_audit(features: int, rows: int, classes: int) -> Audit:
    room = min(features, rows, _MOST_SUSPECTS)
    lists = np.zeros((2, features), np.int64)
    rest = (np.empty((room, room)), np.zeros(0, np.int64), np.zeros(features * classes, np.bool_))
    return Audit(record(_STATE), lists[0], lists[1], np.zeros(features), *rest)


class Design(NamedTuple):
    """Where to look for exact dependences among a failed proof's flat suspects."""

    table: np.ndarray  # in the user's own numbers
    variables: np.ndarray  # what its columns stand for
    rows: np.ndarray  # those whose dual values the proof could change
    intercept: bool


def flat_features(problem: Problem, audit: Audit, rows: np.ndarray) -> Design:
    flat = (audit.role[:-1] == FLAT).nonzero()[0]
    return Design(problem.sample.X[:, flat], flat, rows, problem.intercept)


def with_circuit(audit: Audit, features: np.ndarray, exceptions: np.ndarray) -> Audit:
    """Note that the last feature is a combination of the others and the intercept, but for some rows."""
    run = ([len(features), len(exceptions)], features, exceptions)
    return audit._replace(circuits=np.concatenate((audit.circuits, *run)))


@kernel
def sum_error(terms: int) -> float:
    """The most that a sum of so many products of prepared cells is off, over the sum of their sizes."""
    return (terms + _PREPARATION) * UNIT_ROUNDOFF


@inline
def _block(n: int) -> int:
    return _FINE_BLOCK if n > _MANY_ROWS else _QUICK_BLOCK


@kernel
def blocked_error(n: int) -> float:
    """The same for `sum_and_mass`."""
    blocks = n // _block(n)
    return sum_error(min(n, _block(n)) + min(blocks, _GROUP) + blocks // _GROUP)


@kernel
def sum_and_mass(column: np.ndarray, dual: np.ndarray) -> tuple[float, float]:
    """(Σ xᵢ αᵢ, Σ |xᵢ αᵢ|)"""
    total, mass, block = 0.0, 0.0, _block(len(column))
    for first in range(0, len(column), _GROUP * block):
        subtotal = 0.0
        for start in range(first, min(first + _GROUP * block, len(column)), block):
            cells, multipliers, part = column[start : start + block], dual[start:], 0.0
            for i in range(len(cells)):
                part += cells[i] * multipliers[i]
                mass += abs(cells[i] * multipliers[i])
            subtotal += part
        total += subtotal
    return total, mass


@kernel
def begin(audit: Audit, allowance: float, size: float) -> None:
    run = audit.state
    for place in range(run.suspects):
        audit.role[audit.suspects[place]] = CLEAR
    run.allowance, run.size, run.discount, run.suspects, run.grew = allowance, abs(size), 0.0, 0, False


@kernel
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


@kernel
def _idle(dual: np.ndarray, rows: np.ndarray, n: int) -> bool:
    for row in rows:
        for case in range(row, len(dual), n):
            if dual[case] != 0.0:
                return False
    return True


@kernel
def mark_implied(audit: Audit, dual: np.ndarray, n: int, axes: int) -> None:
    """Note each variable that a known circuit makes of flat ones. A feature has this many variables."""
    circuits, at = audit.circuits, 0
    for j in audit.suspects[: audit.state.suspects]:
        fill(audit.implied[j * axes :], False, axes)
    while at < len(circuits):
        variables = circuits[at + 2 : at + 2 + circuits[at]]
        exceptions = circuits[at + 2 + len(variables) :][: circuits[at + 1]]
        at += 2 + len(variables) + len(exceptions)
        flat = True
        for variable in variables:
            flat &= audit.role[variable // axes] == FLAT and not audit.implied[variable]
        if flat and _idle(dual, exceptions, n):
            audit.implied[variables[len(variables) - 1]] = True


@kernel
def independent_suspects(audit: Audit, dual: np.ndarray, n: int) -> int:
    """Move the suspects that no known circuit implies to the front. Returns their number."""
    mark_implied(audit, dual, n, 1)
    count = 0
    for place in range(audit.state.suspects):
        j = audit.suspects[place]
        if audit.implied[j]:
            audit.role[j] = IMPLIED
        else:
            audit.suspects[place], audit.suspects[count] = audit.suspects[count], j
            count += 1
    return count


@kernel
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
            for _ in range(3 if square < 1e-2 or error > _MANY_ROWS * UNIT_ROUNDOFF else 0):
                if not (square < 0.25 and _definite(matrix, count, 1.0 - 3.3 * square - margin)):
                    break
                square *= 3.3
            return math.sqrt(square)
        square *= 1e-2
    return 0.0


@kernel
def relative_change(matrix: np.ndarray, count: int, error: float, needed: float, peaks: float) -> float:
    """The most that any dual value must change, as a share, to move the gradients of some unit columns.

    `needed` is the sum of the squared moves, and `peaks` at least the sum of each column's largest square.
    """
    smallest = least_singular_value(matrix, count, error)
    return math.sqrt(needed) / smallest * min(1.0, math.sqrt(peaks) / smallest) if smallest > 0.0 else HUGE
