"""The data as every route sees it: no zero-weight rows, a numeric response, and the standardisation."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plmodels import matrices
from plmodels.aliases import Floats
from plmodels.errors import InputError

_BLOCK_CELLS = 1 << 16
# In a .dat file, a response of 0, 1, 2, … or 1, 2, 3, … is class codes if it has few values and many rows.
_MOST_CODES, _ROWS_A_CODE = 10, 10
_ROWS_A_VALUE = 3  # in fewer rows, a few different values are no sign of anything
_ROUNDING = 8 * np.finfo(float).eps  # covers a short calculation, or a number that was written with 15 digits
_MIDDLE = 0.5 - 1e-9  # so that rounding in the weights cannot choose between two middle values


class Sample(NamedTuple):
    rows: NDArray[np.intp]  # where the kept rows stand in the problem
    X: Floats  # in the user's units
    y: Floats  # values; ±1 for two classes; 0, 1, 2, … for more
    share: Floats  # weights that sum to 1
    classes: np.ndarray | None
    center: Floats  # 0 unless standardised with an intercept
    scale: Floats  # 1 unless standardised
    offset: Floats

    def standardized(self) -> Floats:
        """The columns that w multiplies."""
        return (self.X - self.center) / self.scale


class AmbiguousResponse(InputError):
    """A few whole numbers, which may be a quantity, counts or classes."""

    def __init__(self, message: str, dat_loss: str = "squared") -> None:
        super().__init__(message, "loss")
        self.dat_loss = dat_loss  # what a .dat file means by them


def guess_loss(y: np.ndarray, classes: bool) -> str:
    """Hinge for what must be `classes`, text or two distinct values; squared for a clear quantity."""
    if classes or y.dtype.kind not in "iuf":
        return "hinge"
    levels = np.unique(y)
    if 2 < len(levels) <= min(_MOST_CODES, len(y) // _ROWS_A_VALUE) and not (levels % 1).any():
        codes = len(levels) <= len(y) // _ROWS_A_CODE and levels[0] in (0, 1) and (np.diff(levels) == 1).all()
        raise AmbiguousResponse(
            f"The response has only {len(levels)} values, all whole numbers from {levels[0]:.0f} to "
            f"{levels[-1]:.0f}. Say what they are with --loss (loss= in Python): squared for a quantity such "
            f"as a rating, {'poisson for counts, ' * bool(levels[0] >= 0)}or logistic or hinge for classes.",
            "hinge" if codes else "squared",
        )
    return "hinge" if len(levels) == 2 else "squared"


def without_rounding_noise(X: Floats) -> Floats:
    """X, in which a column that is constant up to rounding is constant. It is copied only if there is one.

    Whole numbers are taken as exact, so large timestamps and serial numbers vary however close they lie.
    """
    if matrices.is_sparse(X):
        return _without_noise_in_full_columns(X)
    allowed = _ROUNDING * np.abs(X[0])
    close = ((np.abs(X[-1] - X[0]) <= allowed) & (np.abs(X[len(X) // 2] - X[0]) <= allowed)).nonzero()[0]
    close = close[allowed[close] > 0]
    if not len(close):
        return X
    spread = np.ptp(X[:, close], axis=0)
    noisy = close[(spread > 0) & (spread <= allowed[close])]
    noisy = noisy[(X[:, noisy] % 1).any(axis=0)]
    if len(noisy):
        X = X.copy(order="K")
        X[:, noisy] = np.median(X[:, noisy], axis=0)
    return X


def _without_noise_in_full_columns(X: Any) -> Any:
    full = np.diff(X.indptr) == X.shape[0]
    columns = X[:, full].toarray()
    if (cleaned := without_rounding_noise(columns)) is not columns:
        X = X.copy()
        X.data[full[matrices.cell_columns(X)]] = cleaned.ravel("F")
    return X


def _sparse_moments(X: Any, share: Floats) -> tuple[Floats, Floats]:
    X = X.tocsc()
    column, weight, mean = matrices.cell_columns(X), share[X.indices], share @ X
    stored = np.bincount(column, weight, len(mean))
    variance = np.bincount(column, weight * np.square(X.data - mean[column]), len(mean))
    deviation = np.sqrt(variance + np.maximum(1 - stored, 0.0) * np.square(mean))
    filled = stored > 0.5  # there the zeros' share loses digits
    mean[filled], deviation[filled] = moments(X[:, filled].toarray(), share)
    return mean, deviation


def moments(X: Floats, share: Floats) -> tuple[Floats, Floats]:
    """Weighted column means and standard deviations; a constant column gives its value and exactly 0."""
    if matrices.is_sparse(X):
        return _sparse_moments(X, share)
    mean, variance = np.empty(X.shape[1]), np.empty(X.shape[1])
    width, heaviest = max(64, _BLOCK_CELLS // len(X)), share.argmax()  # that row cannot lie far from the mean
    for start in range(0, X.shape[1], width):  # in blocks, so that no second X is ever held
        block = slice(start, start + width)
        shifted = X[:, block] - X[heaviest, block]
        offset = share @ shifted
        shifted -= offset
        mean[block], variance[block] = X[heaviest, block] + offset, share @ np.square(shifted, out=shifted)
    return mean, np.sqrt(variance)


def _encode_classes(y: np.ndarray) -> tuple[Floats, np.ndarray]:
    classes, index = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"The response has one class, {classes.tolist()[0]!r}; a classifier needs two.", "y")
    fractional = y.dtype.kind == "f" and (classes % 1).any()
    if len(classes) > 2 and (fractional or len(classes) > max(20, len(y) // 2)):
        raise InputError(
            f"The response has {len(classes)} distinct values in {len(y)} rows, so it does not look like "
            "class labels. For a continuous response use the squared, absolute or quantile loss.",
            "y",
        )
    return (2.0 * index - 1.0 if len(classes) == 2 else index.astype(float)), classes


def _encode_values(y: np.ndarray) -> Floats:
    try:
        values = y.astype(float)
    except ValueError as error:
        message = f"A regression needs a numeric response ({error}). For classes use the logistic loss."
        raise InputError(message, "y") from None
    if not np.isfinite(values).all():
        raise InputError("The response has missing or infinite values.", "y")
    return values


def median_deviation(y: Floats, share: Floats) -> float:
    """The median distance from the median, among the values that differ from it; 1 if none does."""
    distance = np.abs(y - np.quantile(y, _MIDDLE, weights=share, method="inverted_cdf"))
    if not distance.any():
        return 1.0
    return float(np.quantile(distance, _MIDDLE, weights=share * (distance > 0), method="inverted_cdf"))


def balanced(y: np.ndarray, weight: Floats) -> Floats:
    """The weights, rescaled so that all classes share their sum equally."""
    index = np.unique(y, return_inverse=True)[1]
    totals = np.bincount(index, weight)
    return weight / np.where(totals > 0, totals, 1.0)[index] * (totals.sum() / np.count_nonzero(totals))


def make_sample(
    X: Floats,
    y: np.ndarray,
    weight: Floats,
    offset: Floats,
    labelled: bool,
    standardize: bool,
    intercept: bool,
) -> Sample:
    rows = weight.nonzero()[0]
    if len(rows) < len(y):
        X, y, weight, offset = X[rows], y[rows], weight[rows], offset[rows]
    X, share = without_rounding_noise(X), weight / weight.sum()
    response, classes = _encode_classes(y) if labelled else (_encode_values(y), None)
    center, scale = np.zeros(X.shape[1]), np.ones(X.shape[1])
    if standardize:
        mean, deviation = moments(X, share)
        scale = np.where(deviation > 0, deviation, 1.0)
        if intercept:  # without one, centring would bring an intercept back
            center = mean
    return Sample(rows, X, response, share, classes, center, scale, offset)
