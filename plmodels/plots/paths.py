"""Coefficient paths, tuning curves, selection frequencies and rankings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plmodels.aliases import FilePath
from plmodels.plots.canvas import bars, label, panels
from plmodels.selection import Ranking, Tuning
from plmodels.solution import Solution

_NAMED_LINES, _MOST_LINES, _MOST_BARS = 10, 200, 20


def _lambda_axis(panel: Any, lambdas: Sequence[float]) -> None:
    """Large λ on the left, so that models grow to the right."""
    positive = [lam for lam in lambdas if lam > 0]
    if len(positive) == len(lambdas):
        panel.set_xscale("log")
    else:
        panel.set_xscale("symlog", linthresh=min(positive, default=1.0))
    panel.xaxis.set_inverted(True)
    panel.set_xlabel("λ")


def _falling(solutions: Sequence[Solution]) -> tuple[list[Solution], list[float]]:
    ordered = sorted((fit for fit in solutions if fit.found), key=lambda fit: -(fit.problem.lam or 0.0))
    return ordered, [fit.problem.lam or 0.0 for fit in ordered]


def _draw_coefficients(panel: Any, solutions: Sequence[Solution]) -> None:
    fits, lambdas = _falling(solutions)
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
        panel.plot(lambdas, values[:, j], color="0.8", linewidth=0.8, **style)
    named = used[:_NAMED_LINES]
    lines = [panel.plot(lambdas, values[:, j], **style)[0] for j in named]
    if named:
        names = [label(problem.feature_names[j]) for j in named]
        panel.legend(lines, names, fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    panel.axhline(0, color="black", linewidth=0.6)
    _lambda_axis(panel, lambdas)
    what = "largest coefficient over classes" if problem.multiclass else "coefficient"
    panel.set(title="Coefficient paths", ylabel=what + (" (standardised)" if problem.standardize else ""))


def _draw_sizes(panel: Any, solutions: Sequence[Solution]) -> None:
    fits, lambdas = _falling(solutions)
    sizes = np.array([fit.support.sum() for fit in fits])
    proved = np.array([fit.proved for fit in fits], dtype=bool)
    panel.plot(lambdas, sizes, color="C0", linewidth=1)
    for shown, name, face in ((proved, "proved optimal", "C0"), (~proved, "not proved", "white")):
        if shown.any():
            panel.plot(np.array(lambdas)[shown], sizes[shown], "o", color="C0", mfc=face, ms=4, label=name)
    _lambda_axis(panel, lambdas)
    panel.yaxis.get_major_locator().set_params(integer=True)
    panel.set(title="Model size", ylabel="features selected")
    panel.legend(frameon=False, loc="upper left")


def plot_path(solutions: Sequence[Solution], path: FilePath) -> None:
    """Coefficients and model size against λ."""
    with panels(path, 2) as (left, right):
        _draw_coefficients(left, solutions)
        _draw_sizes(right, solutions)


def _draw_curve(panel: Any, tuning: Tuning) -> None:
    gammas = list(dict.fromkeys(trial.gamma for trial in tuning.trials))
    for gamma in gammas:
        curve = [(each.lam, each.score, each.standard_error) for each in tuning.trials if each.gamma == gamma]
        lambdas, score, spread = np.array(curve).T
        (line,) = panel.plot(lambdas, score, ".-", label=f"γ = {gamma:g}" if len(gammas) > 1 else None)
        if gamma == tuning.chosen.gamma:
            panel.fill_between(
                lambdas, score - spread, score + spread, color=line.get_color(), alpha=0.2, lw=0
            )
    panel.plot(tuning.chosen.lam, tuning.chosen.score, "k*", markersize=12, label="chosen")
    _lambda_axis(panel, [trial.lam for trial in tuning.trials])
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
    with panels(path, 2, 2) as (curve, frequencies, coefficients, sizes):
        _draw_curve(curve, tuning)
        _draw_frequencies(frequencies, tuning)
        _draw_coefficients(coefficients, solutions)
        _draw_sizes(sizes, solutions)
        for panel in (curve, coefficients, sizes):
            panel.axvline(tuning.chosen.lam, color="black", linestyle=":", linewidth=1)


def plot_ranking(ranking: Ranking, path: FilePath) -> None:
    """The best features' scores. An infinite one is drawn a little longer than the longest other."""
    scores = ranking.scores[ranking.order[:_MOST_BARS]]
    longest = 1.2 * np.abs(scores[np.isfinite(scores)]).max(initial=1e-12)
    with panels(path, 1) as (panel,):
        bars(panel, ranking.names[:_MOST_BARS], np.clip(scores, -longest, longest).tolist())
        panel.set(
            title=f"The best {len(scores)} features, one at a time", xlabel=f"{ranking.criterion} score"
        )
