"""Results must not depend on where the work runs. The cluster is the test's own, on loopback."""

import socket
import time
from functools import partial
from importlib import import_module

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker

from plmodels import InputError, Problem, SolverError, SparseRegressorCV
from plmodels.selection import tune, workers
from plmodels.studies import overlapping, simulate


def tuned(**options):
    return tune(Problem(*overlapping(120, 0, p=14)), 8, [0.01, 0.3], folds=8, effort=2, **options)


def assert_same(ours, theirs):
    assert ours.trials == theirs.trials
    np.testing.assert_array_equal(ours.coef, theirs.coef)
    np.testing.assert_array_equal(ours.frequency, theirs.frequency)


@pytest.fixture(scope="module")
def serial():
    return tuned()


def test_two_processes_give_the_serial_result(serial):
    assert_same(tuned(jobs=2), serial)


def untimed(outcome):
    return [{key: value for key, value in row.items() if key != "seconds"} for row in outcome.rows]


def test_a_cluster_that_loses_a_worker_gives_the_serial_result(serial):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster, set_as_default=False) as client:
        stopped = []

        def stop_a_worker(done, total):
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            if not stopped and busy:
                stopped.append((busy[0], done / total))
                # No retirement: the worker's tasks and data go with it.
                cluster.sync(cluster.scheduler.remove_worker, busy[0], stimulus_id="test")

        assert_same(tuned(scheduler=cluster.scheduler_address, progress=stop_a_worker), serial)
        ((worker, share_done),) = stopped
        assert share_done < 0.9 and worker not in client.nthreads()
        on_cluster = simulate("least-squares", 2, scheduler=cluster.scheduler_address)
    assert untimed(on_cluster) == untimed(simulate("least-squares", 2))


@pytest.fixture
def one_thread():
    """A cluster in this process, but reached through its socket."""
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "silence_logs": 60}
    with (
        dask.config.set(
            {"distributed.scheduler.allowed-failures": 0, "distributed.comm.timeouts.connect": 1}
        ),
        LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **settings) as cluster,
    ):
        yield cluster


def results(cluster, *tasks):
    return [result for _, result in sorted(workers.run(tasks, scheduler=cluster.scheduler_address))]


def test_a_cluster_of_one_thread_does_the_work(one_thread):
    tasks, address = [lambda: get_worker().address], one_thread.workers[0].address
    assert results(one_thread, *tasks) == [address]
    with Client(one_thread, set_as_default=False) as client, joblib.parallel_config("dask", client=client):
        assert list(workers.run(tasks, jobs=None)) == [(0, address)]


def test_a_tasks_own_error_comes_back(one_thread):
    with pytest.raises(InputError, match="Unknown loss"):
        results(one_thread, partial(Problem, [[0], [1]], [0, 1], "nonsense"))


class FromAMissingPackage:
    def __reduce__(self):
        return import_module, ("no_such_package",)


def test_a_worker_that_lacks_a_package_says_so_and_lives(one_thread):
    with pytest.raises(SolverError, match=r"cannot load its task.*no_such_package"):
        results(one_thread, FromAMissingPackage())
    assert results(one_thread, partial(abs, -1)) == [1]


def test_a_cluster_without_workers_is_an_error(one_thread, monkeypatch):
    monkeypatch.setattr("plmodels.selection.cluster._WAIT_SECONDS", 1.0)
    monkeypatch.setattr("plmodels.selection.cluster._POLL_SECONDS", 0.05)
    one_thread.sync(one_thread.workers[0].close)
    with pytest.raises(SolverError, match="has no workers"):
        results(one_thread, partial(abs, -1))


def lose_the_worker(scheduler):
    return scheduler.remove_worker(next(iter(scheduler.workers)), stimulus_id="test")


@pytest.mark.parametrize(
    ("mishap", "message"),
    [(lose_the_worker, "lack of memory"), (lambda scheduler: scheduler.close(), "has gone")],
)
def test_a_failure_in_dask_itself_is_one_message(one_thread, mishap, message):
    tasks = [partial(abs, -1), partial(time.sleep, 1)]
    running = workers.run(tasks, scheduler=one_thread.scheduler_address)
    assert next(running) == (0, 1)
    one_thread.sync(mishap, one_thread.scheduler)
    with pytest.raises(SolverError, match=message):
        next(running)


def test_the_multiprocessing_back_end_gives_the_serial_result():
    X = np.random.default_rng(0).normal(size=(30, 4))
    estimator = SparseRegressorCV(cv=3, lambdas=[1.0, 0.1], n_jobs=1)
    expected = estimator.fit(X, X[:, 0] + np.sin(9 * X[:, 1])).cv_results_["score"]
    with joblib.parallel_config("multiprocessing"):
        estimator.set_params(n_jobs=2).fit(X, X[:, 0] + np.sin(9 * X[:, 1]))
    np.testing.assert_array_equal(estimator.cv_results_["score"], expected)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("plmodels.selection.cluster._WAIT_SECONDS", 0.2)
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            tuned(scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
