"""What the driver asks of a solver, and what it gets back."""

import math
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any, Literal, NamedTuple

from plmodels.aliases import Floats
from plmodels.errors import InputError, suggestion
from plmodels.mip.programs.program import Program
from plmodels.tabular.values import to_number

Ending = Literal["finished", "time_limit", "interrupted"]

_POLL_SECONDS = 0.1
_TOLERANCE = re.compile(r"tol(?!erances.(abs)?mipgap)|^numerics/.*epsilon|small_matrix", re.IGNORECASE)
_LOOSEST_TOLERANCE = 1e-8
_EXCLUDES_SOLUTIONS = re.compile(r"cutoff|objective_bound|objdiff|sense|relaxation", re.IGNORECASE)


class Task(NamedTuple):
    gap: float  # relative
    seconds: float  # may be infinite
    start: Floats | None = None  # a feasible point
    watch: Callable[[float, int], None] = lambda bound, nodes: None
    careful: bool = False  # a second attempt: leave out presolving and cuts
    options: Mapping[str, Any] = {}  # the user's, which come last
    log: Callable[[str], None] | None = None
    threads: int = 1


class Answer(NamedTuple):
    """An infeasible program has finished, with an infinite bound. Every limit counts as the time limit."""

    stop: Ending
    x: Floats | None
    bound: float
    nodes: int


class Backend(NamedTuple):
    """`solve` catches Ctrl-C, and raises SolverError if it fails.

    Unless the solver `takes_squares`, the program is linear and has no offset.
    """

    solve: Callable[[Program, Task], Answer]
    takes_squares: bool = False


def unsafe(name: str) -> InputError:
    advice = "For a rougher answer use --gap or --time-limit."
    return InputError(
        f"The solver option {name} could make the solver's bound false. {advice}", "solver_options"
    )


def refuse_unsafe(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        loose = _TOLERANCE.search(name) and not to_number(str(value)) <= _LOOSEST_TOLERANCE
        if loose or _EXCLUDES_SOLUTIONS.search(name):
            raise unsafe(name)


def refused(solver: str, name: str, value: Any, known: Iterable[str] = ()) -> InputError:
    hint = "" if name in (known := list(known)) else suggestion(name, known)
    return InputError(f"{solver} does not take the option {name} = {value}.{hint}", "solver_options")


def typed(value: Any) -> Any:
    """An option's value from the command line, as the number that it may spell."""
    if not isinstance(value, str) or math.isnan(number := to_number(value)):
        return value
    return int(value) if value.lstrip("+-").isdigit() else number


def run_aside(
    work: Callable[[], Any], halt: Callable[[], Any], tick: Callable[[], Any], pool: Executor | None = None
) -> bool:
    """Run in a second thread, which leaves this one free to hear Ctrl-C. Returns whether it did."""
    done, failures = threading.Event(), []

    def run() -> None:
        try:
            work()
        except Exception as error:
            failures.append(error)
        finally:
            done.set()

    if pool:
        pool.submit(run)
    else:
        threading.Thread(target=run, daemon=True).start()
    try:
        while not done.wait(_POLL_SECONDS):
            tick()
    except KeyboardInterrupt:
        return True
    finally:
        while not done.is_set():  # a solver that has only just begun may forget the first request
            halt()
            done.wait(_POLL_SECONDS)
    if failures:
        raise failures[0]
    return False
