"""Choosing λ, γ and features: grids, exact paths, tuning, error estimates and rankings."""

from plmodels.selection.assessment import Assessment, assess
from plmodels.selection.breakpoints import ExactPath, PathPiece, exact_path
from plmodels.selection.grid import lambda_grid, largest_lambda
from plmodels.selection.groups import GroupedFolds
from plmodels.selection.model_summary import ModelSummary
from plmodels.selection.ranking import CRITERIA, Ranking, rank
from plmodels.selection.result import Trial, Tuning
from plmodels.selection.summary import Summary, summarize
from plmodels.selection.tuning import tune
from plmodels.selection.units import unit_free

__all__ = [
    "CRITERIA",
    "Assessment",
    "ExactPath",
    "GroupedFolds",
    "ModelSummary",
    "PathPiece",
    "Ranking",
    "Summary",
    "Trial",
    "Tuning",
    "assess",
    "exact_path",
    "lambda_grid",
    "largest_lambda",
    "rank",
    "summarize",
    "tune",
    "unit_free",
]
