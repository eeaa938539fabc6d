"""The grammar of a GMPL data section (GNU MathProg reference, chapter 5).

Every layout (list, slice, table, transposed table, tabbing) comes down to records of token positions.
What the tokens mean is the business of `values`.
"""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from plmodels.errors import InputError, suggestion
from plmodels.formats.dat.schema import Declaration
from plmodels.formats.dat.tokens import END, Tokens
from plmodels.tabular import limits

Positions = NDArray[np.intc]
Slice = list[int | None]  # for each subscript, the token that fixes it, or None for `*`

_COMMA_HINT = " Decimals take a point: a comma separates two values."
_X_HINT = (
    " x needs two subscripts, a row and a feature, even with one feature: 'param x : dose := 1 0.5  2 0.7;'."
)
_RANGE = re.compile(r"([-+]?\d{1,15}) ?\.\. ?([-+]?\d{1,15})(?: by ([-+]?\d{1,15}))?")
_LONGEST_RANGE = 5  # words, as in 1 .. 9 by 2


@dataclass
class Statement:
    """The data of one set or parameter. A record is a set's member, or subscripts and then a value."""

    declaration: Declaration
    position: int
    subscripts: tuple[int, ...] = ()  # of an indexed set
    default: int | None = None
    flat: array = field(default_factory=lambda: array("i"))

    @property
    def dimension(self) -> int:
        return len(self.declaration.within if self.declaration.kind == "set" else self.declaration.index)

    @property
    def records(self) -> Positions:
        return np.frombuffer(self.flat, np.intc).reshape(
            -1, self.dimension + (self.declaration.kind == "param")
        )

    def add(self, fixed: Slice, free: Sequence[Positions]) -> None:
        """Add records: `free` fills the slice's stars and then the values, and its arrays broadcast."""
        rest = iter(free)
        columns = [next(rest) if position is None else np.intc(position) for position in fixed]
        self.flat.frombytes(np.stack(np.broadcast_arrays(*columns, *rest), axis=-1).tobytes())


class Parser:
    def __init__(
        self, tokens: Tokens, declarations: Iterable[Declaration], skip_unknown: bool = False
    ) -> None:
        self.tokens, self.words, self.at = tokens, tokens.words, 0
        self.declared = {declaration.name: declaration for declaration in declarations}
        self.skip_unknown = skip_unknown
        self.statements: list[Statement] = []
        self.notes: list[str] = []

    def parse(self) -> list[Statement]:
        for beginning in self.tokens.beginnings:
            self.at = beginning
            self._section()
        return self.statements

    @property
    def _finished(self) -> bool:
        return self.words[self.at] == END and self.at not in self.tokens.faults

    def _section(self) -> None:
        if self._take("data"):
            self._expect(";")
        while self.words[self.at] != "end" and not self._finished:
            keyword = self.words[self.at]
            if keyword not in ("set", "param"):
                hint = suggestion(keyword, ("set", "param")) or " A data file holds no other statements."
                raise self._unexpected("'set' or 'param'", hint)
            end = self._statement_end()
            self.at += 1
            if keyword == "param" and self.words[self.at] in (":", "default"):
                self._tabbing()
            elif self.skip_unknown and self.words[self.at] not in self.declared:
                self.at = end
            elif not self._range(statement := self._open(keyword), end):
                self._body(statement)
            self._expect(";")
        if self._take("end") and not self._finished:
            self._expect(";")
        if not self._finished:
            advice = "If it belongs to the problem, move 'end;' below it."
            self.notes.append(f"{self.tokens.place(self.at)}: What follows 'end;' is not read. {advice}")

    def _take(self, word: str) -> bool:
        found = self.words[self.at] == word
        self.at += found
        return found

    def _unexpected(self, wanted: str, hint: str = "") -> InputError:
        if self.words[self.at] == END and self.at in self.tokens.faults:
            return self.tokens.error(self.at, self.tokens.faults[self.at])
        return self.tokens.error(self.at, f"Expected {wanted}, but found {self.tokens.shown(self.at)}.{hint}")

    def _expect(self, word: str) -> None:
        if not self._take(word):
            raise self._unexpected(repr(word))

    def _value(self, wanted: str) -> int:
        if self.tokens.next_mark(self.at) == self.at:
            raise self._unexpected(wanted)
        self.at += 1
        return self.at - 1

    def _values(self, commas: bool) -> Positions:
        """Every value up to the next punctuation, or with `commas` up to the next that is not a comma."""
        found = array("i")
        while True:
            start, self.at = self.at, self.tokens.next_mark(self.at)
            if not (commas and self._take(",")):
                last = np.arange(start, self.at, dtype=np.intc)
                return np.concatenate((np.frombuffer(found, np.intc), last))
            found.extend(range(start, self.at - 1))

    def _statement_end(self) -> int:
        """Find the `;`. Without it the next statement's words would pass for values, so look for those."""
        end = self.at
        while self.words[end] not in (";", END):
            start, end = end, self.tokens.next_mark(end + 1)
            for position in (end - 1, end - 2, end - 3, end - 4):  # param : | param x : | param x default 0 :
                if position > start and self._opens_statement(position, end):
                    raise self.tokens.error(position - 1, "A ';' is missing after this statement.")
        if self.words[end] == END:
            self.at = end
            raise self._unexpected("';'")
        return end

    def _opens_statement(self, position: int, mark: int) -> bool:
        if self.words[position] not in ("set", "param") or self.words[mark] not in (":", ":=", "["):
            return False
        name = self.words[position + 1]
        named = name in self.declared and self.declared[name].kind == self.words[position]
        return named or (self.words[position] == "param" and name in (":", "default"))

    def _lack_of_x(self) -> str:
        """Advice for files that were written for another model, and have the data under other names."""
        words = self.words
        named = [k + 1 for k, word in enumerate(words) if word == "param"]
        if "x" not in self.declared or not self.declared["x"].required:
            return ""
        if any(
            words[k] == "x" or (words[k] == ":" and "x" in takewhile(":=".__ne__, words[k:])) for k in named
        ):
            return ""
        tables = [
            words[k]
            for k in named
            if words[k] not in self.declared
            and words[k].isidentifier()
            and (words[self.tokens.next_mark(k)] in (":", "(", "[") or words[k + 1 : k + 3] == [":=", "["])
        ]
        guess = f" {tables[0]!r} looks like x: rename it." if tables else ""
        return (
            f" The data must be called x, for the features, and y, for the response; there is no x.{guess} "
            "Remove the other parameters, or declare them in a --model."
        )

    def _declaration(self, kind: str, position: int) -> Declaration:
        name = self.words[position]
        if name not in self.declared:
            hint = self._lack_of_x() or suggestion(name, self.declared)
            hint = hint or " If a model declares it, pass --model or --template."
            what = "set" if kind == "set" else "parameter"
            raise self.tokens.error(position, f"Unknown {what} {self.tokens.shown(position)}.{hint}")
        if self.declared[name].kind != kind:
            raise self.tokens.error(
                position, f"Write '{self.declared[name].kind} {name}', not '{kind} {name}'."
            )
        return self.declared[name]

    def _begin(self, kind: str, position: int) -> Statement:
        self.statements.append(Statement(self._declaration(kind, position), position))
        return self.statements[-1]

    def _open(self, kind: str) -> Statement:
        statement = self._begin(kind, self._value("a name"))
        if kind == "param" and self._take("default"):
            statement.default = self._value("a default value")
        if kind == "set" and statement.declaration.index:
            self._expect("[")
            statement.subscripts = tuple(self._values(commas=True).tolist())
            self._check_count(statement, len(statement.subscripts), len(statement.declaration.index))
            self._expect("]")
        return statement

    def _check_count(self, statement: Statement, given: int, wanted: int) -> None:
        if given != wanted:
            name = statement.declaration.name
            raise self.tokens.error(self.at - 1, f"{name} takes {wanted} subscript(s), not {given}.")

    def _range(self, statement: Statement, end: int) -> bool:
        """Read the members of a set as 1..10 or 1..10 by 2, if that is all that it holds."""
        start = self.at + (self.words[self.at] == ":=")
        if statement.declaration.kind != "set" or statement.dimension != 1 or end - start > _LONGEST_RANGE:
            return False
        if not (match := _RANGE.fullmatch(" ".join(self.words[start:end]))) or self._is_name(match[0]):
            return False
        first, last, step = int(match[1]), int(match[2]), int(match[3] or 1)
        members = range(first, last + (1 if step > 0 else -1), step) if step else ()
        if not 0 < len(members) <= limits.MAX_OWN_VALUES:
            message = (
                f"{match[0]} has {len(members):,} members; a range takes 1 to {limits.MAX_OWN_VALUES:,}."
            )
            raise self.tokens.error(start, message)
        statement.flat.extend(self.tokens.imply(list(map(str, members)), start))
        self.at = end
        return True

    def _is_name(self, word: str) -> bool:
        """A lone feature may be called 1..10. It then stands in a place where no range can."""
        words = self.words
        return words.count(word) > 1 and any(words[k + 1] != ";" for k, w in enumerate(words) if w == word)

    def _body(self, statement: Statement) -> None:
        is_set = statement.declaration.kind == "set"
        opening, closing = "()" if is_set else "[]"
        fixed: Slice = [None] * statement.dimension
        transposed = False
        while self.words[self.at] != ";":
            if self._take(":=") or self._take(","):
                continue
            if self.words[self.at : self.at + 3] == ["(", "tr", ")"]:
                self.at += 3
                self._take(":")
                self._table(statement, fixed, transposed := True)
            elif self._take(":"):
                self._table(statement, fixed, transposed)
            elif self._take(opening):
                fixed, transposed = self._slice(statement, closing), False
                if is_set and None not in fixed:
                    statement.add(fixed, [])
            elif self.tokens.next_mark(self.at) > self.at and (None in fixed or not is_set):
                self._list(statement, fixed)
            else:
                raise self._unexpected("a value or ';'")

    def _slice(self, statement: Statement, closing: str) -> Slice:
        fixed: Slice = []
        while not fixed or self._take(","):
            fixed.append(None if self._take("*") else self._value("a subscript or '*'"))
        self._expect(closing)
        self._check_count(statement, len(fixed), statement.dimension)
        return fixed

    def _list(self, statement: Statement, fixed: Slice) -> None:
        values = self._values(commas=True)
        name = statement.declaration.name
        if statement.dimension == 0 and len(values) > 1:
            hint = _COMMA_HINT if self.words[values[0] + 1] == "," else ""
            raise self.tokens.error(values[1], f"{name} takes one value, but has {len(values)}.{hint}")
        width = fixed.count(None) + (statement.declaration.kind == "param")
        advice = _X_HINT if name == "x" and fixed == [None, None] else ""
        statement.add(fixed, list(self._rows(values, width, name, advice).T))

    def _table(self, statement: Statement, fixed: Slice, transposed: bool) -> None:
        name = statement.declaration.name
        if fixed.count(None) != 2:
            raise self.tokens.error(
                self.at - 1, f"A table needs two free subscripts; {name} has {fixed.count(None)}."
            )
        columns = self._values(commas=False)
        self._expect(":=")
        values = self._values(commas=False)
        if self.words[self.at] == "," and len(values) % (len(columns) + 1):
            raise self.tokens.error(self.at, f"A table's rows take no commas.{_COMMA_HINT}")
        rows = self._rows(values, len(columns) + 1, name)
        keys: list[Positions] = [columns, rows[:, :1]] if transposed else [rows[:, :1], columns]
        cells = rows[:, 1:]
        if statement.declaration.kind == "param":
            return statement.add(fixed, [*keys, cells])
        for position in cells.ravel().tolist():
            if self.words[position] not in ("+", "-"):
                raise self.tokens.error(
                    position, f"A set's table holds + or -, not {self.tokens.shown(position)}."
                )
        member = np.array([self.words[position] == "+" for position in cells.flat], bool).reshape(cells.shape)
        statement.add(fixed, [np.broadcast_to(key, cells.shape)[member] for key in keys])

    def _tabbing(self) -> None:
        default = self._value("a default value") if self._take("default") else None
        self._expect(":")
        names, members = self._values(commas=True), None
        if len(names) == 1 and self._take(":"):
            members, names = self._begin("set", names[0]), self._values(commas=True)
        if not len(names):
            raise self._unexpected("a parameter's name")
        self._expect(":=")
        kept = [
            k for k, name in enumerate(names) if not self.skip_unknown or self.words[name] in self.declared
        ]
        statements = {k: self._begin("param", names[k]) for k in kept}
        everyone = [*statements.values(), *([members] if members else [])]
        dimensions = {statement.dimension for statement in everyone}
        if len(dimensions) > 1 or 0 in dimensions or (members and members.declaration.index):
            hint = _X_HINT if any(self.words[name] == "x" for name in names) else ""
            message = f"Names that share a table need the same number of subscripts.{hint}"
            raise self.tokens.error(names[0], message)
        values = self._values(commas=True)
        for dimension in dimensions:
            rows = self._rows(values, dimension + len(names), "this table")
            keys = list(rows[:, :dimension].T)
            if members:
                members.add([], keys)
            for k, statement in statements.items():
                statement.default = default
                statement.add([], [*keys, rows[:, dimension + k]])

    def _rows(self, values: Positions, width: int, name: str, advice: str = "") -> Positions:
        if len(values) % width == 0:
            return values.reshape(-1, width)
        hint = _COMMA_HINT if self.words[values[0] : values[-1]].count(",") else advice
        lines = np.array(self.tokens.lines(values[0], values[-1] + 1))[values - values[0]]
        _, firsts, counts = np.unique(lines, return_index=True, return_counts=True)
        uneven = np.flatnonzero(counts % width)
        if 2 * len(uneven) > len(counts) + 1 and np.ptp(
            counts
        ):  # rows run over lines, so no line is to blame
            message = f"Each entry of {name} takes {width} items, but the last is incomplete.{hint}"
            raise self.tokens.error(values[-1], message)
        message = f"This line of {name} has {counts[uneven[0]]} items, but each entry takes {width}.{hint}"
        raise self.tokens.error(values[firsts[uneven[0]]], message)
