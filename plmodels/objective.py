"""Minimise over w and b:  mean loss(y, b + x·w) + λ Σ factorⱼ penalty(wⱼ) + ridge ‖w‖².

Coefficients come in two units. `coef` is in the user's. `w = coef * sample.scale` is what the penalty,
ε, M and the ridge see; the two differ only under `standardize`.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from plmodels import accuracy, rules
from plmodels.aliases import Floats, Mask
from plmodels.errors import InputError
from plmodels.fields import Fields, parameters
from plmodels.losses import Kind, Loss, loss_type
from plmodels.penalties import Penalty, penalty_type
from plmodels.rules import Rules, Stated
from plmodels.sample import Sample, balanced, make_sample, moments

# Where rounding could move an objective by more than this share, its scores are summed exactly.
_OBJECTIVE_ERROR = 2e-10


def _remembered[Value](derive: Callable[[Any], Value]) -> Value:
    """A property that depends on the data and the loss alone, so that all the λ of a path share it."""

    def get(self: Objective) -> Value:
        if (name := derive.__name__) not in (memo := self.__dict__["_memo"]):
            memo[name] = derive(self)
        return memo[name]

    return property(get, doc=derive.__doc__)  # type: ignore[return-value]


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


class Objective(Fields):
    """What checked fields mean: the sample, the loss, the penalty, the rules, and the value of a fit."""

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

    @cached_property
    def sample(self) -> Sample:
        labelled = loss_type(self.loss).labelled
        weight = self.acting_weight
        return make_sample(self.X, self.y, weight, self.offset, labelled, self.standardize, self.intercept)

    @property
    def sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def acting_weight(self) -> Floats:
        """`weight`, after `class_weight`."""
        return balanced(self.y, self.weight) if self.class_weight else self.weight

    @_remembered
    def targets(self) -> Floats:
        """What each row's error is measured from, in terms of b + x·w."""
        return self.loss_function.targets(self.sample.y) - self.sample.offset

    @_remembered
    def constant_score(self) -> float:
        """A good intercept for a fit with no features."""
        sample, fitted = self.sample, self.intercept and not self.multiclass
        return self.loss_function.constant(sample.y, sample.share, sample.offset) if fitted else 0.0

    @_remembered
    def may_separate(self) -> bool:
        """Whether some row's loss falls for ever."""
        return bool(self.loss_function.escapes(self.sample.y).any())

    @property
    def in_response_units(self) -> bool:
        """Whether the scores are; margins, log odds and log counts have no unit."""
        return not (self.loss_function.labelled or self.loss_function.link)

    @property
    def classes(self) -> np.ndarray | None:
        """The sorted labels, or None in regression. Of two, the last is +1."""
        return self.sample.classes

    @cached_property
    def multiclass(self) -> bool:
        return self.scores > 1

    @cached_property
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

    @_remembered
    def _longest_row(self) -> float:
        """The most terms that a score can have."""
        X: Any = self.X
        return int(np.bincount(X.indices).max(initial=0)) if self.sparse else X.shape[1]

    def loss_error(self, coef: Floats, intercept: Any, loss: float, sizes: Floats | None = None) -> float:
        """The most that rounding in the scores can change the mean loss, for columns of these sizes."""
        size = np.abs(coef).dot(self.column_sizes if sizes is None else sizes) + abs(intercept)
        terms = min(int(np.count_nonzero(coef)), self._longest_row) + 2
        noise = terms * accuracy.UNIT_ROUNDOFF * float(size.sum() if coef.ndim == 2 else size)
        return self.loss_function.drift(noise, loss, self.sample.y)

    def _priced(self, coef: Floats, intercept: Any) -> tuple[np.ndarray, Floats, float, float, float]:
        """(the features in use, their w, the mean loss, their penalty, the loss's rounding error)

        The latest is kept, as a path under a kinked loss has the same fit at one λ after another.
        """
        sample, function = self.sample, self.penalty_function
        key = coef.tobytes(), np.asarray(intercept, float).tobytes(), coef.dtype
        if (latest := self.memo.get("priced")) and latest[0] == key and latest[1] is function:
            return latest[2]
        used = (np.abs(coef).sum(axis=0) if coef.ndim == 2 else coef).nonzero()[0]
        few = 8 * len(used) < coef.shape[-1]  # otherwise picking the columns costs more than it saves
        scores = (sample.X[:, used] @ coef[..., used].T if few else sample.X.dot(coef.T)) + intercept
        loss = float(sample.share.dot(self.row_losses((scores.T - self.targets).T)))
        w = (coef * sample.scale if self.standardize else coef).take(used, -1)
        penalty = float(self.penalty_factor[used].dot(function.values(function.magnitudes(w))))
        result = used, w, loss, penalty, self.loss_error(coef, intercept, loss)
        self.memo["priced"] = key, function, result
        return result

    def evaluate(
        self, coef: Floats, intercept: float | Floats, own: OwnTerms | None = None
    ) -> tuple[float, float, float]:
        """(objective, mean loss, Σ factor × penalty) of coefficients in the user's units, to nine digits."""
        sample, function = self.sample, self.penalty_function
        used, w, loss, penalty, error = self._priced(coef, intercept)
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
        elif (allowed := _OBJECTIVE_ERROR * (loss + rest)) < error < np.inf:
            whole = 2 * error / (len(used) + 2) > allowed  # even one rounding of each term would tell
            loss = float(sample.share @ self.row_losses(self.exact_errors(coef, intercept, whole)))
        return loss + rest, loss, penalty

    @property
    def memo(self) -> dict[Any, Any]:
        """Results that depend on the data and the loss alone, shared by the copies that keep those."""
        return self.__dict__["_memo"]

    @_remembered
    def unit_scaling(self) -> tuple[Floats, Floats]:
        """(mean, spread) that give every column size one. Without an intercept nothing is centred."""
        sample = self.sample
        if self.standardize and self.intercept:
            return sample.center, sample.scale
        mean, spread = moments(sample.X, sample.share)
        if not self.intercept:
            mean, spread = np.zeros(len(mean)), np.hypot(mean, spread)
        return mean, np.where(spread > 0, spread, 1.0)

    @_remembered
    def column_sizes(self) -> Floats:
        """At least each column's root mean square."""
        return np.hypot(*self.unit_scaling)

    @_remembered
    def response_scale(self) -> float:
        """The natural size of an error."""
        if not self.in_response_units:
            return 1.0
        if self.loss_function.kind is Kind.SMOOTH:
            return float(self.sample.share @ np.abs(self.targets - self.constant_score)) or 1.0
        return self.loss_scale ** (1 / self.loss_function.degree)

    @_remembered
    def loss_scale(self) -> float:
        """The loss of a constant prediction: the natural size of an objective."""
        sample = self.sample
        if sample.classes is not None:
            return 1.0
        return float(sample.share @ self.row_losses(self.constant_score - self.targets)) or 1.0
