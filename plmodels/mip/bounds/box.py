"""Limits on the coefficients, and the sizes that coefficients naturally have."""

from typing import NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.problem import Problem
from plmodels.sample import moments

# Where no bound can be derived, this many times a coefficient's natural size is assumed.
ASSUMED_REACH = 1e3


class Box(NamedTuple):
    """One interval a feature. With several classes it holds for each of the feature's coefficients."""

    lower: Floats
    upper: Floats

    @property
    def reach(self) -> Floats:
        return np.maximum(-self.lower, self.upper)

    @property
    def known(self) -> Floats:
        """The size of each feature's farthest finite limit."""
        return np.abs(np.nan_to_num(self, posinf=0.0, neginf=0.0)).max(axis=0)

    def within(self, reach: Floats) -> Box:
        return Box(np.maximum(self.lower, -reach), np.minimum(self.upper, reach))


def response_unit(problem: Problem) -> float:
    """The spread of the scores that a fit has to produce."""
    if not problem.in_response_units:
        return 1.0
    sample = problem.sample
    deviation = sample.y - problem.constant_score
    return float(np.sqrt(sample.share @ deviation**2)) or 1.0


def column_moments(problem: Problem) -> tuple[Floats, Floats]:
    """Means and standard deviations of the columns that w multiplies."""
    sample = problem.sample
    mean, deviation = moments(sample.X, sample.share)
    return (mean - sample.center) / sample.scale, deviation / sample.scale


def coefficient_units(problem: Problem) -> Floats:
    """The size at which each coefficient moves the scores by one `response_unit`."""
    return response_unit(problem) * problem.sample.scale / problem.unit_scaling[1]
