"""Minimise over w and b:  mean loss(y, b + x·w) + λ Σ factorⱼ penalty(wⱼ) + ridge ‖w‖².

Coefficients come in two units. `coef` is in the user's. `w = coef * sample.scale` is what the penalty,
ε, M and the ridge see; the two differ only under `standardize`.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from plmodels import accuracy, checks, matching, rules
from plmodels.aliases import Floats, Mask
from plmodels.errors import InputError
from plmodels.fields import PER_FEATURE, RULES, SETTINGS, Fields, parameters
from plmodels.losses import Kind, Loss, loss_type
from plmodels.penalties import PENALTIES, Penalty, penalty_type
from plmodels.rules import Row, Rules, Stated
from plmodels.sample import Sample, balanced, guess_loss, make_sample, median_deviation, moments
from plmodels.tabular.design import Design
from plmodels.tabular.encoding import Encoded, Encoding
from plmodels.tabular.table import has_text

_SCALARS = [setting for setting in SETTINGS.values() if setting.scalar]
# Changing only these, and no parameter of the loss, leaves the sample and the limits as they are.
_HEAVY = ("loss", "class_weight", "intercept", "standardize", "big_m")
_LIGHT = frozenset(setting.name for setting in _SCALARS).difference(_HEAVY)
# Where rounding could move an objective by more than this share, its scores are summed exactly.
_OBJECTIVE_ERROR = 2e-10
_TOO_LATE_TO_IMPUTE = "impute acts when the columns are encoded, so give the data frame again."


class OwnTerms(NamedTuple):
    """What a user's model makes of some coefficients, with the best values of its own variables."""

    loss: float | None = None  # None where the stock one applies
    penalty: float | None = None
    added: float | None = None
    natural: float = 1.0  # the size that the model's objective has when nothing in it cancels
    variables: Mapping[str, Any] = {}  # a value, or a dict of them by index
    slacks: Mapping[str, Any] = {}
    used: Mask | None = None  # features that are in, whatever their coefficients

    @property
    def changes_objective(self) -> bool:
        return (self.loss, self.penalty, self.added) != (None, None, None)


@lru_cache(maxsize=256)
def _instance(function: type, *values: Any) -> Any:
    """Equal losses and penalties are one object, so that what it derives is derived once."""
    return function(*values)


def _penalties_that(capability: str) -> list[str]:
    return [name for name in PENALTIES if getattr(penalty_type(name), capability)]


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Fields):
    """The data and everything that defines the optimum. docs/python.md describes each field.

    After construction `X` is a float matrix with one column for each feature, and every setting with a number
    for each row or feature is a full float vector. `X` is not copied when it already is one, so leave it
    unchanged.
    """

    def __post_init__(self) -> None:
        self._set(
            _memo={},
            _own_rows=None,
            _held_rows=(),
            _whole=(),
            _loss_guessed=False,
            _table=None,  # the columns with their gaps, if those were filled in
            _rows=matching.row_labels(X=self.X, y=self.y, weight=self.weight, offset=self.offset),
        )
        self._check_data()
        for setting in _SCALARS:
            if (value := getattr(self, setting.name)) is not setting.default:
                self.__dict__[setting.name] = setting.checked(value)
        if self.loss == SETTINGS["loss"].default:
            classes = penalty_type(self.penalty).needs_classes or self.class_weight is not None
            self._set(loss="poisson" if self.offset.any() else guess_loss(self.y[self.weight > 0], classes))
            self._set(_loss_guessed=True)
        if self.huber_delta is None and "huber_delta" in parameters(loss_type(self.loss)):
            self._set(huber_delta=median_deviation(self.sample.y, self.sample.share))
        self._check_combination()
        self.loss_function.check(self.sample.y)

    def _set(self, **values: Any) -> None:
        self.__dict__.update(values)

    def _features(self) -> tuple[Any, Sequence[str]]:
        """X and its names, with text encoded and, on request, missing values filled in."""
        X, own = self.X, matching.column_names(self.X)
        names = self.feature_names if len(self.feature_names) else own
        if own and sorted(own) == sorted(map(str, names)):
            X = matching.in_order(X, list(map(str, names)))
        self._set(impute=checks.flag("impute", self.impute))
        if isinstance(names, Encoded):
            if self.impute and not names.encoding.imputes:
                raise InputError(_TOO_LATE_TO_IMPUTE, "impute")
        elif not isinstance(X, Design) and (self.impute or has_text(X)):
            matching.refuse_repeats(X, own)
            X = Design.of(X, names, self.impute)
        if not isinstance(X, Design):
            return X, names
        table, encoding = X.table, X.encoding
        if encoding.imputes:
            encoding = encoding.with_medians(table, checks.weights(self.weight, len(table.numbers)))
            self._set(_table=table)
        return encoding.apply(table, encoding.features), encoding.feature_names

    def _check_data(self) -> None:
        X, names = self._features()
        X = checks.matrix(X, names)
        n, p = X.shape
        names = checks.names("feature_names", names, p, "x")
        self._set(
            X=X,
            y=checks.response(self.y, n),
            weight=checks.weights(self.weight, n),
            offset=checks.offsets(self.offset, n),
            feature_names=names,
            obs_names=checks.names("obs_names", self.obs_names, n, ""),
        )
        for name in PER_FEATURE:
            self.__dict__[name] = checks.per_feature(name, getattr(self, name), names, SETTINGS[name].filler)
        checks.nonnegative("penalty_factor", self.penalty_factor)
        checks.nonnegative("cost", self.cost)
        self._set(**rules.checked(self._stated_rules, names)._asdict())
        checks.ordered(self.lower, self.upper, names)

    def _made[Function: (Loss, Penalty)](self, function: type[Function]) -> Function:
        special = {"lam": self.lam or 0.0, "epsilon": self.counting_size}
        given = [special[name] if name in special else getattr(self, name) for name in parameters(function)]
        return _instance(
            function, *[tuple(each.tolist()) if type(each) is np.ndarray else each for each in given]
        )

    @cached_property
    def loss_function(self) -> Loss:
        loss = self._made(loss_type(self.loss))
        if (chosen := loss.for_classes(self.scores) if self.multiclass else loss) is None:
            raise InputError(f"The {self.loss} loss takes two classes; hinge and logistic take more.", "loss")
        return chosen

    @cached_property
    def penalty_function(self) -> Penalty:
        return self._made(penalty_type(self.penalty))

    def _check_combination(self) -> None:
        loss, penalty = self.loss_function, self.penalty_function
        if self.lam is not None and self.budget is not None:
            raise InputError("Give lambda or budget, not both.", "budget")
        if self.budget is not None and penalty.holds_lambda:
            message = f"The {self.penalty} penalty holds lambda inside it, so it has no budget form."
            raise InputError(f"{message} Give lambda.", "budget")
        if loss.link != "log" and self.offset.any():
            raise InputError(f"An offset goes with the poisson loss, not with {self.loss}.", "offset")
        if self.class_weight and not loss.labelled:
            raise InputError(
                f"class_weight needs classes, and the {self.loss} loss has none.", "class_weight"
            )
        if self.multiclass and not penalty.takes_classes:
            choices = ", ".join(_penalties_that("takes_classes"))
            raise InputError(f"With three or more classes the penalty is one of: {choices}.", "penalty")
        if penalty.needs_classes and not self.multiclass:
            raise InputError(
                f"The {self.penalty} penalty needs three or more classes. "
                "With one coefficient a feature, use l1, which is the same thing.",
                "penalty",
            )
        if self.adaptive and not penalty.linear:
            choices = " and ".join(_penalties_that("linear"))
            raise InputError(f"adaptive works with the {choices} penalties.", "adaptive")

    def __repr__(self) -> str:
        n, p = self.X.shape
        return f"Problem({n} × {p}, loss={self.loss!r}, penalty={self.penalty!r}, lam={self.lam})"

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. A data frame as `X` brings its names, which the limits follow."""
        if _LIGHT.issuperset(changes) and changes.keys().isdisjoint(parameters(type(self.loss_function))):
            twin = self._twin(**{name: SETTINGS[name].checked(value) for name, value in changes.items()})
            twin.__dict__.pop("penalty_function", None)
            if not changes.keys().isdisjoint(("max_features", "spending_cap")):
                twin.__dict__.pop("rules", None)
            twin._check_combination()
            return twin
        if self.impute and not changes.get("impute", True) and "X" not in changes:
            raise InputError(_TOO_LATE_TO_IMPUTE, "impute")
        design = None
        if (names := matching.column_names(changes.get("X"))) and "feature_names" not in changes:
            if (impute := changes.get("impute", self.impute)) or has_text(changes["X"]):
                design = Design.of(changes["X"], names, impute)
                names = list(design.encoding.feature_names)
            for name in set(PER_FEATURE) - changes.keys():
                changes[name] = matching.carried(name, getattr(self, name), self.feature_names, names)
            changes["feature_names"] = names
        rows: Any = self.__dict__["_rows"] if not changes.keys() >= {"X", "y"} else None
        for name in changes.keys() & {"X", "y", "weight", "offset"} if rows is not None else ():
            matching.row_labels(**{"the problem": rows.to_series(), name: changes[name]})
        if "X" in changes and not self.offset.any():  # the number of rows may change
            changes.setdefault("offset", None)
        if design is not None:  # only now, since the rows' labels come from the frame
            changes["X"] = design
        changed = dataclasses.replace(self, **changes)
        changed._set(_whole=self.__dict__["_whole"])
        if "loss" not in changes:
            changed._set(_loss_guessed=self.__dict__["_loss_guessed"])
        if "X" not in changes:
            changed._set(_held_rows=self.__dict__["_held_rows"])
        if changed.X is self.X and changed.feature_names is self.feature_names:
            changed._set(_table=self.__dict__["_table"])
        if rows is not None:
            changed._set(_rows=rows)
        return changed

    def preferring_logistic(self) -> Self:
        """With the logistic loss, if there are classes and nobody named a loss; otherwise itself."""
        if not self.__dict__["_loss_guessed"] or self.classes is None:
            return self
        return self.replace(loss="logistic")

    def at(self, lam: float) -> Self:
        """The penalised form at this λ. Quicker than `replace`, for paths."""
        shared = {"rules": self.rules} if self.ruled else {}
        twin = self._twin(lam=checks.number("lam", lam, "lambda", least=0), budget=None, **shared)
        if self.penalty_function.holds_lambda:
            twin._set(penalty_function=twin._made(type(self.penalty_function)))
        return twin

    def _twin(self, **changes: Any) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, **changes)
        return twin

    def subset(self, rows: Any = slice(None), columns: Any = slice(None)) -> Self:
        """The same problem on some rows and columns, each given as NumPy indexes them.

        Missing values are filled in anew, from those rows alone.
        """
        names = np.array(self.feature_names, dtype=object)[columns]
        X, encoding, table = self.X[rows][:, columns], self.encoding, self.__dict__["_table"]
        if table is not None:
            table = table.rows(rows)
            encoding = encoding.with_medians(table, self.weight[rows])
            X = encoding.refilled(X, names.tolist(), table)
        part = self.replace(
            **self._stated_rules.among(names)._asdict(),
            X=X,
            y=self.y[rows],
            weight=self.weight[rows],
            offset=self.offset[rows],
            obs_names=np.array(self.obs_names, dtype=object)[rows],
            feature_names=encoding.named(names),
            **{name: getattr(self, name)[columns] for name in PER_FEATURE},
        )
        part._set(_whole=self.__dict__["_whole"] or (self.obs_names, self.feature_names), _table=table)
        return part

    def filled(self, whole: Problem, rows: Any) -> Floats:
        """`whole.X[rows]` as new rows for this `subset` of it: with its own medians in the gaps."""
        if (table := whole.__dict__["_table"]) is None:
            return whole.X[rows]
        return self.encoding.refilled(whole.X[rows], whole.feature_names, table.rows(rows))

    @property
    def encoding(self) -> Encoding:
        """How the features are made from the columns that were given."""
        names = self.feature_names
        return names.encoding if isinstance(names, Encoded) else Encoding.plain(names)

    @property
    def left_out(self) -> dict[str, set[str]]:
        """The members of OBS and FEATURES that `subset` removed, and that a user's data may still mention."""
        pairs = zip(
            ("OBS", "FEATURES"), self.__dict__["_whole"], (self.obs_names, self.feature_names), strict=False
        )
        return {name: set(before).difference(now) for name, before, now in pairs}

    def adapted(self, sizes: Floats) -> Self:
        """What `adaptive` stands for, given each feature's size in the first fit."""
        result = self.replace(adaptive=False, penalty_factor=self.penalty_factor / sizes)
        result._set(_as_given={"adaptive": True, "penalty_factor": self.penalty_factor})
        return result

    def settings(self) -> dict[str, Any]:
        """Every setting, as the user gave it before any first fit."""
        return {name: getattr(self, name) for name in SETTINGS} | self.__dict__.get("_as_given", {})

    @cached_property
    def sample(self) -> Sample:
        labelled = loss_type(self.loss).labelled
        weight = self.acting_weight
        return make_sample(self.X, self.y, weight, self.offset, labelled, self.standardize, self.intercept)

    @property
    def acting_weight(self) -> Floats:
        """`weight`, after `class_weight`."""
        return balanced(self.y, self.weight) if self.class_weight else self.weight

    @property
    def targets(self) -> Floats:
        """What each row's error is measured from, in terms of b + x·w."""
        if "targets" not in self.memo:
            self.memo["targets"] = self.loss_function.targets(self.sample.y) - self.sample.offset
        return self.memo["targets"]

    @property
    def constant_score(self) -> float:
        """A good intercept for a fit with no features."""
        sample, fitted = self.sample, self.intercept and not self.multiclass
        return self.loss_function.constant(sample.y, sample.share, sample.offset) if fitted else 0.0

    @property
    def in_response_units(self) -> bool:
        """Whether the scores are; margins, log odds and log counts have no unit."""
        return not (self.loss_function.labelled or self.loss_function.link)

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
        return self.max_features is None and not self.ruled and self.penalty_function.convex

    @property
    def cap(self) -> int:
        """The most features that may be nonzero. Among other rules, `max_features` is one of their rows."""
        p = self.X.shape[1]
        return p if self.max_features is None or self.ruled else min(self.max_features, p)

    @property
    def _stated_rules(self) -> Stated:
        return Stated(self.groups, self.at_most_one, self.needs, self.include)

    @property
    def ruled(self) -> bool:
        """Whether anything speaks of features being in. They are then counted exactly."""
        named = self.groups or self.at_most_one or self.needs or self.include or self.__dict__["_held_rows"]
        return bool(named) or self.spending_cap is not None or self.__dict__["_own_rows"] is not None

    @property
    def counting_size(self) -> float:
        """ε as it acts."""
        return 0.0 if self.ruled else self.epsilon

    @cached_property
    def rules(self) -> Rules:
        names, own = self.feature_names, self.__dict__["_own_rows"] or ()
        place = {name: j for j, name in enumerate(names)}
        held = self.__dict__["_held_rows"]
        rows = [*self._stated_rules.rows(place), *own, *held]
        rows += rules.bound_rows(names, self.lower, self.upper)
        if self.spending_cap is not None:
            rows.append(rules.spending_row(self.cost, self.spending_cap))
        groups = {key: [place[name] for name in members] for key, members in (self.groups or {}).items()}
        open = bool(own) or any(sum(row.weights) < -1 for row in held)
        return Rules(len(names), groups, rows, self.max_features, open)

    @property
    def group_of(self) -> np.ndarray:
        """Each feature's group. A feature that is in no GROUP is a group of its own."""
        return self.rules.group_of if self.groups else np.arange(self.X.shape[1])

    @property
    def group_count(self) -> int:
        return self.rules.group_count if self.groups else self.X.shape[1]

    def with_rows(self, rows: Sequence[Row] | None) -> Self:
        """With a user's constraints on `used` among its rules. None means that no model speaks of `used`."""
        return self if rows is self.__dict__["_own_rows"] else self._with_other_rules(_own_rows=rows)

    def held_to(self, rows: Sequence[Row]) -> Self:
        """With further rules, for a search over some of the subsets."""
        return self._with_other_rules(_held_rows=(*self.__dict__["_held_rows"], *rows)) if rows else self

    def _with_other_rules(self, **rows: Any) -> Self:
        twin = self._twin(**rows)
        for name in ("rules", "penalty_function"):
            twin.__dict__.pop(name, None)
        return twin

    def without_rules(self) -> Self:
        return self.replace(**dict.fromkeys(RULES)) if self.ruled else self

    def members(self, coef: Floats, own: OwnTerms | None = None) -> Mask:
        """The features that are in: those with a coefficient, and all that the rules bring in with them."""
        inside = rules.nonzero_features(coef)
        if own is not None and own.used is not None:
            inside |= own.used
        return self.rules.closure(inside) if self.ruled else inside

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

    @property
    def loss_slopes(self) -> tuple[Floats, Floats]:
        """(up, down): a kinked loss costs up·e for e > 0 and down·e for e < 0, where e = score − target.

        With several classes there is one entry for each (class, row), and every target is −1.
        """
        kinked: Any = self.loss_function
        up, down = kinked.slopes(self.sample.y)
        return (self.sample.share * up).ravel(), (self.sample.share * down).ravel()

    def row_losses(self, errors: Floats) -> Floats:
        return self.loss_function.values(self.sample.y, errors)

    def exact_errors(self, coef: Floats, intercept: float | Floats, whole: bool = True) -> Floats:
        """Each score less its target, right to the last digit or, if not `whole`, to that of its terms."""
        used = np.atleast_2d(coef).any(axis=0)
        X = self.sample.X if used.all() else self.sample.X[:, used]
        pairs = zip(np.atleast_2d(coef)[:, used], np.atleast_1d(intercept), strict=True)
        errors = [accuracy.errors(X, w, b, self.targets, whole) for w, b in pairs]
        return errors[0] if coef.ndim == 1 else np.column_stack(errors)

    def loss_error(self, coef: Floats, intercept: Any, loss: float, sizes: Floats | None = None) -> float:
        """The most that rounding in the scores can change the mean loss, for columns of these sizes."""
        size = np.abs(coef).dot(self.column_sizes if sizes is None else sizes) + abs(intercept)
        terms = np.count_nonzero(coef) + 2
        noise = terms * accuracy.UNIT_ROUNDOFF * float(size.sum() if coef.ndim == 2 else size)
        return self.loss_function.drift(noise, loss, self.sample.y)

    def evaluate(
        self, coef: Floats, intercept: float | Floats, own: OwnTerms | None = None
    ) -> tuple[float, float, float]:
        """(objective, mean loss, Σ factor × penalty) of coefficients in the user's units, to nine digits."""
        sample, function = self.sample, self.penalty_function
        used = (np.abs(coef).sum(axis=0) if coef.ndim == 2 else coef).nonzero()[0]
        sparse = 8 * len(used) < coef.shape[-1]  # otherwise picking the columns costs more than it saves
        scores = (sample.X[:, used] @ coef[..., used].T if sparse else sample.X @ coef.T) + intercept
        loss = float(sample.share.dot(self.row_losses((scores.T - self.targets).T)))
        w = (coef * sample.scale if self.standardize else coef).take(used, -1)
        penalty = float(self.penalty_factor[used].dot(function.values(function.magnitudes(w))))
        if function.jump and self.ruled:
            idle = self.members(coef, own)
            idle[used] = False
            penalty += function.jump * float(self.penalty_factor @ idle)
        if own and own.penalty is not None:
            penalty = own.penalty
        multiplier = 1.0 if function.holds_lambda else self.lam or 0.0
        rest = multiplier * penalty + (self.ridge * float(np.vdot(w, w)) if self.ridge else 0.0)
        if own and own.added:
            rest += own.added
        if own and own.loss is not None:
            loss = own.loss
        elif (
            (allowed := _OBJECTIVE_ERROR * (loss + rest))
            < (error := self.loss_error(coef, intercept, loss))
            < np.inf
        ):
            whole = 2 * error / (len(used) + 2) > allowed  # even one rounding of each term would tell
            loss = float(sample.share @ self.row_losses(self.exact_errors(coef, intercept, whole)))
        return loss + rest, loss, penalty

    @property
    def memo(self) -> dict[Any, Any]:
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

    @cached_property
    def response_scale(self) -> float:
        """The natural size of an error."""
        if not self.in_response_units:
            return 1.0
        if self.loss_function.kind is Kind.SMOOTH:
            return float(self.sample.share @ np.abs(self.targets - self.constant_score)) or 1.0
        return self.loss_scale ** (1 / self.loss_function.degree)

    @cached_property
    def loss_scale(self) -> float:
        """The loss of a constant prediction: the natural size of an objective."""
        sample = self.sample
        if sample.classes is not None:
            return 1.0
        return float(sample.share @ self.row_losses(self.constant_score - self.targets)) or 1.0
