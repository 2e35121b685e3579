"""Times jobs from files to planes on a GPU, against what bounds them and against PyTorch by hand.

It needs PyTorch, torchaudio and soundfile, and runs in build/bin/bench/, below `files-alone`. Its
files go into TMPDIR, up to 6 GB at a time. planeflow's time includes reading their headers.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import planeflow as pf
import soundfile
import torch
from input_files import POOL, alone, copies, hydrophone, voice
from python_package import main, seconds, whisper_by_hand
from signal_steps import kaiser_resampler, on_gpu, require_close

WAV_HEADER = 44
#: A file, an offset in it, and a number of samples.
Read = tuple[Path, int, int]


def planes(chain: pf.Chain, files: Sequence[Path], **reading: Any) -> Any:
    return chain(pf.read(files[0].parent, **reading), stack=True, like="torch", device="cuda")


def by_hand(batches: list[list[Read]], kernel: Callable[[Any], Any]) -> Callable[[], list[Any]]:
    """Threads read a batch into one pinned buffer while the GPU works on the other."""
    size = max(sum(count for _, _, count in reads) for reads in batches)
    buffers = [torch.empty(size, dtype=torch.int16, pin_memory=True) for _ in range(2)]
    uploaded = [torch.cuda.Event() for _ in buffers]

    def read(view: Any, path: Path, offset: int) -> None:
        with open(path, "rb", buffering=0) as file:
            os.preadv(file.fileno(), [view], offset)

    def run() -> list[Any]:
        results = []
        for turn, reads in enumerate(batches):
            paths, offsets, counts = zip(*reads, strict=True)
            buffer = buffers[turn % 2][: sum(counts)]
            uploaded[turn % 2].synchronize()
            views = np.split(buffer.numpy(), np.cumsum(counts)[:-1])
            list(POOL.map(read, views, paths, offsets))
            samples = buffer.cuda(non_blocking=True)
            uploaded[turn % 2].record()
            results.append(kernel(samples / 32768))
        return results

    return run


def against_limit_and_torch(files: list[Path], ours: Callable[[], Any], theirs: Any) -> str:
    [own], job = seconds(on_gpu(ours)), pf.last_report().wall_seconds
    [other], limit = seconds(on_gpu(theirs), runs=3), alone("upload", files)
    return (
        f"{own * 1e3:.0f} ms, of which the job takes {job * 1e3:.0f}; {own / limit:.2f} of reading "
        f"and uploading alone, {limit * 1e3:.0f} ms; {other / own:.2f} times PyTorch by hand"
    )


def clips(rate: int, share: float, channels: int = 1) -> str:
    """Several channels become their mean, and there are as many times fewer clips."""
    length = 30 * rate
    samples = np.stack([np.roll(voice(length), 7 * each) for each in range(channels)], 1)
    write = partial(soundfile.write, data=samples, samplerate=rate)

    def as_rows(x: Any) -> Any:
        return x.view(-1, length) if channels == 1 else x.view(-1, length, channels).mean(2)

    with copies(1500 * share / channels, ".wav", write) as files:
        resample, features = kaiser_resampler(rate), whisper_by_hand()
        reads = [(file, WAV_HEADER, samples.size) for file in files]
        batches = [reads[first : first + 64] for first in range(0, len(reads), 64)]
        theirs = by_hand(batches, lambda x: features(resample(as_rows(x))))
        ours = partial(planes, pf.Spectrogram.preset("whisper"), files, mono=channels > 1)
        if not (ours()[-1] - theirs()[-1][-1])[:70].abs().mean() < 1e-3:
            sys.exit("the results differ")
        return against_limit_and_torch(files, ours, theirs)


def spectra(length: int) -> tuple[pf.Chain, Callable[[Any], Any]]:
    """A smoothed spectrum of every so many samples, as a chain and for rows of that length."""
    frames = pf.Spectrogram(1024, hop=512, framing="uncentered")
    # A resize to one column is a mean under a triangle.
    count = frames.shape(length)[1]
    weights = 1 - ((torch.arange(count, device="cuda") + 0.5) / count - 0.5).abs()
    weights /= weights.sum()
    window = torch.hann_window(1024, device="cuda")

    def of_rows(x: Any) -> Any:
        made = torch.stft(x, 1024, 512, window=window, center=False, return_complex=True)
        return made.abs().square_() @ weights

    return pf.Window(length) | frames | pf.Resize(513, 1), of_rows


def channels(share: float) -> str:
    count, rate, length = 384, 30_000, max(int(120 * share), 1)
    chain, of_rows = spectra(rate)
    second = np.random.default_rng(0).integers(-500, 500, rate * count, "i2")
    with copies(1, ".bin", np.tile(second, length).tofile) as files:
        step = second.size // 15
        reads = [(files[0], 2 * first, step) for first in range(0, length * second.size, step)]
        batches = [reads[first : first + 15] for first in range(0, len(reads), 15)]
        theirs = by_hand(batches, lambda x: of_rows(x.view(-1, count).T.contiguous()))
        ours = partial(planes, chain, files, raw="int16", raw_channels=count)
        require_close(ours()[length - 1 :: length, :, 0], theirs()[-1], 1e-4)
        return against_limit_and_torch(files, ours, theirs)


def from_cold_disk(chain: pf.Chain, files: list[Path]) -> str:
    os.sync()
    times = []
    for _ in range(3):
        for path in files:
            with open(path, "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        began = time.perf_counter()
        on_gpu(partial(planes, chain, files))()
        times.append(time.perf_counter() - began)
    own, limit = statistics.median(times), alone("direct", files)
    return f"{own * 1e3:.0f} ms, {limit / own:.2f} of the rate of direct reads alone"


def recordings(share: float, is_cold: bool = False) -> str:
    minute = 60 * 96_000
    chain, of_rows = spectra(minute)
    with hydrophone(share, ".wav") as files:
        if is_cold:
            return from_cold_disk(chain, files)
        starts = range(WAV_HEADER, files[0].stat().st_size, 2 * minute)
        reads = [(file, start, minute) for file in files for start in starts]
        batches = [reads[first : first + 16] for first in range(0, len(reads), 16)]
        theirs = by_hand(batches, lambda x: of_rows(x.view(-1, minute)))
        ours = partial(planes, chain, files)
        require_close(ours()[-1, :, 0], theirs()[-1][-1], 1e-4)
        return against_limit_and_torch(files, ours, theirs)


def against_libflac(chain: pf.Chain, files: list[Path]) -> str:
    samples, rate = soundfile.read(files[-1], dtype="float32")
    expected = chain(torch.from_numpy(samples).cuda(), sample_rate=rate)
    require_close(planes(chain, files).ravel()[-expected.numel() :], expected.ravel(), 1e-4)
    [own], job = seconds(on_gpu(partial(planes, chain, files))), pf.last_report().wall_seconds
    limit = alone("flac", files)
    return (
        f"{own * 1e3:.0f} ms, of which the job takes {job * 1e3:.0f}; {limit / own:.2f} times "
        f"libFLAC's decoding alone, {limit * 1e3:.0f} ms"
    )


def flac_clips(share: float) -> str:
    write = partial(soundfile.write, data=voice(12 * 16_000), samplerate=16_000)
    with copies(6000 * share, ".flac", write) as files:
        return against_libflac(pf.Spectrogram.preset("kaldi"), files)


def flac_recordings(share: float) -> str:
    with hydrophone(share, ".flac", 24) as files:
        return against_libflac(spectra(60 * 96_000)[0], files)


CASES: dict[str, Callable[[float], str]] = {
    **{f"clips-{rate}": partial(clips, rate) for rate in (16_000, 44_100, 48_000)},
    "stereo-clips": partial(clips, 44_100, channels=2),
    "channels": channels,
    "recordings": recordings,
    "cold-disk": partial(recordings, is_cold=True),
    "flac-clips": flac_clips,
    "flac-recordings": flac_recordings,
}

if __name__ == "__main__":
    main(__doc__, CASES)
