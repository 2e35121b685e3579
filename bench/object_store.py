"""Times jobs on an S3 server against fetching the bytes alone, and against the job on local files.

It needs s3fs, and SeaweedFS's `weed` on the path. moto would not do, since it reads all of an
object for each range. planeflow's time includes the listing and the headers.
"""

import tempfile
import wave
from functools import partial
from pathlib import Path

import fsspec
import numpy as np
import planeflow as pf
from python_package import main, noise, seconds
from seaweed_s3 import seaweed_s3

RATE = 96_000
CHAIN = pf.Spectrogram(n_fft=1024, hop=256, mels=64) | pf.Decibels()


def compare(count: int, length: int, share: float) -> str:
    with tempfile.TemporaryDirectory() as folder, seaweed_s3() as options:
        for number in range(max(int(count * share), 2)):
            with wave.open(f"{folder}/{number:05}.wav", "wb") as file:
                file.setparams((1, 2, RATE, 0, "NONE", ""))
                file.writeframes((noise(1, length + number) * 30_000).astype("<i2").tobytes())
        store = fsspec.filesystem("s3", **options)
        store.mkdir("bucket")
        for path in Path(folder).iterdir():
            store.put_file(path, f"bucket/{path.name}")

        def fetch() -> object:
            store.invalidate_cache()
            return store.cat(store.find("bucket"))

        def job(where: str) -> list[object]:
            return list(CHAIN(pf.read(where, storage_options=options)))

        remote, local = partial(job, "s3://bucket/"), partial(job, folder)
        np.testing.assert_equal(remote(), local())
        own, fetching, on_files = seconds(remote, fetch, local, runs=3)
    return (
        f"{own:.2f} s against {fetching:.2f} s to fetch and {on_files:.2f} s on files: "
        f"{own / max(fetching, on_files):.2f} of the slower"
    )


if __name__ == "__main__":
    main(
        __doc__,
        {"recordings": partial(compare, 24, 300 * RATE), "clips": partial(compare, 1000, 2 * RATE)},
    )
