"""A rendered Pyomo model as AMPL statements, so that the algebra stays written once, in the templates."""

import ast
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo

from plmodels.errors import InputError
from plmodels.mip.ampl.algebra import (
    MODEL,
    SKIP,
    Algebra,
    Function,
    Phrase,
    Scope,
    Tie,
    Unwritable,
    braced,
    constant,
    joined,
)
from plmodels.mip.ampl.data import Table
from plmodels.mip.ampl.indexing import USUAL_DUMMIES
from plmodels.mip.ampl.statements import Statement, read_model
from plmodels.mip.programs.model import Model

# The template's way of taking in a .mod file, whose own text is written instead.
_PLUMBING = ("row", "mod_variables", "mod_constraints", "mod_objectives", "add_mod")
OWN = "_own_"  # with a role after it, it stands for an expression in a user's .mod file


class Item(NamedTuple):
    statement: Statement
    meaning: str = ""
    remarks: tuple[str, ...] = ()  # comment lines that go in front
    value: Any = None  # of a set or a parameter that takes data
    component: str | None = None  # its name in the Pyomo model


class _Declared(NamedTuple):
    name: str
    sets: Sequence[ast.expr]
    options: dict[str, ast.expr]
    rule: Function | None


def statement_of(text: str) -> Statement:
    return read_model(f"{text};")[0][0]


class _Transcriber:
    def __init__(self, model: Model) -> None:
        self.model, self.instance = model, model.instance
        self.algebra = Algebra(model.instance, model.rendering.namespace)
        self.algebra.expressions |= {f"mod_{role}": Phrase(OWN + role) for role in ("loss", "penalty")}
        self.terms: list[Phrase] = [Phrase(OWN + "terms")] * bool(model.rendering.mod.terms)

    def declared(self, statement: ast.stmt) -> _Declared | None:
        """None for what declares no component, and changes none."""
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()) | ast.Assign([ast.Name()]):
                return None
            case ast.FunctionDef(name, _, _, []):
                self.algebra.helpers[name] = statement
                return None
            case ast.FunctionDef(name, _, _, [ast.Call(_, sets, keywords)]):
                return _Declared(name, sets, {str(each.arg): each.value for each in keywords}, statement)
            case ast.Assign([ast.Attribute(ast.Name("model"), name)], ast.Call(_, sets, keywords)):
                options = {str(each.arg): each.value for each in keywords}
                given = next((options[key] for key in ("rule", "expr", "initialize") if key in options), None)
                return _Declared(name, sets, options, self._function(given) if given else None)
        raise Unwritable

    def _function(self, node: ast.expr) -> Function:
        if isinstance(node, ast.Lambda):
            return node
        return self.algebra.helpers.get(getattr(node, "id", "")) or ast.Lambda(
            ast.arguments([], [], None, [], [], None, []), node
        )

    def _indexing(self, declared: _Declared, rule: Function | None) -> tuple[list[str], list[Any], Scope]:
        """The entries of a component's domain, and the arguments and the scope of its rule."""
        names = iter([each.arg for each in rule.args.args[1:]] if rule else ())
        entries, arguments, scope = [], [MODEL], Scope({})
        component = self.instance.component(declared.name)
        factors = list(component.index_set().subsets(expand_all_set_operators=False)) if declared.sets else []
        if len(factors) != len(declared.sets):
            factors = [component.index_set()] * (len(declared.sets) == 1)
        if len(factors) != len(declared.sets):
            raise Unwritable
        for node, factor in zip(declared.sets, factors, strict=True):
            members, dummies = self.algebra.members(node, Scope({})), []
            for _ in range(factor.dimen if isinstance(factor.dimen, int) else 1):
                scope, dummy = scope.bound(next(names, USUAL_DUMMIES.get(members, "s")))
                dummies.append(dummy)
            entries.append(f"{joined(dummies)} in {members}" if rule else members)
            arguments += map(Phrase, dummies)
        return entries, arguments, scope

    def _set(self, declared: _Declared, component: Any) -> tuple[str, Any]:
        ranged = component.ctype is pyo.RangeSet
        entries, arguments, scope = ([], [], Scope({})) if ranged else self._indexing(declared, None)
        text = f"set {declared.name} {braced(entries)}"
        if declared.rule and not entries and not ranged and declared.name not in self.model.data:
            try:
                [(_, node, inner)] = self.algebra.called(declared.rule, arguments, scope)
                return f"{text} := {self.algebra.members(node, inner)}", None
            except Unwritable, ValueError:
                pass  # its members go into the data
        parts = list(component.values()) if entries else [component]
        width = max((part.dimen for part in parts if isinstance(part.dimen, int)), default=1)
        within = self.algebra.component(declared.options.get("within", ast.Constant(None)), Scope({}))
        text += f" within {within}" if within else f" dimen {width}" * (width > 1)
        return text, {key: list(part) for key, part in component.items()} if entries else list(component)

    def _parameter(self, declared: _Declared, component: Any) -> tuple[str, Any]:
        name = declared.name
        if declared.rule and name not in self.model.data:
            try:
                entries, arguments, scope = self._indexing(declared, declared.rule)
                value = self.algebra.value_of(declared.rule, arguments, scope).text
                if not any(isinstance(each, str) for each in component.extract_values().values()):
                    return f"param {name} {braced(entries)} := {value}", None
            except Unwritable:
                pass  # its values go into the data
        text, default = f"param {name} {braced(self._indexing(declared, None)[0])}", component.default()
        if name == "x":
            return text, Table(self.instance.OBS, self.instance.FEATURES, self.model.problem.sample.X)
        plain_default = isinstance(default, int | float | str)
        values = component.extract_values_sparse() if plain_default else component.extract_values()
        if not all(isinstance(each, int | float | str | np.number) for each in values.values()):
            raise Unwritable
        text += " symbolic" * any(isinstance(each, str) for each in (*values.values(), default))
        text += f" default {constant(default).text}" if plain_default else ""
        return text, values.get(None, values if values or not plain_default else None)

    def _variable(self, declared: _Declared, component: Any) -> str:
        rule = self._function(declared.options["bounds"]) if "bounds" in declared.options else None
        entries, arguments, scope = self._indexing(declared, rule if rule and rule.args.args[1:] else None)
        domains = {each.domain.get_interval() for each in component.values()} or {(None, None, 0)}
        if len(domains) > 1:
            raise Unwritable
        *limits, step = domains.pop()
        if step and limits == [0, 1] and rule is None:
            return f"var {declared.name} {braced(entries)} binary"
        sides = [[] if limit is None else [constant(limit).text] for limit in limits]
        if rule:
            [(_, pair, inner), *more] = self.algebra.called(rule, arguments, scope)
            if more or not isinstance(pair, ast.Tuple):
                raise Unwritable
            for side, node, missing in zip(sides, pair.elts, (-math.inf, math.inf), strict=True):
                if (bound := self.algebra.phrase(node, inner, missing)) != constant(missing):
                    side.append(bound.at(Tie.ADDITION))
        facts = ["integer"] * bool(step)
        for relation, choice, side in zip((">=", "<="), ("max", "min"), sides, strict=True):
            facts += [f"{relation} {choice * (len(side) > 1)}{joined(side)}"] if side else []
        return f"var {declared.name} {braced(entries)} {', '.join(facts)}"

    def _constraint(self, declared: _Declared) -> str:
        if declared.rule is None:
            raise Unwritable
        entries, arguments, scope = self._indexing(declared, declared.rule)
        cases = []
        for conditions, node, inner in self.algebra.called(declared.rule, arguments, scope):
            if isinstance(node, ast.Tuple):  # (lower, body, upper), or two equal sides
                sides = [each for each in node.elts if getattr(each, "value", 0) is not None]
                relation = ast.Eq() if len(node.elts) == 2 else ast.LtE()
                node = ast.Compare(sides[0], [relation] * (len(sides) - 1), sides[1:])
            if (text := self.algebra.phrase(node, inner).text) != SKIP:
                cases.append((conditions, text))
        if len(cases) != 1:
            raise Unwritable
        conditions, text = cases[0]
        return f"s.t. {declared.name} {braced(entries, conditions if entries else ())}: {text}"

    def _objective(self, declared: _Declared, component: Any) -> str | None:
        if declared.rule is None or declared.sets:
            raise Unwritable
        value = self.algebra.value_of(declared.rule, [MODEL], Scope({}))
        if declared.name == "objective":
            return f"minimize total: {value.text}"
        self.terms.append(value if component.is_minimizing() else Phrase(f"(-{value.at(Tie.ATOM)})"))
        return None

    def text(self, declared: _Declared) -> tuple[str | None, Any]:
        """A component's statement, if it has one of its own, and its data."""
        component = self.instance.component(declared.name)
        kind = getattr(component, "ctype", None)
        if declared.name == "added_terms":
            text = " + ".join(term.at(Tie.ADDITION) for term in self.terms)
            self.algebra.expressions[declared.name] = Phrase(text, Tie.ADDITION)
        elif kind is pyo.Expression and declared.rule:
            self.algebra.expressions[declared.name] = declared.rule
        elif kind in (pyo.Set, pyo.RangeSet):
            return self._set(declared, component)
        elif kind is pyo.Param:
            return self._parameter(declared, component)
        elif kind is pyo.Var:
            return self._variable(declared, component), None
        elif kind is pyo.Constraint:
            return self._constraint(declared) if declared.sets or len(component) else None, None
        elif kind is pyo.Objective:
            return self._objective(declared, component), None
        else:
            raise Unwritable
        return None, None

    def centred_intercept(self) -> Iterator[Item]:
        """b as a variable, for a user's .mod file, where the templates have only an expression for it."""
        index, k = ("{k in CLASSES}", "[k]") if self.model.problem.multiclass else ("", "")
        rule = self.algebra.expressions["b"]
        assert not isinstance(rule, Phrase)
        value = self.algebra.value_of(rule, [MODEL, Phrase("k")], Scope({}, frozenset("k")))
        yield Item(statement_of(f"var b {index}"), "intercept")
        yield Item(statement_of(f"s.t. intercept_is {index}: b{k} = {value.text}"), "b in the data's units")


def transcribed(model: Model) -> tuple[str, list[Item]]:
    """The title, and each component in the order of the source."""
    source, transcriber = model.rendering.source, _Transcriber(model)
    tree, lines = ast.parse(source.text), source.text.split("\n")
    items: list[Item] = []
    remarks: list[str] = []
    end = 0
    for statement in tree.body:
        start = min([statement.lineno, *(each.lineno for each in getattr(statement, "decorator_list", ()))])
        before, end = (
            [line.lstrip("# ") for line in lines[end : start - 1] if line.startswith("#")],
            statement.end_lineno or 0,
        )
        try:
            declared = transcriber.declared(statement)
            if declared is None or declared.name in _PLUMBING:
                continue
            text, value = transcriber.text(declared)
        except Unwritable:
            raise InputError(
                f"{source.place(statement.lineno)}: This has no counterpart in AMPL's algebra. "
                "Write it with sums, indices and conditions alone, or export an .lp file.",
                "template",
            ) from None
        # A part's comments explain its constraints, so they wait for the first of those.
        remarks = [] if any(line.startswith("----") for line in before) else remarks
        remarks += before
        if text:
            component = model.instance.component(declared.name)
            shown = tuple(remarks) if component.ctype is pyo.Constraint else ()
            items.append(Item(statement_of(text), component.doc or "", shown, value, declared.name))
            remarks = remarks[len(shown) :]
    if model.rendering.recipe.centred and model.rendering.mod.uses("b"):
        items += transcriber.centred_intercept()
    return ast.get_docstring(tree) or "", items
