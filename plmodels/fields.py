"""The fields of a `Problem`, each described once.

The checks, the .dat schema, the command's options, a saved model's settings and the estimators' parameters
are all made from these descriptions.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

from plmodels import checks
from plmodels.errors import choose
from plmodels.losses import LOSSES
from plmodels.penalties import PENALTIES


class Form(Enum):
    WORD = "one of some names"
    FLAG = "true or false"
    NUMBER = "a number"
    COUNT = "a whole number"
    SEQUENCE = "a few numbers, none negative"
    PER_ROW = "a number for each row"
    PER_FEATURE = "a number for each feature"
    FEATURES = "some features"
    PAIRS = "pairs of features"
    SETS = "named sets of features"


class Setting(NamedTuple):
    name: str
    default: Any
    form: Form
    meaning: str
    spelling: str  # in a .dat file
    choices: tuple[str, ...]
    limits: dict[str, float]  # as `checks.number` takes them
    filler: float  # of a vector's entries that are left out

    @property
    def vector(self) -> bool:
        return self.form in (Form.PER_ROW, Form.PER_FEATURE)

    @property
    def names_features(self) -> bool:
        return self.form in (Form.FEATURES, Form.PAIRS, Form.SETS)

    @property
    def scalar(self) -> bool:
        """Whether it says nothing of single rows or features."""
        return not (self.vector or self.names_features)

    @property
    def word(self) -> str:
        """Its name in options and saved models, where lambda is no keyword."""
        return "lambda" if self.name == "lam" else self.name

    def checked(self, value: Any) -> Any:
        """A clean value, for a scalar setting."""
        if value is None and self.default is None:
            return None
        if self.form is Form.NUMBER:
            return checks.number(self.name, value, self.spelling, **self.limits)
        if self.form is Form.WORD:
            return choose(self.name, value, dict.fromkeys(filter(None, (self.default, *self.choices))))
        check = {Form.FLAG: checks.flag, Form.COUNT: checks.count, Form.SEQUENCE: checks.sequence}[self.form]
        return check(self.name, value)


def _setting(
    default: Any,
    form: Form,
    meaning: str,
    *,
    spelling: str | None = None,
    choices: tuple[str, ...] = (),
    filler: float = math.nan,
    **limits: float,
) -> Any:
    described = {"form": form, "meaning": meaning, "spelling": spelling, "choices": choices}
    return field(default=default, metadata={**described, "limits": limits, "filler": filler})


def _number(default: float | None, meaning: str, **more: Any) -> Any:
    return _setting(default, Form.NUMBER, meaning, **more)


@dataclass(frozen=True, eq=False, repr=False)
class Fields:
    X: Any
    y: Any
    loss: str = _setting("auto", Form.WORD, "The loss; auto goes by the response.", choices=LOSSES)
    penalty: str = _setting("l0l1", Form.WORD, "The penalty.", choices=PENALTIES)
    lam: float | None = _number(None, "The weight of the penalty.", spelling="lambda", least=0)
    gamma: float = _number(0.01, "The L1 share of l0l1, from 0 to 1.", least=0, most=1)
    epsilon: float = _number(0.01, "The size at which a coefficient counts in full.", least=0)
    _: KW_ONLY
    budget: float | None = _number(None, "A cap on the penalty, in place of lambda.", least=0)
    big_m: float | None = _number(None, "A bound on the size of every coefficient.", spelling="M", above=0)
    max_features: int | None = _setting(None, Form.COUNT, "At most this many nonzero coefficients.")
    ridge: float = _number(0.0, "Add this times the sum of squared coefficients.", least=0)
    intercept: bool = _setting(True, Form.FLAG, "Fit an unpenalised intercept.")
    standardize: bool = _setting(False, Form.FLAG, "Penalise the columns at unit variance.")
    quantile: float = _number(0.5, "The level of the quantile loss.", above=0, below=1)
    huber_delta: float | None = _number(
        None, "Where the huber loss turns straight; by default the response's median deviation.", above=0
    )
    class_weight: str | None = _setting(
        None, Form.WORD, "Give every class the same total weight.", choices=("balanced",)
    )
    scad_a: float = _number(3.7, "SCAD's a, above 2.", above=2)
    mcp_a: float = _number(3.0, "MCP's a, above 0.", above=0)
    lq_q: float = _number(0.5, "The power of the lq penalty, between 0 and 1.", above=0, below=1)
    breakpoints: Any = _setting(None, Form.SEQUENCE, "Where the piecewise penalty bends.")
    slopes: Any = _setting(None, Form.SEQUENCE, "Its slopes: one more than breakpoints.")
    adaptive: bool = _setting(False, Form.FLAG, "Take penalty factors from a first L2 fit.")
    pilot_lambda: float = _number(0.01, "The lambda of that fit.", above=0)
    groups: Any = _setting(None, Form.SETS, "Each is all in or all out.", spelling="GROUP")
    at_most_one: Any = _setting(None, Form.SETS, "At most one of each is in.", spelling="AT_MOST_ONE")
    needs: Any = _setting(None, Form.PAIRS, "The first is in only with the second.", spelling="NEEDS")
    include: Any = _setting(None, Form.FEATURES, "These are always in.", spelling="INCLUDE")
    cost: Any = _setting(None, Form.PER_FEATURE, "What a feature spends by being in.", filler=0.0)
    spending_cap: float | None = _number(None, "The most that the features' costs may come to.", least=0)
    weight: Any = _setting(None, Form.PER_ROW, "Each row's weight in the mean loss.", filler=1.0)
    offset: Any = _setting(None, Form.PER_ROW, "Added to each score under the poisson loss.", filler=0.0)
    penalty_factor: Any = _setting(None, Form.PER_FEATURE, "Multiplies a feature's penalty.", filler=1.0)
    lower: Any = _setting(None, Form.PER_FEATURE, "A coefficient's least value.", filler=-math.inf)
    upper: Any = _setting(None, Form.PER_FEATURE, "A coefficient's greatest value.", filler=math.inf)
    impute: bool = False  # no setting: it says how X is read, and a .dat file has no missing values
    feature_names: Sequence[str] = ()
    obs_names: Sequence[str] = ()
    # Sets and parameters for a user's own model, by name: a set is a list of members, a scalar is its
    # value, and an indexed parameter is a dict. Members of OBS and FEATURES are their names, as text.
    extra: Mapping[str, Any] = field(default_factory=dict)


SETTINGS = {
    each.name: Setting(each.name, each.default, **{**facts, "spelling": facts["spelling"] or each.name})
    for each in dataclasses.fields(Fields)
    if (facts := each.metadata)
}
RULES = ("groups", "at_most_one", "needs", "include", "cost", "spending_cap")
# These play no part where sizes take the place of the penalty.
OF_THE_PENALTY = (
    *("penalty", "gamma", "epsilon", "scad_a", "mcp_a", "lq_q"),
    *("breakpoints", "slopes", "adaptive", "pilot_lambda"),
)
PER_FEATURE = tuple(name for name, setting in SETTINGS.items() if setting.form is Form.PER_FEATURE)


@cache
def parameters(function: type) -> tuple[str, ...]:
    """The settings that a kind of loss or penalty is made from, in order."""
    return tuple(each.name for each in dataclasses.fields(function))
