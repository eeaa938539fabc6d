"""Minimise over w and b:  mean loss(y, b + x·w) + λ Σ factorⱼ penalty(wⱼ) + ridge ‖w‖².

Coefficients come in two units. `coef` is in the user's. `w = coef * sample.scale` is what the penalty,
ε, M and the ridge see; the two differ only under `standardize`.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from plmodels import accuracy, checks, penalties
from plmodels.aliases import Floats
from plmodels.errors import InputError, choose
from plmodels.losses import CLASSIFICATION_LOSSES, LOSSES, loss_values, losses_at, targets
from plmodels.sample import Sample, guess_loss, make_sample, moments

# Changing only these leaves the checked data and the sample as they are.
_SETTINGS = frozenset(
    {"penalty", "lam", "gamma", "epsilon", "budget", "max_features", "ridge", "scad_a", "adaptive"}
)
_PER_FEATURE = ("penalty_factor", "lower", "upper")
# Where rounding could move an objective by more than this share, its scores are summed exactly.
_OBJECTIVE_ERROR = 2e-10


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """The data and everything that defines the optimum. docs/python.md describes each field.

    After construction `X` is a float matrix, and `weight`, `penalty_factor`, `lower` and `upper` are
    full float vectors. `X` is not copied when it already is one, so leave it unchanged.
    """

    X: Any
    y: Any
    loss: str = "auto"
    penalty: str = "l0l1"
    lam: float | None = None
    gamma: float = 0.01
    epsilon: float = 0.01
    _: KW_ONLY
    big_m: float | None = None
    budget: float | None = None
    weight: Any = None
    penalty_factor: Any = None
    lower: Any = None
    upper: Any = None
    max_features: int | None = None
    ridge: float = 0.0
    intercept: bool = True
    standardize: bool = False
    quantile: float = 0.5
    scad_a: float = 3.7
    breakpoints: Any = None
    slopes: Any = None
    adaptive: bool = False
    pilot_lambda: float = 0.01
    feature_names: Sequence[str] = ()
    obs_names: Sequence[str] = ()
    # Sets and parameters for a user's own template, by name: a set is a list of members, a scalar is its
    # value, and an indexed parameter is a dict. Members of OBS and FEATURES are their names, as text.
    extra: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = self.feature_names if len(self.feature_names) else getattr(self.X, "columns", ())
        X = checks.matrix(self.X, names)
        n, p = X.shape
        names = checks.names("feature_names", names, p, "x")
        y = checks.response(self.y, n)
        weight = checks.weights(self.weight, n)
        loss = choose("loss", self.loss, ("auto", *LOSSES))
        if loss == "auto":
            loss = "hinge" if str(self.penalty).lower() == "supnorm" else guess_loss(y[weight > 0])
        self._set(
            X=X,
            y=y,
            loss=loss,
            weight=weight,
            feature_names=names,
            obs_names=checks.names("obs_names", self.obs_names, n, ""),
            penalty_factor=checks.factors(self.penalty_factor, names),
            lower=checks.per_feature("lower", self.lower, names, -np.inf),
            upper=checks.per_feature("upper", self.upper, names, np.inf),
            intercept=checks.flag("intercept", self.intercept),
            standardize=checks.flag("standardize", self.standardize),
            quantile=checks.number("quantile", self.quantile, above=0, below=1),
            pilot_lambda=checks.number("pilot_lambda", self.pilot_lambda, above=0),
            big_m=None if self.big_m is None else checks.number("big_m", self.big_m, above=0),
        )
        self._set(_memo={})
        checks.ordered(self.lower, self.upper, names)
        self._check_settings()

    def _set(self, **values: Any) -> None:
        self.__dict__.update(values)

    def _check_settings(self) -> None:
        penalty = choose("penalty", self.penalty, penalties.PENALTIES)
        self._set(
            penalty=penalty,
            lam=None if self.lam is None else checks.number("lam", self.lam, least=0),
            budget=None if self.budget is None else checks.number("budget", self.budget, least=0),
            gamma=checks.number("gamma", self.gamma, least=0, most=1),
            epsilon=checks.number("epsilon", self.epsilon, least=0),
            ridge=checks.number("ridge", self.ridge, least=0),
            scad_a=checks.number("scad_a", self.scad_a, above=2),
            adaptive=checks.flag("adaptive", self.adaptive),
            max_features=checks.count("max_features", self.max_features),
        )
        if penalty == "piecewise":
            breakpoints, slopes = checks.pieces(self.breakpoints, self.slopes)
            self._set(breakpoints=breakpoints, slopes=slopes)
        self._check_combination()

    def _check_combination(self) -> None:
        if self.lam is not None and self.budget is not None:
            raise InputError("Give lambda or budget, not both.", "budget")
        if self.penalty == "scad" and self.budget is not None:
            raise InputError("SCAD holds lambda inside it, so it has no budget form. Give lambda.", "budget")
        if self.loss == "dwd" and (self.penalty != "l2" or self.multiclass):
            raise InputError("The dwd loss takes two classes and the l2 penalty; hinge takes more.", "loss")
        if self.multiclass and self.penalty not in penalties.MULTICLASS_PENALTIES:
            choices = ", ".join(penalties.MULTICLASS_PENALTIES)
            raise InputError(f"With three or more classes the penalty is one of: {choices}.", "penalty")
        if self.penalty == "supnorm" and not self.multiclass:
            raise InputError(
                "The supnorm penalty needs the hinge loss and three or more classes. "
                "With one coefficient a feature, use l1, which is the same thing.",
                "penalty",
            )
        if self.adaptive and self.penalty not in ("l1", "supnorm"):
            raise InputError("adaptive works with the l1 and supnorm penalties.", "adaptive")

    def __repr__(self) -> str:
        n, p = self.X.shape
        return f"Problem({n} × {p}, loss={self.loss!r}, penalty={self.penalty!r}, lam={self.lam})"

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        if not _SETTINGS.issuperset(changes):
            return dataclasses.replace(self, **changes)
        twin = self._twin(**changes)
        twin._check_settings()
        return twin

    def at(self, lam: float) -> Self:
        """The penalised form at this λ. Quicker than `replace`, for paths."""
        return self._twin(lam=checks.number("lam", lam, least=0), budget=None)

    def _twin(self, **changes: Any) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, **changes)
        return twin

    def subset(self, rows: Any = slice(None), columns: Any = slice(None)) -> Self:
        """The same problem on some rows and columns, each given as NumPy indexes them."""
        return self.replace(
            X=self.X[rows][:, columns],
            y=self.y[rows],
            weight=self.weight[rows],
            obs_names=np.array(self.obs_names, dtype=object)[rows],
            feature_names=np.array(self.feature_names, dtype=object)[columns],
            **{name: getattr(self, name)[columns] for name in _PER_FEATURE},
        )

    @cached_property
    def sample(self) -> Sample:
        labelled = self.loss in CLASSIFICATION_LOSSES
        return make_sample(self.X, self.y, self.weight, labelled, self.standardize, self.intercept)

    @property
    def classes(self) -> np.ndarray | None:
        """The sorted labels, or None in regression. Of two, the last is +1."""
        return self.sample.classes

    @property
    def multiclass(self) -> bool:
        return self.scores > 1

    @property
    def scores(self) -> int:
        """How many linear functions are fitted: one a class with three or more classes, otherwise one."""
        return 1 if self.classes is None or len(self.classes) == 2 else len(self.classes)

    @property
    def convex(self) -> bool:
        if self.max_features is not None or self.penalty == "scad":
            return False
        if self.penalty == "piecewise":
            return bool((np.diff(self.slopes) >= 0).all())
        return self.penalty == "l2" or self.l1_share == 1

    @property
    def l1_share(self) -> float:
        """γ as the penalty's name fixes it, for the penalties that are cases of l0l1."""
        return {"l0": 0.0, "l1": 1.0, "supnorm": 1.0}.get(self.penalty, self.gamma)

    @property
    def cap(self) -> int:
        """The most features that may be nonzero."""
        p = self.X.shape[1]
        return p if self.max_features is None else min(self.max_features, p)

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        """The user's limits on w, from `lower`, `upper` and M."""
        limit = np.inf if self.big_m is None else self.big_m
        scale = self.sample.scale
        return np.maximum(self.lower * scale, -limit), np.minimum(self.upper * scale, limit)

    @cached_property
    def bounded(self) -> bool:
        """Whether the user limits any coefficient."""
        return bool(np.isfinite(self.box).any())

    def penalty_values(self, size: Floats) -> Floats:
        """The penalty at each magnitude, before factors and (SCAD apart) before λ."""
        if self.penalty == "l2":
            return size * size
        if self.penalty == "scad":
            return penalties.scad(size, self.lam or 0.0, self.scad_a)
        if self.penalty == "piecewise":
            return penalties.piecewise(size, self.breakpoints, self.slopes)
        return penalties.l0l1(size, self.l1_share, self.epsilon)

    @property
    def loss_slopes(self) -> tuple[Floats, Floats]:
        """(up, down): a kinked loss costs up·e for e > 0 and down·e for e < 0, where e = score − target.

        With several classes there is one entry for each (class, row), and every target is −1.
        """
        share, y = self.sample.share, self.sample.y
        if self.multiclass:
            up = (share * (y != np.arange(self.scores)[:, None])).ravel()
            return up, np.zeros(len(up))
        if self.loss == "hinge":
            return share * (y < 0), -share * (y > 0)
        if self.loss == "quantile":
            return share * (1.0 - self.quantile), -share * self.quantile
        return share, -share

    def row_losses(self, errors: Floats) -> Floats:
        return losses_at(self.loss, self.sample.y, errors, self.quantile)

    def exact_errors(self, coef: Floats, intercept: float | Floats) -> Floats:
        """Each score less its target, right to the last digit."""
        sample = self.sample
        if coef.ndim == 1:
            return accuracy.errors(sample.X[:, coef != 0], coef[coef != 0], float(intercept), sample.y)
        used, target = coef.any(axis=0), np.full(len(sample.y), -1.0)
        pairs = zip(coef[:, used], np.asarray(intercept), strict=True)
        return np.column_stack([accuracy.errors(sample.X[:, used], *pair, target) for pair in pairs])

    def loss_error(self, coef: Floats, intercept: Any, loss: float, sizes: Floats | None = None) -> float:
        """The most that rounding in the scores can change the mean loss, for columns of these sizes."""
        size = np.abs(coef) @ (self.column_sizes if sizes is None else sizes) + abs(intercept)
        terms = np.count_nonzero(coef) + 2
        noise = terms * accuracy.UNIT_ROUNDOFF * float(size.sum() if coef.ndim == 2 else size)
        return noise * (2 * loss**0.5 + noise) if self.loss == "squared" else noise

    def evaluate(self, coef: Floats, intercept: float | Floats) -> tuple[float, float, float]:
        """(objective, mean loss, Σ factor × penalty) of coefficients in the user's units, to nine digits."""
        sample = self.sample
        used = (np.abs(coef).sum(axis=0) if coef.ndim == 2 else coef).nonzero()[0]
        sparse = 8 * len(used) < coef.shape[-1]  # otherwise picking the columns costs more than it saves
        scores = (sample.X[:, used] @ coef[..., used].T if sparse else sample.X @ coef.T) + intercept
        loss = float(sample.share @ self.row_losses(scores - targets(sample.y, scores)))
        w = (coef * sample.scale if self.standardize else coef).take(used, -1)
        penalty = float(
            self.penalty_factor[used] @ self.penalty_values(penalties.magnitudes(self.penalty, w))
        )
        multiplier = 1.0 if self.penalty == "scad" else self.lam or 0.0
        rest = multiplier * penalty + (self.ridge * float(np.vdot(w, w)) if self.ridge else 0.0)
        if _OBJECTIVE_ERROR * (loss + rest) < self.loss_error(coef, intercept, loss) < np.inf:
            loss = float(sample.share @ self.row_losses(self.exact_errors(coef, intercept)))
        return loss + rest, loss, penalty

    @property
    def memo(self) -> dict[str, Any]:
        """Results that depend on the data and the loss alone, shared by the copies that keep those."""
        return self.__dict__["_memo"]

    @property
    def unit_scaling(self) -> tuple[Floats, Floats]:
        """(mean, spread) that give every column size one. Without an intercept nothing is centred."""
        sample = self.sample
        if self.standardize and self.intercept:
            return sample.center, sample.scale
        if "unit_scaling" not in self.memo:
            mean, spread = moments(sample.X, sample.share)
            if not self.intercept:
                mean, spread = np.zeros(len(mean)), np.hypot(mean, spread)
            self.memo["unit_scaling"] = mean, np.where(spread > 0, spread, 1.0)
        return self.memo["unit_scaling"]

    @property
    def column_sizes(self) -> Floats:
        """At least each column's root mean square."""
        if "column_sizes" not in self.memo:
            self.memo["column_sizes"] = np.hypot(*self.unit_scaling)
        return self.memo["column_sizes"]

    @property
    def response_scale(self) -> float:
        return self.loss_scale**0.5 if self.loss == "squared" else self.loss_scale

    @cached_property
    def loss_scale(self) -> float:
        """The loss of a constant prediction: the natural size of an objective."""
        sample = self.sample
        if sample.classes is not None:
            return 1.0
        constant = np.full(len(sample.y), sample.mean_response if self.intercept else 0.0)
        return float(sample.share @ loss_values(self.loss, sample.y, constant, self.quantile)) or 1.0
