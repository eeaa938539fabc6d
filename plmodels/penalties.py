"""penalty(w), one value a feature.

l0l1       (1 − γ) min(|w| / ε, 1) + γ |w|; at ε = 0 the first term counts w ≠ 0
l0, l1     l0l1 at γ = 0 and γ = 1
l2         w²
scad       Fan and Li's p_λ(|w|), which holds λ inside it
supnorm    maxₖ |wₖ|
piecewise  the integral of the user's slopes from 0 to |w|
"""

import numpy as np

from plmodels.aliases import Floats

PENALTIES = ("l0l1", "l0", "l1", "l2", "scad", "supnorm", "piecewise")
MULTICLASS_PENALTIES = ("l0l1", "l0", "l1", "l2", "supnorm")


def norm(penalty: str) -> float:
    return {"l1": 1, "l2": 2}.get(penalty, np.inf)


def magnitudes(penalty: str, w: Floats) -> Floats:
    """The size of each feature's coefficient or, with one row of `w` a class, the norm of its column."""
    if w.ndim == 1:
        return np.abs(w)
    return np.linalg.norm(w, ord=norm(penalty), axis=0)


def l0l1(size: Floats, gamma: float, epsilon: float) -> Floats:
    count = np.minimum(size, epsilon) / epsilon if epsilon > 0 else np.sign(size)
    return (1.0 - gamma) * count + gamma * size


def scad(size: Floats, lam: float, a: float) -> Floats:
    clipped = np.minimum(size, a * lam)
    return lam * clipped - np.maximum(clipped - lam, 0.0) ** 2 / (2.0 * (a - 1.0))


def scad_slope(size: Floats, lam: float, a: float) -> Floats:
    return np.clip((a * lam - size) / (a - 1.0), 0.0, lam)


def piecewise(size: Floats, breakpoints: Floats, slopes: Floats) -> Floats:
    starts = np.concatenate(([0.0], breakpoints))
    widths = np.append(np.diff(starts), np.inf)
    return np.clip(size[..., None] - starts, 0.0, widths) @ slopes
