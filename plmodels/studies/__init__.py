"""The published studies, rerun on this package's own functions. docs/studies.md has the results."""

from plmodels.studies.catalogue import NAMES
from plmodels.studies.designs import cubic, four_class, linear, mixture, overlapping, separable, weston
from plmodels.studies.figures import plot_study
from plmodels.studies.outcome import Outcome
from plmodels.studies.report import tables
from plmodels.studies.runner import simulate

__all__ = [
    "NAMES",
    "Outcome",
    "cubic",
    "four_class",
    "linear",
    "mixture",
    "overlapping",
    "plot_study",
    "separable",
    "simulate",
    "tables",
    "weston",
]
