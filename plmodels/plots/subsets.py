"""The grid of features by model, under the curve of the figure that compares the models."""

from typing import Any

import numpy as np

from plmodels.aliases import FilePath
from plmodels.errors import InputError
from plmodels.plots.canvas import label, picture
from plmodels.selection.summary import Summary

# The picture grows with the grid, so that names keep their size. These are in inches.
_ROW, _COLUMN, _CURVE, _SHARES, _LETTER, _MARGIN = 0.16, 0.25, 1.5, 1.3, 0.07, 1.0
_NARROWEST, _WIDEST, _LOWEST = 4.0, 14.0, 1.0
_MOST_ROWS, _LONGEST_NAME = 300, 48
_OUT, _PROVED, _UNPROVED, _WINNER = range(4)
_COLOURS = ("white", "C0", "0.7", "C1")


def _columns_named(summary: Summary) -> list[int]:
    """The models that get a tick: each of a ranking over all sizes, or else the first of each size."""
    return [k for k, rank in enumerate(summary.ranks) if summary.ranked_by or rank == 1]


def _kinds(summary: Summary) -> np.ndarray:
    kinds = np.array([_PROVED if solution.proved else _UNPROVED for solution in summary.solutions])
    if summary.best is not None:
        kinds[summary.best] = _WINNER
    return kinds


def _draw_curve(panel: Any, summary: Summary) -> None:
    name = summary.criterion or "loss"
    values, kinds = np.array([figures[name] for figures in summary.figures]), _kinds(summary)
    leaders = _columns_named(summary)
    panel.plot(leaders, values[leaders], color="0.5", linewidth=0.8)
    winner = "winner" + ", not proved" * bool(summary.winner and not summary.winner.proved)
    styles = {_PROVED: ("proved", "o", 3), _UNPROVED: ("not proved", "o", 3), _WINNER: (winner, "*", 10)}
    for kind, (words, marker, size) in styles.items():
        if len(places := (kinds == kind).nonzero()[0]):
            panel.plot(places, values[places], marker, color=_COLOURS[kind], markersize=size, label=words)
    panel.legend(frameon=False, fontsize=8, ncols=3, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    panel.set_ylabel(name.upper() if summary.criterion else "mean loss")
    panel.ticklabel_format(axis="y", useOffset=False)
    panel.margins(y=0.12)
    panel.spines[["top", "right"]].set_visible(False)


def _draw_grid(panel: Any, summary: Summary, names: list[str], inches: float) -> None:
    from matplotlib.colors import ListedColormap

    models = [set(features) for features in summary.features]
    held = np.array([[name in model for model in models] for name in names]).reshape(len(names), len(models))
    across, down = np.arange(len(models) + 1) - 0.5, np.arange(len(names) + 1) - 0.5
    cells = np.where(held, _kinds(summary), _OUT)
    panel.pcolormesh(across, down, cells, cmap=ListedColormap(_COLOURS), vmin=_OUT, vmax=_WINNER)
    named = _columns_named(summary)
    ticks = named[:: int(np.ceil(len(named) * _COLUMN / inches))]
    panel.hlines(down, across[0], across[-1], color="0.9", linewidth=0.5)
    if len(models) * _LETTER < inches:  # any closer, and the lines would hide the cells
        panel.vlines(across, down[0], down[-1], color="0.9", linewidth=0.5)
    if len(named) < len(models):
        panel.vlines(across[named], down[0], down[-1], color="0.2", linewidth=0.6)
    panel.set_xticks(ticks, [(summary.ranks if summary.ranked_by else summary.sizes)[k] for k in ticks])
    panel.set_yticks(range(len(names)), [label(name, _LONGEST_NAME) for name in names])
    panel.set(xlim=across[[0, -1]], ylim=(max(len(names), 1) - 0.5, -0.5))
    if summary.ranked_by:
        panel.set_xlabel(f"rank by {summary.ranked_by.upper()}")
    else:
        panel.set_xlabel("size" + ", then rank" * (len(named) < len(models)))


def plot_subsets(summary: Summary, path: FilePath) -> None:
    """A column for each model, and a row for each feature that any of them holds, the commonest first."""
    if not summary.solutions:
        raise InputError("There is no model to draw.")
    shares = summary.shares()
    names, ranked = list(shares)[:_MOST_ROWS], max(summary.ranks) > 1
    widths = [min(max(_COLUMN * len(summary.solutions), _NARROWEST), _WIDEST), *[_SHARES] * ranked]
    heights = [_CURVE, max(_ROW * len(names), _LOWEST)]
    lettering = _LETTER * min(max(map(len, names), default=0), _LONGEST_NAME)
    with picture(path, sum(widths) + lettering + _MARGIN, sum(heights) + _MARGIN) as figure:
        places = figure.add_gridspec(2, len(widths), width_ratios=widths, height_ratios=heights)
        grid = figure.add_subplot(places[1, 0])
        _draw_grid(grid, summary, names, widths[0])
        _draw_curve(figure.add_subplot(places[0, 0], sharex=grid), summary)
        if ranked:
            side = figure.add_subplot(places[1, 1], sharey=grid)
            side.barh(range(len(names)), [shares[name] for name in names], color="0.45")
            side.set(xlim=(0, 1), xticks=(0, 0.5, 1), xlabel="share of models")
            side.tick_params(left=False, labelleft=False)
            side.spines[["top", "right"]].set_visible(False)
        if len(names) < len(shares):
            grid.set_ylabel(f"the {len(names)} most often held of {len(shares):,} features")
        for panel in figure.axes:
            panel.tick_params(labelsize=8)
