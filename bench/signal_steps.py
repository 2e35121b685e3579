"""Times the steps on the signal against their rivals, from the second call onward.

`host` needs SciPy and soxr. The others need a GPU, PyTorch, torchaudio and CuPy.
"""

import multiprocessing
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import planeflow as pf
from planeflow import _core
from python_package import main, noise, seconds, whisper_by_hand

WHISPER = pf.Spectrogram.preset("whisper").with_sample_rate(44100)
CLIP = 30 * 44100
RATE, CHANNELS = 30_000, 384
BAND = (pf.Highpass(300) | pf.Lowpass(6000)).with_sample_rate(RATE)
#: What `host_part` reads and writes, which its processes inherit.
shared: list[Any] = []


def on_gpu(call: Callable[[], object]) -> Callable[[], None]:
    import torch

    def waited() -> None:
        call()
        torch.cuda.synchronize()

    return waited


def require_close(ours: Any, theirs: Any, tolerance: float) -> None:
    if not abs(ours - theirs).max() <= tolerance * abs(theirs).max():
        sys.exit("the results differ")


def lead(own: float, other: float) -> str:
    return f"{own * 1e3:.2f} ms against {other * 1e3:.2f} ms: {other / own:.2f} times"


def against_empty_kernel(chain: pf.Chain, pcm: Any, dtype: str) -> str:
    """The empty kernel gets the same bytes, in items of a size that suits the engine."""
    out = chain(pcm, dtype=dtype, pcm=True)
    items = int(np.gcd(pcm.size, out.size))
    for prime in (2, 3, 5):
        while items % prime == 0 and out.nbytes // items < 4096:
            items //= prime
    bindings = [
        bind(array.ctypes.data, array.dtype.name, _core.Lengths(items, array.size // items))
        for bind, array in ((_core.Binding.input, pcm), (_core.Binding.output, out))
    ]
    engine = pf.Pipeline()._native()
    own, empty = seconds(
        lambda: chain(pcm, out=out, pcm=True),
        lambda: engine.run(lambda *chunk: True, bindings, True, 0, None),
    )
    return f"{own * 1e3:.1f} ms against {empty * 1e3:.1f} ms: {own / empty:.2f} of its time"


def pcm_noise(count: int, length: int) -> Any:
    return np.random.default_rng(0).integers(-9000, 9000, (count, length), np.int16)


def kaiser_resampler(rate: int) -> Any:
    """torchaudio's best, to 16 kHz."""
    import torchaudio

    return torchaudio.transforms.Resample(
        rate, 16000, "sinc_interp_kaiser", 64, 0.9475937167399596, 14.769656459379492
    ).cuda()


def whisper(share: float) -> str:
    import torch

    clips = torch.rand(int(1500 * share), CLIP, device="cuda") - 0.5
    resample = kaiser_resampler(44100)
    features, out = whisper_by_hand(), WHISPER(clips)
    theirs = torch.empty_like(out)

    def loop(size: int) -> Callable[[], None]:
        def run() -> None:
            for first in range(0, len(clips), size):
                theirs[first : first + size] = features(resample(clips[first : first + size]))

        return on_gpu(run)

    own, *others = seconds(on_gpu(lambda: WHISPER(clips, out=out)), *map(loop, (20, 100, 500)))
    # The two resamplers differ near the new Nyquist frequency, and in bins that nearly cancel.
    if not (out - theirs)[:, :70].abs().mean() < 1e-3:
        sys.exit("the results differ")
    return lead(own, min(others))


def whisper_from_host(share: float) -> str:
    return against_empty_kernel(WHISPER, pcm_noise(int(1500 * share), CLIP), "float32")


def band_sections() -> Any:
    from scipy import signal

    both = (("highpass", 300), ("lowpass", 6000))
    return np.concatenate([signal.butter(4, hz, kind, fs=RATE, output="sos") for kind, hz in both])


def band(share: float) -> str:
    import cupy
    from cupyx.scipy import signal as cupy_signal
    from scipy import signal

    x = cupy.random.random((CHANNELS, int(1_500_000 * share)), "float32") - 0.5
    impulse = signal.unit_impulse(9001, "mid")
    taps = cupy.asarray(signal.sosfiltfilt(band_sections(), impulse)[None, 3933:-3933], "float32")
    out = BAND(x)

    def convolved() -> Any:
        return cupy_signal.oaconvolve(x, taps, "same", axes=1)

    require_close(out[:, 600:-600], convolved()[:, 600:-600], 1e-5)
    return lead(*seconds(on_gpu(lambda: BAND(x, out=out)), on_gpu(convolved)))


def median(share: float) -> str:
    import cupy

    x = cupy.random.random((CHANNELS, int(1_500_000 * share)), "float32") - 0.5
    chain = pf.Reference("median")
    out = chain(x)
    require_close(out, x - cupy.median(x, 0), 1e-6)
    theirs = on_gpu(lambda: cupy.subtract(x, cupy.median(x, 0), out=out))
    return lead(*seconds(on_gpu(lambda: chain(x, out=out)), theirs))


def both_from_host(share: float) -> str:
    pcm = pcm_noise(CHANNELS, int(1_500_000 * share))
    return against_empty_kernel(BAND | pf.Reference("median"), pcm, "float16")


def overlap(share: float) -> str:
    x = noise(8, int(20_000_000 * share))
    pipeline = pf.Pipeline(pf.Config(backend="cuda", profile=True))
    results = []
    for steps in (pf.Chain(), BAND):
        (steps | pf.Window(10_000, 1000) | pf.Spectrogram(256, hop=512))(x, pipeline=pipeline)
        results.append(pf.last_report().upload["bytes"] / x.nbytes)
    return "{:.3f} of the recording's bytes, and {:.3f} after a band-pass".format(*results)


def host_part(rows: range) -> None:
    import soxr
    from scipy import signal

    x, out = shared
    sections = band_sections().astype(np.float32)
    for row in rows:
        out[row] = soxr.resample(signal.sosfiltfilt(sections, x[row]), RATE, 15_000, "HQ")


def host(share: float) -> str:
    cores = len(os.sched_getaffinity(0))
    x = noise(64, int(750_000 * share) * 2)
    memory = multiprocessing.RawArray("f", x.size // 2)
    shared[:] = x, np.frombuffer(memory, np.float32).reshape(len(x), -1)
    chain, pipeline = BAND | pf.Resample(15_000), pf.Pipeline(pf.Config(backend="host"))
    parts = [range(first, len(x), cores) for first in range(cores)]
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        out = chain(x, pipeline=pipeline)
        times = seconds(
            lambda: chain(x, out=out, pipeline=pipeline), lambda: pool.map(host_part, parts)
        )
    require_close(out[:, 600:-600], shared[1][:, 600:-600], 1e-4)
    return f"{lead(*times)}, on {cores} cores"


CASES = {
    "host": host,
    "whisper": whisper,
    "whisper-from-host": whisper_from_host,
    "band": band,
    "median": median,
    "both-from-host": both_from_host,
    "overlap": overlap,
}

if __name__ == "__main__":
    main(__doc__, CASES)
