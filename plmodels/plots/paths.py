"""Coefficient paths, tuning curves, selection frequencies and rankings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import FilePath
from plmodels.plots.canvas import bars, label, panels
from plmodels.selection import Ranking, Tuning
from plmodels.solution import Solution

_NAMED_LINES, _MOST_LINES, _MOST_BARS = 10, 200, 20


def lambda_axis(panel: Any, lambdas: Sequence[float]) -> None:
    """Large λ on the left, so that models grow to the right."""
    positive = [lam for lam in lambdas if lam > 0]
    if len(positive) == len(lambdas):
        panel.set_xscale("log")
    else:
        panel.set_xscale("symlog", linthresh=min(positive, default=1.0))
    panel.xaxis.set_inverted(True)
    panel.set_xlabel("λ")


def _size_axis(panel: Any, _: Sequence[float]) -> None:
    panel.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    panel.set_xlabel("size")


class _Axis(NamedTuple):
    """What runs along the bottom of a panel."""

    place: Callable[[Solution], float]
    direction: int  # in which models grow
    draw: Callable[[Any, Sequence[float]], None]

    def growing(self, solutions: Sequence[Solution]) -> tuple[list[Solution], list[float]]:
        fits = sorted(
            (fit for fit in solutions if fit.found), key=lambda fit: self.direction * self.place(fit)
        )
        return fits, [self.place(fit) for fit in fits]


_LAMBDA = _Axis(lambda fit: fit.problem.lam or 0.0, -1, lambda_axis)
_SIZE = _Axis(lambda fit: fit.problem.max_features or 0, 1, _size_axis)


def draw_coefficients(panel: Any, solutions: Sequence[Solution], axis: _Axis = _LAMBDA) -> None:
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
        panel.legend(lines, names, fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    panel.axhline(0, color="black", linewidth=0.6)
    axis.draw(panel, places)
    what = "largest coefficient over classes" if problem.multiclass else "coefficient"
    panel.set(title="Coefficient paths", ylabel=what + (" (standardised)" if problem.standardize else ""))


def _draw_proofs(panel: Any, solutions: Sequence[Solution], axis: _Axis) -> None:
    """Which fits are proved, on the curve of their sizes or, where those are the axis, of their losses."""
    fits, places = axis.growing(solutions)
    values = np.array([fit.loss if axis is _SIZE else fit.support.sum() for fit in fits])
    proved = np.array([fit.proved for fit in fits], dtype=bool)
    panel.plot(places, values, color="C0", linewidth=1)
    for shown, name, face in ((proved, "proved optimal", "C0"), (~proved, "not proved", "white")):
        if shown.any():
            panel.plot(np.array(places)[shown], values[shown], "o", color="C0", mfc=face, ms=4, label=name)
    axis.draw(panel, places)
    if axis is _SIZE:
        panel.set(title="Fit to all rows", ylabel="mean loss")
    else:
        panel.yaxis.get_major_locator().set_params(integer=True)
        panel.set(title="Model size", ylabel="features selected")
    panel.legend(frameon=False, loc="upper right" if axis is _SIZE else "upper left")


def plot_path(solutions: Sequence[Solution], path: FilePath) -> None:
    """Coefficients and model size against λ."""
    with panels(path, 2) as (left, right):
        draw_coefficients(left, solutions, _LAMBDA)
        _draw_proofs(right, solutions, _LAMBDA)


def _draw_curve(panel: Any, tuning: Tuning, axis: _Axis) -> None:
    pairs = list(zip(map(axis.place, tuning.path), tuning.trials, strict=True))
    gammas = list(dict.fromkeys(trial.gamma for trial in tuning.trials))
    for gamma in gammas:
        curve = [(place, each.score, each.standard_error) for place, each in pairs if each.gamma == gamma]
        places, score, spread = np.array(curve).T
        (line,) = panel.plot(places, score, ".-", label=f"γ = {gamma:g}" if len(gammas) > 1 else None)
        if gamma == tuning.chosen.gamma:
            panel.fill_between(
                places, score - spread, score + spread, color=line.get_color(), alpha=0.2, lw=0
            )
    panel.plot(axis.place(tuning.solution), tuning.chosen.score, "k*", markersize=12, label="chosen")
    axis.draw(panel, [place for place, _ in pairs])
    panel.set(title="Tuning score ± one standard error", ylabel=tuning.measure)
    panel.legend(frameon=False)


def _draw_frequencies(panel: Any, tuning: Tuning) -> None:
    frequent, selected = tuning.frequent(), set(tuning.solution.selected)
    names = list(frequent)[:_MOST_BARS]
    colours = ["C0" if name in selected else "0.75" for name in names]
    bars(panel, names, [frequent[name] for name in names], color=colours)
    shown = f", top {len(names)} of {len(frequent)}" if len(names) < len(frequent) else ""
    panel.set(title=f"Selection frequency{shown}", xlabel="share of folds (blue: in the model)", xlim=(0, 1))


def plot_tuning(tuning: Tuning, path: FilePath) -> None:
    """The tuning curve, the selection frequencies, and the path on all rows at the chosen γ."""
    pairs = zip(tuning.trials, tuning.path, strict=True)
    solutions = [solution for trial, solution in pairs if trial.gamma == tuning.chosen.gamma]
    axis = _LAMBDA if tuning.sizes is None else _SIZE
    with panels(path, 2, 2) as (curve, frequencies, coefficients, proofs):
        _draw_curve(curve, tuning, axis)
        _draw_frequencies(frequencies, tuning)
        draw_coefficients(coefficients, solutions, axis)
        _draw_proofs(proofs, solutions, axis)
        for panel in (curve, coefficients, proofs):
            panel.axvline(axis.place(tuning.solution), color="black", linestyle=":", linewidth=1)


def plot_ranking(ranking: Ranking, path: FilePath) -> None:
    """The best features' scores. An infinite one is drawn a little longer than the longest other."""
    scores = ranking.scores[ranking.order[:_MOST_BARS]]
    longest = 1.2 * np.abs(scores[np.isfinite(scores)]).max(initial=1e-12)
    with panels(path, 1) as (panel,):
        bars(panel, ranking.names[:_MOST_BARS], np.clip(scores, -longest, longest).tolist())
        panel.set(
            title=f"The best {len(scores)} features, one at a time", xlabel=f"{ranking.criterion} score"
        )
