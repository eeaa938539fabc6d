"""The symbolic model and its data section, as a .mod file in the syntax that GLPK and AMPL share."""

import textwrap
from collections.abc import Iterable, Iterator

import numpy as np

from plmodels.formats.prose import in_ascii
from plmodels.mip.ampl.data import statements_for
from plmodels.mip.ampl.statements import RELATIONS, Statement, Word, Words, spelt
from plmodels.mip.ampl.transcription import Item, statement_of
from plmodels.mip.programs.model import Model
from plmodels.mip.writers.scaled_statements import scaled
from plmodels.mip.writers.scaling import Scaling
from plmodels.mip.writers.symbolic import symbolic

_WIDTH, _SHORTEST_LINE = 88, 24
_INDENT, _HANGING = " " * 4, " " * 6
# How unwillingly a line is broken before a word, in levels of brackets.
_BREAKS = {**dict.fromkeys(RELATIONS, -0.5), "+": 0, "-": 0, "else": 0, "*": 2}


def _listing(model: Model) -> list[Item]:
    """GLPK leaves out a variable that no row uses, and numbers the others as it meets them."""
    used = np.bincount(model.plain.rows.indices, minlength=model.leading)[: model.leading]
    if used.all() and "loss" not in model.rendering.blocks:
        return []
    b = "centred_b" if model.rendering.recipe.centred else "b"
    total = f"sum {{j in FEATURES}} w[j] + {b}"
    if model.problem.multiclass:
        total = f"sum {{j in FEATURES, k in CLASSES}} w[j,k] + sum {{k in CLASSES}} {b}[k]"
    row = statement_of(f"s.t. list_coefficients: all_coefficients = {total}")
    meaning = "restricts nothing: it gives w and b their places in a solution file"
    return [Item(statement_of("var all_coefficients")), Item(row, meaning)]


def _single_spaced(words: Words) -> list[Word]:
    return [Word(word.text, word.before and " ") for word in words]


def _wrapped(statement: Statement) -> str:
    """On one line if it fits; else broken after the colon, and then as far outside brackets as can be."""
    head = spelt(_single_spaced(statement.head)).strip() + spelt(_single_spaced(statement.domain)).strip()
    words = _single_spaced(statement.body)
    if len(line := head + spelt(words) + ";") <= _WIDTH or not words:
        return line
    if words[0].text == ":":
        head, words = head + ":", words[1:]
    lines, depth = [head, _INDENT[1:]], 0
    breaks: list[tuple[float, int]] = []  # (how unwillingly, where in the last line)
    for word in words:
        if word.text in _BREAKS and word.before and lines[-1].strip():
            breaks.append((depth + _BREAKS[word.text], len(lines[-1])))
        depth += (word.text in ("(", "[", "{")) - (word.text in (")", "]", "}"))
        lines[-1] += word.before + word.text
        if len(lines[-1]) > _WIDTH and breaks:
            _, cut = min(breaks, key=lambda each: (each[1] < _SHORTEST_LINE, each[0], -each[1]))
            lines[-1:] = lines[-1][:cut], _HANGING + lines[-1][cut:]
            breaks = [(rank, place - cut + len(_HANGING)) for rank, place in breaks if place > cut]
    return "\n".join(lines) + ";"


def _comment(lines: Iterable[str]) -> str:
    return "".join(f"# {in_ascii(line)}".rstrip() + "\n" for line in lines)


def _stock_lines(items: Iterable[Item]) -> Iterator[str]:
    for item in items:
        if item.remarks:
            yield _comment(item.remarks) + "\n"
        meaning = in_ascii(" ".join(item.meaning.split())).replace("*/", "* /")
        yield (
            f"{_wrapped(item.statement)}\n/* {meaning} */\n\n"
            if meaning
            else f"{_wrapped(item.statement)}\n\n"
        )


def mod_lines(model: Model, scaling: Scaling, notes: Iterable[str]) -> Iterator[str]:
    whole = scaled(symbolic(model), model, scaling)
    yield _comment(whole.title.split("\n"))
    yield from (_comment(["", *textwrap.wrap(note, _WIDTH)]) for note in notes)
    yield "\n# ---- Sets and parameters\n\n"
    yield from _stock_lines(whole.data)
    yield "# ---- Variables\n\n"
    yield from _stock_lines([*whole.variables, *_listing(model), *whole.constraints])
    if whole.own:  # as the user wrote it, comments and all
        texts = [spelt(item.statement.words) + ";" for item in whole.own]
        text = "".join(each if each[0].isspace() else f"\n{each}" for each in texts)
        yield f"# ---- Your own model\n\n{text.strip()}\n\n"
    yield "# ---- Objective\n\n"
    yield from _stock_lines(whole.closing)
    yield "data;\n"
    for item in whole.items:
        if item.value is not None:
            yield "\n"
            yield from statements_for(item.statement.name, item.value)
    yield "\nend;\n"
