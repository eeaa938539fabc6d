"""The sets and parameters that a user's template adds, and the data for them."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyomo.environ as pyo

from plmodels.aliases import FilePath
from plmodels.errors import InputError, suggestion
from plmodels.formats.dat.schema import Declaration
from plmodels.mip.language.recipe import Recipe
from plmodels.mip.language.render import Rendering


def _added(rendering: Rendering) -> Iterator[Any]:
    stock = Rendering(rendering.recipe).abstract
    for component in rendering.abstract.component_objects((pyo.Set, pyo.Param)):
        if stock.component(component.name) is None:
            yield component


def _stated(members: Any) -> tuple[Any, Any]:
    """A set's (dimen, within). Before construction, Pyomo shows these publicly only if it has no index."""
    if members.is_indexed():
        return members._init_dimen(None, None), members._init_domain(None, None, None)
    return members.dimen, members.domain


def _width(members: Any) -> int:
    """How many values make one member."""
    if isinstance(stated := _stated(members)[0], int):
        return stated
    domain = _domain(members)
    return 1 if domain is None or domain is members else len(_positions(domain))


def _domain(members: Any) -> Any:
    domain = _stated(members)[1]
    return None if domain is pyo.Any else domain


def _positions(members: Any) -> tuple[str | None, ...]:
    """For each value in a member, the model's one-dimensional set that it comes from, if there is one."""
    names: list[str | None] = []
    for factor in members.subsets(expand_all_set_operators=False):
        width = _width(factor)
        given = factor.parent_block() is not None and _reads_data(factor)
        names += [factor.name] if width == 1 and given else [None] * width
    return tuple(names)


def _reads_data(component: Any) -> bool:
    """Whether the values have to come from outside, as the template has no `initialize`.

    Pyomo has no public way to ask this.
    """
    if component.ctype is pyo.Param:
        return component._rule is None
    return component.ctype is pyo.Set and getattr(component, "_init_values", True) is None


def _declaration(component: Any) -> Declaration:
    index = _positions(component.index_set()) if component.is_indexed() else ()
    if component.ctype is pyo.Set:
        domain = _domain(component)
        within = (None,) * _width(component) if domain is None else _positions(domain)
        return Declaration(component.name, "set", index, within, required=_reads_data(component))
    required = _reads_data(component) and component.default() is pyo.Param.NoValue
    numeric = hasattr(component.domain, "get_interval") and component.domain.parent_block() is None
    symbolic = not numeric or component.domain.name == "Any"
    return Declaration(component.name, "param", index, symbolic=symbolic, required=required)


def declared_by(template: FilePath) -> list[Declaration]:
    return [_declaration(component) for component in _added(Rendering(Recipe(), template))]


def custom_data(rendering: Rendering, extra: Mapping[str, Any], dropped: set[str]) -> dict[str, Any]:
    """`Problem.extra` in the form that Pyomo reads, less what concerns the `dropped` observations."""
    if rendering.template is None:
        return {}
    declared = {component.name: _declaration(component) for component in _added(rendering)}
    for name, declaration in declared.items():
        if declaration.required and name not in extra:
            unused = extra.keys() - declared.keys()
            hint = suggestion(name, unused).replace("Did you mean", "Is it misspelt as")
            raise InputError(f"The template {rendering.template} needs data for {name}.{hint}", "extra")

    def kept(member: Any, sets: tuple[str | None, ...]) -> bool:
        values = member if isinstance(member, tuple) else (member,)
        return not any(name == "OBS" and value in dropped for name, value in zip(sets, values, strict=False))

    data = {}
    for name in declared.keys() & extra.keys():
        kind, index, within = declared[name].kind, declared[name].index, declared[name].within
        given = extra[name].items() if hasattr(extra[name], "items") else [(None, extra[name])]
        data[name] = {
            key: [member for member in value if kept(member, within)] if kind == "set" else value
            for key, value in given
            if kept(key, index)
        }
    return data
