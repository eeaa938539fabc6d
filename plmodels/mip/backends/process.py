"""Run a program in a child process that cannot outlive its task."""

import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from plmodels.errors import SolverError
from plmodels.mip import clock
from plmodels.mip.backends import keeper
from plmodels.mip.backends.base import POLL_SECONDS, Ending

_LEEWAY = 0.2  # seconds past its limit, in which a solver is left to stop by itself
_PIPE_BYTES = 1 << 20


@contextmanager
def workspace(solver: str) -> Iterator[Path]:
    """A private folder that is removed afterwards."""
    try:
        with TemporaryDirectory(prefix="plmodels-") as folder:
            yield Path(folder).absolute()
    except OSError as error:
        raise SolverError(f"Cannot run {solver}: {error.strerror or error}.") from error


@contextmanager
def started(
    command: list[str], folder: Path, feed: Iterable[str] = (), patience: float = 0.0
) -> Iterator[Callable[[], int | None]]:
    """Start the command with `feed` as its input, and the folder's `log` as its output.

    Yields a short wait for its exit status. On leaving, it is asked to stop, and ended after `patience`.
    """
    kept = [sys.executable, "-I", "-S", keeper.__file__, str(patience), str(folder), *command]
    with (folder / "log").open("ab") as log:
        child = subprocess.Popen(kept, stdin=subprocess.PIPE, stdout=log, stderr=log, pipesize=_PIPE_BYTES)
    assert child.stdin
    waiting = threading.Thread(target=child.wait, daemon=True)  # a wait with a timeout would notice late
    waiting.start()

    def status() -> int | None:
        waiting.join(POLL_SECONDS)
        return child.returncode

    try:
        with suppress(BrokenPipeError):
            for line in feed:
                clock.check()
                child.stdin.write(line.encode())
            child.stdin.write(keeper.END)
            child.stdin.flush()
        yield status
    finally:
        with suppress(OSError), child.stdin:
            child.stdin.write(b"\n" + keeper.END + b"stop\n")
        waiting.join()


def run(solver: str, command: list[str], folder: Path, seconds: float, read: Callable[[str], None]) -> Ending:
    """Run the command, passing each line of its output to `read`. Says whether it had to be stopped."""
    deadline = time.monotonic() + min(seconds, clock.left()) + _LEEWAY
    ending: Ending = "finished"
    pending, last, code = "", "", None

    with (folder / "log").open("w+", errors="replace") as source:

        def drain() -> None:
            nonlocal pending, last
            *lines, pending = (pending + source.read()).split("\n")
            for line in filter(str.strip, lines):
                last = line
                read(line)

        with started(command, folder, patience=clock.PATIENCE) as status:
            try:
                while (code := status()) is None:
                    if time.monotonic() > deadline:
                        ending = "time_limit"
                        break
                    drain()
            except KeyboardInterrupt:
                clock.expire()
                ending = "interrupted"
        drain()
    if code == keeper.SIGNALLED + signal.SIGINT:
        return "interrupted"
    if code:
        raise SolverError(f"{solver} crashed (exit status {code}). {last.strip()}".strip())
    return ending
