"""Fails by name when a new Dask changes something that we reach for."""

import logging

import pytest
from dask_jobqueue import SLURMCluster

from biomedpy.execution.cluster import connections, dask_internals


def test_a_local_cluster_is_as_we_assume():
    async def answer():
        return 42

    with connections.local(3) as connection:
        [(address, threads)] = dask_internals.ready_threads(connection.client, 10).items()
        assert address.startswith("inproc://")
        assert threads == 3
        assert dask_internals.on_loop_of(connection.client, answer()).result(10) == 42

        client = connection.client
        [worker] = client.cluster.workers.values()
        task = client.submit(int, "7")
        assert dask_internals.on_loop_of(client, dask_internals.fetch(task)).result(10) == 7
        assert dask_internals.last_heartbeats(client, 10).keys() == {address}
        assert dask_internals.tasks_on(client, {address, "inproc://absent"}, [task.key, "other"], 10) == {task.key}
        assert not dask_internals.has_forgotten(worker, task.key, 10)
        assert dask_internals.has_forgotten(worker, "other", 10)


@pytest.mark.parametrize(("error", "is_logged"), [(TimeoutError, False), (KeyError, True)])
def test_of_unread_errors_only_a_timeout_is_dropped(error, is_logged, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("asyncio"), "disabled", False)
    with connections.local(1) as connection:
        loop = connection.client.loop.asyncio_loop
    loop.create_future().set_exception(error())
    assert ("never retrieved" in caplog.text) == is_logged


def test_a_job_can_be_made_without_its_cluster_tracking_it():
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with SLURMCluster(cores=1, memory="1GB", scheduler_options=on_loopback) as cluster:
        job_class, address, arguments = dask_internals.job_settings(cluster)
        script = job_class(address, name="ours", **arguments).job_script()
        assert cluster.scheduler.address in script
        assert "--name ours" in script
        assert not cluster.worker_spec
