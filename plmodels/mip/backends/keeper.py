"""The process between plmodels and an outside program, which ends that program even if plmodels is killed.

    keeper.py PATIENCE FOLDER COMMAND...

Standard input is the program's, up to END. After that, any line asks the program to stop. If the input
closes, plmodels has died: no signal says so on every system.
This is run as a script and imports nothing from plmodels, so that it starts in a few milliseconds.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

END = b"\0\n"
SIGNALLED = 128  # plus the signal's number is the exit status, as in a shell


def _relay(child: subprocess.Popen[bytes]) -> None:
    assert child.stdin
    for line in sys.stdin.buffer:
        if line == END:
            break
        with suppress(OSError):  # it may stop reading at any time
            child.stdin.write(line)
    with suppress(OSError):
        child.stdin.close()


def _watch(child: subprocess.Popen[bytes], patience: float, orphaned: threading.Event) -> None:
    _relay(child)
    if sys.stdin.buffer.readline():
        with suppress(ValueError):  # Windows cannot send this, but its console gives Ctrl-C to every process
            child.send_signal(signal.SIGINT)
        time.sleep(patience)
    else:
        orphaned.set()
    child.kill()


def main() -> None:
    patience, folder, *command = sys.argv[1:]
    signal.signal(signal.SIGINT, lambda *_: None)  # unlike SIG_IGN, the program does not inherit this
    child, orphaned = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE), threading.Event()
    threading.Thread(target=_watch, args=(child, float(patience), orphaned), daemon=True).start()
    status = child.wait()
    if orphaned.is_set():
        import shutil

        shutil.rmtree(folder, ignore_errors=True)
    os._exit(status if status >= 0 else SIGNALLED - status)  # the thread may still hold standard input


if __name__ == "__main__":
    main()
