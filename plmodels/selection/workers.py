"""Run independent tasks here, in worker processes or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

from plmodels.errors import InputError, SolverError

# Called with the work done and the work there is.
Reporter = Callable[[int, int], None]

_CONNECT_SECONDS = 10


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _run_one[Result](number: int, task: Callable[[], Result]) -> tuple[int, Result]:
    # BLAS rounds differently with more threads, and results must not depend on where a task runs.
    with _thread_pools().limit(limits=1):
        return number, task()


def _join_cluster(stack: ExitStack, scheduler: str) -> None:
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. From the project folder: pip install ".[dask]"') from None
    try:
        client = stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    stack.enter_context(joblib.parallel_config(backend="dask", client=client))


def is_serial(jobs: int | None, scheduler: str | None) -> bool:
    if jobs == 0:
        raise InputError("jobs must be a number of processes, or -1 for one a core; got 0.")
    return jobs == 1 and scheduler is None


def run[Result](
    tasks: Sequence[Callable[[], Result]], jobs: int | None = 1, scheduler: str | None = None
) -> Iterator[tuple[int, Result]]:
    """Yield (position in `tasks`, result) as each task ends. `jobs` means what joblib's `n_jobs` does."""
    calls = [partial(_run_one, number, task) for number, task in enumerate(tasks)]
    if is_serial(jobs, scheduler):
        yield from (call() for call in calls)
        return
    import joblib
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    with ExitStack() as stack:
        if scheduler is not None:
            _join_cluster(stack, scheduler)
        parallel = joblib.Parallel(
            -1 if scheduler else jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="all"
        )
        try:
            # Each call carries its own data. Joblib would scatter arguments to one Dask worker, and they
            # would be lost with it; a call that holds them can be run again elsewhere.
            yield from parallel(joblib.delayed(call)() for call in calls)
        except TerminatedWorkerError:
            raise SolverError("A worker process died, perhaps for lack of memory. Use fewer jobs.") from None
        except TimeoutError:
            raise SolverError(f"The Dask cluster at {scheduler} has no workers.") from None
