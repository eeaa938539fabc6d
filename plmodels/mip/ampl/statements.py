"""A model in the GMPL subset of AMPL, cut into statements. GLPK parses them; here they are lists of words."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from plmodels.errors import InputError
from plmodels.formats.dat.tokens import Text

_WORD = re.compile(
    r"""(?P<before> (?: \s+ | \#[^\n]* | /\*.*?\*/ )*+ )
        (?P<text> '(?:[^'\n]|'')*+' | "(?:[^"\n]|"")*+" | s\.t\. | [A-Za-z_]\w*
                | (?: \d+(?:\.(?!\.)\d*)? | \.\d+ ) (?:[eE][-+]?\d+)?
                | := | <= | >= | == | <> | != | \.\. | \*\* | && | \|\| | /\* | . | \Z )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_DECLARING = ("set", "param", "var", "minimize", "maximize", "check")
_GLPK_COMMANDS = ("solve", "display", "printf", "table", "for")
CONSTRAINT = "subject to"
OBJECTIVES = ("minimize", "maximize")
RELATIONS = ("<=", ">=", "=", "==")


class Word(NamedTuple):
    text: str
    before: str = " "  # the space and the comments in front of it


Words = Sequence[Word]


def words_of(text: str) -> list[Word]:
    return [Word(match["text"], match["before"]) for match in _WORD.finditer(text) if match["text"]]


def spelt(words: Iterable[Word]) -> str:
    return "".join(word.before + word.text for word in words)


def outermost(words: Words) -> Iterator[int]:
    """The positions outside all brackets, with those of the outermost brackets themselves."""
    depth = 0
    for position, word in enumerate(words):
        depth -= word.text in _CLOSING
        if depth == 0:
            yield position
        depth += word.text in _OPENING


def closing(words: Words, opening: int) -> int:
    """Where the bracket at a position closes, or the last position if it never does."""
    positions = outermost(words[opening:])
    next(positions)
    return opening + next(positions, len(words) - opening - 1)


def split(words: Words, separators: Collection[str]) -> list[Words]:
    """The runs between the separators that stand outside all brackets."""
    cuts = [-1, *(k for k in outermost(words) if words[k].text in separators), len(words)]
    return [words[start + 1 : end] for start, end in pairwise(cuts)]


def clauses(words: Words, openers: Collection[str]) -> list[tuple[str, Words]]:
    """(opener, what follows it), with no commas between. A comparison inside `if ... then` opens nothing."""
    found: list[tuple[str, list[Word]]] = [("", [])]
    undecided, outside = 0, set(outermost(words))
    for k, word in enumerate(words):
        undecided += (word.text == "if") - (word.text == "then")
        if k not in outside or undecided or word.text not in (*openers, ","):
            found[-1][1].append(word)
        elif word.text != ",":
            found.append((word.text, []))
    return list(found)


class Statement(NamedTuple):
    kind: str  # set, param, var, subject to, minimize, maximize or check
    head: Words  # the keyword, the name and any alias
    name: str
    domain: Words  # with its braces; empty if there is no index
    body: Words  # the rest, without the semicolon
    source: str = ""
    line: int = 0

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}"

    @property
    def words(self) -> list[Word]:
        return [*self.head, *self.domain, *self.body]

    @property
    def mentions(self) -> set[str]:
        return {word.text for word in (*self.domain, *self.body)}

    @property
    def computed(self) -> bool:
        """Whether a set or a parameter has its value in the model, and so takes no data."""
        return len(split(self.body, [":="])) > 1

    @property
    def expression(self) -> Words:
        """Of a constraint or an objective: what follows the colon."""
        return self.body[1:]

    @property
    def sides(self) -> list[tuple[str, Words]]:
        """A constraint's sides, or a variable's bounds and its kind, each after the word that opens it."""
        if self.kind == "var":
            return clauses(self.body, (*RELATIONS, "integer", "binary"))
        return clauses(self.expression, RELATIONS)


def _statement(words: Words, source: str, line: int) -> Statement:
    texts = [word.text for word in words] + [""] * 3
    start = 2 if texts[0] in ("subject", "subj") and texts[1] == "to" else texts[0] in (*_DECLARING, "s.t.")
    kind = texts[0] if texts[0] in _DECLARING else CONSTRAINT
    name = "" if kind == "check" else texts[start]
    end = start + bool(name)
    end += texts[end].startswith(("'", '"'))
    if texts[0] in _GLPK_COMMANDS or (not start and texts[end] not in (":", "{")):
        raise InputError(
            f"{source}, line {line}: Expected set, param, var, subject to, minimize, maximize or check, but "
            f"found {texts[0]!r}. A model holds no commands: plmodels solves it and shows the results.",
            "model",
        )
    body = closing(words, end) + 1 if texts[end] == "{" else end
    return Statement(kind, words[:end], name, words[end:body], words[body:], source, line)


def read_model(text: str, source: str = "") -> tuple[list[Statement], Text | None]:
    """The statements, and the data section if there is one."""
    statements: list[Statement] = []
    words: list[Word] = []
    line = first_line = 1
    ended = False
    for match in _WORD.finditer(text):
        word = Word(match["text"], match["before"])
        line += word.before.count("\n")
        if not words:
            first_line = line
        if ended and word.text:
            raise InputError(f"{source}, line {line}: This follows 'end;'. Move 'end;' below it.", "model")
        if word.text in ("/*", "'", '"') or (words and not word.text):
            fault = {"": "This statement lacks its ';'.", "/*": "This comment is never closed."}
            message = fault.get(word.text, "This quote is not closed on its line.")
            raise InputError(f"{source}, line {line if word.text else first_line}: {message}", "model")
        if word.text != ";":
            words += [word] * bool(word.text)
            continue
        alone = words[0].text if len(words) == 1 else None
        if alone == "data":
            return statements, Text(source, "\n" * (line - 1) + text[match.end() :])
        ended = alone == "end"
        if words and not ended:
            statements.append(_statement(words, source, first_line))
        words = []
    return statements, None
