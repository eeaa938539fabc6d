"""Limits that hold on large tables, where a factorisation or one Newton step can outlast them.

The engine runs on a thread of its own. If it has not answered soon after the time limit or Ctrl-C, the caller
gets the latest answer that it handed in, and the thread ends when that step does.
"""

import contextvars
import dataclasses
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property, partial
from typing import Any

from plmodels import native
from plmodels.control import Control, Progress
from plmodels.native.sketch import sketch
from plmodels.native.units import Prepared
from plmodels.problem import Problem
from plmodels.solution import Candidate, Stop, fit_of, least_fit

_LARGE = 500_000  # cells, times the scores a row: on a smaller table every step is short
_LOOK_SECONDS = 0.05
_GRACE_SECONDS = 0.8
_SKETCH_SECONDS = 0.3

_running: set[Future[Any]] = set()


def lingering() -> bool:
    """Whether a step that was left behind still runs. Python waits for it before it exits."""
    return bool(_running)


def _begin[Result](thread: ThreadPoolExecutor, work: Callable[[], Result]) -> Future[Result]:
    future = thread.submit(contextvars.copy_context().run, work)
    _running.add(future)
    future.add_done_callback(_running.discard)
    return future


class _Solve:
    """`own` has the limits as the engine's thread sees them. It calls back nothing of the caller's."""

    def __init__(self, problem: Problem, control: Control, latest: Candidate | None) -> None:
        self.problem, self.control, self.latest = problem, control, latest
        self._halt = threading.Event()
        self._news: list[Progress] = []
        self.own = dataclasses.replace(
            control,
            progress=control.progress and self._news.append,
            keep=partial(setattr, self, "latest"),
            halt=self._halt,
        )

    def _wait(self, job: Future[Candidate]) -> None:
        """Until the job or the time is done. Compiling is a one-off, and not the solve's time."""
        from plmodels.native.jit import compiler

        control, compiling = self.control, compiler.seconds
        while True:
            busy, seconds = compiler.busy, compiler.seconds
            control.started, compiling = control.started + seconds - compiling, seconds
            while self._news and control.progress:
                control.progress(self._news.pop(0))
            if job.done() or not (busy or control.remaining):
                return
            wait([job], _LOOK_SECONDS if busy else min(_LOOK_SECONDS, control.remaining))

    def _in_hand(self, jobs: list[Future[Any]], seconds: float) -> Candidate | None:
        """The answer of the first job, which is the engine's, after waiting so long for all of them."""
        wait([job for job in jobs if not job.done()], seconds)
        return jobs[0].result() if jobs[0].done() and not jobs[0].cancelled() else self.latest

    def _ended_early(self, job: Future[Candidate], stop: Stop) -> Candidate:
        job.cancel()  # it may still be waiting for an earlier step
        problem, latest, rough = self.problem, self._in_hand([job], _LOOK_SECONDS), None
        # Past the root, a search has made better local fits than a sketch.
        if latest is None or (latest.stop != "finished" and (latest.nodes or 0) <= 1):
            brief = Control(time_limit=min(_SKETCH_SECONDS, self.control.elapsed), threads=1)
            rough = _begin(ThreadPoolExecutor(1), partial(sketch, problem, brief))
        latest = self._in_hand([job, rough] if rough else [job], _GRACE_SECONDS)
        best = rough.result() if rough and rough.done() else None
        if latest is None:
            best = best or least_fit(problem)
            return Candidate(best.coef, best.intercept, 0.0, stop, "native", own=best.own)
        if latest.coef is None:
            return latest
        if best and best.objective < fit_of(problem, latest.coef, latest.intercept, latest.own).objective:
            latest = latest._replace(coef=best.coef, intercept=best.intercept, own=best.own)
        return latest._replace(stop=stop)

    def outcome(self, begin: Callable[[], Future[Candidate]], stop: Stop) -> Candidate:
        """`stop` is how the solve ends if its time runs out."""
        job: Future[Candidate] = Future()
        try:
            self._wait(job := begin())
        except KeyboardInterrupt:
            stop = "interrupted"
        finally:
            self._halt.set()
        in_time = job.done() and stop != "interrupted" and self.control.remaining > 0
        candidate = job.result() if in_time else self._ended_early(job, stop)
        self.control.work_done = self.own.work_done
        return candidate


class _Supervised:
    def __init__(self, problem: Problem, method: str, start: Candidate | None, prepared: Prepared) -> None:
        self._make = partial(native.engine, problem, method, start, prepared)
        self._out_of_time: Stop = "time_limit" if method == "exact" else "local"
        self._start = start and start._replace(bound=0.0, nodes=0, stop="local")
        # Engines that share their data must take turns, even with a step that was left behind.
        self._thread = prepared.setdefault(ThreadPoolExecutor, ThreadPoolExecutor(1))

    @cached_property
    def _engine(self) -> native.Engine:
        return self._make()

    def solve(self, problem: Problem, control: Control) -> Candidate:
        solve = _Solve(problem, control, self._start)
        begin = partial(_begin, self._thread, lambda: self._engine.solve(problem, solve.own))
        return solve.outcome(begin, self._out_of_time)


def engine(
    problem: Problem, method: str, start: Candidate | None = None, prepared: Prepared | None = None
) -> native.Engine:
    """As `native.engine`."""
    if problem.sparse or problem.X.size * problem.scores < _LARGE:
        return native.engine(problem, method, start, prepared)
    return _Supervised(problem, method, start, {} if prepared is None else prepared)
