"""Run independent tasks here, in worker processes or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import batched
from typing import Any

from plmodels.errors import InputError, SolverError
from plmodels.selection import cluster

# Called with the work done and the work there is.
Reporter = Callable[[int, int], None]


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _run_one[Result](number: int, task: Callable[[], Result]) -> tuple[int, Result]:
    # BLAS rounds differently with more threads, and results must not depend on where a task runs.
    with _thread_pools().limit(limits=1):
        return number, task()


def _through_joblib[Result](calls: Sequence[Callable[[], Result]], jobs: int | None) -> Iterator[Result]:
    import joblib
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    backend, _ = joblib.parallel.get_active_backend()
    # Joblib's own use of Dask hangs when a task fails in Dask itself. Inside a worker, it knows how to wait.
    if hasattr(backend, "submit_kwargs") and not backend.nesting_level:
        yield from cluster.run(backend.client, calls, **backend.submit_kwargs)
    elif backend.supports_return_generator:
        parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="all")
        try:
            yield from parallel(joblib.delayed(call)() for call in calls)
        except TerminatedWorkerError:
            raise SolverError("A worker process died, perhaps for lack of memory. Use fewer jobs.") from None
    else:  # in rounds, so that the caller can still stop at its time limit
        with joblib.Parallel(jobs, batch_size=1) as parallel:
            for some in batched(calls, joblib.effective_n_jobs(jobs), strict=False):
                yield from parallel(joblib.delayed(call)() for call in some)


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
    elif scheduler is None:
        yield from _through_joblib(calls, jobs)
    else:
        with cluster.connect(scheduler) as client:
            yield from cluster.run(client, calls)
