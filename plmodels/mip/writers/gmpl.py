"""The symbolic model and its data section, as a .mod file in the syntax that GLPK and AMPL share."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from plmodels.formats.prose import in_ascii
from plmodels.mip.ampl.data import statements_for
from plmodels.mip.ampl.statements import RELATIONS, Statement, Word, Words, closing, spelt, split
from plmodels.mip.ampl.transcription import Item, statement_of
from plmodels.mip.programs.model import Model
from plmodels.mip.writers.scaling import Scaling
from plmodels.mip.writers.symbolic import Symbolic, symbolic

_WIDTH = 88
Units = dict[Any, float]  # by index


def _with_dummies(statement: Statement, width: int) -> tuple[str, list[str]]:
    """A domain in which every place has a dummy index, and those."""
    if not statement.domain:
        return "", []
    entries, *condition = split(statement.domain[1:-1], [":"])
    parts = [split(entry, ["in"]) for entry in split(entries, [","])]
    named = [
        [word.text for word in part[0] if word.text.isidentifier()] if len(part) > 1 else [] for part in parts
    ]
    bare = named.count([])
    spare = (width - len({name for names in named for name in names})) // max(bare, 1)
    if bare > width:  # a list of members
        return f"{{index_1 in {spelt(statement.domain)}}}", ["index_1"]
    texts = []
    for k, (part, names) in enumerate(zip(parts, named, strict=True)):
        if len(part) == 1:
            names += [f"index_{k + 1}{chr(97 + place) * (spare > 1)}" for place in range(spare)]
        dummies = spelt(part[0]) if len(part) > 1 else names[0] if spare == 1 else f"({', '.join(names)})"
        texts.append(f"{dummies.strip()} in {spelt(part[-1]).strip()}")
    domain = f"{{{', '.join(texts)}{''.join(':' + spelt(each) for each in condition)}}}"
    return domain, list(dict.fromkeys(name for names in named for name in names))


class _Scaler:
    """Rewrites statements in scaled variables: `w[j]` becomes `(w_unit[j] * w[j])`."""

    def __init__(self, model: Model, scaling: Scaling, items: list[Item]) -> None:
        self._instance, self._objective = model.instance, scaling.objective
        self._units: dict[str, Units] = defaultdict(dict)
        for item, unit in scaling.units(model):
            self._units[item.parent_component().local_name][item.index()] = unit
        self._taken = {word.text for item in items for word in item.statement.words}
        self._variables: dict[str, tuple[str, bool]] = {}  # the unit's name, and whether it has subscripts

    def _scaled(self, words: Words) -> str:
        text, k = "", 0
        while k < len(words):
            word, end = words[k], k + 1
            if word.text in self._variables:
                unit, indexed = self._variables[word.text]
                end = closing(words, end) + 1 if spelt(words[end : end + 1]).strip() == "[" else end
                subscripts = spelt(words[k + 1 : end])
                word = Word(f"({unit}{subscripts * indexed} * {word.text}{subscripts})", word.before)
            text, k = text + word.before + word.text, end
        return text

    def _unit(self, item: Item, units: Units) -> tuple[Item, str, str]:
        """A parameter for the units, how the statement refers to it, and the statement's new domain."""
        name = f"{item.statement.name}_unit"
        while name in self._taken:
            name += "_"
        index, unit = next(iter(units.items()))
        meaning = f"{item.statement.name} is in multiples of this"
        if len(set(units.values())) == 1 and len(units) == len(self._instance.component(item.component)):
            return (
                Item(statement_of(f"param {name} := {unit:g}"), meaning),
                name,
                spelt(item.statement.domain).strip(),
            )
        domain, dummies = _with_dummies(item.statement, len(index) if isinstance(index, tuple) else 1)
        declaration = Item(statement_of(f"param {name} {domain} default 1"), meaning, (), units)
        return declaration, f"{name}[{','.join(dummies)}]", domain

    def _bounds(self, item: Item, unit: str) -> str:
        members = list(self._instance.component(item.component).values())
        facts = []
        for separator, words in item.statement.sides:
            bound = spelt(words).strip()
            if separator in RELATIONS and bound != "0":
                endless = any((each.lb if separator == ">=" else each.ub) is None for each in members)
                finite = f"({bound}) / {unit}" if len(words) > 1 else f"{bound} / {unit}"
                bound = f"if abs({bound}) < Infinity then {finite} else {bound}" if endless else finite
            facts += [f"{separator} {bound}"] * bool(separator)
        return ", ".join(facts)

    def __call__(self, item: Item) -> list[Item]:
        statement, extra = item.statement, []
        head, domain, body = (
            spelt(statement.head),
            spelt(statement.domain).strip(),
            self._scaled(statement.body),
        )
        if units := self._units.get(item.component or ""):
            declaration, unit, domain = self._unit(item, units)
            extra = [declaration]
            if statement.kind == "var":
                body = " " + self._bounds(item, unit)
                self._variables[statement.name] = declaration.statement.name, "[" in unit
            else:
                body = ":" + "".join(
                    f" {relation} ({self._scaled(side).strip()}) / {unit}"
                    for relation, side in statement.sides
                )
        elif body == spelt(statement.body):
            return [item]
        return [*extra, item._replace(statement=statement_of(f"{head} {domain}{body}"))]


def _listing(model: Model) -> list[Item]:
    """GLPK leaves out a variable that no row uses, and numbers the others as it meets them."""
    plain, leading = model.plain, model.w_columns.size + len(model.b_columns)
    idle = not np.bincount(plain.rows.indices[plain.rows.data != 0], minlength=leading)[:leading].all()
    if not idle and not model.rendering.recipe.own_loss and "loss" not in model.rendering.blocks:
        return []
    over, k = (
        (("j in FEATURES, k in CLASSES", "sum {k in CLASSES} %s[k]"), ",k")
        if model.problem.multiclass
        else (("j in FEATURES", "%s"), "")
    )
    total = (
        f"sum {{{over[0]}}} w[j{k}] + {over[1] % ('centred_b' if model.rendering.recipe.centred else 'b')}"
    )
    meaning = "restricts nothing: it gives w and b their places in a solution file"
    texts = ("var all_coefficients", f"s.t. list_coefficients: all_coefficients = {total}")
    return [Item(statement_of(texts[0])), Item(statement_of(texts[1]), meaning)]


def _wrapped(statement: Statement) -> str:
    """On one line if it fits; else broken after the colon, and before signs and relations, the outermost first."""
    head = f"{' '.join(word.text for word in statement.head)}{''.join(' ' * bool(w.before) + w.text for w in statement.domain).strip()}"
    words = [Word(word.text, " " * bool(word.before)) for word in statement.body]
    if len(line := head + spelt(words) + ";") <= _WIDTH or not words:
        return line
    lines, depth, breaks = [head + (":" if words[0].text == ":" else ""), "    "], 0, []
    for word in words[words[0].text == ":" :]:
        if word.text in ("+", "-", "*", *RELATIONS, "else") and word.before and lines[-1].strip():
            breaks.append((depth + 2 * (word.text == "*") - (word.text in RELATIONS) / 2, len(lines[-1])))
        depth += (word.text in ("(", "[", "{")) - (word.text in (")", "]", "}"))
        lines[-1] += word.before + word.text
        if len(lines[-1]) > _WIDTH and breaks:
            _, cut = min(breaks, key=lambda each: (each[0] + 9 * (each[1] < 24), -each[1]))
            lines[-1:] = lines[-1][:cut], "      " + lines[-1][cut:]
            breaks = [(rank, place - cut + 6) for rank, place in breaks if place > cut]
    return "\n".join(lines) + ";"


def _comment(lines: Iterable[str]) -> str:
    return "".join(f"# {in_ascii(line)}".rstrip() + "\n" for line in lines)


def _stock_text(item: Item) -> str:
    meaning = " ".join(in_ascii(item.meaning).replace("*/", "* /").split())
    return (
        _comment(item.remarks)
        + "\n" * bool(item.remarks)
        + _wrapped(item.statement)
        + "\n"
        + f"/* {meaning} */\n" * bool(meaning)
        + "\n"
    )


def mod_lines(model: Model, scaling: Scaling, notes: Iterable[str]) -> Iterator[str]:
    plain = symbolic(model)
    scaler = _Scaler(model, scaling, plain.items)
    whole = Symbolic(plain.title, *([new for item in part for new in scaler(item)] for part in plain[1:]))
    yield _comment(
        [*whole.title.split("\n"), *(line for note in notes for line in ("", *textwrap.wrap(note, _WIDTH)))]
    )
    for heading, items in (
        ("Sets and parameters", whole.data),
        ("Variables", whole.variables + _listing(model)),
    ):
        yield f"\n# ---- {heading}\n\n" + "".join(map(_stock_text, items))[:-1]
    yield "\n" + "".join(map(_stock_text, whole.constraints))
    if whole.own:
        text = "".join(
            ("\n" if item.meaning else "") + spelt(item.statement.words) + ";" for item in whole.own
        )
        yield f"# ---- Your own model\n\n{text.strip()}\n\n"
    yield "# ---- Objective\n\n" + "".join(map(_stock_text, whole.closing)) + "data;\n"
    for item in whole.items:
        if item.value is not None:
            yield "\n"
            yield from statements_for(item.statement.name, item.value)
    yield "\nend;\n"
