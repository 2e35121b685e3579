"""SeaweedFS as an S3 server on loopback. conda-forge has its program, `weed`."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

LONGEST_START_SECONDS = 60


def free_ports(names: list[str]) -> dict[str, int]:
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        return {name: each.getsockname()[1] for name, each in zip(names, listeners, strict=True)}


def wait_for(server: "subprocess.Popen[bytes]", port: int) -> None:
    deadline = time.monotonic() + LONGEST_START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    raise RuntimeError("SeaweedFS has not started")


@contextmanager
def seaweed_s3() -> Iterator[dict[str, Any]]:
    """Gives the `storage_options` that lead to it."""
    parts = ("master", "volume", "filer", "s3")
    ports = free_ports([f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")])
    keys = {"accessKey": "dummy", "secretKey": "dummy"}
    user = {"name": "dummy", "credentials": [keys], "actions": ["Admin", "Read", "List", "Write"]}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, AWS_EC2_METADATA_DISABLED="true"),
    ):
        Path(folder, "s3.json").write_text(json.dumps({"identities": [user]}))
        words = "weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false"
        words += " -volume.max=16 -s3 -s3.config=s3.json -s3.port.iceberg=0"
        command = words.split() + [f"-{name}={port}" for name, port in ports.items()]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as server:
            try:
                wait_for(server, ports["s3.port"])
                endpoint = f"http://127.0.0.1:{ports['s3.port']}"
                yield {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"}
            finally:
                server.kill()
