"""Inner products sixteen at a time: the sums stay in registers, and each number that is read serves four."""

from plmodels.aliases import Floats
from plmodels.native.jit import inline, kernel

TILE = 4


@inline
def _add_row(row: Floats, first: float, second: float, third: float, fourth: float) -> None:
    row[0], row[1], row[2], row[3] = row[0] + first, row[1] + second, row[2] + third, row[3] + fourth


@kernel
def add_tile(left: Floats, right: Floats, count: int, matrix: Floats, a: int, b: int) -> None:
    """Add the products of the first four rows of each, over `count` places, to the matrix from (a, b) on."""
    aa = ab = ac = ad = ba = bb = bc = bd = ca = cb = cc = cd = da = db = dc = dd = 0.0
    for i in range(count):
        w, x, y, z = right[0, i], right[1, i], right[2, i], right[3, i]
        aa, ab, ac, ad = aa + left[0, i] * w, ab + left[0, i] * x, ac + left[0, i] * y, ad + left[0, i] * z
        ba, bb, bc, bd = ba + left[1, i] * w, bb + left[1, i] * x, bc + left[1, i] * y, bd + left[1, i] * z
        ca, cb, cc, cd = ca + left[2, i] * w, cb + left[2, i] * x, cc + left[2, i] * y, cd + left[2, i] * z
        da, db, dc, dd = da + left[3, i] * w, db + left[3, i] * x, dc + left[3, i] * y, dd + left[3, i] * z
    _add_row(matrix[a, b:], aa, ab, ac, ad)
    _add_row(matrix[a + 1, b:], ba, bb, bc, bd)
    _add_row(matrix[a + 2, b:], ca, cb, cc, cd)
    _add_row(matrix[a + 3, b:], da, db, dc, dd)
