"""What tuning saw: the scores, the features that the folds chose, and the chosen model's path."""

from typing import Any

import numpy as np

from plmodels.aliases import FilePath
from plmodels.plots.canvas import bars, label, legend_below, panels
from plmodels.plots.paths import LAMBDA, MOST_BARS, SIZE, Axis, draw_coefficients, draw_proofs, size_axis
from plmodels.selection import Trial, Tuning
from plmodels.selection.scoring import natural

_LONGEST_MEASURE = 40


def _curve_name(tuning: Tuning, trial: Trial) -> str:
    if tuning.recipe:
        if trial.share is None:
            return f"subsets, ridge {trial.ridge:.3g}"
        return "lasso" + f", {trial.share:.0%} kept" * (trial.share < 1)
    return "" if trial.gamma is None else f"γ = {trial.gamma:.7g}"


def _curves(tuning: Tuning) -> dict[str, list[int]]:
    """The positions of each curve's trials."""
    curves: dict[str, list[int]] = {}
    for k, trial in enumerate(tuning.trials):
        curves.setdefault(_curve_name(tuning, trial), []).append(k)
    return curves


def _styles(tuning: Tuning, names: list[str]) -> list[dict[str, Any]]:
    """The recipe's subsets are blue and its lassos orange, darker with more ridge or more features."""
    from matplotlib import colormaps

    if not tuning.recipe:
        return [{} for _ in names]
    lassos = sum(name.startswith("lasso") for name in names)
    blues = colormaps["Blues"](np.linspace(0.4, 1, len(names) - lassos))
    oranges = colormaps["Oranges"](np.linspace(0.9, 0.3, lassos))
    return [{"color": shade, "linewidth": 1, "markersize": 3} for shade in (*blues, *oranges)]


def _hide_overfitting(panel: Any, tuning: Tuning) -> None:
    """Scores far worse than the sparsest model's would flatten all the others."""
    best = min(trial.score for trial in tuning.trials)
    sparsest = min(tuning.trials, key=lambda trial: trial.mean_size).score
    margin = max(0.08 * (sparsest - best), 1.2 * tuning.chosen.standard_error)
    if 0 < margin < np.inf:
        panel.set_ylim(sorted(natural(tuning.score, np.array([best - margin, sparsest + margin]))))


def _draw_scores(panel: Any, tuning: Tuning, axis: Axis) -> None:
    by_size = [trial.mean_size for trial in tuning.trials]
    places = np.array(by_size if tuning.recipe else [axis.place(fit) for fit in tuning.path])
    errors, spread = np.array([(trial.score, trial.standard_error) for trial in tuning.trials]).T
    scores, curves = natural(tuning.score, errors), _curves(tuning)
    for (name, own), style in zip(curves.items(), _styles(tuning, list(curves)), strict=True):
        (line,) = panel.plot(places[own], scores[own], ".-", label=name if len(curves) > 1 else None, **style)
        if tuning.best in own:
            low, high = (scores - spread)[own], (scores + spread)[own]
            panel.fill_between(places[own], low, high, color=line.get_color(), alpha=0.15, lw=0)
    panel.plot(places[tuning.best], scores[tuning.best], "k*", markersize=12, label="chosen")
    if tuning.recipe:
        size_axis(panel, by_size)
        panel.set_xlabel("features, on average over the folds")
        _hide_overfitting(panel, tuning)
    else:
        axis.draw(panel, places.tolist())
    panel.axvline(places[tuning.best], color="black", linestyle=":", linewidth=1)
    panel.set(title="Tuning score ± one standard error", ylabel=label(tuning.measure, _LONGEST_MEASURE))
    legend_below(panel, columns=3)


def _draw_frequencies(panel: Any, tuning: Tuning) -> None:
    frequent, selected = tuning.frequent(), set(tuning.solution.selected)
    sizes = np.abs(np.atleast_2d(tuning.coef)).max(axis=0) * tuning.problem.unit_scaling[1]
    size = dict(zip(tuning.problem.feature_names, sizes, strict=True))  # with few folds, most shares tie
    names = sorted(frequent, key=lambda name: (-frequent[name], -size[name]))[:MOST_BARS]
    colours = ["C0" if name in selected else "0.75" for name in names]
    bars(panel, names, [frequent[name] for name in names], color=colours)
    shown = f", top {len(names)} of {len(frequent)}" if len(names) < len(frequent) else ""
    panel.set(title=f"Selection frequency{shown}", xlabel="share of folds (blue: in the model)", xlim=(0, 1))


def plot_tuning(tuning: Tuning, path: FilePath) -> None:
    """The tuning curves, the selection frequencies, and the fits on all rows along the chosen curve."""
    solutions = [tuning.path[k] for k in _curves(tuning)[_curve_name(tuning, tuning.chosen)]]
    axis = LAMBDA if tuning.size is None else SIZE
    with panels(path, 2, 2) as (scores, frequencies, coefficients, proofs):
        _draw_scores(scores, tuning, axis)
        _draw_frequencies(frequencies, tuning)
        draw_coefficients(coefficients, solutions, axis)
        draw_proofs(proofs, solutions, axis)
        for panel in (coefficients, proofs):
            panel.axvline(axis.place(tuning.solution), color="black", linestyle=":", linewidth=1)
