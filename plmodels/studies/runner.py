"""Run a study's replications, keeping each as it ends."""

from functools import partial

from plmodels import checks
from plmodels.aliases import FilePath
from plmodels.errors import InputError
from plmodels.problem import Problem
from plmodels.selection import workers
from plmodels.selection.fitting import Fitter
from plmodels.selection.splits import generator
from plmodels.studies import checkpoint as checkpoints
from plmodels.studies.catalogue import find_study
from plmodels.studies.outcome import Outcome
from plmodels.studies.study import Study

MOST_REPLICATIONS = 100_000


def _compile_kernels(study: Study) -> None:
    """Make one small fit of each kind here, so that the workers do not each compile the same code."""
    X, y = next(study.draw(0, 0)).train
    for arm in {(arm.penalty, arm.loss, arm.tuning.get("method")): arm for arm in study.arms}.values():
        problem = Problem(X[:, :3], y, arm.loss or study.loss, arm.penalty)
        Fitter(method=arm.tuning.get("method", "exact")).path(problem, [0.05], 1.0)


def simulate(
    name: str,
    replications: int | None = None,
    seed: int = 0,
    *,
    data: Problem | None = None,
    positive: object = None,
    checkpoint: FilePath | bool = False,
    jobs: int | None = 1,
    scheduler: str | None = None,
    progress: workers.Reporter | None = None,
) -> Outcome:
    """Run the named study, by default with as many replications as were published.

    `checkpoint` is a file that keeps finished replications and supplies those it already has, or True for
    one in the user's cache that is removed at the end. `data` and `positive` are for the genes study.
    """
    study = find_study(name, data, positive)
    generator(seed)  # refuses a bad seed before any file is made
    count = study.replications if replications is None else checks.count("replications", replications) or 0
    most = study.replications if study.leave_one_out else MOST_REPLICATIONS
    if not 1 <= count <= most:
        raise InputError(f"This study takes from 1 to {most} replications, not {count}.")
    cached = checkpoints.cache_path(study, seed) if checkpoint is True else None
    path = cached if isinstance(checkpoint, bool) else checkpoint
    finished = checkpoints.resume(path, study, seed) if path else {}
    missing = [number for number in range(count) if number not in finished]
    if missing and not workers.is_serial(jobs, scheduler):
        _compile_kernels(study)
    tasks = [partial(study.replicate, seed, number) for number in missing]
    for done, (position, records) in enumerate(workers.run(tasks, jobs, scheduler), count - len(missing) + 1):
        finished[missing[position]] = records
        if path:
            checkpoints.append(path, missing[position], records)
        if progress is not None:
            progress(done, count)
    if cached and len(finished) == count:  # a longer run that was interrupted keeps its file
        cached.unlink(missing_ok=True)
    return Outcome(study, seed, [finished[number] for number in range(count)], count - len(missing))
