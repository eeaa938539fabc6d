"""scikit-learn estimators over `solve` and `tune`."""

from plmodels.estimators.fixed import SparseLogistic, SparseRegressor, SparseSVC
from plmodels.estimators.tuned import SparseLogisticCV, SparseRegressorCV, SparseSVCCV

__all__ = [
    "SparseLogistic",
    "SparseLogisticCV",
    "SparseRegressor",
    "SparseRegressorCV",
    "SparseSVC",
    "SparseSVCCV",
]
