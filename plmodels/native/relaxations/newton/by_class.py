"""`products.complete` for many classes, at a cost that follows the features and not their directions.

The products are a sum of *parts*, one for each class or, under softmax, for each pair of classes. A part is
the weighted products of the plain columns, times how far each slot's direction moves that class, or that pair
apart.
"""

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.jit import fill, kernel
from plmodels.native.relaxations.newton import products
from plmodels.native.relaxations.newton.products import Products

_OVERHEAD = 2000  # of a part, in work


@kernel
def _weigh_part(whole: Products, weight: Floats, squared: bool, k: int, other: int, part: Floats) -> None:
    """The weights of a softmax Hessian are the share times the blend, and in a proof the blend is 0 or 1."""
    n, blend = len(part), whole.blend
    for i in range(n):
        first, second = weight[k * n + i], weight[other * n + i]
        if k == other:
            part[i] = first
        elif squared:
            part[i] = first * blend[other * n + i] + second * blend[k * n + i]
        else:
            part[i] = first * blend[other * n + i]


@kernel
def _add_part(whole: Products, plain: Products, k: int, other: int) -> None:
    moves = plain.fourth[len(plain.feature) :]
    for a in range(whole.state.slots):
        moves[a] = whole.direction[a, k] - whole.direction[a, other] * (other != k)
    for a in range(whole.state.slots):
        own, row = plain.slot_of[whole.feature[a]], whole.matrix[a]
        whole.fourth[a] += plain.fourth[own] * moves[a] ** 4
        for b in range(a + 1 if moves[a] != 0.0 else 0):
            row[b] += moves[a] * moves[b] * products.entry(plain, own, plain.slot_of[whole.feature[b]])


def new_plain(features: int, classes: int, cases: int, room: int) -> Products:
    """Scratch for one part. `blend` holds its weights, and the end of `fourth` how far each slot moves it."""
    several = classes > 1
    plain = products.new_products(
        features, 1, cases // classes * several, min(features, room) * several, True
    )
    return plain._replace(fourth=np.zeros(len(plain.feature) + room * several))


@kernel
def complete(whole: Products, plain: Products, columns: Floats, weight: Floats, squared: bool) -> float:
    """For the weights that `whole` was given. Returns the work."""
    slots, classes, n = whole.state.slots, whole.direction.shape[1], columns.shape[1]
    blended, features = len(whole.blend) > 0, 0
    for a in range(slots):
        features += whole.slot_of[whole.feature[a]] == a
    parts = classes * (classes - 1) // 2 if blended else classes
    cases = parts * n if blended else whole.state.cases
    by_parts = cases * features * (0.2 * features + 3) + parts * (20 * n + 3 * slots**2 + _OVERHEAD)
    if classes == 1 or by_parts > whole.state.cases * slots * (0.2 * slots + 8):
        return products.complete(whole, columns)
    for a in range(slots):
        fill(whole.matrix[a], 0.0, a + 1)
    fill(whole.fourth, 0.0, slots)
    for k in range(classes):
        for other in range(k) if blended else range(k, k + 1):
            _weigh_part(whole, weight, squared, k, other, plain.blend)
            products.reweigh(plain, plain.blend, squared)
            for a in range(slots):
                products.slot_for(plain, whole.feature[a])
            products.complete(plain, columns)
            _add_part(whole, plain, k, other)
    whole.state.known = slots
    return by_parts
