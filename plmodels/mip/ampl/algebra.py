"""The Python of a Pyomo rule, as an AMPL expression.

Pyomo's own symbolic form cannot follow a rule's conditions or helpers, so this reads the rendered source.
"""

import ast
import math
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from itertools import count
from typing import Any, NamedTuple

import pyomo.environ as pyo

from plmodels.formats.dat.writer import quoted
from plmodels.mip.ampl.data import glpk_word

Function = ast.FunctionDef | ast.Lambda
_RELATIONS = {ast.LtE: "<=", ast.GtE: ">=", ast.Eq: "=", ast.Lt: "<", ast.Gt: ">", ast.NotEq: "<>"}
_MEMBERSHIP = {ast.In: "in", ast.NotIn: "not in"}
_ITERATED = {"sum": "sum", "quicksum": "sum", "max": "max", "min": "min", "all": "forall", "any": "exists"}
SKIP = "<skip>"


class Unwritable(Exception):
    """The Python has no counterpart in AMPL."""


class Tie(IntEnum):
    """How tightly an expression holds together."""

    CONDITION, OR, AND, RELATION, RANGE, ADDITION, SUM, PRODUCT, SIGN, POWER, ATOM = range(11)


class Phrase(NamedTuple):
    text: str
    tie: Tie = Tie.ATOM

    def at(self, tie: Tie) -> str:
        return self.text if self.tie >= tie else f"({self.text})"


class Scope(NamedTuple):
    """What Python's names stand for: a phrase, the model, or a local variable's definition and its scope."""

    names: Mapping[str, Any]
    dummies: frozenset[str] = frozenset()

    def bound(self, name: str) -> tuple[Scope, str]:
        """With one more index, under a name that no enclosing one has."""
        dummy = next(each for k in count(1) if (each := name + str(k) * (k > 1)) not in self.dummies)
        return Scope({**self.names, name: Phrase(dummy)}, self.dummies | {dummy}), dummy


MODEL = object()


def constant(value: Any) -> Phrase:
    if isinstance(value, str):
        word = glpk_word(value)
        return Phrase(quoted(word) if word[0].isalpha() or word[0] == "_" else word)
    if not isinstance(value, int | float):
        raise Unwritable
    text = glpk_word(value) if math.isfinite(value) else "-" * (value < 0) + "Infinity"
    return Phrase(text, Tie.SIGN if value < 0 else Tie.ATOM)


def joined(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


class Algebra:
    def __init__(self, instance: Any, namespace: Mapping[str, Any]) -> None:
        self.instance, self.namespace = instance, namespace
        self.helpers: dict[str, Function] = {}
        # Named expressions are written out where they are used: GLPK has no defined variables.
        self.expressions: dict[str, Function | Phrase] = {}

    def _resolved(self, node: ast.expr, scope: Scope) -> tuple[ast.expr, Scope]:
        while isinstance(node, ast.Name) and type(local := scope.names.get(node.id)) is tuple:
            node, scope = local[0], Scope(local[1].names, scope.dummies)
        return node, scope

    def component(self, node: ast.expr, scope: Scope) -> str | None:
        """The name in `m.name`."""
        node, scope = self._resolved(node, scope)
        owner = node.value if isinstance(node, ast.Attribute) else None
        if isinstance(owner, ast.Name) and (owner.id == "model" or scope.names.get(owner.id) is MODEL):
            return node.attr  # type: ignore[attr-defined]
        return None

    def called(
        self, function: Function, arguments: Sequence[Any], scope: Scope
    ) -> list[tuple[list[Phrase], ast.expr, Scope]]:
        """What a function returns, case by case: (the conditions, the value, its scope)."""
        names = [argument.arg for argument in function.args.args]
        if len(arguments) < len(names):
            raise Unwritable
        inner = Scope(dict(zip(names, arguments, strict=False)), scope.dummies)
        body = function.body if isinstance(function.body, list) else [ast.Return(function.body)]
        return self._cases(body, [], inner)

    def _cases(
        self, body: Sequence[ast.stmt], given: list[Phrase], scope: Scope
    ) -> list[tuple[list[Phrase], ast.expr, Scope]]:
        match body:
            case [ast.Expr(ast.Constant()), *rest]:
                return self._cases(rest, given, scope)
            case [ast.Assign([ast.Name(name)], value), *rest]:
                return self._cases(rest, given, scope._replace(names={**scope.names, name: (value, scope)}))
            case [ast.Assign([ast.Tuple(targets)], ast.Tuple(values)), *rest]:
                more = {
                    ast.unparse(each): (value, scope) for each, value in zip(targets, values, strict=True)
                }
                return self._cases(rest, given, scope._replace(names={**scope.names, **more}))
            case [ast.Return(ast.IfExp(test, yes, no)), *_]:
                return self._cases([ast.If(test, [ast.Return(yes)], [ast.Return(no)])], given, scope)
            case [ast.Return(value), *_] if value:
                return [(given, value, scope)]
            case [ast.If(test, yes, no), *rest]:
                truth = self.condition(test, scope)
                denial = Phrase(f"not {truth.at(Tie.ATOM)}", Tie.RELATION)
                return self._cases([*yes, *rest], [*given, truth], scope) + self._cases(
                    [*no, *rest], [*given, denial], scope
                )
        raise Unwritable

    def value_of(self, function: Function, arguments: Sequence[Any], scope: Scope) -> Phrase:
        *cases, (_, node, inner) = self.called(function, arguments, scope)
        result = self.phrase(node, inner)
        for given, node, inner in reversed(cases):
            result = self._choice(all_of(given), self.phrase(node, inner), result)
        return result

    def _choice(self, test: Phrase, yes: Phrase, no: Phrase) -> Phrase:
        return Phrase(f"if {test.text} then {yes.at(Tie.ADDITION)} else {no.text}", Tie.CONDITION)

    def condition(self, node: ast.expr, scope: Scope) -> Phrase:
        result = self.phrase(node, scope)
        logical = Tie.OR <= result.tie <= Tie.RELATION
        return result if logical else Phrase(f"{result.at(Tie.ADDITION)} <> 0", Tie.RELATION)

    def members(self, node: ast.expr, scope: Scope) -> str:
        """A set."""
        node, scope = self._resolved(node, scope)
        match node:
            case ast.Call(ast.Name("range"), [*start, stop]) if len(start) < 2:
                first = self.phrase(start[0], scope).at(Tie.ADDITION) if start else "0"
                last = self.phrase(ast.BinOp(stop, ast.Sub(), ast.Constant(1)), scope).text
                return f"{first}..{last.removesuffix(' + 1 - 1')}"
            case ast.Call(ast.Name(name), arguments) if name in self.helpers:
                [(_, value, inner), *more] = self.called(
                    self.helpers[name], self._passed(arguments, scope), scope
                )
                if not more:
                    return self.members(value, inner)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) if items:
                texts = [self.phrase(item, scope).text for item in items]
                if (
                    len(texts) > 2
                    and texts[0].isdigit()
                    and texts == [str(int(texts[0]) + k) for k in range(len(texts))]
                ):
                    return f"{texts[0]}..{texts[-1]}"
                return f"{{{', '.join(texts)}}}"
            case ast.ListComp(item, generators):
                domain, inner = self._domain(generators, scope)
                return f"setof {domain} {self.phrase(item, inner).at(Tie.ATOM)}"
            case ast.BinOp(left, ast.Mult(), right):
                return f"{self.members(left, scope)} cross {self.members(right, scope)}"
            case ast.Subscript(whole) | whole if own := self.component(whole, scope):
                if getattr(self.instance.component(own), "ctype", None) in (pyo.Set, pyo.RangeSet):
                    return self.phrase(node, scope).text
        raise Unwritable

    def _zipped(
        self, targets: Sequence[ast.expr], sequences: Sequence[ast.expr], scope: Scope
    ) -> tuple[str, Scope]:
        """zip(m.FEATURES, m.row[i], m.p.values()), a quick way through x[i, j] and p[j]."""
        members = self.members(sequences[0], scope)
        scope, j = scope.bound(ast.unparse(targets[0]))
        names = dict(scope.names)
        for target, sequence in zip(targets[1:], sequences[1:], strict=True):
            match sequence:
                case ast.Subscript(row, i) if self.component(row, scope) == "row" and members == "FEATURES":
                    names[ast.unparse(target)] = Phrase(f"x[{self.phrase(i, scope).text},{j}]")
                case ast.Call(ast.Attribute(whole, "values")) if (
                    self.component(whole, scope) == "column_mean"
                ):
                    names[ast.unparse(target)] = Phrase(f"column_mean[{j}]")
                case _:
                    raise Unwritable
        return f"{j} in {members}", scope._replace(names=names)

    def _domain(self, generators: Sequence[ast.comprehension], scope: Scope) -> tuple[str, Scope]:
        entries, conditions = [], []
        for generator in generators:
            targets = generator.target.elts if isinstance(generator.target, ast.Tuple) else [generator.target]
            sequence, _ = self._resolved(generator.iter, scope)
            if isinstance(sequence, ast.Call) and ast.unparse(sequence.func) == "zip":
                entry, scope = self._zipped(targets, sequence.args, scope)
            else:
                members, dummies = self.members(generator.iter, scope), []
                for target in targets:
                    scope, dummy = scope.bound(ast.unparse(target))
                    dummies.append(dummy)
                entry = f"{joined(dummies)} in {members}"
            entries.append(entry)
            conditions += [self.condition(test, scope) for test in generator.ifs]
        return braced(entries, conditions), scope

    def _passed(self, arguments: Iterable[ast.expr], scope: Scope) -> list[Any]:
        return [
            MODEL if scope.names.get(getattr(each, "id", "")) is MODEL else (each, scope)
            for each in arguments
        ]

    def _reference(self, name: str, index: Sequence[ast.expr], scope: Scope) -> Phrase:
        if (definition := self.expressions.get(name)) is not None:
            if isinstance(definition, Phrase):
                return definition
            return self.value_of(definition, [MODEL, *self._passed(index, scope)], scope)
        if name == "row" or self.instance.component(name) is None:
            raise Unwritable
        subscripts = ",".join(self.phrase(each, scope).text for each in index)
        return Phrase(f"{name}[{subscripts}]" if index else name)

    def _call(self, function: ast.expr, arguments: Sequence[ast.expr], scope: Scope) -> Phrase:
        name = ast.unparse(function).removeprefix("pyo.")
        match arguments:
            case [ast.GeneratorExp(ast.Tuple([number, variable]), generators)] if name == "linear_sum":
                product = ast.GeneratorExp(ast.BinOp(number, ast.Mult(), variable), generators)
                return self._call(ast.Name("sum"), [product], scope)
            case _ if name in self.helpers:
                return self.value_of(self.helpers[name], self._passed(arguments, scope), scope)
            case [ast.GeneratorExp(term, generators) | ast.ListComp(term, generators)] if name in _ITERATED:
                domain, inner = self._domain(generators, scope)
                if name in ("all", "any"):
                    return Phrase(
                        f"{_ITERATED[name]} {domain} {self.condition(term, inner).at(Tie.RELATION)}", Tie.OR
                    )
                return Phrase(f"{_ITERATED[name]} {domain} {self.phrase(term, inner).at(Tie.SUM)}", Tie.SUM)
            case [members] if name == "len":
                return Phrase(f"card({self.members(members, scope)})")
            case [ast.Constant(str(text))] if name == "float":
                return constant(float(text))
            case [value] if name == "value":
                return self.phrase(value, scope)
            case [low, middle, high] if name == "inequality":
                return self.phrase(ast.Compare(low, [ast.LtE(), ast.LtE()], [middle, high]), scope)
            case _ if name in ("abs", "sqrt", "log", "exp") or (
                name in ("max", "min") and len(arguments) > 1
            ):
                return Phrase(f"{name}({', '.join(self.phrase(each, scope).text for each in arguments)})")
        raise Unwritable

    def _arithmetic(self, left: Phrase, operator: ast.operator, right: Phrase) -> Phrase:
        match operator:
            case ast.Add() if right.text[0] != "-":
                return Phrase(f"{left.at(Tie.ADDITION)} + {right.at(Tie.ADDITION)}", Tie.ADDITION)
            case ast.Add() | ast.Sub():
                term = f"({right.text})" if right.text[0] == "-" else right.at(Tie.SUM)
                return Phrase(
                    f"{left.at(Tie.ADDITION)} {'+-'[isinstance(operator, ast.Sub)]} {term}", Tie.ADDITION
                )
            case ast.Mult() if right.text[0] != "-":  # a sum swallows every factor after it
                return Phrase(
                    f"{left.at(Tie.PRODUCT)} * {right.at(Tie.SUM)}",
                    Tie.SUM if right.tie == Tie.SUM else Tie.PRODUCT,
                )
            case ast.Mult() | ast.Div():
                return Phrase(
                    f"{left.at(Tie.PRODUCT)} {'*/'[isinstance(operator, ast.Div)]} {right.at(Tie.POWER)}",
                    Tie.PRODUCT,
                )
            case ast.Pow():
                return Phrase(f"{left.at(Tie.ATOM)}^{right.at(Tie.ATOM)}", Tie.POWER)
        raise Unwritable

    def phrase(self, node: ast.expr, scope: Scope, missing: float = math.nan) -> Phrase:
        """`missing` is what None stands for, in a variable's bounds."""
        node, scope = self._resolved(node, scope)
        match node:
            case ast.Constant(value) if value is not None or not math.isnan(missing):
                return constant(missing if value is None else value)
            case ast.Name(name):
                known = scope.names.get(name)
                return known if isinstance(known, Phrase) else constant(self.namespace.get(name))
            case ast.Attribute(_, "Skip"):
                return Phrase(SKIP)
            case ast.Attribute() if component := self.component(node, scope):
                return self._reference(component, [], scope)
            case ast.Subscript(whole, index) if component := self.component(whole, scope):
                return self._reference(
                    component, index.elts if isinstance(index, ast.Tuple) else [index], scope
                )
            case ast.Tuple(items):
                return Phrase(joined([self.phrase(item, scope).text for item in items]))
            case ast.BinOp(left, operator, right):
                return self._arithmetic(self.phrase(left, scope), operator, self.phrase(right, scope))
            case ast.UnaryOp(ast.USub(), operand):
                return Phrase(f"-{self.phrase(operand, scope).at(Tie.POWER)}", Tie.SIGN)
            case ast.UnaryOp(ast.Not(), operand):
                return Phrase(f"not {self.condition(operand, scope).at(Tie.ATOM)}", Tie.RELATION)
            case ast.BoolOp(operator, operands):
                word, tie = (" and ", Tie.AND) if isinstance(operator, ast.And) else (" or ", Tie.OR)
                return Phrase(
                    word.join(self.condition(each, scope).at(Tie.RELATION) for each in operands), tie
                )
            case ast.Compare(left, [operator], [right]) if type(operator) in _MEMBERSHIP:
                member = self.phrase(left, scope).at(Tie.ADDITION)
                return Phrase(
                    f"{member} {_MEMBERSHIP[type(operator)]} {self.members(right, scope)}", Tie.RELATION
                )
            case ast.Compare(left, operators, rights) if all(type(each) in _RELATIONS for each in operators):
                text = self.phrase(left, scope).at(Tie.ADDITION)
                for operator, right in zip(operators, rights, strict=True):
                    text += f" {_RELATIONS[type(operator)]} {self.phrase(right, scope).at(Tie.ADDITION)}"
                return Phrase(text, Tie.RELATION)
            case ast.IfExp(test, yes, no):
                return self._choice(
                    self.condition(test, scope), *(self.phrase(each, scope, missing) for each in (yes, no))
                )
            case ast.Call(function, arguments, []):
                return self._call(function, arguments, scope)
        raise Unwritable


def all_of(conditions: Sequence[Phrase]) -> Phrase:
    if len(conditions) == 1:
        return conditions[0]
    return Phrase(" and ".join(each.at(Tie.AND) for each in conditions), Tie.AND)


def braced(entries: Sequence[str], conditions: Sequence[Phrase] = ()) -> str:
    """An indexing expression. One with conditions alone gets a dummy index, as GLPK needs one."""
    if not conditions:
        return f"{{{', '.join(entries)}}}" if entries else ""
    return f"{{{', '.join(entries) or 'only in 1..1'}: {all_of(conditions).text}}}"
