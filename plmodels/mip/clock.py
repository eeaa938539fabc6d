"""The deadline of the solve in progress, for work that lies too deep to be handed one: a template's rules."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from plmodels.conflicts import OutOfTime

# Past the time limit or Ctrl-C, these two and the last checks must fit into two seconds.
GRACE = 1.0  # for turning a last answer into a clean solution
PATIENCE = 0.6  # for a solver that was asked to stop

_limit = ContextVar("limit", default=math.inf)
_extra = ContextVar("extra", default=0.0)


@contextmanager
def limited(seconds: float) -> Iterator[None]:
    with _limit.set(time.monotonic() + seconds):
        yield


def overtime() -> AbstractContextManager[object]:
    """For finishing work, all of which shares one `GRACE`."""
    return _extra.set(GRACE)


def expire() -> None:
    """After Ctrl-C, only overtime is left."""
    _limit.set(min(_limit.get(), time.monotonic()))


def left() -> float:
    return max(0.0, _limit.get() + _extra.get() - time.monotonic())


def check() -> None:
    if not left():
        raise OutOfTime
