"""Coefficient paths and rankings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import FilePath
from plmodels.plots.canvas import bars, label, legend_below, panels
from plmodels.selection import Ranking
from plmodels.solution import Solution

_NAMED_LINES, _MOST_LINES, MOST_BARS = 10, 200, 20
_MOST_EVEN_SIZES = 30


def lambda_axis(panel: Any, lambdas: Sequence[float]) -> None:
    """Large λ on the left, so that models grow to the right."""
    positive = [lam for lam in lambdas if lam > 0]
    if len(positive) == len(lambdas):
        panel.set_xscale("log")
    else:
        panel.set_xscale("symlog", linthresh=min(positive, default=1.0))
    panel.xaxis.set_inverted(True)
    panel.set_xlabel("λ")


def size_axis(panel: Any, sizes: Sequence[float]) -> None:
    """Logarithmic where the sizes run high, as the small ones matter most."""
    if (largest := max(sizes, default=0)) > _MOST_EVEN_SIZES:
        panel.set_xscale("symlog", linthresh=1, linscale=0.3)
        ticks = [0, *(step * 10**power for power in range(5) for step in (1, 2, 5))]
        panel.set_xticks([tick for tick in ticks if tick <= largest])
        panel.xaxis.set_major_formatter("{x:g}")
        panel.set_xlim(-0.3, 1.15 * largest)
    else:
        panel.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    panel.set_xlabel("size")


class Axis(NamedTuple):
    """What runs along the bottom of a panel."""

    place: Callable[[Solution], float]
    direction: int  # in which models grow
    draw: Callable[[Any, Sequence[float]], None]

    def growing(self, solutions: Sequence[Solution]) -> tuple[list[Solution], list[float]]:
        fits = sorted(
            (fit for fit in solutions if fit.found), key=lambda fit: self.direction * self.place(fit)
        )
        return fits, [self.place(fit) for fit in fits]


LAMBDA = Axis(lambda fit: fit.problem.lam or 0.0, -1, lambda_axis)
SIZE = Axis(lambda fit: fit.problem.max_features or 0, 1, size_axis)


def draw_coefficients(panel: Any, solutions: Sequence[Solution], axis: Axis = LAMBDA) -> None:
    fits, places = axis.growing(solutions)
    problem = solutions[0].problem
    w = [fit.coef * problem.sample.scale for fit in fits]
    values = np.array([np.abs(each).max(axis=0) for each in w] if problem.multiclass else w)
    values = values.reshape(len(fits), len(problem.feature_names))
    # Features that stay in longest come first, and get the colours and the names.
    order = np.lexsort((-np.abs(values).sum(axis=0), -np.count_nonzero(values, axis=0)))
    used = [j for j in order[:_MOST_LINES] if values[:, j].any()]
    penalty = problem.penalty_function
    style = {"drawstyle": "default" if penalty.linear or penalty.l1_share is None else "steps-mid"}
    for j in used[_NAMED_LINES:]:
        panel.plot(places, values[:, j], color="0.8", linewidth=0.8, **style)
    named = used[:_NAMED_LINES]
    lines = [panel.plot(places, values[:, j], **style)[0] for j in named]
    if named:
        names = [label(problem.feature_names[j]) for j in named]
        legend_below(panel, lines, names)
    panel.axhline(0, color="black", linewidth=0.6)
    axis.draw(panel, places)
    what = "largest over classes" if problem.multiclass else "coefficient"
    count = np.count_nonzero(values.any(axis=0))
    some = f": {len(named)} of {count:,} named" if count > len(named) else ""
    panel.set(
        title=f"Coefficient paths{some}", ylabel=what + (" (standardised)" if problem.standardize else "")
    )


def draw_proofs(panel: Any, solutions: Sequence[Solution], axis: Axis) -> None:
    """Which fits are proved, on the curve of their sizes or, where those are the axis, of their losses."""
    fits, places = axis.growing(solutions)
    values = np.array([fit.loss if axis is SIZE else fit.support.sum() for fit in fits])
    proved = np.array([fit.proved for fit in fits], dtype=bool)
    panel.plot(places, values, color="C0", linewidth=1)
    for shown, name, face in ((proved, "proved optimal", "C0"), (~proved, "not proved", "white")):
        if shown.any():
            panel.plot(np.array(places)[shown], values[shown], "o", color="C0", mfc=face, ms=4, label=name)
    axis.draw(panel, places)
    if axis is SIZE:
        panel.set(title="Fit to all rows", ylabel="mean loss")
    else:
        panel.yaxis.get_major_locator().set_params(integer=True)
        panel.set(title="Model size", ylabel="features selected")
    legend_below(panel)


def plot_path(solutions: Sequence[Solution], path: FilePath) -> None:
    """Coefficients and model size against λ."""
    with panels(path, 2) as (left, right):
        draw_coefficients(left, solutions, LAMBDA)
        draw_proofs(right, solutions, LAMBDA)


def plot_ranking(ranking: Ranking, path: FilePath) -> None:
    """The best features' scores. An infinite one is drawn a little longer than the longest other."""
    scores = ranking.scores[ranking.order[:MOST_BARS]]
    longest = 1.2 * np.abs(scores[np.isfinite(scores)]).max(initial=1e-12)
    with panels(path, 1) as (panel,):
        bars(panel, ranking.names[:MOST_BARS], np.clip(scores, -longest, longest).tolist())
        panel.set(
            title=f"The best {len(scores)} features, one at a time", xlabel=f"{ranking.criterion} score"
        )
