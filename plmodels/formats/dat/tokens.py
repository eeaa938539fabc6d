"""The tokens of a GMPL data section.

A token is known by its position in `Tokens.words`. Its line is worked out only when an error needs it, which
lets the long runs of plain values between punctuation be split at C speed.
"""

import re
from bisect import bisect_left, bisect_right
from itertools import islice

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


class Tokens:
    def __init__(self, text: str, source: str) -> None:
        self.text, self.source = text, source
        self.words: list[str] = []
        self.marks: list[int] = []  # the positions of the punctuation and of END
        # A fault ends the scan, but counts only if the parser gets there: anything may follow `end;`.
        self.fault: str | None = None
        self._starts: list[int] = []  # the position at which each piece of the text starts
        self._offsets: list[int] = []
        self._scan()

    def _add(self, offset: int, words: list[str]) -> None:
        if words:
            self._starts.append(len(self.words))
            self._offsets.append(offset)
            self.words += words

    def _scan(self) -> None:
        text, offset = self.text, 0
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
        self.fault = _complaint(text[stop : stop + 2]) if special else None
        self.marks.append(len(self.words))
        self._add(stop, [END])

    def next_mark(self, position: int) -> int:
        """The first punctuation at or after the position."""
        return self.marks[bisect_left(self.marks, position)]

    def offset(self, position: int) -> int:
        piece = bisect_right(self._starts, position) - 1
        words = _WORD.finditer(self.text, self._offsets[piece])
        word = next(islice(words, position - self._starts[piece], None), None)
        return word.start() if word else len(self.text.rstrip())

    def lines(self, start: int, stop: int) -> list[int]:
        """The line of each token in a range."""
        offset, line, lines = self.offset(start), self.line(start), []
        for position in range(start, stop):
            piece = bisect_right(self._starts, position) - 1
            search = self._offsets[piece] if self._starts[piece] == position else offset
            word = _WORD.search(self.text, search)
            found = word.start() if word else offset
            line += self.text.count("\n", offset, found)
            lines.append(line)
            offset = found if self.words[position][:1] == QUOTE else found + len(self.words[position])
        return lines

    def line(self, position: int) -> int:
        return self.text.count("\n", 0, self.offset(position)) + 1

    def name(self, position: int) -> str:
        return self.words[position].removeprefix(QUOTE)

    def shown(self, position: int) -> str:
        return "the end of the file" if self.words[position] == END else repr(self.name(position)[:60])

    def error(self, position: int, message: str) -> InputError:
        return InputError(f"{self.source}, line {self.line(position)}: {message}")
