"""CBC, as a program."""

import math
import re
import shutil
from pathlib import Path

import numpy as np

from plmodels.errors import SolverError
from plmodels.losses import Floats
from plmodels.mip.backends import cbc_program, process
from plmodels.mip.backends.base import Answer, Task
from plmodels.mip.backends.highs import write_mps
from plmodels.mip.program import Program

_NUMBER = r"([-+]?[\d.]+(?:e[-+]?\d+)?)"
_BOUND = re.compile(rf"best possible {_NUMBER}")
_NODES = re.compile(r"(?:After|iterations and) (\d+) nodes|Enumerated nodes: +(\d+)")
# The log rounds bounds to eight digits.
_LOG_ROUNDING = 1e-7
_ROOT = re.compile(rf"Continuous objective value is {_NUMBER}")
_ROOT_ROUNDING = 1e-5
_CUTOFF_MARGIN = 1e-4


def _command() -> list[str]:
    """CBC holds its log back when that goes to a file; stdbuf, where there is one, lets progress through."""
    stdbuf = shutil.which("stdbuf")
    return [*([stdbuf, "-oL"] if stdbuf else []), str(cbc_program())]


def _options(program: Program, task: Task) -> list[str]:
    options: dict[str, object] = {
        "ratioGap": task.gap,
        "allowableGap": 0,
        "increment": 1e-7,
        "integerTolerance": 1e-9,
        "primalTolerance": 1e-8,
        "preprocess": "off",
        "timeMode": "elapsed",
    }
    if task.seconds < math.inf:
        options["seconds"] = max(task.seconds, 0.01)
    if task.careful:
        options |= {"presolve": "off", "cuts": "off", "heuristics": "off"}
    elif task.start is not None and program.integer.any():
        value = program.value(task.start)
        options["cutoff"] = value + _CUTOFF_MARGIN * (abs(value) + 1)
    return [word for name, value in options.items() for word in (f"-{name}", str(value))]


def _values(path: Path, program: Program) -> Floats | None:
    """Read `saveSolution`: two counts, the objective, two numbers a row, then the columns' values."""
    if not path.exists() or path.stat().st_size < 8:
        return None
    rows, columns = np.fromfile(path, dtype=np.intc, count=2)
    x = np.fromfile(path, offset=8)[1 + 2 * rows :][:columns]
    return x if len(x) == len(program.cost) else None


def solve(program: Program, task: Task) -> Answer:
    bound, nodes = -math.inf, 0

    def read(line: str) -> None:
        nonlocal bound, nodes
        if match := _NODES.search(line):
            nodes = int(match[1] or match[2])
        if match := _ROOT.match(line):
            bound = float(match[1]) - _ROOT_ROUNDING * abs(float(match[1]))
            task.watch(bound, nodes)
        # Sub-searches of heuristics print bounds too, but only the main search says "Cbc0010I" or "Cbc0005I".
        if line.startswith(("Cbc0010I", "Cbc0005I")) and (match := _BOUND.search(line)):
            bound = float(match[1]) - _LOG_ROUNDING * abs(float(match[1]))
            task.watch(bound, nodes)

    with process.workspace("CBC") as folder:
        write_mps(program, folder / "model.mps")
        steps = ["-import", "model.mps", *_options(program, task), "-solve"]
        outputs = ["-saveSolution", "values", "-solution", "report", "-quit"]
        ending = process.run("CBC", [*_command(), *steps, *outputs], folder, task.seconds, read)
        report = folder / "report"
        verdict = report.read_text().partition("\n")[0] if report.exists() else ""
        x = _values(folder / "values", program)

    if ending == "finished" and "infeasible" in verdict.lower():
        return Answer(ending, None, math.inf, nodes)
    if verdict.startswith("Optimal") and x is not None and ending == "finished":
        value = program.value(x)
        return Answer(ending, x, value - task.gap * abs(value) * program.integer.any(), nodes)
    if ending == "finished":
        if not verdict.startswith("Stopped") or "difficulties" in verdict:
            raise SolverError(f"CBC failed: {verdict or 'it wrote no answer'}.")
        ending = "interrupted" if "ctrl-c" in verdict else "time_limit"
    # Stopped with no integer solution, CBC saves a fractional one.
    whole = verdict.startswith("Stopped") and "no integer solution" not in verdict and program.integer.any()
    return Answer(ending, x if whole else None, bound, nodes)
