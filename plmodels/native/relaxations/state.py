"""What all relaxations hold in common, and what the searches read from them."""

from typing import Any, NamedTuple

import numpy as np

from plmodels.native.jit import HUGE, aligned, copy, kernel, record
from plmodels.native.reference import by_reference

# What `optimize` returns in place of a bound.
UNFINISHED = -HUGE  # out of work: call again to go on
FAILED = -2.0 * HUGE  # numerical trouble that a fresh start did not cure

# The rows of an array that holds something for each sign of a coefficient.
POSITIVE, NEGATIVE = range(2)

# Work is counted in array elements touched. This many take about a second. The small numbers that kernels add
# to their counts stand for calls, branches and divisions.
WORK_PER_SECOND = 9e9
GRACE = 0.03 * WORK_PER_SECOND  # past its deadline, a solve may use this to reach a good place for a pause

_ARENA_CELLS = 1 << 22  # 32 MB: a basis too large for that is too slow to copy

_STATE = np.dtype(
    [
        ("variables", np.int64),  # how many features there are
        ("curved", np.bool_),  # a ridge lets one dual point fix many features
        ("active", np.int64),  # how many features are nonzero
        ("loss", np.float64),
        ("rounding", np.float64),  # a squared loss is off by at most rounding × reach²
        ("reach", np.float64),
        ("dual", np.float64),  # the minimum as floating point sees it, without the curves' constants
        ("constant", np.float64),  # their sum
        ("solved", np.bool_),  # no slope has changed since `dual` was found
        ("hasty", np.bool_),  # the caller only asks on which side of its cutoff the minimum lies
        ("leeway", np.float64),  # and for a good bound, if it lies this near below the cutoff
        ("tolerance", np.float64),  # a relative gap that is as good as none
        ("rough", np.bool_),  # the solve did stop short of the minimum
        ("steps", np.int64),  # of the solve in hand, over all its calls, so that cycling ends in FAILED
        ("work", np.float64),
        ("deadline", np.float64),  # the work at which `optimize` gives up
    ],
    align=True,
)
_USED = np.dtype([("rows", np.int64), ("width", np.int64)])


@by_reference
class Fit(NamedTuple):
    """A relaxation's latest solution. Only the features in `active[: state.active]` are nonzero."""

    state: Any
    active: np.ndarray
    value: np.ndarray  # each feature's coefficient or, with several classes, its norm
    importance: np.ndarray  # ranks active features by what it would cost to lose them


@by_reference
class Basis(NamedTuple):
    """All that a warm start needs: `header`, and `table[: used.rows, : used.width]`."""

    header: np.ndarray
    used: Any  # a view of the header's first two entries
    table: np.ndarray


def new_fit(p: int) -> Fit:
    run = record(_STATE)
    run["variables"] = p
    return Fit(run, np.zeros(p, np.int64), np.zeros(p), np.zeros(p))


def new_arena(basis: Basis, copies: int) -> np.ndarray:
    """Room for saved bases. Mapping more than is needed would take longer than a small solve."""
    return np.empty(min(_ARENA_CELLS, copies * (len(basis.header) + basis.table.size)))


def new_basis(
    rows: int, stride: int, lengths: list[int], make: Any = np.zeros
) -> tuple[Basis, list[np.ndarray]]:
    """An empty basis, and vectors of the given lengths that are saved and restored with it."""
    header = aligned(8 + sum(lengths))  # `used` gets a cache line, which keeps the vectors aligned
    vectors, start = [], 8
    for length in lengths:
        vectors.append(header[start : start + length])
        start += length
    return Basis(
        header, header[:2].view(_USED)[0], aligned(rows * stride, make).reshape(rows, stride)
    ), vectors


@kernel
def clear(fit: Fit) -> None:
    for place in range(fit.state.active):
        fit.value[fit.active[place]] = 0.0
    fit.state.active = 0


@kernel
def note(fit: Fit, j: int, value: float, importance: float) -> None:
    """Add a nonzero value to feature j's."""
    if fit.value[j] == 0.0:
        fit.active[fit.state.active] = j
        fit.state.active += 1
        fit.importance[j] = 0.0
    fit.value[j] += value
    fit.importance[j] += importance


@kernel
def save(basis: Basis, fit: Fit, arena: np.ndarray, start: int) -> int:
    """Copy the basis into the arena. Returns where the copy ends, or `start` if it does not fit."""
    rows, width = basis.used.rows, basis.used.width
    end = start + len(basis.header)
    if end + rows * width > len(arena):
        return start
    copy(arena[start:], basis.header, len(basis.header))
    for row in range(rows):
        copy(arena[end:], basis.table[row], width)
        end += width
    fit.state.work += end - start
    return end


@kernel
def restore(basis: Basis, fit: Fit, arena: np.ndarray, start: int) -> None:
    copy(basis.header, arena[start:], len(basis.header))
    end = start + len(basis.header)
    for row in range(basis.used.rows):
        copy(basis.table[row], arena[end:], basis.used.width)
        end += basis.used.width
    fit.state.work += end - start
    fit.state.solved = False
