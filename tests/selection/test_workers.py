"""Results must not depend on where the work runs. The cluster is the test's own, on loopback."""

import socket

import numpy as np
import pytest
from distributed import Client, LocalCluster

from plmodels import InputError, Problem
from plmodels.selection import tune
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


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("plmodels.selection.workers._CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            tuned(scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
