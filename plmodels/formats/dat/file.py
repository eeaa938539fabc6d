""".dat files, and --set, as the fields of a `Problem`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import InputError
from plmodels.fields import Form
from plmodels.formats.dat import schema
from plmodels.formats.dat.schema import Declaration
from plmodels.formats.dat.tokens import QUOTE, Text, Tokens
from plmodels.formats.dat.values import ABSENT, DataSection
from plmodels.formats.dat.writer import quoted
from plmodels.formats.kinds import is_plain_table
from plmodels.formats.text import read_text
from plmodels.tabular.values import missing_among, mostly_numbers, narrowed, to_numbers, twin_labels

_TRUTHS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_ASSIGNMENT = re.compile(r"\s*(\w+)\s*(?:\[(.+)\])?\s*:?=(.*)", re.DOTALL)


def dat_text(path: Path, encoding: str | None = None) -> Text:
    text = read_text(path, encoding)
    if is_plain_table(text):
        raise InputError(
            f"{path}, line 1: This looks like a table, with no 'param' or 'set' statement. To read it as "
            "one, name what stands between its cells, as in --separator space, or rename it to .txt."
        )
    return Text(str(path), text)


def gives_features(path: Path, encoding: str | None) -> bool:
    """Whether a .dat file holds x, and so is a data set of its own."""
    declared = [replace(each, required=False) for each in schema.ALWAYS_STOCK]
    return "x" in DataSection(Tokens([dat_text(path, encoding)]), declared, skip_unknown=True).given


def _assigned(assignment: str, declared: Mapping[str, Declaration]) -> Text:
    """NAME=VALUE or NAME[MEMBER]=VALUE, as a statement. The shell has eaten any quotes, so none is needed."""
    if not (match := _ASSIGNMENT.fullmatch(assignment)):
        raise InputError(f"--set takes NAME=VALUE or NAME[MEMBER]=VALUE, not {assignment!r}.")
    name, members, value = match.groups()
    declaration = declared.get(name, Declaration(name, "param"))
    if members and not members.lstrip().startswith(("'", '"')):
        members = ", ".join(quoted(each.strip()) for each in members.split(",", len(declaration.index) - 1))
    subscripts = f"[{members}]" if members else ""
    return Text(f"--set {assignment}", f"{declaration.kind} {name} {subscripts} := {value};", overrides=True)


class DatFiles:
    def __init__(
        self,
        texts: Iterable[Text],
        declarations: Iterable[Declaration] = (),
        assignments: Iterable[str] = (),
        *,
        known: Mapping[str, Sequence[str]] | None = None,
        data_only: bool = False,
    ) -> None:
        """`known` has OBS and FEATURES where a table gives x and y.

        With `data_only`, y may be absent and the sets and parameters of a user's model are passed over.
        """
        declared = {each.name: each for each in (schema.ALWAYS_STOCK if data_only else schema.STOCK)}
        for name in ("x", "y") if known else ("y",) if data_only else ():
            declared[name] = replace(declared[name], required=False)
        self._added = [each for each in declarations if each.name not in declared.keys() - schema.YIELDING]
        declared |= {each.name: each for each in self._added}
        tokens = Tokens([*texts, *(_assigned(each, declared) for each in assignments)])
        self._data = DataSection(tokens, declared.values(), data_only, known)
        self.notes = self._data.notes
        self._stock = self._data.given.keys() - {each.name for each in self._added}
        self.assigned = {schema.field_of(name) for name in self._data.overridden & self._stock}
        self.source = ", ".join(text.source for text in tokens.texts)

    def refuse(self, names: Iterable[str], why: str) -> None:
        """Complain of the first of these names that is given."""
        for name in filter(self._data.given.__contains__, names):
            raise self._data.error(name, f"{name} {why}")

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
        for word in filter(missing_among(set(labels)).__contains__, labels):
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

    def data(self) -> dict[str, Any]:
        return {
            "obs_names": self.names("OBS"),
            "feature_names": self.names("FEATURES"),
            "X": self.array("x"),
            "y": self.response(),
        }

    def settings(self) -> dict[str, Any]:
        """Every other `Problem` field that is given."""
        given = self._data.given
        return {
            **{
                schema.field_of(name): self._setting(name)
                for name in schema.PARAMETERS
                if name in self._stock
            },
            "extra": {each.name: self._data.value(each.name) for each in self._added if each.name in given},
        }

    def locate(self, error: InputError) -> InputError | None:
        """Add the line of the statement behind a `Problem`'s complaint, if there is one."""
        for name in self._stock:
            if schema.field_of(name) == error.setting:
                return self._data.error(name, str(error))
        return None
