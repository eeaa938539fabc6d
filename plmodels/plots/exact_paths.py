"""An exact path: steps in λ and, where the problem is convex, straight lines in the penalty."""

import dataclasses
import math
from itertools import groupby
from typing import Any

from plmodels.aliases import FilePath
from plmodels.plots.canvas import legend_below, panels
from plmodels.plots.paths import draw_coefficients, lambda_axis
from plmodels.selection import ExactPath

_MARGIN = 2.0  # the factor in λ that is shown of a piece that runs to infinity, or to 0
_TOWERING = 10.0  # times the middle piece's penalty: near separation, a few fits dwarf all the others


def _visible_ends(path: ExactPath) -> list[tuple[float, float]]:
    """Each piece's (high, low), cut to fit a logarithmic axis."""
    ends = [(piece.high, piece.low) for piece in path.pieces]
    shown = [lam for pair in ends for lam in pair if 0 < lam < math.inf] or [1.0]
    return [(min(high, max(shown) * _MARGIN), max(low, min(shown) / _MARGIN)) for high, low in ends]


def _usual_count(path: ExactPath) -> int:
    """How many pieces come before those that would flatten the picture."""
    middle = path.pieces[len(path.pieces) // 2].penalty
    return sum(piece.penalty <= _TOWERING * middle for piece in path.pieces if middle > 0) or len(path.pieces)


def _draw_steps(panel: Any, path: ExactPath, ends: list[tuple[float, float]]) -> None:
    fits = [
        dataclasses.replace(piece.solution, problem=piece.solution.problem.at(lam))
        for piece, pair in zip(path.pieces, ends, strict=True)
        for lam in pair
    ]
    draw_coefficients(panel, fits)
    if _usual_count(path) < len(path.pieces):
        middle = fits[len(fits) // 2]
        usual = abs(middle.coef * middle.problem.sample.scale).max() or 1.0
        panel.set_yscale("symlog", linthresh=10.0 ** round(math.log10(usual)))  # else the ticks collide
        panel.autoscale(axis="y")


def _draw_sizes(panel: Any, path: ExactPath, ends: list[tuple[float, float]]) -> None:
    lambdas = [lam for pair in ends for lam in pair]
    panel.plot(lambdas, [size for piece in path.pieces for size in [piece.solution.support.sum()] * 2])
    lambda_axis(panel, lambdas)
    panel.yaxis.get_major_locator().set_params(integer=True)
    panel.set(title="Model size", ylabel="features selected")


def _shade_unproved(panel: Any, path: ExactPath, ends: list[tuple[float, float]]) -> list[Any]:
    runs = groupby(zip(path.pieces, ends, strict=True), key=lambda pair: pair[0].proved)
    stretches = [[pair for _, pair in run] for proved, run in runs if not proved]
    return [panel.axvspan(each[-1][1], each[0][0], color="0.92", zorder=0) for each in stretches]


def _draw_by_penalty(panel: Any, path: ExactPath, steps: Any) -> None:
    """At a breakpoint every mixture of the two fits is optimal. The lines are those of `steps`."""
    count = _usual_count(path)
    penalties = [piece.penalty for piece in path.pieces[:count]]
    *features, _zero = steps.lines
    for line in features:
        values = line.get_ydata()[::2][:count]
        panel.plot(penalties, values, color=line.get_color(), linewidth=line.get_linewidth())
    panel.axhline(0, color="black", linewidth=0.6)
    shown = f", first {count:,} of {len(path.pieces):,} pieces" if count < len(path.pieces) else ""
    panel.set(title=f"By penalty{shown}", xlabel="penalty", ylabel=steps.get_ylabel())


def plot_exact_path(exact_path: ExactPath, path: FilePath) -> None:
    """Coefficients and model size against λ, with the stretches that are not proved in grey."""
    first, ends = exact_path.pieces[0].solution, _visible_ends(exact_path)
    mixes = first.problem.convex and first.own is None and len(ends) > 1  # a user's model may have integers
    with panels(path, 2 + mixes) as (steps, *middle, sizes):
        _draw_steps(steps, exact_path, ends)
        for panel in middle:
            _draw_by_penalty(panel, exact_path, steps)
        _draw_sizes(sizes, exact_path, ends)
        _shade_unproved(steps, exact_path, ends)
        if shaded := _shade_unproved(sizes, exact_path, ends):
            legend_below(sizes, shaded[:1], ["not proved"])
