"""The sets and parameters that a .dat file may give."""

from dataclasses import dataclass
from typing import Any, Literal

from plmodels.fields import SETTINGS, Form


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

STOCK = (
    Declaration("OBS", "set"),
    Declaration("FEATURES", "set"),
    Declaration("x", "param", ("OBS", "FEATURES"), required=True),
    Declaration("y", "param", ("OBS",), symbolic=True, required=True),
    *(
        Declaration(
            name, "param", _INDEX.get(setting.form, ()), symbolic=setting.form in (Form.WORD, Form.FLAG)
        )
        for name, setting in PARAMETERS.items()
    ),
)


def field_of(name: str) -> str:
    """The `Problem` field that a parameter fills."""
    return PARAMETERS[name].name if name in PARAMETERS else {"x": "X"}.get(name, name)
