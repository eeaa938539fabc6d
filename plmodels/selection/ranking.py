"""Rank features one at a time, with class means μ, standard deviations σ and sizes n.

t-test       |μ₊ − μ₋| / √(σ₊²/n₊ + σ₋²/n₋)
golub        (μ₊ − μ₋) / (σ₊ + σ₋), taking the most positive and the most negative in turn
furey        |μ₊ − μ₋| / (σ₊ + σ₋)
pavlidis     (μ₊ − μ₋)² / (σ₊² + σ₋²), also called fisher
bw           between-class over within-class sum of squares, for any number of classes
correlation  |Pearson's r| with a numeric response
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plmodels import checks
from plmodels.aliases import Floats
from plmodels.errors import InputError, choose
from plmodels.problem import Problem
from plmodels.sample import Sample, moments
from plmodels.selection.grid import removable

CRITERIA = ("auto", "t-test", "golub", "furey", "pavlidis", "fisher", "bw", "correlation")


class Ranking(NamedTuple):
    criterion: str
    scores: Floats  # one a feature, in the problem's order
    order: NDArray[np.intp]  # the features' positions, best first
    names: list[str]  # best first


def _ratio(signal: Floats, noise: Floats) -> Floats:
    """0 for a constant feature; infinite for one that is constant only within each class."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(signal == 0, 0.0, signal / noise)


def _class_moments(sample: Sample) -> tuple[Floats, Floats, Floats, Floats]:
    """For each class: its share of the weight, its effective size, and its column means and variances."""
    parts = []
    for code in np.unique(sample.y):
        rows = sample.y == code
        share = sample.share[rows].sum()
        within = sample.share[rows] / share
        mean, deviation = moments(sample.X[rows], within)
        parts.append((share, 1 / (within @ within), mean, deviation**2))
    shares, sizes, means, variances = map(np.array, zip(*parts, strict=True))
    return shares, sizes, means, variances


def _bw_ratio(sample: Sample) -> Floats:
    shares, _, means, variances = _class_moments(sample)
    offsets = means - means[0]  # exactly 0 for a constant feature
    return _ratio(shares @ (offsets - shares @ offsets) ** 2, shares @ variances)


def _two_class_scores(sample: Sample, criterion: str) -> Floats:
    _, sizes, means, variances = _class_moments(sample)
    if len(sizes) > 2:
        raise InputError(f"{criterion} compares two classes, and there are {len(sizes)}. Use bw.")
    if sizes.min() <= 1:
        raise InputError(f"{criterion} needs at least two rows in each class.")
    variances = variances * (sizes / (sizes - 1))[:, None]
    difference = means[1] - means[0]
    if criterion == "t-test":
        return _ratio(np.abs(difference), np.sqrt((1 / sizes) @ variances))
    if criterion in ("pavlidis", "fisher"):
        return _ratio(difference**2, variances.sum(axis=0))
    return _ratio(difference if criterion == "golub" else np.abs(difference), np.sqrt(variances).sum(axis=0))


def _correlation(sample: Sample) -> Floats:
    if sample.classes is not None and len(sample.classes) > 2:
        raise InputError("correlation needs a numeric response or two classes. Use bw.")
    mean, deviation = moments(sample.X, sample.share)
    (y_mean,), (y_deviation,) = moments(sample.y[:, None], sample.share)
    centred = sample.share * (sample.y - y_mean)
    covariance = centred @ sample.X - centred.sum() * mean
    scale = deviation * y_deviation
    return _ratio(np.abs(covariance) * (scale > 0), scale)


def _as_rates(sample: Sample) -> Sample:
    """Counts over their exposures, which also weigh the rows."""
    if not sample.offset.any():
        return sample
    exposure = np.exp(sample.offset)
    return sample._replace(y=sample.y / exposure, share=sample.share * exposure / (sample.share @ exposure))


def _from_both_ends(scores: Floats) -> NDArray[np.intp]:
    """The best positive score, the best negative one, the second of each, and so on; zeros come last."""
    by_size = np.argsort(-np.abs(scores), kind="stable")
    sign = np.sign(scores[by_size])
    turn = np.select([sign > 0, sign < 0], [np.cumsum(sign > 0), np.cumsum(sign < 0)], len(scores) + 1)
    return by_size[np.argsort(turn, kind="stable")]


def rank(problem: Problem, criterion: str = "auto") -> Ranking:
    """Score each feature alone. `auto` is t-test for two classes, bw for more, and otherwise correlation."""
    criterion = choose("criterion", criterion, CRITERIA)
    if criterion == "auto":
        criterion = "correlation" if problem.classes is None else "bw" if problem.multiclass else "t-test"
    if criterion == "correlation":
        scores = _correlation(_as_rates(problem.sample))
    else:
        weight = problem.acting_weight
        sample = Problem(problem.X, problem.y, "hinge", weight=weight).sample  # numbers as labels too
        scores = _bw_ratio(sample) if criterion == "bw" else _two_class_scores(sample, criterion)
    order = _from_both_ends(scores) if criterion == "golub" else np.argsort(-scores, kind="stable")
    return Ranking(criterion, scores, order, [problem.feature_names[j] for j in order])


def screened(problem: Problem, top: int, criterion: str) -> NDArray[np.intp]:
    """The positions of the `top` best features, those kept unpenalised or in, and all that those bring in."""
    checks.number("screen", checks.count("screen", top), least=1)
    kept = ~removable(problem)
    kept[rank(problem, criterion).order[: int(top)]] = True
    return problem.members(kept).nonzero()[0]
