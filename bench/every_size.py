"""Times spectrograms, mels and `cwt` at sizes that a seed draws, from device to device.

It needs a GPU and PyTorch, and `flashmel` needs that package. Sizes and lengths are
drawn evenly on a logarithmic scale. A spectrogram's job has 2^28 samples, and that of `cwt` 2^30
coefficients. A rival runs in the quickest of several forms and batch sizes, may leave its planes
transposed, and never joins its batches.
"""

import argparse
import math
import statistics
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import planeflow as pf
import torch
from gpu_rivals import mel_bands, morse_spectra
from python_package import seconds
from signal_steps import lead, on_gpu

RATE = 16_000
#: In periods. Beyond it, the default wavelet changes no coefficient by 1e-5 of the plane's peak.
REACH = 5.5
#: From some signals to their planes, in one or more parts of some rows each.
Form = Callable[[Any], list[Any]]


@dataclass
class Job:
    name: str
    chain: Any
    signals: Any
    forms: Mapping[str, Form]
    #: The shares of the signals that the rival tries as a batch.
    batches: Sequence[int] = (64, 16, 4)


@dataclass
class Draws:
    random: np.random.Generator
    count: int
    share: float

    def between(self, least: int, most: int) -> int:
        return round(math.exp(self.random.uniform(math.log(least), math.log(most))))

    def signals(self, samples: float, length: int) -> Any:
        return torch.rand(max(round(samples * self.share / length), 1), length, device="cuda") - 0.5

    def frames(self, size: int) -> tuple[int, int, Any]:
        """A hop, a number of mel bands, and signals."""
        hop = int(self.random.integers(size // 8, size // 2, endpoint=True))
        mels = min(int(self.random.choice([40, 64, 80, 128])), size // 4)
        length = self.between(max(2**14, 8 * size), max(2**20, 32 * size))
        return hop, mels, self.signals(2**28, length)


def is_smooth(size: int, primes: int = 2 * 3 * 5) -> bool:
    """Whether it has only the prime factors of that product."""
    return pow(primes, size.bit_length(), size) == 0


def require_same(job: Job, planes: Any, form: Form) -> None:
    for some in (slice(0, 2), slice(-2, None)):
        theirs = torch.cat(form(job.signals[some]), 1)
        if not (planes[some] - theirs).abs().max() <= 1e-4 * theirs.max():
            sys.exit(f"{job.name}: the results differ")


def race(job: Job) -> float:
    """How many times as fast as the rival planeflow is."""

    def loop(form: Form, batches: int, signals: Any) -> Callable[[], None]:
        size = math.ceil(len(job.signals) / batches)
        return on_gpu(lambda: [form(batch) for batch in signals.split(size)])

    ways = [(name, batches) for name in job.forms for batches in job.batches]
    trial = job.signals[: math.ceil(len(job.signals) / min(job.batches))]
    times = seconds(*(loop(job.forms[name], batches, trial) for name, batches in ways), runs=1)
    name, batches = ways[int(np.argmin(times))]
    planes = job.chain(job.signals).fill_(math.nan)
    own, other = seconds(
        on_gpu(lambda: job.chain(job.signals, out=planes)),
        loop(job.forms[name], batches, job.signals),
    )
    require_same(job, planes, job.forms[name])
    print(f"  {job.name}: {lead(own, other)} ({name}, {batches} batches)", flush=True)
    return other / own


def frame_jobs(draws: Draws, size: int) -> Iterator[Job]:
    hop, mels, signals = draws.frames(size)
    window = torch.hann_window(size, device="cuda")
    bands = torch.from_numpy(mel_bands(size, mels, RATE).T.copy()).cuda()
    twice = bands.repeat_interleave(2, 0)

    def spectra(x: Any) -> Any:
        return torch.stft(x, size, hop, window=window, pad_mode="constant", return_complex=True).mT

    def by_abs(x: Any) -> Any:
        return spectra(x).abs().square_()

    def by_parts(x: Any) -> Any:
        z = spectra(x)
        return z.real.square().addcmul_(z.imag, z.imag)

    def by_product(x: Any) -> Any:
        return torch.view_as_real(spectra(x)).square_().flatten(2) @ twice

    name = f"n_fft {size}, hop {hop}, {len(signals)} x {signals.shape[1]}"
    forms: dict[str, Form] = {"abs": lambda x: [by_abs(x).mT], "parts": lambda x: [by_parts(x).mT]}
    yield Job(name, pf.Spectrogram(size, hop=hop), signals, forms)
    forms = {
        "abs": lambda x: [(by_abs(x) @ bands).mT],
        "parts": lambda x: [(by_parts(x) @ bands).mT],
        "product": lambda x: [by_product(x).mT],
    }
    chain = pf.Spectrogram(size, hop=hop, mels=mels, sample_rate=RATE)
    yield Job(f"{name}, {mels} mels", chain, signals, forms)


def smooth(draws: Draws) -> Iterator[Job]:
    sizes = np.array([size for size in range(32, 8193) if is_smooth(size)])
    for _ in range(draws.count):
        nearest = np.abs(np.log(sizes / draws.between(32, 8192))).argmin()
        yield from frame_jobs(draws, int(sizes[nearest]))


def other(draws: Draws) -> Iterator[Job]:
    """Chance seldom gives a large size with only small factors, at which cuFFT is best. So of four
    sizes, one moves up to have no prime factor above 13, and a large one to have none above 3."""
    for draw in range(draws.count):
        size = draws.between(8193 if draw % 4 == 3 else 32, 2**18)
        primes = {2: 2 * 3 * 5 * 7 * 11 * 13, 3: 2 * 3}.get(draw % 4)
        while (size <= 8192 and is_smooth(size)) or (primes and not is_smooth(size, primes)):
            size += 1
        yield from frame_jobs(draws, size)


def flashmel_job(draws: Draws, size: int) -> Job:
    import flashmel

    hop, mels, signals = draws.frames(size)
    theirs = flashmel.MelSpectrogram(
        RATE, size, None, hop, n_mels=mels, pad_mode="constant", norm="slaney", mel_scale="slaney"
    )
    name = f"n_fft {size}, hop {hop}, {len(signals)} x {signals.shape[1]}, {mels} mels"
    chain = pf.Spectrogram(size, hop=hop, mels=mels, sample_rate=RATE)
    return Job(name, chain, signals, {"flashmel": lambda x: [theirs(x)]}, (1,))


def flashmel(draws: Draws) -> Iterator[Job]:
    for size in sorted([400, *(2**bits for bits in range(6, 15))]):
        yield flashmel_job(draws, size)


def by_ffts(length: int, frequencies: Any, whole_period: bool = False) -> Form:
    """Rows share an FFT that holds the signal and its mirror images, as far as they reach."""
    size = 2 * length - 2 if whole_period else length + 2 * math.ceil(REACH / frequencies.min())
    while not whole_period and not is_smooth(size):
        size += 1
    margin, period = (size - length) // 2, 2 * length - 2
    phases = (torch.arange(size, device="cuda") - margin) % period
    sources = torch.minimum(phases, period - phases)
    filters = torch.from_numpy(morse_spectra(size, frequencies)).cuda()

    def form(x: Any) -> list[Any]:
        rows = torch.fft.ifft(torch.fft.fft(x[:, sources])[:, None] * filters, norm="forward")
        return [rows[..., margin : margin + length].abs()]

    return form


def by_matrix(length: int, frequencies: Any) -> Form:
    """One product with the responses to each sample, which pays for very short signals."""
    impulses = torch.eye(length, device="cuda")
    mirrored = torch.cat([impulses, impulses[:, 1:-1].flip(1)], 1)
    filters = torch.from_numpy(morse_spectra(2 * length - 2, frequencies)).cuda()
    rows = torch.fft.ifft(torch.fft.fft(mirrored)[:, None] * filters, norm="forward")[..., :length]
    matrix = torch.stack([rows.real, rows.imag], 1).flatten(1)

    def form(x: Any) -> list[Any]:
        parts = (x @ matrix).view(len(x), 2, -1, length)
        return [torch.hypot(parts[:, 0], parts[:, 1])]

    return form


def cwt_job(draws: Draws, length: int) -> Job:
    """The default rows: ten to an octave, down to a wavelet as long as the signal."""
    chain = pf.Cwt()
    frequencies = np.asarray(chain.axes(length).rows.positions)
    signals = draws.signals(2**30 / len(frequencies), length)
    groups = [by_ffts(length, some) for some in np.array_split(frequencies, 4)]
    forms = {
        "one size": by_ffts(length, frequencies),
        "four sizes": lambda x: [group(x)[0] for group in groups],
        "whole period": by_ffts(length, frequencies, whole_period=True),
    }
    if length <= 512:
        forms["matrix"] = by_matrix(length, frequencies)
    return Job(
        f"{len(signals)} x {length}, {len(frequencies)} rows", chain, signals, forms, (64, 8)
    )


def cwt(draws: Draws) -> Iterator[Job]:
    for _ in range(draws.count):
        yield cwt_job(draws, draws.between(64, 4096))


CASES = {"smooth": smooth, "other": other, "flashmel": flashmel, "cwt": cwt}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=24, help="the sizes of each case")
    parser.add_argument("--share", type=float, default=1, help="of each job's data, for a trial")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*(mel filterbank|mel bands).*")
    for name in arguments.cases:
        draws = Draws(np.random.default_rng(arguments.seed), arguments.draws, arguments.share)
        leads = list(map(race, CASES[name](draws)))
        median = statistics.median(leads)
        print(f"{name}: {min(leads):.2f} times at worst, {median:.2f} in the median", flush=True)


if __name__ == "__main__":
    main()
