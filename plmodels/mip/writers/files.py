"""LP, MPS, NL and Python files. Pyomo writes the first three; the changes here suit them to more readers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyomo.opt import WriterFactory
from pyomo.repn.plugins.lp_writer import LPWriter
from pyomo.repn.plugins.nl_writer import NLWriter

from plmodels.aliases import FilePath
from plmodels.errors import InputError, listing
from plmodels.formats.atomic import replacing
from plmodels.losses import Kind
from plmodels.mip.language.data import class_names
from plmodels.mip.language.render import PYOMO
from plmodels.mip.writers.names import Labeler, safe_names
from plmodels.mip.writers.standalone import StandAlone, stand_alone
from plmodels.problem import Problem

_RENAMED_SHOWN = 10
_SCRIPT_END = """

if __name__ == "__main__":
    instance = model.create_instance({{None: data}})
    pyo.assert_optimal_termination(pyo.SolverFactory("{solver}").solve(instance{options}))
    print("objective", pyo.value(instance.objective))
    print("b", ascii(instance.b.extract_values()))
    print("w", ascii(instance.w.extract_values()))
"""


def _write_lp(instance: Any, labeler: Labeler, path: Path, _: Path) -> None:
    with path.open("w", encoding="ascii") as file:
        LPWriter().write(instance, file, labeler=labeler)
    # SCIP refuses a spaced power.
    path.write_bytes(path.read_bytes().replace(b" ^ 2", b"^2"))


def _write_mps(instance: Any, labeler: Labeler, path: Path, _: Path) -> None:
    # glpsol refuses an OBJSENSE section, and without FREE, CBC may read short names as fixed columns.
    options = {"labeler": labeler, "skip_objective_sense": True}
    WriterFactory("mps")(instance, str(path), lambda capability: True, options)
    path.write_bytes(path.read_bytes().replace(b"\nNAME plmodels", b"\nNAME plmodels FREE", 1))


def _write_nl(instance: Any, labeler: Labeler, path: Path, target: Path) -> None:
    with path.open("w", encoding="ascii", newline="") as file:
        written = NLWriter().write(instance, file, linear_presolve=False, scale_model=False)
    # The format has no names: by AMPL's convention they go into two files beside it.
    with replacing(target.with_suffix(".col")) as columns, replacing(target.with_suffix(".row")) as rows:
        columns.write_text("".join(f"{labeler(item)}\n" for item in written.variables))
        rows.write_text("".join(f"{labeler(item)}\n" for item in (*written.constraints, *written.objectives)))


_WRITERS: dict[str, Callable[[Any, Labeler, Path, Path], None]] = {
    ".lp": _write_lp,
    ".mps": _write_mps,
    ".nl": _write_nl,
}


def _literal(value: Any) -> str:
    """Python source for plain data. Text is only ever written by `ascii`, so it cannot become code."""
    if isinstance(value, tuple | list):
        inside = ", ".join(map(_literal, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside}{',' * (len(value) == 1)})"
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and value - value != 0:
        return f'float("{value}")'
    return ascii(value if value is None or isinstance(value, int | float) else str(value))


def _write_script(model: StandAlone, path: Path, curved: bool) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(f"{model.rendering.source}\n\n# ---- The problem's numbers\n\ndata = {{\n")
        for name, values in model.data.items():
            entries = [f"{_literal(key)}: {_literal(value)}" for key, value in values.items()]
            inside = (
                "".join(entries)
                if len(entries) < 2
                else "".join(f"\n        {e}," for e in entries) + "\n    "
            )
            file.write(f"    {name!a}: {{{inside}}},\n")
        file.write("}\n")
        if curved:
            file.write(
                _SCRIPT_END.format(solver="scip_direct", options=', options={"numerics/feastol": 1e-9}')
            )
        else:
            options = ', options={"mip_rel_gap": 1e-7, "mip_feasibility_tolerance": 1e-8}'
            file.write(_SCRIPT_END.format(solver="highs", options=options))


def _renamed(problem: Problem, spelling: dict[str, str]) -> tuple[str, ...]:
    changed = [f"{name!r} is w({spelling[name]})" for name in problem.feature_names if spelling[name] != name]
    if not changed:
        return ()
    return (f"Some names were respelt for the file: {listing(changed, _RENAMED_SHOWN)}.",)


def write(
    problem: Problem, path: FilePath, formulation: str | None, template: FilePath | None
) -> tuple[str, ...]:
    suffix = Path(path).suffix.lower()
    if suffix not in (*_WRITERS, ".py"):
        raise InputError(f"Cannot export to {path}: the name must end in .lp, .mps, .nl, .py or .dat.")
    curved = (
        problem.loss_function.kind is Kind.SQUARED or problem.penalty_function.square or problem.ridge > 0
    )
    with replacing(path) as draft:
        model = stand_alone(problem, formulation, template)
        notes = model.notes
        if suffix == ".py":
            _write_script(model, draft, curved)
        else:
            spelling = (
                safe_names(problem.obs_names)
                | safe_names(class_names(problem))
                | safe_names(problem.feature_names)
            )
            with PYOMO:
                _WRITERS[suffix](model.instance(), Labeler(spelling), draft, Path(path))
            notes += _renamed(problem, spelling)
    if curved:
        notes += (
            "The model is quadratic: use SCIP, CPLEX or Gurobi. GLPK cannot read it, "
            "HiGHS cannot solve it with binaries, and CBC reports a wrong optimum.",
        )
    return notes
