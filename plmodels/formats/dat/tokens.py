"""The tokens of one or more GMPL data sections.

A token is known by its position in `Tokens.words`. Its line is worked out only when an error needs it, which
lets the long runs of plain values between punctuation be split at C speed.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from plmodels.errors import InputError

QUOTE = "'"  # starts the word of each quoted string, which is therefore never a number or a keyword
END = ""

_SPECIAL = re.compile(r"[\x00-\x08\x0e-\x1b!-*,/:-@\[-^`{-\x7f‘’“”]")
_MARKUP = re.compile(
    r"""(?P<comment> \#[^\n]* | /\*.*?\*/ )
      | (?P<string> '(?:\\\n|[^'\n]|'')*+' | "(?:\\\n|[^"\n]|"")*+" )
      | := | [,:;()\[\]*]""",
    re.VERBOSE | re.DOTALL,
)
_WORD = re.compile(r"\S+")


def _complaint(text: str) -> str:
    if text[0] in "'\"":
        return "This quote is not closed on its line."
    if text == "/*":
        return "This comment is never closed."
    if text[0] == "=":
        return "Write := in place of =."
    return f"Unexpected character {text[0]!r}. A name that holds one goes in straight quotes: 'like this'."


class Text(NamedTuple):
    source: str  # its name in messages
    content: str
    overrides: bool = False  # it comes from --set, so it has no lines and may repeat a name


class Tokens:
    """Each text ends in END. Words that `imply` adds come after the last of them."""

    def __init__(self, texts: Iterable[Text]) -> None:
        self.texts = list(texts)
        self.words: list[str] = []
        self.marks: list[int] = []  # the positions of the punctuation and of END
        self.beginnings: list[int] = []  # the position at which each text starts
        # By the position of END. A fault counts only if the parser gets there: anything may follow `end;`.
        self.faults: dict[int, str] = {}
        self._starts: list[int] = []  # the position at which each piece of a text starts
        self._offsets: list[int] = []
        for text in self.texts:
            self._scan(text.content)
        self.last = len(self.words) - 1
        self._implied_by: list[int] = []

    def imply(self, words: list[str], position: int) -> range:
        """Add the words that the token at a position stands for, and return their positions."""
        self.words += words
        self._implied_by += [position] * len(words)
        return range(len(self.words) - len(words), len(self.words))

    def _add(self, offset: int, words: list[str]) -> None:
        if words:
            self._starts.append(len(self.words))
            self._offsets.append(offset)
            self.words += words

    def _scan(self, text: str) -> None:
        self.beginnings.append(len(self.words))
        offset = 0
        while True:
            special = _SPECIAL.search(text, offset)
            stop = special.start() if special else len(text)
            self._add(offset, text[offset:stop].split())
            markup = _MARKUP.match(text, stop)
            if markup is None:
                break
            if markup.lastgroup == "string":
                quote = text[stop]
                self._add(stop, [QUOTE + markup[0][1:-1].replace(2 * quote, quote).replace("\\\n", "\n")])
            elif markup.lastgroup is None:
                self.marks.append(len(self.words))
                self._add(stop, [markup[0]])
            offset = markup.end()
        if special:
            self.faults[len(self.words)] = _complaint(text[stop : stop + 2])
        self.marks.append(len(self.words))
        self._add(stop, [END])

    def next_mark(self, position: int) -> int:
        """The first punctuation at or after the position."""
        return self.marks[bisect_left(self.marks, position)]

    def text(self, position: int) -> Text:
        return self.texts[bisect_right(self.beginnings, position) - 1]

    def offset(self, position: int) -> int:
        piece, text = bisect_right(self._starts, position) - 1, self.text(position).content
        words = _WORD.finditer(text, self._offsets[piece])
        word = next(islice(words, position - self._starts[piece], None), None)
        return word.start() if word else len(text.rstrip())

    def lines(self, start: int, stop: int) -> list[int]:
        """The line of each token in a range."""
        text, offset, line, lines = self.text(start).content, self.offset(start), self.line(start), []
        for position in range(start, stop):
            piece = bisect_right(self._starts, position) - 1
            search = self._offsets[piece] if self._starts[piece] == position else offset
            word = _WORD.search(text, search)
            found = word.start() if word else offset
            line += text.count("\n", offset, found)
            lines.append(line)
            offset = found if self.words[position][:1] == QUOTE else found + len(self.words[position])
        return lines

    def line(self, position: int) -> int:
        return self.text(position).content.count("\n", 0, self.offset(position)) + 1

    def name(self, position: int) -> str:
        return self.words[position].removeprefix(QUOTE)

    def shown(self, position: int) -> str:
        return "the end of the file" if self.words[position] == END else repr(self.name(position)[:60])

    def place(self, position: int) -> str:
        if position > self.last:
            position = self._implied_by[position - self.last - 1]
        text = self.text(position)
        return text.source if text.overrides else f"{text.source}, line {self.line(position)}"

    def error(self, position: int, message: str) -> InputError:
        return InputError(f"{self.place(position)}: {message}")
