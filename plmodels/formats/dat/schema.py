"""The sets and parameters that a .dat file may give."""

from dataclasses import dataclass
from typing import Any, Literal

from plmodels.fields import RULES, SETTINGS, Form, Setting


@dataclass(frozen=True)
class Declaration:
    """The shape of one set or parameter. A data section cannot be parsed without it.

    `index` has one entry for each subscript, and a set's `within` one for each component of a member. An
    entry names the one-dimensional set that the value must belong to, or is None if any value will do.
    """

    name: str
    kind: Literal["set", "param"]
    index: tuple[str | None, ...] = ()
    within: tuple[str | None, ...] = (None,)
    symbolic: bool = False  # the parameter's values may be text
    required: bool = False  # the file must give it, and a parameter in full
    keeps_default: bool = False  # a default stays one, in a `Defaulted`: only the model knows the whole index


class Defaulted(dict[Any, Any]):
    """A parameter's values, and the one that every other member has."""

    def __init__(self, values: Any, default: Any) -> None:
        super().__init__(values)
        self.default = default

    def __missing__(self, _: Any) -> Any:
        return self.default


# Each setting, by its name in a file.
PARAMETERS = {setting.spelling: setting for setting in SETTINGS.values()}
_INDEX: dict[Form, tuple[str | None, ...]] = {
    Form.PER_ROW: ("OBS",),
    Form.PER_FEATURE: ("FEATURES",),
    Form.SEQUENCE: (None,),
}

_SETS: dict[Form, tuple[Any, Any]] = {  # (index, within)
    Form.FEATURES: ((), ("FEATURES",)),
    Form.PAIRS: ((), ("FEATURES", "FEATURES")),
    Form.SETS: ((None,), ("FEATURES",)),
}
# A user's model may declare these for itself, and the data of that name is then the model's.
YIELDING = frozenset(SETTINGS[name].spelling for name in (*RULES, "offset", "class_weight", "huber_delta"))
KEPT = PARAMETERS.keys() - YIELDING


def _declaration(setting: Setting) -> Declaration:
    if setting.names_features:
        return Declaration(setting.spelling, "set", *_SETS[setting.form])
    symbolic = setting.form in (Form.WORD, Form.FLAG)
    return Declaration(setting.spelling, "param", _INDEX.get(setting.form, ()), symbolic=symbolic)


STOCK = (
    Declaration("OBS", "set"),
    Declaration("FEATURES", "set"),
    Declaration("x", "param", ("OBS", "FEATURES"), required=True),
    Declaration("y", "param", ("OBS",), symbolic=True, required=True),
    *map(_declaration, PARAMETERS.values()),
)
OFFSET = Declaration(
    "offset", "param", ("OBS",), required=True
)  # of rows that a model with one is applied to
ALWAYS_STOCK = tuple(each for each in STOCK if each.name not in YIELDING)


def field_of(name: str) -> str:
    """The `Problem` field that a parameter fills."""
    return PARAMETERS[name].name if name in PARAMETERS else {"x": "X"}.get(name, name)
