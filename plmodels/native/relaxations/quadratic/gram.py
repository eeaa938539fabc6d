"""G = columns · columns' + ridge: whole when that is cheap or needed, else a cache of the rows in use."""

from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.jit import add_multiple, copy, dot, fill, kernel, shortlist
from plmodels.native.reference import by_reference
from plmodels.native.tiles import TILE, add_tile

NOT_CACHED = -1
FULL = -1.0  # in place of an amount of work: the rows do not fit

_CHEAP = 5e7  # multiplications: a few milliseconds, less than the cache would cost
_LARGEST_WHOLE = 4000  # features; past this, splitting G's diagonal would take minutes
_MOST_NONZERO = 4000  # in a wide problem, unless there are more rows than this
_CACHE_CELLS = 1 << 23  # past this, new rows replace idle ones
_SMALLEST_BATCH, _LARGEST_BATCH = (
    8,
    64,
)  # rows to a pass: enough to hide reading the data, few enough to stay in cache


@by_reference
class Gram(NamedTuple):
    columns: Floats  # (features, n)
    diagonal: Floats
    complete: bool
    rows: Floats
    row_of: np.ndarray  # each feature's place in `rows`, or NOT_CACHED
    filled: np.ndarray  # one number: the places that have been used
    batch: np.ndarray  # scratch
    urgency: Floats
    packed: Floats
    tile: Floats


def _scratch(n: int) -> tuple[np.ndarray, Floats, Floats, Floats]:
    batch = np.zeros(_LARGEST_BATCH, np.int64)
    return batch, np.zeros(_LARGEST_BATCH), np.zeros((_LARGEST_BATCH, n)), np.zeros((TILE, TILE))


def new_gram(columns: Floats) -> Gram:
    p, n = columns.shape
    diagonal = np.einsum("ji,ji->j", columns, columns)
    if p < min(n, _LARGEST_WHOLE) or p * p * n <= _CHEAP:
        rows = columns @ columns.T
        np.fill_diagonal(rows, diagonal)
        return Gram(columns, diagonal, True, rows, np.arange(p), np.array([p]), *_scratch(0))
    room = min(p, max(n + 2 * _LARGEST_BATCH, min(_MOST_NONZERO, 32 * _CACHE_CELLS // p)))
    return Gram(
        columns, diagonal, False, np.empty((room, p)), np.full(p, NOT_CACHED), np.array([0]), *_scratch(n)
    )


def shifted(rows: Floats, diagonal: Floats | float) -> Floats:
    """A copy of a whole G with this added to its diagonal."""
    result = rows.copy()
    result.ravel()[:: len(rows) + 1] += diagonal
    return result


def add_ridge(gram: Gram, ridge: Floats) -> None:
    """Before any row is cached."""
    gram.diagonal[:] += ridge
    if gram.complete:
        np.fill_diagonal(gram.rows, gram.diagonal)


def own_cache(gram: Gram) -> Gram:
    if gram.complete:
        return gram
    rows, used = np.empty(gram.rows.shape), gram.filled[0]
    rows[:used] = gram.rows[:used]
    kept = (rows, gram.row_of.copy(), gram.filled.copy())
    return Gram(gram.columns, gram.diagonal, False, *kept, *_scratch(gram.columns.shape[1]))


@kernel
def entry(gram: Gram, i: int, j: int) -> float:
    """G[i, j] for i ≠ j."""
    if gram.row_of[i] != NOT_CACHED:
        return gram.rows[gram.row_of[i], j]
    return dot(gram.columns[i], gram.columns[j], gram.columns.shape[1])


@kernel
def add_rows(gram: Gram, features: np.ndarray, count: int, factor: Floats, total: Floats) -> None:
    """Add each listed feature's row times its factor, four rows to a pass over `total`."""
    rows, row_of, whole = gram.rows, gram.row_of, count & ~3
    for first in range(0, whole, 4):
        a, b, c, d = features[first], features[first + 1], features[first + 2], features[first + 3]
        row_a, row_b, row_c, row_d = rows[row_of[a]], rows[row_of[b]], rows[row_of[c]], rows[row_of[d]]
        by_a, by_b, by_c, by_d = factor[a], factor[b], factor[c], factor[d]
        for j in range(len(total)):
            total[j] += by_a * row_a[j] + by_b * row_b[j] + by_c * row_c[j] + by_d * row_d[j]
    for place in range(whole, count):
        add_multiple(total, factor[features[place]], rows[row_of[features[place]]], len(total))


@kernel
def _claim(gram: Gram, j: int, value: Floats) -> bool:
    p = len(value)
    row = gram.filled[0]
    for offset in range(1, p if row * p >= _CACHE_CELLS or row == len(gram.rows) else 0):
        idle = (j + offset) % p
        if gram.row_of[idle] != NOT_CACHED and value[idle] == 0.0:
            row, gram.row_of[idle] = gram.row_of[idle], NOT_CACHED
            break
    if row == len(gram.rows):
        return False
    gram.filled[0], gram.row_of[j] = max(gram.filled[0], row + 1), row
    return True


@kernel
def _compute(gram: Gram, count: int) -> None:
    """Fill the batch's rows in one pass over the data."""
    columns, (p, n), tile = gram.columns, gram.columns.shape, gram.tile
    for place in range(count):
        copy(gram.packed[place], columns[gram.batch[place]], n)
    for start in range(0, p, TILE):
        first = min(start, p - TILE)
        for place in range(0, count, TILE):
            for row in range(TILE):
                fill(tile[row], 0.0, TILE)
            add_tile(gram.packed[place:], columns[first:], n, tile, 0, 0)
            for row in range(min(TILE, count - place)):
                copy(gram.rows[gram.row_of[gram.batch[place + row]], first:], tile[row], TILE)
    for place in range(count):
        j = gram.batch[place]
        gram.rows[gram.row_of[j], j] = gram.diagonal[j]


@kernel
def fetch(gram: Gram, value: Floats, gradient: Floats) -> float:
    """Make sure that every nonzero feature has its row. Returns the work, or FULL."""
    (p, n), work = gram.columns.shape, 0.0
    while True:
        missing = 0
        for j in range(p):
            missing += value[j] != 0.0 and gram.row_of[j] == NOT_CACHED
        if missing == 0:
            return work
        # A pass costs as much as several rows, so while there is room it also takes the likeliest next ones.
        spare = min(len(gram.rows), _CACHE_CELLS // p) - gram.filled[0]
        wanted, count = min(max(missing, min(_SMALLEST_BATCH, spare)), _LARGEST_BATCH), 0
        for j in range(p):
            if gram.row_of[j] == NOT_CACHED:
                urgency = np.inf if value[j] != 0.0 else abs(gradient[j])
                count = shortlist(gram.batch, gram.urgency, count, wanted, j, urgency)
        for place in range(count):
            if not _claim(gram, gram.batch[place], value):
                return FULL
        _compute(gram, count)
        work += (0.2 * count + 2) * p * (n + 30)
