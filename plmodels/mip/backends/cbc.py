"""CBC, as a program."""

import math
import re
import shutil
import time
from pathlib import Path

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import InputError, NumericalError
from plmodels.mip.backends import cbc_program, highs, process
from plmodels.mip.backends.base import Answer, Backend, Task, refused, unsafe
from plmodels.mip.programs.program import Program

_NUMBER = r"([-+]?\d[\d.]*(?:e[-+]?\d+)?)"
# The log lines that hold a bound of the main search; heuristics' sub-searches print bounds too.
_BOUNDS = [
    re.compile(rf"Continuous objective value is {_NUMBER}"),
    re.compile(rf"Cbc00(?:10|05)I.*best possible {_NUMBER}"),
    re.compile(rf".*Stopped.* Bound: {_NUMBER} +Nodes:"),  # cbcbox's development build
]
# That build's progress table: nodes, open nodes, depth, ..., bound, gap, seconds.
_TABLE_TITLE = "Branch and bound"
_TABLE_ROW = re.compile(rf"\W*(\d+) +\d+ +\d+ .* {_NUMBER} +\S+ +[\d.]+ *$")
_NODES = re.compile(r"(?:After|iterations and) (\d+) nodes|Enumerated nodes: +(\d+)")
_PREPROCESSING_GIVES_UP = re.compile(r"(pre-?process|Cgl\d).*infeasible", re.IGNORECASE)
# The log keeps six digits, or four decimals.
_LOG_ROUNDING = 1e-5
_CUTOFF_MARGIN = 1e-4
# CBC prints no final bound, so it is taken from these. Any first letters of a name stand for it.
_DECISIVE = ("ratiogap", "allowablegap", "increment", "cutoff", "direction", "maximize")
_TOLERANCES = ("primaltolerance", "dualtolerance", "integertolerance")
_REFUSAL = re.compile(
    r"(No|Short|Multiple) match(es)? for|illegal|valid range|Possible options|Unknown|Unrecogni",
    re.IGNORECASE,
)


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
    if task.careful:  # without preprocessing, CBC 2.10 can crash on a program that is infeasible
        options |= {"preprocess": "on", "presolve": "off", "cuts": "off", "heuristics": "off"}
    elif task.start is not None and program.integer.any():
        value = program.value(task.start)
        options["cutoff"] = value + _CUTOFF_MARGIN * (abs(value) + 1)
    for name, value in task.options.items():
        if not re.fullmatch(r"[A-Za-z]\w*", name):
            raise refused("CBC", name, value)
        guarded = [*_DECISIVE, *(each for each in _TOLERANCES if each != name.lower())]
        if any(each.startswith(name.lower()) for each in guarded):
            raise unsafe(name)
        options[name] = value
    return [word for name, value in options.items() for word in (f"-{name}", str(value))]


def _values(path: Path, program: Program) -> Floats | None:
    """Read `saveSolution`: two counts, the objective, two numbers a row, then the columns' values."""
    if not path.exists() or path.stat().st_size < 8:
        return None
    rows, columns = np.fromfile(path, dtype=np.intc, count=2)
    x = np.fromfile(path, offset=8)[1 + 2 * rows :][:columns]
    return x if len(x) == len(program.cost) else None


class _Log:
    """The bound and the node count, as far as CBC has printed them."""

    def __init__(self, task: Task) -> None:
        self._task, self._in_table = task, False
        self.bound, self.nodes, self.preprocessing_gave_up = -math.inf, 0, False

    def read(self, line: str) -> None:
        if self._task.log:
            self._task.log(f"{line}\n")
        if self._task.options and _REFUSAL.search(line):
            raise InputError(f"CBC refuses an option: {line.strip()}", "solver_options")
        self.preprocessing_gave_up |= bool(_PREPROCESSING_GIVES_UP.search(line))
        printed = next((match[1] for pattern in _BOUNDS if (match := pattern.match(line))), None)
        if match := _NODES.search(line):
            self.nodes = int(match[1] or match[2])
        elif self._in_table and (match := _TABLE_ROW.match(line)):
            self.nodes, printed = int(match[1]), match[2]
        self._in_table = (self._in_table or _TABLE_TITLE in line) and "Nodes:" not in line
        if printed is not None:
            self.bound = float(printed) - _LOG_ROUNDING * (abs(float(printed)) + 10)
            self._task.watch(self.bound, self.nodes)


def _infeasibility(program: Program, log: _Log, seconds: float) -> Answer:
    """CBC also says "infeasible" when its preprocessing runs out of time, so HiGHS has to agree."""
    if seconds <= 0:
        return Answer("time_limit", None, -math.inf, log.nodes)
    if not log.preprocessing_gave_up:
        return Answer("finished", None, math.inf, log.nodes)
    second = highs.solve(program.aimless(), Task(0.0, seconds))
    if second.x is not None and second.stop == "finished":
        raise NumericalError("CBC failed: its preprocessing finds no solution, though there is one.")
    return Answer(second.stop, None, math.inf if second.bound == math.inf else -math.inf, log.nodes)


def solve(program: Program, task: Task) -> Answer:
    log, deadline = _Log(task), time.monotonic() + task.seconds
    with process.workspace("CBC") as folder:
        highs.write_mps(program, folder / "model.mps")
        steps = ["-import", "model.mps", *_options(program, task), "-solve"]
        outputs = ["-saveSolution", "values", "-solution", "report", "-quit"]
        ending = process.run("CBC", [*_command(), *steps, *outputs], folder, task.seconds, log.read)
        report = folder / "report"
        verdict = report.read_text().partition("\n")[0] if report.exists() else ""
        x = _values(folder / "values", program)

    bound, nodes = log.bound, log.nodes
    if ending == "finished" and "infeasible" in verdict.lower():
        return _infeasibility(program, log, deadline - time.monotonic())
    if verdict.startswith("Optimal") and x is not None and ending == "finished":
        value = program.value(x)
        return Answer(ending, x, value - task.gap * abs(value) * program.integer.any(), nodes)
    if ending == "finished":
        if not verdict.startswith("Stopped") or "difficulties" in verdict:
            raise NumericalError(f"CBC failed: {verdict or 'it wrote no answer'}.")
        ending = "interrupted" if "ctrl-c" in verdict else "time_limit"
    # Stopped with no integer solution, CBC saves a fractional one.
    whole = verdict.startswith("Stopped") and "no integer solution" not in verdict and program.integer.any()
    return Answer(ending, x if whole else None, bound, nodes)


BACKEND = Backend(solve)
