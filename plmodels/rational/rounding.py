"""The doubles that best stand for exact coefficients."""

import numpy as np
from flint import fmpq_mat

from plmodels.losses import Floats
from plmodels.rational import numbers

_SAMPLED_ROWS = 100
_PRECISION_BITS = 60
# Moving a coefficient by one last digit costs this share of the most that a last digit moves the scores,
# which keeps it within about 1e-11 of where it was.
_DRIFT_BITS = 30


def last_digits(values: Floats) -> Floats:
    """The spacing of each row's grid. Several classes share one, on which they can sum to exactly zero."""
    if values.shape[1] == 1:
        return np.spacing(np.abs(values[:, 0]))
    return 2 * np.spacing(np.abs(values).sum(axis=1))


def nearest(exact: fmpq_mat) -> Floats:
    values = numbers.doubles(exact)
    spacing = last_digits(values)[:, None]
    return np.round(values / spacing) * spacing


def cancelling(exact: fmpq_mat, design: Floats, share: Floats, movable: np.ndarray) -> Floats:
    """Doubles whose rounding errors cancel in the scores, as they can where columns are nearly dependent.

    The doubles near a point form a lattice. Reducing its basis together with the wanted correction leaves
    that correction less the nearest lattice vector (Babai's method, by Kannan's embedding).
    """
    values = nearest(exact)
    spacing = last_digits(values)[movable]
    wanted = numbers.doubles(exact - numbers.matrix(values))[movable] / spacing[:, None]
    effect = design[:, movable] * np.sqrt(share)[:, None] * spacing
    largest = np.argsort(-np.abs(effect).sum(axis=1), kind="stable")[:_SAMPLED_ROWS]
    effect = effect[np.union1d(largest, np.arange(0, len(effect), 1 + len(effect) // _SAMPLED_ROWS))]
    if not effect.any():
        return values
    count, whole = len(spacing), np.frompyfunc(int, 1, 1)
    drift = 2 ** (_PRECISION_BITS - _DRIFT_BITS)
    scaled = np.ldexp(effect.T, _PRECISION_BITS - np.frexp(np.abs(effect).max())[1])
    basis = whole(np.hstack((scaled, drift * np.eye(count), np.zeros((count, 1)))))
    for k, shares in enumerate(wanted.T):
        target = whole(np.ldexp(shares, _PRECISION_BITS)) @ basis >> _PRECISION_BITS
        target[-1 - count :] = [0] * count + [4**_PRECISION_BITS]
        left = numbers.cells(numbers.whole_matrix(np.vstack((basis, target))).lll())[-1]
        moves = [-int(entry) // drift for entry in left[-1 - count : -1]]
        values[movable, k] += np.array(moves, float) * (1 if left[-1] > 0 else -1) * spacing
    return values
