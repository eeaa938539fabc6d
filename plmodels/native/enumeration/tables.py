"""A node's two tables, and the steps of elimination that turn them into its children's.

The *forward* table holds the inner products of the free features, and of each with the response, once the
features that are in have been regressed out. The *backward* table holds the inverse of that matrix, and the
coefficients of the fit on all of them. Putting a feature in eliminates it from the first and strikes it from
the second; leaving it out does the opposite.
"""

from plmodels.aliases import Floats
from plmodels.native.jit import inline, kernel
from plmodels.native.lanes import WIDTH, load, places, store, where_below

# A table's rows. TAG holds each feature's number going forward, and going backward whether it is tied.
# PIVOT is the scaled row of the feature that was last taken out. The matrix starts at FIRST.
DIAGONAL, MOMENT, TAG, PIVOT, FIRST = range(5)


@inline
def take_out(table: Floats, place: int, count: int, scale: float) -> None:
    """Leave `count` features: the last takes this one's place."""
    for row in range(FIRST + count + 1):
        table[row, place] = table[row, count]
    for start in range(0, count, WIDTH):
        own = load(table, FIRST + place, start) * scale
        store(table, PIVOT, start, where_below(places(start), count, own))
        store(table, FIRST + place, start, load(table, FIRST + count, start))


@kernel
def eliminate(table: Floats, result: Floats, count: int, moment: float) -> None:
    """The Schur complement of the pivot, whose own scaled moment is given."""
    for start in range(0, count, WIDTH):
        pivot = load(table, PIVOT, start)
        store(result, DIAGONAL, start, load(table, DIAGONAL, start) - pivot * pivot)
        store(result, MOMENT, start, load(table, MOMENT, start) - pivot * moment)
        store(result, TAG, start, load(table, TAG, start))
        for row in range(count):
            store(result, FIRST + row, start, load(table, FIRST + row, start) - pivot * table[PIVOT, row])


@kernel
def duplicate(table: Floats, result: Floats, count: int) -> None:
    for start in range(0, count, WIDTH):
        for row in range(FIRST + count):
            store(result, row, start, load(table, row, start))
