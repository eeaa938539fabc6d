"""The whole model as AMPL statements: the templates' algebra, joined with a user's .mod files."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from plmodels.mip.ampl.data import RESERVED, offered
from plmodels.mip.ampl.model import AmplModel
from plmodels.mip.ampl.statements import CONSTRAINT, OBJECTIVES, Statement, Word, Words, spelt, words_of
from plmodels.mip.ampl.transcription import OWN, Item, statement_of, transcribed
from plmodels.mip.language.custom import own_values
from plmodels.mip.language.data import mod_reach
from plmodels.mip.programs.model import Model

# Words that GLPK or AMPL keeps for itself, but that Python allows as names.
_KEYWORDS = (
    "by cross diff div inter less mod symdiff then union within all binary check contains default dimen "
)
_KEYWORDS += (
    "exists forall integer logical max min option setof suffix sum symbolic table end data set param var"
)


class Symbolic(NamedTuple):
    title: str
    data: list[Item]  # sets and parameters
    variables: list[Item]
    constraints: list[Item]
    own: list[Item]  # a user's statements, but for the objectives
    closing: list[Item]  # what needs those, and last the objective

    @property
    def items(self) -> list[Item]:
        return [*self.data, *self.variables, *self.constraints, *self.own, *self.closing]


def substituted(words: Iterable[Word], texts: Mapping[str, str]) -> list[Word]:
    return [
        new
        for word in words
        for new in (words_of(word.before + texts[word.text]) if word.text in texts else [word])
    ]


def _rewritten(item: Item, texts: Mapping[str, str]) -> Item:
    old = item.statement
    head = [old.head[0], *substituted(old.head[1:], texts)]
    domain, body = substituted(old.domain, texts), substituted(old.body, texts)
    return item._replace(
        statement=old._replace(head=head, name=texts.get(old.name, old.name), domain=domain, body=body)
    )


def _grouped(words: Words) -> str:
    text = "".join(" " * bool(word.before) + word.text for word in words).strip()
    return text if len(words) == 1 else f"({text})"


def _own_expressions(mod: AmplModel) -> dict[str, str]:
    def value(statement: Statement) -> str:
        text = _grouped(statement.expression)
        text = f"(sum {spelt(statement.domain).strip()} {text})" if statement.domain else text
        return text if statement.kind == "minimize" else f"(-{text})"

    replacing = {OWN + name: value(each) for name in ("loss", "penalty") if (each := mod.replacing(name))}
    return replacing | {OWN + "terms": " + ".join(map(value, mod.terms))}


def _new_names(items: list[Item], mod: AmplModel) -> dict[str, str]:
    """The templates' names, where a user's .mod file or the language means something else by them."""
    declared = {item.statement.name for item in items}
    everything = declared.union(*(item.statement.mentions for item in items))
    theirs = {name for name, each in mod.declared.items() if each.kind not in OBJECTIVES}
    shared = {
        *RESERVED,
        "PENALISED",
        "share",
        "penalty_factor",
        "column_scale",
        "quantile",
        "ridge",
        "budget",
    }
    shared |= {"epsilon", "max_features"}
    clashing = (
        (everything & theirs) | (declared & (mod.mentions - shared)) | (declared & set(_KEYWORDS.split()))
    )
    names = {} if "lambda" in mod.declared else {"lam": "lambda"}
    for name in clashing:
        names[name] = name
        while names[name] in everything | mod.mentions | theirs:
            names[name] += "_"
    return names


def _offers(model: Model, declared: Mapping[str, Item]) -> list[Item]:
    """What a user's .mod file takes for granted, and the templates do not declare."""
    offers = offered(model.problem, mod_reach(model.problem, model.box))
    meanings = {"M": "a bound on |w| that keeps the optimum"}
    return [
        Item(statement_of(offer.declaration), meanings.get(name, "a setting of the problem"), (), offer.value)
        for name, offer in offers.items()
        if model.rendering.mod.uses(name) and name not in declared
    ]


def _in_use(items: list[Item], mentions: set[str]) -> list[Item]:
    """Without the sets and parameters that nothing needs."""
    kept = []
    for item in reversed(items):
        if item.statement.kind not in ("set", "param") or item.statement.name in mentions:
            kept.append(item)
            mentions |= item.statement.mentions
    return kept[::-1]


def symbolic(model: Model) -> Symbolic:
    rendering, (title, stock) = model.rendering, transcribed(model)
    mod = rendering.mod
    names = _new_names(stock, mod)
    if (
        model.instance.component("gamma") is not None
        and mod.uses("gamma")
        and model.instance.gamma.value == model.problem.gamma
    ):
        del names["gamma"]
    stock = [_rewritten(item, names) for item in stock]
    stock += _offers(model, {item.statement.name: item for item in stock})
    late = [
        item
        for item in stock
        if any(word.startswith(OWN) for word in item.statement.mentions) or item.statement.kind in OBJECTIVES
    ]
    early = _in_use(
        [item for item in stock if not any(item is each for each in late)],
        mod.mentions.union(*(item.statement.mentions for item in late)),
    )
    values = own_values(model.problem, mod.declarations)
    own = [
        Item(each, "", (), values.get(each.name), rendering.component_name(each.name))
        for each in mod.statements
        if each.kind not in OBJECTIVES
    ]

    def of(*kinds: str) -> list[Item]:
        return [item for item in early if item.statement.kind in kinds]

    data = sorted(
        of("set", "param"), key=lambda item: item.statement.kind != "set" or item.statement.computed
    )
    return Symbolic(
        title,
        data,
        of("var"),
        of(CONSTRAINT),
        own,
        [_rewritten(item, _own_expressions(mod)) for item in late],
    )
