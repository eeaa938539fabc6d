"""Results go to standard output; notes and progress go to standard error."""

import json
import math
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from plmodels.control import Progress

# Seconds before the first progress line and between lines, on a terminal and in a log.
_TERMINAL_PACE, _LOG_PACE = (0.5, 0.2), (2.0, 5.0)
_TICK, _FIRST_SECOND = 0.1, 0.9


def note(text: str) -> None:
    click.echo(f"Note: {text}", err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False))


def cell(value: Any) -> str:
    """A value for people: seven digits of a float, a dash for none, and no control characters."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    text = f"{value:.7g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)[1:-1]


def spans(sizes: Iterable[int]) -> str:
    """Sizes as --sizes takes them: 1-4,8."""
    given = set(sizes)
    starts = sorted(size for size in given if size - 1 not in given)
    ends = sorted(size for size in given if size + 1 not in given)
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned columns, numbers to the right. Nothing is ever cut off to fit the screen."""
    from tabulate import tabulate

    body = [list(row) for row in rows]
    sides = ["right" if all(map(_is_figure, column)) else "left" for column in zip(*body, strict=True)]
    texts = [[cell(value) for value in row] for row in body]
    names = [cell(name) for name in header]
    click.echo(tabulate(texts, names, "simple" if header else "plain", disable_numparse=True, colalign=sides))


def _is_figure(value: Any) -> bool:
    return cell(value).removeprefix("* ").strip("-+.%e0123456789") in ("", "inf")


@contextmanager
def status_line(latest_start: float = math.inf) -> Iterator[Callable[[str], None]]:
    """Show the latest text once work has run for a while: in place on a terminal, else line by line."""
    terminal = sys.stderr.isatty()
    delay, interval = _TERMINAL_PACE if terminal else _LOG_PACE
    due, width = time.monotonic() + min(delay, latest_start), 0

    def show(text: str) -> None:
        nonlocal due, width
        if time.monotonic() >= due:
            click.echo(f"\r{text:{width}}" if terminal else text, err=True, nl=not terminal)
            due, width = time.monotonic() + interval, len(text)

    try:
        yield show
    finally:
        if terminal and width:
            click.echo(f"\r{'':{width}}\r", err=True, nl=False)


@contextmanager
def solve_progress() -> Iterator[Callable[[Progress], None]]:
    """Yield a `progress` callback for `plmodels.solve`."""
    with status_line() as show:

        def report(state: Progress) -> None:
            found = state.objective < math.inf
            best = f"best {state.objective:.7g}" if found else "no solution yet"
            gap = (
                f"  gap {(state.objective - state.bound) / abs(state.objective):.2%}"
                if found and state.objective
                else ""
            )
            show(f"{state.seconds:.0f} s  {best}  bound {state.bound:.7g}{gap}  {state.nodes:,} nodes")

        yield report


def _bar(label: str, done: int, total: int, started: float) -> str:
    bar = "#" * (30 * done // max(total, 1))
    count = f"{done}/{total}" if total else "starting"
    return f"{label}  [{bar:-<30}]  {count}  {time.monotonic() - started:.0f} s"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `update(done, total)`."""
    started = time.monotonic()
    with status_line() as show:
        yield lambda done, total: show(_bar(label, done, total, started))


@contextmanager
def ticking_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A `progress_bar` whose clock runs from the first second, however long one step takes."""
    started, ended, latest = time.monotonic(), threading.Event(), (0, 0)

    def update(done: int, total: int) -> None:
        nonlocal latest
        latest = done, total

    def tick() -> None:
        with status_line(_FIRST_SECOND) as show:
            while not ended.wait(_TICK):
                show(_bar(label, *latest, started))

    clock = threading.Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield update
    finally:
        ended.set()
        clock.join()
