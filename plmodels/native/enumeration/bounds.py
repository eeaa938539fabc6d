"""What leaving features out must cost, from the backward table.

With H the inverse and β the full fit, leaving out a set D adds at least 2 u·β − u'Hu to the loss, for any u
that is zero outside D. Let u = t·s, with s = β / diag H and t ≥ 0. Dropping the negative terms of u'Hu and
splitting each product of two t's into their squares leaves one term for each feature, whatever D is. So the
q smallest terms bound every way of leaving out q features.
"""

import math

from plmodels.aliases import Floats
from plmodels.native.enumeration import circuits
from plmodels.native.enumeration.state import INVOLVED, Enumeration
from plmodels.native.enumeration.tables import DIAGONAL, FIRST, MOMENT, TAG
from plmodels.native.jit import HUGE, add_multiple, dot, fill, kernel
from plmodels.native.lanes import WIDTH, larger, load, places, spread, store, where_below
from plmodels.native.relaxations.audit import sum_error

_STEP, _COST, _RANK, _SUM = range(4)  # rows of scratch


@kernel
def tabulate_rises(table: Floats, count: int, scratch: Floats, rise: Floats) -> None:
    for start in range(0, count, WIDTH):
        store(scratch, _STEP, start, load(table, MOMENT, start) / load(table, DIAGONAL, start))
    for start in range(0, count, WIDTH):
        step, place = load(scratch, _STEP, start), places(start)
        signed = spread(0.0)
        for row in range(count):
            term = load(table, FIRST + row, start) * scratch[_STEP, row]
            signed = signed + larger(term * step, 0.0)
        alone = step * load(table, MOMENT, start)
        # No two may tie, so that each has a rank of its own.
        store(
            scratch, _COST, start, alone * alone / (signed + 1e-200) * (1.0 - 1e-12 * place) - 1e-30 * place
        )
    for start in range(0, count, WIDTH):
        cost = load(scratch, _COST, start)
        rank, total = spread(1.0), cost
        for row in range(count):
            rank = rank + where_below(scratch[_COST, row], cost, 1.0)
            total = total + where_below(scratch[_COST, row], cost, scratch[_COST, row])
        store(scratch, _RANK, start, rank)
        store(scratch, _SUM, start, total)
    fill(rise, 0.0, count + 1)
    for place in range(count):
        rise[int(scratch[_RANK, place])] = scratch[_SUM, place]


@kernel
def _factorise(search: Enumeration, table: Floats, count: int, size: int) -> bool:
    """Cholesky's factor of the forward table, with the response as its last row. A feature that is exactly
    dependent gets a column of zeros. False if that has to be asked."""
    factor, shift = search.factor, search.run.shift
    for i in range(count + 1):
        for k in range(i):
            entry = table[FIRST + i, k] if i < count else table[MOMENT, k]
            factor[i, k] = (entry - dot(factor[i], factor[k], k)) * factor[k, k]
        if i < count:
            pivot = table[DIAGONAL, i] - shift - dot(factor[i], factor[i], i)
            factor[i, i] = 1.0 / math.sqrt(pivot) if pivot > shift else 0.0  # held as its reciprocal
            if pivot <= shift and not _dependent(search, table, i, size):
                return False
    return True


@kernel
def _dependent(search: Enumeration, table: Floats, place: int, size: int) -> bool:
    """Whether the feature is known to be a combination of those before it. If so, they are tied."""
    factor, weight, tied = search.factor, search.scratch[_STEP], search.scratch[_RANK]
    circuits.suspect_path(search, size)
    for k in range(place):
        weight[k] = factor[place, k]
    for k in range(place - 1, -1, -1):
        weight[k] *= factor[k, k]
        add_multiple(weight, -weight[k], factor[k], k)
        search.suspects[int(table[TAG, k])] = abs(weight[k]) > INVOLVED
    known = circuits.explains(search, int(table[TAG, place]))
    for k in range(place + 1):
        tied[k] = max(tied[k], search.suspects[int(table[TAG, k])])
    return known


@kernel
def invert(search: Enumeration, depth: int) -> bool:
    """Fill the backward table, so that no rounding error can make a bound from it too high.

    A feature that is tied to others by an exact dependence can be left out for nothing, and gets no cost.
    """
    node, table, inverse, factor = (
        search.nodes[depth],
        search.forward[depth],
        search.backward[depth],
        search.factor,
    )
    count, tied = node.free, search.scratch[_RANK]
    fill(tied, 0.0, count)
    search.run.work += count * count * (count + 200)
    if not _factorise(search, table, count, node.size):
        return False
    trace = 0.0
    for k in range(count):  # each column of the factor's inverse goes above the diagonal, as a row
        for i in range(k + 1, count):
            factor[k, i] = -dot(factor[i, k:], factor[k, k:], i - k) * factor[i, i]
        trace += dot(factor[k, k:], factor[k, k:], count - k)
    margin = 4.0 * count * sum_error(count) * (1.0 + math.sqrt(trace))
    for k in range(count):
        for i in range(k, count):
            entry = (1.0 + margin) * dot(factor[k, i:], factor[i, i:], count - i)
            inverse[FIRST + k, i] = inverse[FIRST + i, k] = 0.0 if tied[k] or tied[i] else entry
        inverse[DIAGONAL, k] = inverse[FIRST + k, k] = (
            HUGE if tied[k] else (1.0 + margin) * inverse[FIRST + k, k]
        )
        inverse[MOMENT, k] = 0.0 if tied[k] else dot(factor[k, k:], factor[count, k:], count - k)
        inverse[TAG, k] = tied[k]
    node.full = node.loss - search.run.shift - dot(factor[count], factor[count], count) - margin * node.loss
    node.inverted, node.stale = True, False
    tabulate_rises(inverse, count, search.scratch, search.rise[depth])
    return True
