"""The published figures, by study and by the label of the row.

Liu and Wu, "Variable Selection via a Combination of the L0 and L1 Penalties", JCGS 16 (2007), and Zhang's
slides "Sparse Learning for Support Vector Machines". Keys are those of our own rows.
"""

from typing import Any

Figures = dict[str, dict[str, Any]]

_PENALTIES = ("L0", *(f"L0+L1, γ = {gamma}" for gamma in (0.01, 0.1, 0.3, 0.5, 0.8)), "L1", "L2")
_COLUMNS = ("test_error", "test_error_sd", "correct_models", "correct_zeros", "incorrect_zeros", "seconds")


def _table(*rows: tuple[float, ...]) -> Figures:
    return {name: dict(zip(_COLUMNS, row, strict=True)) for name, row in zip(_PENALTIES, rows, strict=True)}


SEPARABLE = _table(
    (0.0109, 0.0067, 96, 7.96, 0.00, 0.4123),
    (0.0061, 0.0016, 96, 7.96, 0.00, 0.6156),
    (0.0054, 0.0010, 77, 7.76, 0.00, 0.3668),
    (0.0053, 0.0010, 86, 7.85, 0.00, 0.2534),
    (0.0053, 0.0008, 82, 7.78, 0.00, 0.1954),
    (0.0055, 0.0010, 83, 7.71, 0.00, 0.1252),
    (0.0072, 0.0020, 81, 7.30, 0.00, 0.0512),
    (0.0083, 0.0028, 0, 0.00, 0.00, 0.0892),
)
OVERLAPPING = _table(
    (0.0998, 0.0048, 56, 6.71, 0.00, 0.5141),
    (0.0992, 0.0048, 65, 7.00, 0.00, 0.5332),
    (0.0983, 0.0045, 65, 7.19, 0.00, 0.5074),
    (0.0980, 0.0040, 51, 7.09, 0.00, 0.4517),
    (0.0979, 0.0034, 46, 6.87, 0.00, 0.4075),
    (0.0984, 0.0036, 43, 6.80, 0.00, 0.2805),
    (0.1001, 0.0042, 22, 4.78, 0.00, 0.0578),
    (0.1085, 0.0075, 0, 0.00, 0.00, 0.1101),
)
CUBIC = _table(
    (0.0323, 0.0091, 87, 8.63, 0.01, 1.0122),
    (0.0318, 0.0072, 80, 8.63, 0.00, 0.9698),
    (0.0325, 0.0070, 86, 8.76, 0.00, 0.8221),
    (0.0364, 0.0072, 59, 8.15, 0.00, 0.6924),
    (0.0395, 0.0091, 46, 7.58, 0.01, 0.6307),
    (0.0443, 0.0088, 18, 5.77, 0.03, 0.5768),
    (0.0470, 0.0096, 0, 2.80, 0.01, 0.0810),
    (0.0537, 0.0099, 0, 0.00, 0.00, 0.1033),
)
LAD = _table(
    (1.6238, 0.0234, 58, 4.03, 0.00, 3.1338),
    (1.6239, 0.0234, 58, 4.02, 0.00, 3.0458),
    (1.6217, 0.0226, 56, 4.08, 0.00, 2.6462),
    (1.6209, 0.0210, 59, 4.17, 0.00, 2.2990),
    (1.6220, 0.0213, 55, 4.10, 0.00, 2.0878),
    (1.6253, 0.0220, 57, 3.99, 0.00, 1.8703),
    (1.6353, 0.0255, 3, 1.97, 0.00, 0.2512),
    (1.6586, 0.0335, 0, 0.00, 0.00, 0.2256),
)
LEAST_SQUARES = _table(
    (4.0884, 0.0821, 49, 4.10, 0.00, 0.5874),
    (4.0880, 0.0820, 43, 4.03, 0.00, 0.5932),
    (4.0869, 0.0787, 42, 4.04, 0.00, 0.5875),
    (4.0858, 0.0796, 45, 4.01, 0.00, 0.5697),
    (4.0872, 0.0799, 44, 3.98, 0.00, 0.5566),
    (4.0976, 0.0828, 54, 3.99, 0.00, 0.5289),
    (4.1448, 0.0981, 2, 1.70, 0.00, 0.1374),
    (4.2324, 0.1486, 0, 0.00, 0.00, 0.1385),
)
IONOSPHERE: Figures = {
    "L0+L1, γ = 0.01": {"test_error": 0.1412, "test_error_sd": 0.0296},
    "L1": {"test_error": 0.1456, "test_error_sd": 0.0269},
    "L2": {"test_error": 0.1525, "test_error_sd": 0.0323, "model_size": 33.0},
}

WESTON_SIZES = (20, 30, 40, 50, 70, 100)
# The mean number of variables, and its standard error, at each size. The test errors are only drawn.
_WESTON = {
    "DWD": ((99.53, 99.83, 102.13, 100.23, 98.53, 98.97), (0.83, 0.73, 0.76, 0.67, 0.70, 0.61)),
    "SVM": ((64.07, 72.67, 81.67, 78.93, 82.80, 87.10), (1.47, 1.48, 1.45, 0.96, 1.10, 0.99)),
    "L1 SVM": ((15.37, 9.10, 12.37, 11.17, 12.47, 14.03), (2.39, 0.82, 1.37, 0.57, 0.62, 0.85)),
    "SCAD SVM": ((8.00, 7.90, 7.53, 6.47, 4.73, 5.27), (0.62, 0.58, 0.66, 0.70, 0.28, 0.52)),
}
WESTON: Figures = {
    f"{name}, n = {n}": {"model_size": size, "model_size_se": error}
    for name, columns in _WESTON.items()
    for n, size, error in zip(WESTON_SIZES, *columns, strict=True)
}

# The slides list the frequencies of x1, x2 and the first thirteen noise variables, in percent.
_FOUR_CLASS_COLUMNS = ("test_error", "test_error_sd", "correct_zeros", "model_size", "correct_models")
_FOUR_CLASS = {
    "L2": ((0.346, 0.029, 0.00, 20.00, 0), (100,) * 13),
    "L1": ((0.418, 0.036, 18.31, 17.92, 4), (90, 86, 90, 85, 90, 90, 85, 86, 91, 92, 89, 93, 90)),
    "Sup-norm": ((0.296, 0.006, 70.00, 2.50, 80), (4, 3, 3, 5, 0, 2, 1, 3, 4, 5, 2, 3, 2)),
}
FOUR_CLASS: Figures = {
    name: dict(zip(_FOUR_CLASS_COLUMNS, figures, strict=True))
    | {"frequency": {f"x{j}": percent / 100 for j, percent in enumerate((100, 100, *noise), 1)}}
    for name, (figures, noise) in _FOUR_CLASS.items()
}

# Leave-one-out error and number of metabolites on the Metabolon data, which we do not have.
_GENES = {
    "t-test, q = 50": (0.370, 50.0),
    "t-test, q = 100": (0.235, 100.0),
    "Furey, q = 50": (0.375, 50.0),
    "Furey, q = 100": (0.230, 100.0),
    "DWD": (0.159, 315.0),
    "SVM": (0.190, 307.0),
    "L1 SVM": (0.174, 32.0),
    "SCAD SVM": (0.143, 18.0),
}
GENES: Figures = {name: {"test_error": error, "model_size": size} for name, (error, size) in _GENES.items()}
