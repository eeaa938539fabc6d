"""The formulations side by side: how tight each relaxation is, and how long each solve took."""

from typing import TYPE_CHECKING

from plmodels.aliases import FilePath
from plmodels.plots.canvas import bars, panels

if TYPE_CHECKING:
    from plmodels.mip.compare import Comparison


def plot_comparison(comparison: "Comparison", path: FilePath) -> None:
    runs = comparison.runs
    names = [run.label for run in runs]
    objectives = [run.solution.objective for run in runs if run.solution.found]
    with panels(path, 2) as (bounds, times):
        final = [run.solution.bound if run.solution.found else 0.0 for run in runs]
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
