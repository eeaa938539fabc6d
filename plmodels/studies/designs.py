"""The papers' data generators. Each returns (X, y); `seed` is a number or a NumPy Generator."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import InputError

Seed = int | np.random.Generator | None
Data = tuple[Floats, np.ndarray]

LINEAR_COEF = (3.0, 1.5, 0.0, 0.0, 2.0)
FOUR_CLASS_MEANS = np.sqrt(2) * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])


def _normal(rng: np.random.Generator, n: int, p: int, relevant: int) -> Floats:
    if p < relevant:
        raise InputError(f"This design needs p of at least {relevant}; got {p}.")
    return rng.standard_normal((n, p))


def _shifted_pair(rng: np.random.Generator, X: Floats, shift: float, first: float) -> Data:
    """Draw y = ±1, and move x1 (with probability `first`) or else x2 by y × shift."""
    y = rng.choice([-1, 1], len(X))
    X[np.arange(len(X)), (rng.random(len(X)) >= first).astype(np.intp)] += shift * y
    return X, y


def mixture(n: int = 200, seed: Seed = None, sigma: float = 0.4, p: int = 10) -> Data:
    """Liu and Wu, 5.1: (x1, x2) is normal around (1.5y, 0) or (0, 1.5y); the rest is noise of 3σ."""
    rng = np.random.default_rng(seed)
    X = sigma * _normal(rng, n, p, 2)
    X[:, 2:] *= 3
    return _shifted_pair(rng, X, 1.5, 0.5)


def separable(n: int = 200, seed: Seed = None, p: int = 10) -> Data:
    """Liu and Wu, Example 5.1.1: most samples are linearly separable."""
    return mixture(n, seed, 0.4, p)


def overlapping(n: int = 200, seed: Seed = None, p: int = 10) -> Data:
    """Liu and Wu, Example 5.1.2: most samples are not."""
    return mixture(n, seed, 0.8, p)


def cubic_basis(x: Floats) -> Floats:
    return np.hstack((x, x * x, x * x * x))


def cubic(n: int = 200, seed: Seed = None) -> Data:
    """Liu and Wu, 5.2: four uniform inputs, their squares and cubes; y is the sign of x1 − x1³ − x2.

    A tenth of the labels within 0.5 of that boundary are flipped.
    """
    rng = np.random.default_rng(seed)
    X = cubic_basis(rng.uniform(-2, 2, (n, 4)))
    f = X[:, 0] - X[:, 8] - X[:, 1]
    flipped = (np.abs(f) < 0.5) & (rng.random(n) < 0.1)
    return X, np.where((f > 0) != flipped, 1, -1)


def linear(n: int = 200, seed: Seed = None, p: int = 8) -> Data:
    """Liu and Wu, 5.3: y = 3 x1 + 1.5 x2 + 2 x5 + 2ε, with correlation 0.5^|i − j| between inputs."""
    rng = np.random.default_rng(seed)
    X = _normal(rng, n, p, len(LINEAR_COEF))
    for j in range(1, p):
        X[:, j] = 0.5 * X[:, j - 1] + np.sqrt(0.75) * X[:, j]
    return X, X[:, : len(LINEAR_COEF)] @ LINEAR_COEF + 2 * rng.standard_normal(n)


def weston(n: int = 100, seed: Seed = None, p: int = 200, noise_sd: float = 20**0.5) -> Data:
    """Zhang's Simulation 1: x1 (with probability 0.7) or else x2 is y N(3, 1); the rest is noise."""
    rng = np.random.default_rng(seed)
    X = _normal(rng, n, p, 2)
    X[:, 2:] *= noise_sd
    return _shifted_pair(rng, X, 3.0, 0.7)


def four_class(
    n: int = 200, seed: Seed = None, p: int = 20, sigma: float = 2**0.5, noise_sd: float = 1.0
) -> Data:
    """Zhang's four equal classes, 1 to 4: (x1, x2) is normal around (±√2, ±√2); the rest is noise."""
    rng = np.random.default_rng(seed)
    X, index = _normal(rng, n, p, 2), rng.permutation(n) % 4
    X[:, :2] = FOUR_CLASS_MEANS[index] + sigma * X[:, :2]
    X[:, 2:] *= noise_sd
    return X, index + 1
