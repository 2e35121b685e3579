"""Dask and Ray with two workers each, which use no address but loopback. The tests use them too."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

LOOPBACK = "127.0.0.1"
#: Ray would else leave one in the home folder. A process keeps the first that it has used.
RAY_TOKEN = secrets.token_hex()


@contextmanager
def dask_cluster() -> Iterator[Any]:
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@contextmanager
def ray_cluster() -> Iterator[Any]:
    # Unless it is told that there is no cluster, Ray looks for its route to a public address.
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    settings["RAY_AUTH_TOKEN"] = RAY_TOKEN
    with mock.patch.dict(os.environ, settings), TemporaryDirectory(dir="/tmp") as folder:
        import ray

        # Even without the dashboard and the statistics, this server asks the clouds' metadata
        # addresses where it runs. Tasks do not need it.
        with mock.patch("ray._private.node.Node.start_api_server"):
            ray.init(
                address="local",
                num_cpus=2,
                num_gpus=0,
                include_dashboard=False,
                object_store_memory=80 << 20,
                _node_ip_address=LOOPBACK,
                _temp_dir=folder,
            )
        try:
            yield ray
        finally:
            ray.shutdown()
