"""Pictures, written to a file. Nothing here opens a window or changes matplotlib's settings."""

from plmodels.plots.canvas import check_picture_path
from plmodels.plots.comparison import plot_comparison, plot_profile
from plmodels.plots.exact_paths import plot_exact_path
from plmodels.plots.paths import plot_path, plot_ranking
from plmodels.plots.penalties import plot_penalties
from plmodels.plots.subsets import plot_subsets
from plmodels.plots.tuning import plot_tuning

__all__ = [
    "check_picture_path",
    "plot_comparison",
    "plot_exact_path",
    "plot_path",
    "plot_penalties",
    "plot_profile",
    "plot_ranking",
    "plot_subsets",
    "plot_tuning",
]
