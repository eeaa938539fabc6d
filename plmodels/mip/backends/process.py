"""Run a solver in a child process that cannot outlive its task."""

import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from plmodels.errors import SolverError
from plmodels.mip.backends.base import Ending

_POLL_SECONDS = 0.2
# How long a solver gets to write its answer, once past its limit or asked to stop.
PATIENCE = 2.0


@contextmanager
def workspace(solver: str) -> Iterator[Path]:
    """A private folder that is removed afterwards."""
    try:
        with TemporaryDirectory(prefix="plmodels-") as folder:
            yield Path(folder)
    except OSError as error:
        raise SolverError(f"Cannot run {solver}: {error.strerror or error}.") from error


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Ask the child to stop, which lets it save its best solution; then insist."""
    try:
        child.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            child.wait(PATIENCE)
    finally:
        child.kill()
        child.wait()


def run(solver: str, command: list[str], folder: Path, seconds: float, read: Callable[[str], None]) -> Ending:
    """Run the command, passing each line of its output to `read`. Says whether it had to be stopped."""
    deadline = time.monotonic() + seconds + PATIENCE
    ending: Ending = "finished"
    log, pending, last = folder / "log", "", ""

    with log.open("wb") as sink, log.open(errors="replace") as source:

        def drain() -> None:
            nonlocal pending, last
            *lines, pending = (pending + source.read()).split("\n")
            for line in filter(str.strip, lines):
                last = line
                read(line)

        child = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)
        try:
            while child.poll() is None:
                if time.monotonic() > deadline:
                    ending = "time_limit"
                    break
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
                drain()
        except KeyboardInterrupt:
            ending = "interrupted"
        finally:
            _stop(child)
        drain()
    if ending == "finished" and child.returncode == -signal.SIGINT:
        return "interrupted"
    if ending == "finished" and child.returncode:
        raise SolverError(f"{solver} crashed (exit status {child.returncode}). {last.strip()}".strip())
    return ending
