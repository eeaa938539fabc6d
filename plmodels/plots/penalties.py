"""The penalties themselves: their shapes, their constraint regions and their thresholding rules."""

from typing import Any

import numpy as np

from plmodels import api
from plmodels.aliases import FilePath
from plmodels.plots.canvas import panels
from plmodels.problem import Problem

# ε and γ are far larger than in use, so that the corner at ε shows.
_SHOWN: dict[str, dict[str, Any]] = {
    "L0, ε = 0.5": {"penalty": "l0", "epsilon": 0.5},
    "L0+L1, ε = 0.5, γ = 0.2": {"penalty": "l0l1", "epsilon": 0.5, "gamma": 0.2},
    "L1": {"penalty": "l1"},
    "L2": {"penalty": "l2"},
    "SCAD, λ = 1, a = 3.7": {"penalty": "scad"},
}
_LIMIT, _BUDGET = 4.5, 1.5


def _threshold(z: float, settings: dict[str, Any]) -> float:
    """The θ that minimises ½(z − θ)² + penalty(θ), as `solve` finds it."""
    root = 0.5**0.5
    return float(
        api.solve(Problem([[root]], [root * z], "squared", lam=1.0, intercept=False, **settings)).coef[0]
    )


def plot_penalties(path: FilePath) -> None:
    w, z = np.linspace(-_LIMIT, _LIMIT, 901), np.linspace(-_LIMIT, _LIMIT, 181)
    with panels(path, 3) as (shapes, regions, rules):
        for colour, (name, settings) in enumerate(_SHOWN.items()):
            values = Problem([[1.0]], [1.0], "squared", lam=1.0, **settings).penalty_function.values(
                np.abs(w)
            )
            shapes.plot(w, values, color=f"C{colour}", label=name)
            regions.contour(w, w, values + values[:, None], [_BUDGET], colors=f"C{colour}")
            rules.plot(z, [_threshold(value, settings) for value in z], color=f"C{colour}")
        shapes.set(title="Penalties", xlabel="w", ylim=(0, 4.6))
        shapes.legend(fontsize=8, loc="upper center", frameon=False)
        regions.set(
            title=f"Where penalty(w₁) + penalty(w₂) = {_BUDGET}", xlabel="w₁", ylabel="w₂", aspect="equal"
        )
        rules.plot(z, z, ":", color="0.5", linewidth=1)
        rules.set(title="The θ that minimises ½(z − θ)² + penalty(θ)", xlabel="z", ylabel="θ")
