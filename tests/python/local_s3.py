"""An S3 server on loopback. Run as a program, it is the server."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock


@contextmanager
def local_s3() -> Iterator[dict[str, Any]]:
    """Starts moto in a process of its own, and gives the `storage_options` that lead to it."""
    pipe = subprocess.PIPE
    with (
        mock.patch.dict(os.environ, AWS_EC2_METADATA_DISABLED="true"),
        subprocess.Popen([sys.executable, __file__], stdin=pipe, stdout=pipe) as server,
    ):
        assert server.stdout is not None
        port = int(server.stdout.readline())
        yield {"endpoint_url": f"http://127.0.0.1:{port}", "key": "dummy", "secret": "dummy"}


def serve() -> None:
    """Prints its port, and ends when its standard input does."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    print(server.get_host_and_port()[1], flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    serve()
