"""A .dat file as the fields of a `Problem`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import InputError
from plmodels.fields import Form
from plmodels.formats.dat import schema
from plmodels.formats.dat.schema import Declaration
from plmodels.formats.dat.tokens import QUOTE, Tokens
from plmodels.formats.dat.values import ABSENT, DataSection
from plmodels.formats.text import read_text
from plmodels.formats.values import is_missing, mostly_numbers, narrowed, to_numbers, twin_labels

_TRUTHS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


class DatFile:
    def __init__(self, path: Path, declarations: Iterable[Declaration] = (), data_only: bool = False) -> None:
        """With `data_only`, y may be absent and the sets and parameters of a template are passed over."""
        stock = {each.name: each for each in schema.STOCK}
        if data_only:
            stock["y"] = replace(stock["y"], required=False)
        self._added = [each for each in declarations if each.name not in stock]
        tokens = Tokens(read_text(path), str(path))
        self._data = DataSection(tokens, [*stock.values(), *self._added], skip_unknown=data_only)

    def names(self, name: str) -> list[str]:
        domain = self._data.domain(name)
        if domain is None or not domain.members:
            raise self._data.error("x", f"{name} is empty.")
        return domain.members

    def array(self, name: str) -> Floats:
        positions, index = self._data.grid(name)
        filler = schema.PARAMETERS[name].filler if name in schema.PARAMETERS else np.nan
        values = self._data.numbers(name, positions, finite=not np.isinf(filler))
        return np.append(values, filler)[index]  # ABSENT picks the last

    def response(self) -> np.ndarray | None:
        if "y" not in self._data.given:
            return None
        positions, index = self._data.grid("y")
        if (index == ABSENT).any():
            return None
        tokens = self._data.tokens
        words = [tokens.words[position] for position in positions.tolist()]
        numbers = to_numbers(words)
        text = np.isnan(numbers)
        if not text.any():
            return narrowed(self._data.numbers("y", positions))[index]
        labels = [word for word, is_text in zip(words, text, strict=True) if is_text]
        for word in filter(is_missing, labels):
            message = f"y has the missing value {word!r}. Remove that row, or quote it if it is a label."
            raise tokens.error(positions[words.index(word)], message)
        if mostly_numbers(numbers[~text], labels):
            position = positions[text.argmax()]
            message = (
                f"y holds numbers, but also {tokens.shown(position)}. If all are labels, quote them all."
            )
            raise tokens.error(position, message)
        if twins := twin_labels(word for word in labels if not word.startswith(QUOTE)):
            message = (
                f"y has both {twins[0]!r} and {twins[1]!r}. Spell them alike, or quote them if they differ."
            )
            raise tokens.error(positions[words.index(twins[1])], message)
        return np.array([word.removeprefix(QUOTE) for word in words])[index]

    def _setting(self, name: str) -> Any:
        if (setting := schema.PARAMETERS[name]).vector:
            return self.array(name)
        value = self._data.value(name)
        if setting.form is Form.FLAG:
            if str(value).lower() not in _TRUTHS:
                raise self._data.error(name, f"{name} must be 1 or 0, not {value!r}.")
            return _TRUTHS[str(value).lower()]
        if setting.form is Form.SEQUENCE:
            if value.keys() != set(range(1, len(value) + 1)):
                raise self._data.error(
                    name, f"Number the {name} from 1, as in 'param {name} := 1 0.5  2 3;'."
                )
            return [value[k] for k in sorted(value)]
        return value

    def fields(self) -> dict[str, Any]:
        """Every `Problem` field that the file gives."""
        given = self._data.given
        settings = [name for name in schema.PARAMETERS if name in given]
        return {
            "obs_names": self.names("OBS"),
            "feature_names": self.names("FEATURES"),
            "X": self.array("x"),
            "y": self.response(),
            **{schema.field_of(name): self._setting(name) for name in settings},
            "extra": {each.name: self._data.value(each.name) for each in self._added if each.name in given},
        }

    def locate(self, error: InputError) -> InputError:
        """Add the line of the statement behind a `Problem`'s complaint."""
        for name in self._data.given:
            if schema.field_of(name) == error.setting:
                return self._data.error(name, str(error))
        return InputError(f"{self._data.tokens.source}: {error}")
