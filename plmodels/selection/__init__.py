"""Choosing λ, γ and features: grids, tuning, error estimates and rankings."""

from plmodels.selection.assessment import Assessment, assess
from plmodels.selection.grid import lambda_grid, largest_lambda
from plmodels.selection.ranking import CRITERIA, Ranking, rank
from plmodels.selection.result import Trial, Tuning
from plmodels.selection.tuning import tune

__all__ = [
    "CRITERIA",
    "Assessment",
    "Ranking",
    "Trial",
    "Tuning",
    "assess",
    "lambda_grid",
    "largest_lambda",
    "rank",
    "tune",
]
