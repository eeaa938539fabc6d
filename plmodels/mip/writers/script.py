"""The rendered Pyomo model and its data, as a Python file that runs alone."""

from collections.abc import Iterator
from typing import Any

from plmodels.mip.programs.model import Model
from plmodels.mip.writers.scaling import Scaling

_START = """

if __name__ == "__main__":
    instance = model.create_instance({{None: data}})
    solver, options = pyo.SolverFactory("{solver}"), {options}
"""
_PLAIN = "    pyo.assert_optimal_termination(solver.solve(instance, options=options))\n"
_SCALED = """    instance.scaling_factor = pyo.Suffix(direction=pyo.Suffix.EXPORT)
    for (name, index), unit in units.items():
        instance.scaling_factor[instance.component(name)[index]] = 1 / unit
    scaling = pyo.TransformationFactory("core.scale_model")
    scaled = scaling.create_using(instance)
    pyo.assert_optimal_termination(solver.solve(scaled, options=options))
    scaling.propagate_solution(scaled, instance)
"""
_END = """    print("objective", pyo.value(instance.objective))
    print("b", ascii({k: pyo.value(b) for k, b in instance.b.items()}))
    print("w", ascii(instance.w.extract_values()))
"""


def _literal(value: Any) -> str:
    """Python source for plain data. Text is only ever written by `ascii`, so it cannot become code."""
    if isinstance(value, tuple | list):
        inside = ", ".join(map(_literal, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside}{',' * (len(value) == 1)})"
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and value - value != 0:
        return f'float("{value}")'
    return ascii(value if value is None or isinstance(value, int | float) else str(value))


def _dictionary(values: dict[Any, Any], indent: str) -> str:
    entries = [f"{_literal(key)}: {_literal(value)}" for key, value in values.items()]
    inside = (
        "".join(entries)
        if len(entries) < 2
        else "".join(f"\n{indent}    {e}," for e in entries) + f"\n{indent}"
    )
    return f"{{{inside}}}"


def script_lines(model: Model, scaling: Scaling) -> Iterator[str]:
    yield f"{model.rendering.source.text}\n\n# ---- The problem's numbers\n\ndata = {{\n"
    yield from (f"    {name!a}: {_dictionary(values, '    ')},\n" for name, values in model.data.items())
    yield "}\n"
    if scaling.needed:
        units = {
            (item.parent_component().local_name, item.index()): unit for item, unit in scaling.units(model)
        }
        yield "\n# These are scaled for the solver, whose tolerances are absolute, and then scaled back.\n"
        yield f"units = {_dictionary(units, '')}\n"
    if model.plain.linear:
        yield _START.format(
            solver="highs", options='{"mip_rel_gap": 1e-7, "mip_feasibility_tolerance": 1e-8}'
        )
    else:
        yield _START.format(solver="scip_direct", options='{"numerics/feastol": 1e-9}')
    yield (_SCALED if scaling.needed else _PLAIN) + _END
