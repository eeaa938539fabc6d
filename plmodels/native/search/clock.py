"""The engine counts work, and looks at the clock only between steps, to end a solve."""

from collections.abc import Callable
from contextlib import closing

from plmodels.control import Control, Steps
from plmodels.native.jit import compiler
from plmodels.native.relaxations.state import WORK_PER_SECOND
from plmodels.solution import Candidate, Stop

SLICE = 0.01 * WORK_PER_SECOND  # the work of one step: Python's part is then slight, and Ctrl-C prompt
QUICK = 0.002 * WORK_PER_SECOND  # for a search before any heuristic: most small problems are proved within it


def _off_the_clock(steps: Steps, control: Control) -> Steps:
    """Compiling is a one-off, and not the solve's time."""
    compiling = compiler.seconds
    with closing(steps):
        for work in steps:
            control.started += compiler.seconds - compiling
            compiling = compiler.seconds
            yield work


def run(
    steps: Steps,
    control: Control,
    figures: Callable[[], tuple[float, float, int]],
    answer: Callable[[], Candidate] | None = None,
) -> Stop:
    return control.run(_off_the_clock(steps, control), figures, WORK_PER_SECOND, answer)
