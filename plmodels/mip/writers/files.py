"""A model as a file, in the format that its suffix names, with notes for its reader."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

import pyomo.environ as pyo
from pyomo.repn.plugins.nl_writer import NLWriter

from plmodels.aliases import FilePath
from plmodels.errors import InputError, listing
from plmodels.formats.atomic import replacing
from plmodels.mip.language.blueprint import Blueprint
from plmodels.mip.language.render import PYOMO
from plmodels.mip.programs.model import Model
from plmodels.mip.writers import matrices
from plmodels.mip.writers.gmpl import mod_lines
from plmodels.mip.writers.latex import tex_lines
from plmodels.mip.writers.names import Labeler
from plmodels.mip.writers.scaling import Scaling, scaling_of
from plmodels.mip.writers.script import script_lines
from plmodels.mip.writers.standalone import stand_alone
from plmodels.problem import Problem

SUFFIXES = (".lp", ".mps", ".nl", ".mod", ".tex", ".py")
_RENAMED_SHOWN = 10
_QUADRATIC = (
    "The model is quadratic: use SCIP, CPLEX or Gurobi. GLPK cannot read it, "
    "HiGHS cannot solve it with binaries, and CBC reports a wrong optimum."
)
_FOR_AMPL = "The model is quadratic, so it is for AMPL with SCIP, CPLEX or Gurobi: glpsol cannot read it."


def _scaling_note(model: Model, scaling: Scaling) -> str:
    note = "The model is scaled by powers of ten, so that solvers' default tolerances suit it."
    if scaling.objective != 1:
        note += f" Multiply its objective by {scaling.objective:g}."
    if (scaling.columns[: model.leading] != 1).any():
        note += " Some of w and b are scaled too: `plmodels import` gives them in the data's units."
    return note


def _write_nl(model: Model, scaling: Scaling, labeler: Labeler, path: Path, target: Path) -> None:
    instance = model.instance
    with PYOMO, path.open("w", encoding="ascii", newline="") as file:
        instance.scaling_factor = pyo.Suffix(direction=pyo.Suffix.EXPORT)
        instance.scaling_factor.update((item, 1 / unit) for item, unit in scaling.units(model))
        written = NLWriter().write(instance, file, linear_presolve=False, scale_model=True)
    # The format has no names: by AMPL's convention they go into two files beside it.
    with replacing(target.with_suffix(".col")) as columns, replacing(target.with_suffix(".row")) as rows:
        columns.write_text("".join(f"{labeler(item)}\n" for item in written.variables))
        rows.write_text("".join(f"{labeler(item)}\n" for item in (*written.constraints, *written.objectives)))


def _named(model: Model, scaling: Scaling, labeler: Labeler, notes: Iterable[str]) -> matrices.Named:
    labeler.label("objective")
    columns, rows = list(map(labeler, model.variables)), list(map(labeler, model.constraints))
    comments = [line for note in notes for line in textwrap.wrap(note, 100)]
    if (scaling.columns != 1).any():
        comments.append("The model's variable is the one in this file times its unit:")
        comments += [
            f"  {name} {unit:g}" for name, unit in zip(columns, scaling.columns, strict=True) if unit != 1
        ]
    return matrices.Named(scaling.applied(model), columns, rows, model.leading, comments)


def _renamed(problem: Problem, spelling: dict[str, str]) -> tuple[str, ...]:
    changed = [f"{name!r} is w({spelling[name]})" for name in problem.feature_names if spelling[name] != name]
    if not changed:
        return ()
    return (f"Some names were respelt for the file: {listing(changed, _RENAMED_SHOWN)}.",)


def write(problem: Problem, path: FilePath, blueprint: Blueprint) -> tuple[str, ...]:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot export to {path}: the name must end in {', '.join(SUFFIXES)} or .dat.")
    with replacing(path) as draft:
        model, notes = stand_alone(problem, blueprint, bounded=suffix != ".tex")
        if suffix == ".tex":
            draft.write_text("".join(tex_lines(model)), encoding="utf-8")
            return ()
        scaling, labeler = scaling_of(model), Labeler(problem)
        notes += (_scaling_note(model, scaling),) * (scaling.needed and suffix != ".py")
        quadratic = (_FOR_AMPL if suffix == ".mod" else _QUADRATIC,) * (not model.plain.linear)
        inside = [note.encode("ascii", "backslashreplace").decode() for note in notes + quadratic]
        if suffix == ".nl":
            _write_nl(model, scaling, labeler, draft, Path(path))
        else:
            lines = {
                ".lp": lambda: matrices.lp_lines(_named(model, scaling, labeler, inside)),
                ".mps": lambda: matrices.mps_lines(_named(model, scaling, labeler, inside)),
                ".mod": lambda: mod_lines(model, scaling, notes + quadratic),
                ".py": lambda: script_lines(model, scaling),
            }[suffix]()
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(lines)
    return notes + (() if suffix in (".mod", ".py") else _renamed(problem, labeler.spelling)) + quadratic
