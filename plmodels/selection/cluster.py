"""Run calls on a Dask cluster, and turn each way in which that can fail into one message."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any

from plmodels.errors import InputError, SolverError

_WAIT_SECONDS = 10.0  # for the scheduler, or for any worker
_POLL_SECONDS = 1.0


@contextmanager
def connect(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError('A scheduler needs Dask. From the project folder: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    try:
        yield client
    finally:
        with silence_logging_cmgr(logging.CRITICAL):  # it logs a traceback if it is trying to reconnect
            client.close()


def _next_done(client: Any, done: SimpleQueue[Any]) -> Any:
    """Dask would keep a task for ever, in the hope that a worker comes."""
    while True:
        try:
            return done.get(timeout=_POLL_SECONDS)
        except Empty:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)


def run[Result](client: Any, calls: Sequence[Callable[[], Result]], **options: Any) -> Iterator[Result]:
    """Yield each result as it comes. The `options` are for `Client.submit`."""
    import cloudpickle
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError
    from distributed.exceptions import WorkerStartTimeoutError

    # A local function travels by value. So the scheduler needs no plmodels, and a worker that lacks it
    # reports that, where a task that it could not unpack would end it.
    def plmodels_task(packed: bytes) -> Any:
        return pickle.loads(packed)()

    cluster, futures = f"Dask cluster at {client.scheduler.address}", set()
    done: SimpleQueue[Any] = SimpleQueue()
    try:
        for place, call in enumerate(calls):  # each carries its data, so that it can run again elsewhere
            settings = {"pure": False, "priority": -place} | options
            futures.add(future := client.submit(plmodels_task, cloudpickle.dumps(call), **settings))
            future.add_done_callback(done.put)
        while futures:
            futures.remove(future := _next_done(client, done))
            yield future.result()
    except WorkerStartTimeoutError:
        raise SolverError(f"The {cluster} has no workers.") from None
    except KilledWorker as error:
        raise SolverError(
            f"A task lost {error.allowed_failures + 1} workers of the {cluster}, perhaps for lack of memory."
        ) from None
    except ImportError as error:
        advice = "Install the same version of plmodels on every worker."
        raise SolverError(f"A worker of the {cluster} cannot load its task: {error}. {advice}") from None
    except CancelledError, ConnectionError, CommClosedError, ClosedClientError:
        raise SolverError(f"The {cluster} has gone, or has cancelled the work.") from None
    finally:
        for future in futures:
            future.release()
