"""From parsed statements to values: members checked against their sets, nothing missing, nothing twice."""

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plmodels.aliases import Floats
from plmodels.errors import InputError, suggestion
from plmodels.formats.dat.grammar import Parser, Positions, Statement
from plmodels.formats.dat.schema import Declaration, Defaulted
from plmodels.formats.dat.tokens import QUOTE, Tokens
from plmodels.tabular import limits
from plmodels.tabular.values import number_text, to_number, to_numbers

_NAMED_SETS = ("OBS", "FEATURES")
ABSENT = -1


class Domain(NamedTuple):
    places: dict[str, int]  # by `_key`
    members: list[Any]


def _value(word: str) -> str | int | float:
    number = to_number(word)
    if not math.isfinite(number):
        return word.removeprefix(QUOTE)
    return int(word) if word.lstrip("+-").isdigit() and len(word) < 100 else number


def _key(word: str) -> str:
    """What identifies a member: 1, 1.0 and '1' are the same one."""
    value = _value(word)
    return value if isinstance(value, str) else number_text(value)


def _distinct(positions: Positions) -> list[int]:
    """The positions in order, each once. Counting is linear, where sorting a large table's is not."""
    first = positions.min(initial=np.iinfo(np.intc).max)
    return (np.bincount(positions - first).nonzero()[0] + first).tolist()


class DataSection:
    def __init__(
        self,
        tokens: Tokens,
        declarations: Iterable[Declaration],
        skip_unknown: bool = False,
        known: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """`known` has the members of OBS and FEATURES where a table gives them."""
        parser = Parser(tokens, declarations, skip_unknown)
        self.tokens, self.words, self.notes = tokens, tokens.words, parser.notes
        self._known = known or {}
        self.given: dict[str, list[Statement]] = {}  # only an indexed set has more than one
        self.overridden: set[str] = set()
        self._domains: dict[str, Domain] = {}
        for statement in self._in_force(parser.parse()):
            self.given.setdefault(statement.declaration.name, []).append(statement)
        for name, declaration in parser.declared.items():
            if declaration.required and name not in self.given:
                if len(tokens.texts) == 1:
                    raise tokens.error(tokens.last, f"The file ends without '{declaration.kind} {name}'.")
                raise InputError(f"No .dat file gives '{declaration.kind} {name}'.")

    def _spelt(self, positions: Iterable[int]) -> tuple[str, ...]:
        return tuple(_key(self.words[position]) for position in positions)

    def _in_force(self, statements: list[Statement]) -> Iterable[Statement]:
        """One statement for each name. Only --set may follow another, which it replaces or amends."""
        tokens = self.tokens
        seen: dict[tuple[str, ...], Statement] = {}
        for statement in statements:
            name, text = statement.declaration.name, tokens.text(statement.position)
            key = (name, *self._spelt(statement.subscripts))
            first = seen.setdefault(key, statement)
            if text.overrides:
                self.overridden.add(name)
            if first is statement:
                continue
            if (
                text.overrides
                and statement.declaration.kind == "param"
                and self.words[statement.position + 1] == "["
            ):
                changed = {self._spelt(record[:-1]) for record in statement.records.tolist()}
                kept = [self._spelt(record[:-1]) not in changed for record in first.records.tolist()]
                first.flat = array("i", first.records[kept].tobytes()) + statement.flat
            elif text.overrides and not tokens.text(first.position).overrides:
                seen[key] = statement
            else:
                here = tokens.text(first.position) is text
                place = (
                    f"on line {tokens.line(first.position)}" if here else f"in {tokens.place(first.position)}"
                )
                raise tokens.error(statement.position, f"{name} was already given {place}.")
        return seen.values()

    def error(self, name: str, message: str) -> InputError:
        return self.tokens.error(self.given[name][0].position, message)

    def _gather(self, positions: Positions, as_text: bool = False) -> Domain:
        """The members that the tokens spell, in order of appearance."""
        spellings: dict[str, str] = {}
        for word in dict.fromkeys(self.words[position] for position in _distinct(positions)):
            spellings.setdefault(_key(word), word)
        members = [word.removeprefix(QUOTE) if as_text else _value(word) for word in spellings.values()]
        return Domain({key: place for place, key in enumerate(spellings)}, members)

    def domain(self, name: str | None) -> Domain | None:
        """The members of a one-dimensional set, or None if the file does not settle them."""
        if name is None or name in self._domains:
            return self._domains.get(name or "")
        if name in self._known:
            members = list(self._known[name])
            places = {spelt(member): k for spelt in (_key, str) for k, member in enumerate(members)}
            self._domains[name] = Domain(places, members)
        elif name in self.given:
            statement = self.given[name][0]
            found = self._gather(statement.records[:, 0], name in _NAMED_SETS)
            checked = self._members(statement)
            self._domains[name] = found if name in _NAMED_SETS else Domain(found.places, checked)
        elif name in _NAMED_SETS:
            self._domains[name] = self._gather(self.given["x"][0].records[:, _NAMED_SETS.index(name)], True)
        return self._domains.get(name)

    def _places(self, positions: Positions, name: str | None) -> tuple[NDArray[np.intc], Domain]:
        domain = self.domain(name) or self._gather(positions)
        distinct = _distinct(positions)
        first = distinct[0] if distinct else 0
        places = np.empty(distinct[-1] - first + 1 if distinct else 0, np.intc)
        known: dict[str, int] = {}
        for position in distinct:
            word = self.words[position]
            if word not in known:
                known[word] = domain.places.get(_key(word), ABSENT)
            if known[word] == ABSENT:
                raise self._stranger(position, str(name), domain)
            places[position - first] = known[word]
        return places[positions - first], domain

    def _stranger(self, position: int, name: str, domain: Domain) -> InputError:
        word = self.words[position]
        origin = "" if name in self.given else f", which comes from {'the table' if self._known else 'x'}"
        hint = suggestion(self.tokens.name(position), domain.places) if isinstance(_value(word), str) else ""
        if not hint and not isinstance(_value(word), str):
            hint = " Does an earlier entry have a value too many or too few?"
        return self.tokens.error(position, f"{self.tokens.shown(position)} is not in {name}{origin}.{hint}")

    def _keys(self, records: Positions, sets: tuple[str | None, ...], what: str) -> list[Any]:
        """Each record's member of the product of the sets; a repeat is refused."""
        columns = []
        for positions, name in zip(records.T, sets, strict=False):
            places, domain = self._places(positions, name)
            columns.append([domain.members[place] for place in places.tolist()])
        keys = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        seen = set()
        for key, record in zip(keys, records, strict=True):
            if key in seen:
                raise self.tokens.error(record[-1], f"{what} has {key!r} twice.")
            seen.add(key)
        return keys

    def _members(self, statement: Statement) -> list[Any]:
        return self._keys(statement.records, statement.declaration.within, statement.declaration.name)

    def _entries(self, statement: Statement) -> Positions:
        """A parameter's records, less those whose value is the dot that stands for none."""
        records = statement.records
        return records[~np.isin(records[:, -1], self._dots)] if self._dots else records

    def numbers(self, name: str, positions: Positions, finite: bool = True) -> Floats:
        words = self.words
        values = to_numbers([words[position] for position in positions.ravel().tolist()])
        bad = ~np.isfinite(values) if finite else np.isnan(values)
        if bad.any():
            position = int(positions.ravel()[bad].min())
            raise self.tokens.error(
                position, f"{name} needs a finite number, not {self.tokens.shown(position)}."
            )
        return values.reshape(positions.shape)

    def _values(self, declaration: Declaration, positions: Positions) -> list[Any]:
        words = [self.words[position] for position in positions.tolist()]
        if declaration.symbolic:
            return [_value(word) for word in words]
        numbers = self.numbers(declaration.name, positions, finite=False).tolist()
        return [
            _value(word) if math.isfinite(number) else number
            for word, number in zip(words, numbers, strict=True)
        ]

    def grid(self, name: str) -> tuple[Positions, Positions]:
        """A parameter over OBS and FEATURES: the tokens of its values, and for each cell an index into them.

        The index is ABSENT where an optional parameter has neither a value nor a default.
        """
        statement = self.given[name][0]
        records = self._entries(statement)
        axes = [self._places(records[:, k], index) for k, index in enumerate(statement.declaration.index)]
        shape = [len(domain.members) for _, domain in axes]
        try:
            limits.check_size(name, shape[0], math.prod(shape[1:]))
        except InputError as error:
            raise self.error(name, str(error)) from None
        cells = tuple(places for places, _ in axes)
        order = np.arange(len(records), dtype=np.intc)
        index = np.full(shape, ABSENT if statement.default is None else len(records), np.intc)
        index[cells] = order
        if (overwritten := index[cells] != order).any():
            again = index[cells][overwritten.argmax()]
            where = ", ".join(map(self.tokens.name, records[again, :-1]))
            raise self.tokens.error(records[again, -1], f"{name}[{where}] is given twice.")
        if statement.default is not None:
            return np.append(records[:, -1], np.intc(statement.default)), index
        if statement.declaration.required and len(records) < index.size:
            cell = np.unravel_index(index.argmin(), shape)
            raise self._gap(statement, [domain.members[k] for k, (_, domain) in zip(cell, axes, strict=True)])
        return records[:, -1], index

    def _gap(self, statement: Statement, key: Iterable[Any]) -> InputError:
        names = [str(part) for part in key]
        position = statement.position
        for record in statement.records[np.isin(statement.records[:, -1], self._dots)].tolist():
            if [self.tokens.name(subscript) for subscript in record[:-1]] == names:
                position = record[-1]
                break
        name = statement.declaration.name
        message = f"{name}[{', '.join(names)}] has no value. Give one, or write 'param {name} default ...'."
        return self.tokens.error(position, message)

    @cached_property
    def _dots(self) -> list[int]:
        return (
            [position for position, word in enumerate(self.words) if word == "."] if "." in self.words else []
        )

    def value(self, name: str) -> Any:
        """A set as a list, a scalar as its value, and anything indexed as a dict."""
        statement = self.given[name][0]
        declaration = statement.declaration
        if declaration.kind == "set":
            if not declaration.index:
                return self._members(statement)
            subscripts = np.array([each.subscripts for each in self.given[name]], np.intc)
            keys = self._keys(subscripts, declaration.index, name)
            return dict(zip(keys, map(self._members, self.given[name]), strict=True))
        records = self._entries(statement)
        values = self._values(declaration, records[:, -1])
        default = (
            [] if statement.default is None else self._values(declaration, np.array([statement.default]))
        )
        if not declaration.index:
            if len(values) > 1 or not values + default:
                raise self.error(name, f"{name} takes one value, but has {len(values)}.")
            return (values + default)[0]
        entries = dict(zip(self._keys(records, declaration.index, name), values, strict=True))
        if default and declaration.keeps_default:
            return Defaulted(entries, *default)
        return self._completed(statement, entries, default) if default or declaration.required else entries

    def _completed(self, statement: Statement, entries: dict[Any, Any], default: list[Any]) -> dict[Any, Any]:
        name, index = statement.declaration.name, statement.declaration.index
        axes = [domain.members for domain in map(self.domain, index) if domain is not None]
        if len(axes) < len(index):
            if default:
                raise self.error(
                    name, f"{name} takes no default here, as this file does not list its index sets."
                )
            return entries
        if (size := math.prod(map(len, axes))) > limits.MAX_OWN_VALUES:
            raise self.error(name, f"{name} has {size:,} values; the limit is {limits.MAX_OWN_VALUES:,}.")
        for parts in product(*axes):
            key = parts if len(parts) > 1 else parts[0]
            if key not in entries and not default:
                raise self._gap(statement, parts)
            entries.setdefault(key, *default)
        return entries
