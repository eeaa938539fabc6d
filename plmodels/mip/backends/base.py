"""What the driver asks of a solver, and what it gets back."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from plmodels.aliases import Floats
from plmodels.mip.programs.program import Program

Ending = Literal["finished", "time_limit", "interrupted"]


class Task(NamedTuple):
    gap: float  # relative
    seconds: float  # may be infinite
    start: Floats | None = None  # a feasible point
    watch: Callable[[float, int], None] = lambda bound, nodes: None
    careful: bool = False  # a second attempt: leave out presolving and cuts


class Answer(NamedTuple):
    """An infeasible program has finished, with an infinite bound."""

    stop: Ending
    x: Floats | None
    bound: float
    nodes: int


# The program is linear and has no offset. A backend catches Ctrl-C, and raises SolverError if it fails.
Backend = Callable[[Program, Task], Answer]
