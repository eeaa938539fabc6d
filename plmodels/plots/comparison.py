"""The formulations side by side: how tight each relaxation is, and how long each solve took."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from plmodels.aliases import FilePath
from plmodels.plots.canvas import bars, label, panels

if TYPE_CHECKING:
    from plmodels.mip.compare import Comparison


def plot_comparison(comparison: Comparison, path: FilePath) -> None:
    runs = comparison.runs
    names = [run.label for run in runs]
    objectives = [run.solution.objective for run in runs if run.solution.found]
    with panels(path, 2) as (bounds, times):
        final = [run.solution.bound if math.isfinite(run.solution.bound) else 0.0 for run in runs]
        bars(bounds, names, final, color="0.8", label="final bound")
        bars(bounds, names, [run.root_bound or 0.0 for run in runs], color="C0", label="root relaxation")
        if objectives:
            bounds.axvline(min(objectives), color="black", linestyle=":", label="best objective")
        bounds.set_title("Lower bounds")
        bounds.legend(frameon=False, ncols=3, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.08))

        colours = ["C0" if run.solution.proved else "0.8" for run in runs]
        drawn = bars(times, names, [run.solution.seconds for run in runs], color=colours)
        notes = [
            f" {run.solution.seconds:.3g}" + ("" if run.solution.proved else ", not proved") for run in runs
        ]
        times.bar_label(drawn, notes, fontsize=8)
        times.margins(x=0.25)
        times.set(title="Time", xlabel="seconds")


def profile(comparisons: Sequence[Comparison]) -> dict[str, list[float]]:
    """For each formulation, its time over the fastest's, on each problem whose optimum it proves."""
    ratios: dict[str, list[float]] = {run.label: [] for each in comparisons for run in each.runs}
    for comparison in comparisons:
        seconds = {run.label: run.solution.seconds for run in comparison.right}
        for name, own in seconds.items():
            ratios[name].append(own / min(seconds.values()))
    return {name: sorted(values) for name, values in ratios.items()}


def plot_profile(comparisons: Sequence[Comparison], path: FilePath) -> None:
    """Dolan and Moré's performance profile."""
    ratios = profile(comparisons)
    end = 1.2 * max([2.0, *(values[-1] for values in ratios.values() if values)])
    with panels(path, 1) as (panel,):
        for k, (name, values) in enumerate(ratios.items()):
            shares = [count / len(comparisons) for count in (*range(len(values) + 1), len(values))]
            style = ("-", "--", "-.", ":")[k % 4]
            panel.step([1.0, *values, end], shares, style, where="post", label=label(name))
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.set(xlim=(1, end), ylim=(0, 1.03), title=f"Performance profile, {len(comparisons)} problems")
        panel.set(xlabel="time over the fastest formulation's", ylabel="share of problems proved")
        panel.legend(frameon=False, fontsize=8, loc="lower right")
