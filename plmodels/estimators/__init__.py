"""scikit-learn estimators over `solve` and `tune`."""

from plmodels.estimators.fixed import SparseRegressor, SparseSVC
from plmodels.estimators.tuned import SparseRegressorCV, SparseSVCCV

__all__ = ["SparseRegressor", "SparseRegressorCV", "SparseSVC", "SparseSVCCV"]
