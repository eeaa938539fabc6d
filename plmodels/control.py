"""When a solve stops, and how it reports on the way."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from plmodels.errors import InputError

DEFAULT_GAP = 1e-6
DEFAULT_TIME_LIMIT = 300.0
_REPORT_SECONDS = 0.2

# A computation that yields the work of each step, and can stop between any two.
Steps = Generator[float]


class Resumable[Result]:
    """Steps that end in a result. Taking them, through `steps` or `finish`, leaves it in `result`."""

    def __init__(self, computation: Generator[float, None, Result]) -> None:
        self._computation = computation

    def steps(self) -> Steps:
        self.result = yield from self._computation

    def finish(self) -> Result:
        for _ in self.steps():
            pass
        return self.result


class Progress(NamedTuple):
    """A running solve: the best objective so far (inf before the first) and a lower bound."""

    objective: float
    bound: float
    nodes: int
    seconds: float


@dataclass
class Control:
    """The limits of one solve. The clock starts when this is made.

    `work_limit` is a repeatable stand-in for time: the native engine counts arithmetic, in units of
    about a second, so the answer does not depend on the machine's load.
    """

    gap: float = DEFAULT_GAP
    time_limit: float | None = DEFAULT_TIME_LIMIT
    work_limit: float | None = None
    threads: int = 2
    progress: Callable[[Progress], None] | None = None
    solver_options: Mapping[str, Any] = field(default_factory=dict)  # in an outside solver's own spelling
    log: Callable[[str], None] | None = None  # hears that solver's log, a piece at a time
    cutoff: float = math.inf  # a route may finish as soon as its bound is within the gap of this
    keep: Callable[[Any], None] | None = None  # is handed the best answer so far, now and then
    halt: threading.Event | None = None  # by which another thread says that the time is up
    work_done: float = 0.0
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if not 0 <= self.gap < 1:
            raise InputError(f"The gap must be at least 0 and below 1, not {self.gap}.")
        for what, limit in (("time limit", self.time_limit), ("work limit", self.work_limit)):
            if limit is not None and not limit > 0:
                raise InputError(f"The {what} must be positive, not {limit}.")
        if self.threads < 1:
            raise InputError(f"threads must be at least 1, not {self.threads}.")

    def restart(self) -> None:
        self.started = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def remaining(self) -> float:
        """Seconds left: never negative, and inf without a limit."""
        if self.halt and self.halt.is_set():
            return 0.0
        return math.inf if self.time_limit is None else max(0.0, self.time_limit - self.elapsed)

    def share(self, part: float) -> Control:
        """The same limits, but only this part of the time that remains."""
        return replace(
            self, time_limit=None if self.time_limit is None else self.elapsed + part * self.remaining
        )

    @contextmanager
    def aside(self, **changes: Any) -> Iterator[Control]:
        """The same clock and count of work, for another problem that is solved on the way."""
        other = replace(self, keep=None, cutoff=math.inf, **changes)
        yield other
        self.started, self.work_done = other.started, other.work_done

    def report(self, objective: float, bound: float, nodes: int) -> None:
        if self.progress is not None:
            self.progress(Progress(objective, bound, nodes, self.elapsed))

    def run(
        self,
        steps: Steps,
        figures: Callable[[], tuple[float, float, int]],
        work_a_second: float = 1.0,
        answer: Callable[[], Any] | None = None,
    ) -> Literal["finished", "time_limit", "interrupted"]:
        """Take steps until they end or a limit does. `figures` gives (objective, bound, nodes)."""
        allowed = self.work_done + (self.work_limit or math.inf)
        report_at = _REPORT_SECONDS
        try:
            for work in steps:
                self.work_done += work / work_a_second
                if self.work_done >= allowed or self.remaining == 0:
                    return "time_limit"
                if (self.progress or self.keep) and self.elapsed >= report_at:
                    report_at = self.elapsed + _REPORT_SECONDS
                    if self.keep and answer:
                        self.keep(answer())
                    if self.progress:
                        self.report(*figures())
        except KeyboardInterrupt:
            return "interrupted"
        finally:
            steps.close()
        return "finished"
