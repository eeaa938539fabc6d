"""AMPL statements in scaled variables: `w[j]` becomes `(w_unit[j] * w[j])`, and rows are divided."""

from collections import defaultdict
from typing import Any

from plmodels.mip.ampl.indexing import with_dummies
from plmodels.mip.ampl.statements import RELATIONS, Word, Words, closing, spelt, words_of
from plmodels.mip.ampl.transcription import Item, statement_of
from plmodels.mip.programs.model import Model
from plmodels.mip.writers.scaling import Scaling
from plmodels.mip.writers.symbolic import Symbolic


def _divided(text: str, unit: str) -> str:
    words = words_of(text := text.strip())
    start = 1 if words[0].text.isidentifier() else 0
    whole = len(words) == 1 or (words[start].text in "([" and closing(words, start) == len(words) - 1)
    return text if text == "0" else f"{text} / {unit}" if whole else f"({text}) / {unit}"


class _Scaler:
    def __init__(self, model: Model, scaling: Scaling, items: list[Item]) -> None:
        self._instance = model.instance
        self._units: dict[str, dict[Any, float]] = defaultdict(dict)  # by component, then by index
        for item, unit in scaling.units(model):
            self._units[item.parent_component().local_name][item.index()] = unit
        self._declared = {item.statement.name for item in items}
        self._mentioned = {word.text for item in items for word in item.statement.words}
        self._variables: dict[str, tuple[str, bool]] = {}  # the unit's name, and whether it has subscripts

    def _substituted(self, words: Words) -> str:
        text, k = "", 0
        while k < len(words):
            word, end = words[k], k + 1
            if word.text in self._variables:
                unit, indexed = self._variables[word.text]
                end = closing(words, end) + 1 if end < len(words) and words[end].text == "[" else end
                subscripts = spelt(words[k + 1 : end])
                word = Word(f"({unit}{subscripts if indexed else ''} * {word.text}{subscripts})", word.before)
            text, k = text + word.before + word.text, end
        return text

    def _unit(self, item: Item, units: dict[Any, float]) -> tuple[Item, str, str]:
        """A parameter for the units, how the statement refers to it, and the statement's new domain."""
        statement, (index, unit) = item.statement, next(iter(units.items()))
        name = f"{statement.name}_unit"
        while name in self._mentioned:
            name += "_"
        meaning = f"{statement.name} counts in multiples of this"
        if len(set(units.values())) == 1 and len(units) == len(self._instance.component(item.component)):
            declaration = statement_of(f"\nparam {name} := {unit:g}")
            return Item(declaration, meaning, item.remarks), name, spelt(statement.domain).strip()
        domain, dummies = with_dummies(
            statement, len(index) if isinstance(index, tuple) else 1, self._declared
        )
        declaration = statement_of(f"\nparam {name} {domain} default 1")
        return Item(declaration, meaning, item.remarks, units), f"{name}[{','.join(dummies)}]", domain

    def _bounds(self, item: Item, unit: str) -> str:
        members = list(self._instance.component(item.component).values())
        facts = []
        for opener, words in item.statement.sides[1:]:
            bound = spelt(words).strip()
            # GLPK overflows if it divides Infinity.
            if opener in RELATIONS and any(
                (each.lb if opener == ">=" else each.ub) is None for each in members
            ):
                bound = f"if abs({bound}) < Infinity then {_divided(bound, unit)} else {bound}"
            elif opener in RELATIONS:
                bound = _divided(bound, unit)
            facts.append(f" {opener} {bound}")
        return ",".join(facts)

    def __call__(self, item: Item) -> list[Item]:
        """The item, after a parameter for its unit if it needs one."""
        statement, body = item.statement, self._substituted(item.statement.body)
        if not (units := self._units.get(item.component or "")):
            return [item._replace(statement=statement._replace(body=words_of(body)))]
        declaration, unit, domain = self._unit(item, units)
        if statement.kind == "var":
            body = self._bounds(item, unit)
            self._variables[statement.name] = declaration.statement.name, "[" in unit
        else:
            sides = (
                f"{relation} {_divided(self._substituted(side), unit)}" for relation, side in statement.sides
            )
            body = ":" + " ".join(sides)
        head = spelt(statement.head) if statement.head[0].before else "\n" + spelt(statement.head)
        return [
            declaration,
            item._replace(statement=statement_of(f"{head}{domain and ' '}{domain}{body}"), remarks=()),
        ]


def scaled(whole: Symbolic, model: Model, scaling: Scaling) -> Symbolic:
    scaler = _Scaler(model, scaling, whole.items)
    return Symbolic(whole.title, *([new for item in part for new in scaler(item)] for part in whole[1:]))
