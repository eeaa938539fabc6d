"""Weighted inner products, over the cases, of features that each move the scores in some direction.

Under softmax only differences between a row's scores count, so a blend of them is taken off each.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.jit import aligned, fill, inline, kernel, record
from plmodels.native.reference import by_reference
from plmodels.native.tiles import TILE, add_tile

NO_SLOT = -1
_BLOCK = 512  # cases at a time: eight packed rows then fit the first-level cache

_STATE = np.dtype([("slots", np.int64), ("known", np.int64), ("cases", np.int64)])


@by_reference
class Products(NamedTuple):
    """`matrix[a, b]` is up to date for b ≤ a < `state.known`."""

    state: Any
    feature: np.ndarray  # by slot
    direction: Floats
    fourth: Floats  # each slot's sum of fourth powers
    slot_of: np.ndarray  # by feature: its latest slot
    case: np.ndarray  # those with a weight
    root: Floats  # of their weights
    blend: Floats  # by case; empty unless the loss is softmax
    packed: Floats
    matrix: Floats


def new_products(features: int, classes: int, cases: int, room: int, blended: bool) -> Products:
    padded, width = room + TILE, min(_BLOCK, (cases + 7) & ~7) + 8  # no power of two, or rows would collide
    return Products(
        record(_STATE),
        np.zeros(room, np.int64),
        np.zeros((room, classes)),
        np.zeros(room),
        np.full(features, NO_SLOT),
        np.empty(cases, np.int64),
        np.empty(cases),
        np.empty(cases * blended),
        aligned(padded * width, np.empty).reshape(padded, width),
        np.empty((padded, padded)),
    )


@kernel
def reweigh(products: Products, weight: Floats, squared: bool) -> None:
    """Start afresh with these weights or, if `squared`, with their squares."""
    run, count = products.state, 0
    for slot in range(run.slots):
        products.slot_of[products.feature[slot]] = NO_SLOT
    for case in range(len(weight)):
        products.case[count], products.root[count] = case, weight[case]
        count += weight[case] != 0.0
    for place in range(0 if squared else count):
        products.root[place] = math.sqrt(products.root[place])
    run.slots, run.known, run.cases = 0, 0, count


@inline
def slot_for(products: Products, j: int) -> int:
    """The caller writes its direction. With one score a row that is 1, and a feature keeps its slot."""
    if products.direction.shape[1] > 1 or products.slot_of[j] == NO_SLOT:
        products.slot_of[j], products.feature[products.state.slots] = products.state.slots, j
        products.state.slots += 1
    return products.slot_of[j]


@kernel
def _pack(products: Products, columns: Floats, slot: int, start: int, count: int) -> None:
    column, packed, n = columns[products.feature[slot]], products.packed[slot], columns.shape[1]
    direction, case, root = products.direction[slot], products.case[start:], products.root[start:]
    if len(direction) == 1 and products.state.cases == n:
        cells = column[start:]
        for place in range(count):
            packed[place] = root[place] * cells[place]
    elif len(direction) == 1:
        for place in range(count):
            packed[place] = root[place] * column[np.uint64(case[place])]
    else:
        k = 0
        for place in range(count):
            while case[place] >= (k + 1) * n:
                k += 1
            i, moved = case[place] - k * n, direction[k]
            for other in range(len(direction) if len(products.blend) else 0):
                moved -= direction[other] * products.blend[other * n + i]
            packed[place] = root[place] * column[i] * moved


@kernel
def complete(products: Products, columns: Floats) -> float:
    """Work out the products of the new slots. Returns the work."""
    run = products.state
    if run.known == run.slots:
        return 0.0
    first = run.known - run.known % TILE
    for slot in range(first, run.slots + TILE - 1):  # the last tile reaches past the slots
        fill(products.matrix[slot], 0.0, min(slot + TILE, len(products.matrix)))
        fill(products.packed[slot], 0.0, products.packed.shape[1] * (slot >= run.slots))
    fill(products.fourth, 0.0, run.slots)
    for start in range(0, run.cases, _BLOCK):
        count = min(_BLOCK, run.cases - start)
        for slot in range(run.slots):
            _pack(products, columns, slot, start, count)
            fourth, packed = 0.0, products.packed[slot]
            for i in range(count):
                fourth += (packed[i] * packed[i]) ** 2
            products.fourth[slot] += fourth
        for a in range(first, run.slots, TILE):
            for b in range(0, a + 1, TILE):
                add_tile(products.packed[a:], products.packed[b:], count, products.matrix, a, b)
    run.known = run.slots
    pairs, packing = 0.5 * (run.slots**2 - first**2), run.slots * (1 + 8 * (products.direction.shape[1] > 1))
    return (run.cases + 60) * (0.4 * pairs + packing)


@inline
def entry(products: Products, a: int, b: int) -> float:
    return products.matrix[max(a, b), min(a, b)]
