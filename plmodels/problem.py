"""The checks on what a user gives, and changed copies. `objective.py` says what the fields mean."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plmodels import checks, matching, rules
from plmodels.aliases import Floats
from plmodels.errors import InputError
from plmodels.fields import PER_FEATURE, RULES, SETTINGS, parameters
from plmodels.losses import loss_type
from plmodels.matrices import dense
from plmodels.objective import Objective
from plmodels.penalties import PENALTIES, penalty_type
from plmodels.rules import Row
from plmodels.sample import guess_loss, median_deviation
from plmodels.tabular.design import Design
from plmodels.tabular.encoding import Encoded, Encoding
from plmodels.tabular.limits import MAX_CELLS
from plmodels.tabular.table import has_text

_SCALARS = [setting for setting in SETTINGS.values() if setting.scalar]
# Changing only these, and no parameter of the loss, leaves the sample and the limits as they are.
_HEAVY = ("loss", "class_weight", "intercept", "standardize", "big_m")
_LIGHT = frozenset(setting.name for setting in _SCALARS).difference(_HEAVY)
# What `memo` holds that no column has a part in.
_OF_THE_RESPONSE = {
    "targets",
    "constant_score",
    "constant_loss",
    "loss_scale",
    "response_scale",
    "may_separate",
}
_TOO_LATE_TO_IMPUTE = "impute acts when the columns are encoded, so give the data frame again."


def _penalties_that(capability: str) -> list[str]:
    return [name for name in PENALTIES if getattr(penalty_type(name), capability)]


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Objective):
    """The data and everything that defines the optimum. docs/python.md describes each field.

    After construction `X` is a float matrix with one column for each feature, and every setting with a number
    for each row or feature is a full float vector. `X` is not copied when it already is one, so leave it
    unchanged. A large sparse matrix stays sparse, as a `csc_array`.
    """

    provisional = False  # its factors come from a first fit that was cut short, so nothing can be proved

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

    def narrowed(self, columns: NDArray[np.intp], **per_feature: Floats) -> Self:
        """A problem with no rules, on some of its columns: far quicker than `subset`."""
        sample, X = self.sample, self.X[:, columns]
        own = X if sample.X is self.X else sample.X[:, columns]
        twin = self._twin(
            X=X,
            sample=sample._replace(X=own, center=sample.center[columns], scale=sample.scale[columns]),
            feature_names=tuple(map(self.feature_names.__getitem__, columns.tolist())),
            _memo={name: self.memo[name] for name in _OF_THE_RESPONSE & self.memo.keys()},
            _table=None,
            **{name: getattr(self, name)[columns] for name in PER_FEATURE} | per_feature,
        )
        for name in ("rules", "box", "bounded"):
            twin.__dict__.pop(name, None)
        return twin

    def densified(self) -> Self:
        """With a dense `X`, which the copies that share `memo` share too."""
        if not self.sparse:
            return self
        if "dense" not in self.memo:
            if (cells := math.prod(self.X.shape)) > MAX_CELLS:
                raise InputError(
                    f"This needs a dense table of {cells:,} cells, and the limit is {MAX_CELLS:,}. "
                    "A sparse one stays so with --penalty l1 or l2, or with --method local."
                )
            X = dense(self.X)
            sample = self.sample._replace(X=X if self.sample.X is self.X else dense(self.sample.X))
            self.memo["dense"] = {"X": X, "sample": sample, "_memo": {}}
        return self._twin(**self.memo["dense"])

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

    def adapted(self, sizes: Floats, provisional: bool = False) -> Self:
        """What `adaptive` stands for, given each feature's size in the first fit, finished or not."""
        result = self.replace(adaptive=False, penalty_factor=self.penalty_factor / sizes)
        result._set(_as_given={"adaptive": True, "penalty_factor": self.penalty_factor})
        result._set(provisional=provisional)
        return result

    def settings(self) -> dict[str, Any]:
        """Every setting, as the user gave it before any first fit."""
        return {name: getattr(self, name) for name in SETTINGS} | self.__dict__.get("_as_given", {})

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
