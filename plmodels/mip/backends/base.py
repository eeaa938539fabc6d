"""What the driver asks of a solver, and what it gets back."""

import math
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from plmodels.aliases import Floats
from plmodels.conflicts import OutOfTime
from plmodels.errors import InputError, suggestion
from plmodels.mip import clock
from plmodels.mip.programs.program import Program
from plmodels.tabular.values import to_number

Ending = Literal["finished", "time_limit", "interrupted"]

POLL_SECONDS = 0.1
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


class Aside(NamedTuple):
    interrupted: bool
    abandoned: bool  # it still runs, so nothing that it works on may be touched

    @property
    def stop(self) -> Ending:
        return "interrupted" if self.interrupted else "time_limit"

    def or_raise(self) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        if self.abandoned:
            raise OutOfTime


def in_new_thread(work: Callable[[], None]) -> None:
    """One that does not hold up the program's exit, as an executor's would."""
    threading.Thread(target=work, daemon=True).start()


def run_aside(
    work: Callable[[], Any],
    halt: Callable[[], Any],
    tick: Callable[[], Any] = lambda: None,
    start: Callable[[Callable[[], None]], None] = in_new_thread,
    may_abandon: bool = True,
) -> Aside:
    """Run in a second thread, which leaves this one free to hear Ctrl-C and to watch the clock.

    Solvers have long stretches in which they heed neither a limit nor `halt`. One that is in such a stretch
    is left to end by itself.
    """
    done, failures, interrupted = threading.Event(), [], False

    def run() -> None:
        try:
            work()
        except Exception as error:
            failures.append(error)
        finally:
            done.set()

    start(run)
    try:
        while not done.wait(POLL_SECONDS) and clock.left():
            tick()
    except KeyboardInterrupt:
        clock.expire()
        interrupted = True
    finally:
        last = time.monotonic() + (clock.PATIENCE if may_abandon else math.inf)
        while not done.is_set() and time.monotonic() < last:
            halt()  # again and again: a solver that has only just begun may forget the first request
            done.wait(POLL_SECONDS)
    if failures and not interrupted:
        raise failures[0]
    return Aside(interrupted, not done.is_set())
