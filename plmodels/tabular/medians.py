"""What stands in for a missing number."""

import numpy as np

from plmodels.aliases import Floats

_TIE = 1e-9  # so that rounding in the weights cannot choose between two middle values


def weighted_medians(values: Floats, weight: Floats) -> Floats:
    """Each column's median, NaN apart, as if rows were repeated by their weights; 0 if it has no value."""
    order = np.argsort(values, axis=0)  # NaN sorts last
    rising = np.take_along_axis(values, order, axis=0)
    reached = np.cumsum(np.where(np.isnan(rising), 0.0, weight[order]), axis=0)
    total, columns = reached[-1:].sum(axis=0), np.arange(values.shape[1])
    if not total.any():
        return np.zeros(len(columns))
    low, high = (
        rising[(reached >= half * total).argmax(axis=0), columns] for half in (0.5 - _TIE, 0.5 + _TIE)
    )
    return np.where(total > 0, (low + high) / 2, 0.0)
