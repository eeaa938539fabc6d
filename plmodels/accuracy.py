"""Sums of products to the last digit, for scores in which large terms cancel."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.matrices import dense

# The largest relative error of one operation on doubles.
UNIT_ROUNDOFF = 2.0**-53
_SPLITTER = 2.0**27 + 1
_BLOCK_CELLS = 1 << 16


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """Veltkamp's split into two parts of 26 bits, whose products are exact."""
    spread = _SPLITTER * values
    high = spread - (spread - values)
    return high, values - high


def _row_sums(parts: Floats, once: bool) -> Floats:
    """Take off leading bits, which sum exactly, until the rest cannot matter (Rump, Ogita and Oishi)."""
    total, count = np.zeros(len(parts)), parts.shape[1]
    while ((peak := np.abs(parts).max(axis=1)) * count**2 > np.abs(total)).any():
        grid = np.ldexp(1.0, np.frexp(2 * count * peak)[1])[:, None]
        leading = (parts + grid) - grid
        parts -= leading
        total += leading.sum(axis=1)
        if once:
            break
    return total + parts.sum(axis=1)


def errors(X: Floats, coef: Floats, intercept: float, target: Floats, whole: bool = True) -> Floats:
    """intercept + X·coef − target, right to its last digits or, if not `whole`, to those of its terms."""
    result, (coef_high, coef_low) = np.empty(len(target)), _halves(coef)
    height = max(1, _BLOCK_CELLS // (len(coef) + 1))
    for start in range(0, len(target), height):
        rows = slice(start, start + height)
        block = np.ascontiguousarray(dense(X[rows]))
        parts = [block * coef, np.full(len(block), intercept), -target[rows]]
        if whole:
            high, low = _halves(block)
            parts.append(
                low * coef_low - (((parts[0] - high * coef_high) - low * coef_high) - high * coef_low)
            )
        result[rows] = _row_sums(np.column_stack(parts), not whole)
    return result
