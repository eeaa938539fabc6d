"""Python source to a Pyomo AbstractModel, a statement at a time, to see what each declares or replaces."""

import ast
from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

import pyomo.environ as pyo
from pyomo.core.base.component import Component

from plmodels.errors import InputError
from plmodels.mip import clock
from plmodels.mip.language.jinja import Source

SOURCE_NAME = "<rendered model>"
_CHECK_CLOCK = "__check_clock__"


class Assembly(NamedTuple):
    model: Any
    namespace: dict[str, Any]
    own: dict[str, str]  # the place of each component that a user's text declares


def _clash(name: str, first: str | None, second: str | None) -> InputError:
    if first and second:
        return InputError(f"{second}: {name} was already declared in {first}.", "template")
    return InputError(f"{first or second}: {name} is a stock name in this model. Choose another.", "template")


def _components(namespace: dict[str, Any]) -> dict[str, Any]:
    model = namespace.get("model")
    return dict(model.component_map()) if isinstance(model, pyo.AbstractModel) else {}


def _refuse_loose_ends(tree: ast.Module, source: Source, namespace: dict[str, Any]) -> None:
    """A rule that never reaches the model would be lost without a word."""
    mentions = Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    for statement in tree.body:
        if not (place := source.place(statement.lineno)):
            continue
        if (
            isinstance(statement, ast.FunctionDef)
            and not statement.decorator_list
            and not mentions[statement.name]
        ):
            advice = "If it is a rule, write @model.Constraint() above it."
            raise InputError(f"{place}: Nothing uses the function {statement.name}. {advice}", "template")
        for target in statement.targets if isinstance(statement, ast.Assign) else ():
            value = namespace.get(name := getattr(target, "id", ""))
            if (
                isinstance(value, Component)
                and value.ctype in (pyo.Constraint, pyo.Objective)
                and value.parent_block() is None
            ):
                raise InputError(f"{place}: {name} is not part of the model. Write model.{name}.", "template")


def _heed_the_clock(tree: ast.Module) -> None:
    """Pyomo has no way to stop building an instance, so each function that it may call checks the time."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            call = ast.Expr(ast.Call(ast.Name(_CHECK_CLOCK)))
            node.body.insert(ast.get_docstring(node) is not None, call)
    ast.fix_missing_locations(tree)


@lru_cache(maxsize=64)
def assembled(source: Source, provisional: bool) -> Assembly:
    """A `provisional` model may not have the problem's stock parts, so a clash with those says nothing."""
    namespace: dict[str, Any] = {"__name__": "plmodels_rendered", _CHECK_CLOCK: clock.check}
    tree = ast.parse(source.text, SOURCE_NAME)
    _heed_the_clock(tree)
    places: dict[str, str | None] = {}
    helpers: dict[str, tuple[Any, str | None]] = {}  # rules look these up when they run, so they must stay
    before: dict[str, Any] = {}
    for statement in tree.body:
        place = source.place(statement.lineno)
        exec(compile(ast.Module([statement], []), SOURCE_NAME, "exec"), namespace)
        now = _components(namespace)
        for name in [name for name, component in now.items() if before.get(name) is not component]:
            if name in before and (not provisional or (place and places[name])):
                raise _clash(name, places[name], place)
            places[name] = place
        for name, (function, origin) in helpers.items():
            if namespace.get(name) is not function and bool(origin) != bool(place) and not provisional:
                raise _clash(name, origin, place)
        if isinstance(statement, ast.FunctionDef) and not statement.decorator_list:
            helpers[statement.name] = namespace[statement.name], place
        before = now
    _refuse_loose_ends(tree, source, namespace)
    own = {name: place for name, place in places.items() if place and name in before}
    return Assembly(namespace.get("model"), namespace, own)
