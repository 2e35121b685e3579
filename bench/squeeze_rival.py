"""ssqueezepy, on the GPU or with a thread on each of two cores.

It gets a signal at a time, and its clock stops at complex coefficients without their magnitudes.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

ON_GPU = "kernels" in sys.argv[3]
os.environ["SSQ_GPU"] = str(int(ON_GPU))
os.environ["SSQ_PARALLEL"] = "1"
if not ON_GPU:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

import numpy as np  # noqa: E402 (its thread pools are sized at import)
import ssqueezepy  # noqa: E402
from rival import SCALES, Floats, serve  # noqa: E402

GAMMA, BETA = 3, 20


def squeezed(signals: Floats) -> Callable[[], list[Any]]:
    wavelet = ssqueezepy.Wavelet(("gmw", {"gamma": GAMMA, "beta": BETA, "dtype": "float32"}))
    scales = (BETA / GAMMA) ** (1 / GAMMA) * SCALES / (2 * np.pi)
    source = signals
    if ON_GPU:
        import torch

        source = torch.from_numpy(signals).cuda()

    def one(signal: Any) -> Any:
        options = {"ssq_freqs": 1 / SCALES[::-1], "flipud": False, "nan_checks": False}
        return ssqueezepy.ssq_cwt(
            signal, wavelet, scales, cache_wavelet=True, preserve_transform=False, **options
        )[0]

    def run() -> list[Any]:
        planes = [one(signal) for signal in source]
        if ON_GPU:
            torch.cuda.synchronize()
        return planes

    one(source[0])
    return run


def sample_of(planes: list[Any], stride: int) -> tuple[Floats, int]:
    size = len(planes[0].reshape(-1))
    parts = [abs(each.reshape(-1)[-at * size % stride :: stride]) for at, each in enumerate(planes)]
    return np.concatenate([part.cpu() if ON_GPU else part for part in parts]), size * len(planes)


def is_alike(sample: Floats, expected: Floats) -> bool:
    """It scales its planes otherwise, and adds to the outer rows what lies beyond them."""
    return bool(np.corrcoef(sample, expected)[0, 1] >= 0.95)


if __name__ == "__main__":
    jobs = ("synchrosqueeze", "synchrosqueeze kernels")
    serve({(job, "ssqueezepy"): squeezed for job in jobs}, sample_of=sample_of, is_right=is_alike)
