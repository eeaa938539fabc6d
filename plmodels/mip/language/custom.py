"""The sets and parameters that a user's files add, and the data for them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyomo.environ as pyo

from plmodels.errors import InputError, suggestion
from plmodels.formats.dat import schema
from plmodels.formats.dat.file import DatFiles
from plmodels.formats.dat.schema import Declaration, Defaulted
from plmodels.mip.language.render import Rendering
from plmodels.problem import Problem

# What the stock losses and penalties declare, which a block that replaces one may declare too.
_OF_STOCK_PARTS = ("gamma", "epsilon", "M", "quantile")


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
        given = factor.parent_block() is not None and reads_data(factor)
        names += [factor.name] if width == 1 and given else [None] * width
    return tuple(names)


def reads_data(component: Any) -> bool:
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
        return Declaration(component.name, "set", index, within, required=reads_data(component))
    required = reads_data(component) and component.default() is pyo.Param.NoValue
    numeric = hasattr(component.domain, "get_interval") and component.domain.parent_block() is None
    symbolic = not numeric or component.domain.name == "Any"
    return Declaration(component.name, "param", index, symbolic=symbolic, required=required)


def _of_templates(rendering: Rendering) -> dict[str, Declaration]:
    replaces = bool(rendering.blocks.keys() - {"extra"})
    declared = {}
    for name, component in rendering.own_components(pyo.Set, pyo.Param).items():
        if name in rendering.mod.declared and name not in _OF_STOCK_PARTS:
            message = f"{name} was already declared in {rendering.mod.declared[name].place}."
            raise InputError(f"{rendering.own[name]}: {message}", "template")
        if name not in schema.KEPT:
            declared[name] = _declaration(component)
        elif reads_data(component) and not (replaces and name in _OF_STOCK_PARTS):
            raise InputError(
                f"{rendering.own[name]}: {name} is a stock parameter. Choose another name.", "template"
            )
    return declared


def declared_by(rendering: Rendering) -> list[Declaration]:
    """A block that replaces a stock one may declare what plmodels fills in, so then none is required."""
    declared = list(_of_templates(rendering).values())
    if rendering.blocks.keys() - {"extra"}:
        declared = [replace(each, required=False) for each in declared]
    return declared + rendering.mod.declarations


def _kept(declaration: Declaration, value: Any, gone: Mapping[str | None, Collection[str]]) -> Any:
    """A value of `Problem.extra`, less what concerns the rows and features that are `gone`."""

    def stays(member: Any, sets: tuple[str | None, ...]) -> bool:
        values = member if isinstance(member, tuple) else (member,)
        return not any(str(each) in gone.get(name, ()) for name, each in zip(sets, values, strict=False))

    def entry(given: Any) -> Any:
        return (
            [each for each in given if stays(each, declaration.within)]
            if declaration.kind == "set"
            else given
        )

    indexed, many = hasattr(value, "items"), isinstance(value, Iterable) and not isinstance(value, str)
    if indexed != bool(declaration.index) or (not indexed and many != (declaration.kind == "set")):
        form = "a dict" if declaration.index else "a list" if declaration.kind == "set" else "one value"
        raise InputError(f"extra[{declaration.name!r}] must be {form}.", "extra")
    if not indexed:
        return entry(value)
    entries = {key: entry(each) for key, each in value.items() if stays(key, declaration.index)}
    return Defaulted(entries, value.default) if isinstance(value, Defaulted) else entries


def own_values(
    problem: Problem, declarations: Iterable[Declaration], weighted: bool = True
) -> dict[str, Any]:
    """The data for these declarations. If `weighted`, rows of weight 0 are gone too."""
    rows = {
        name
        for name, weight in zip(problem.obs_names, problem.weight, strict=True)
        if weighted and not weight
    }
    gone: dict[Any, set[str]] = problem.left_out
    gone["OBS"] = gone.get("OBS", set()) | rows
    given = (each for each in declarations if each.name in problem.extra)
    return {each.name: _kept(each, problem.extra[each.name], gone) for each in given}


def with_sections(problem: Problem, rendering: Rendering) -> Problem:
    """The problem with what the data sections of its .mod files give, unless it has that already."""
    if not rendering.mod.sections:
        return problem
    names = {"OBS": problem.obs_names, "FEATURES": problem.feature_names}
    known = {name: [*members, *problem.left_out.get(name, ())] for name, members in names.items()}
    sections = DatFiles(rendering.mod.sections, rendering.mod.declarations, known=known)
    sections.refuse(
        [each.name for each in schema.STOCK if each.name not in rendering.mod.declared],
        "belongs in a .dat file, not in a model's data section.",
    )
    given = sections.settings()["extra"]
    return (
        problem if given.keys() <= problem.extra.keys() else problem.replace(extra={**given, **problem.extra})
    )


def template_data(rendering: Rendering, problem: Problem, stock: Collection[str]) -> dict[str, Any]:
    """What a user's templates declare, in the form that Pyomo reads. `stock` names need nothing."""
    declared = _of_templates(rendering)
    for name, declaration in declared.items():
        if declaration.required and name not in problem.extra and name not in stock:
            hint = suggestion(name, problem.extra.keys() - declared.keys()).replace(
                "Did you mean", "Is it misspelt as"
            )
            raise InputError(f"{rendering.own[name]}: The template needs data for {name}.{hint}", "extra")
    values = own_values(problem, declared.values()) if declared else {}
    return {name: value if declared[name].index else {None: value} for name, value in values.items()}
