"""GLPK, through swiglpk, in a child process: it keeps global state and aborts on numerical trouble."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from plmodels.errors import NumericalError
from plmodels.mip.backends import process
from plmodels.mip.backends.base import Answer, Backend, Task, refused, typed
from plmodels.mip.backends.highs import write_mps
from plmodels.mip.programs.program import Program

_WORKER = Path(__file__).with_name("glpk_worker.py")


def solve(program: Program, task: Task) -> Answer:
    state: dict[str, Any] = {"stop": None, "x": None, "bound": -math.inf, "nodes": 0}

    def read(line: str) -> None:
        if line.startswith("{"):
            state.update(json.loads(line))
            task.watch(state["bound"], state["nodes"])
        elif task.log:
            task.log(f"{line}\n")

    start = None if task.start is None else program.rounded(task.start).tolist()
    with process.workspace("GLPK") as folder:
        write_mps(program, folder / "model.mps")
        settings = {"gap": task.gap, "seconds": task.seconds, "start": start, "careful": task.careful}
        settings |= {
            "log": bool(task.log),
            "options": {name: typed(each) for name, each in task.options.items()},
        }
        (folder / "task.json").write_text(json.dumps(settings))
        ending = process.run("GLPK", [sys.executable, "-P", str(_WORKER)], folder, task.seconds, read)
    if name := state.get("refused"):
        raise refused("GLPK", name, task.options[name], state["known"])
    stop = state["stop"] if ending == "finished" else ending
    if stop not in ("finished", "time_limit", "interrupted"):
        raise NumericalError(f"GLPK failed: {stop or 'it wrote no answer'}.")
    return Answer(stop, None if state["x"] is None else np.array(state["x"]), state["bound"], state["nodes"])


BACKEND = Backend(solve)
