"""A plain CuPy loop, and PyTorch staged by hand, into a fresh NumPy array."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rival import HOP, MELS, N_FFT, RATE, SCALES, Floats, serve

# Holds the signal and the longer half of the longest filter, and is quick for cuFFT.
FFT_SIZE = 98304
# Of the images.
SIDE = 224


def filter_spectra() -> NDArray[np.complex64]:
    """A row for each scale of cmor1.5-1.0, as PyWavelets samples it."""
    x = np.linspace(-8, 8, 4096)
    step = x[1] - x[0]
    integral = np.cumsum(np.exp(-x * x / 1.5 + 2j * np.pi * x)) * step / np.sqrt(1.5 * np.pi)
    filters = np.zeros((len(SCALES), FFT_SIZE), complex)
    for row, scale in zip(filters, SCALES, strict=True):
        index = (np.arange(scale * 16 + 1) / (scale * step)).astype(int)
        taps = integral[index[index < len(x)]][::-1]
        row[: len(taps) + 1] = np.sqrt(scale) * np.diff(np.pad(taps, 1))
        row[:] = np.roll(row, -(len(taps) // 2))
    return np.fft.fft(filters).astype(np.complex64)


def mel_bands(size: int = N_FFT, count: int = MELS, rate: int = RATE) -> Floats:
    per_mel = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(rate / 2000) / per_mel, count + 2)
    hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * per_mel))
    bins = np.fft.rfftfreq(size, 1 / rate)
    triangles = [
        np.interp(bins, hz[i : i + 3], [0, 2 / (hz[i + 2] - hz[i]), 0]) for i in range(count)
    ]
    return np.array(triangles, np.float32)


def cupy_scalogram(signals: Floats) -> Callable[[], Floats]:
    import cupy

    spectra = cupy.asarray(filter_spectra())

    def run(batch: Floats = signals) -> Floats:
        planes = np.empty((len(batch), len(SCALES), batch.shape[1]), np.float32)
        for signal, plane in zip(batch, planes, strict=True):
            rows = cupy.fft.ifft(cupy.fft.fft(cupy.asarray(signal), FFT_SIZE) * spectra)
            cupy.abs(rows[:, : len(signal)]).get(out=plane)
        return planes

    run(signals[:2])
    return run


def staged(signals: Floats, batch: int, kernel: Callable[[Any], Any]) -> Callable[[], Floats]:
    """Two streams with pinned buffers each way. `copy_` between host tensors uses all cores."""
    import torch

    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    source = torch.from_numpy(signals)
    for stream in streams:
        with torch.cuda.stream(stream):
            shape = kernel(source[:batch].cuda()).shape[1:]
    torch.cuda.synchronize()

    def run() -> Floats:
        planes = np.empty((len(signals), *shape), np.float32)
        target = torch.from_numpy(planes)
        ups = [torch.empty((batch, signals.shape[1]), pin_memory=True) for _ in streams]
        downs = [torch.empty((batch, *shape), pin_memory=True) for _ in streams]
        starts = range(0, len(signals), batch)
        for turn in range(len(starts) + 2):
            lane = turn % 2
            if turn >= 2:
                streams[lane].synchronize()
                done = target[starts[turn - 2] :][:batch]
                done.copy_(downs[lane][: len(done)])
            if turn < len(starts):
                part = source[starts[turn] :][:batch]
                with torch.cuda.stream(streams[lane]):
                    up = ups[lane][: len(part)].copy_(part).cuda(non_blocking=True)
                    downs[lane][: len(part)].copy_(kernel(up), non_blocking=True)
        return planes

    return run


def torch_scalogram(signals: Floats) -> Callable[[], Floats]:
    import torch

    spectra = torch.from_numpy(filter_spectra()).cuda()

    def kernel(x: Any) -> Any:
        return torch.fft.ifft(torch.fft.fft(x, FFT_SIZE)[:, None] * spectra)[
            ..., : x.shape[1]
        ].abs()

    return staged(signals, 1, kernel)


def torch_spectrogram(signals: Floats, bands: Floats | None = None) -> Callable[[], Floats]:
    import torch

    window = torch.hann_window(N_FFT, device="cuda")
    matrix = None if bands is None else torch.from_numpy(bands).cuda()

    def kernel(x: Any) -> Any:
        spectra = torch.stft(x, N_FFT, HOP, window=window, pad_mode="constant", return_complex=True)
        power = spectra.abs().square()
        return power.contiguous() if matrix is None else matrix @ power

    return staged(signals, 32 if bands is None else 128, kernel)


def morse_spectra(size: int, frequencies: NDArray[np.float64]) -> NDArray[np.complex64]:
    """A row for each frequency, in cycles per sample, with the inverse FFT's scale folded in."""
    u = np.arange(size) / size / frequencies[:, None]
    return np.asarray(2 * u**20 * np.exp(20 / 3 * (1 - u**3)) / size, np.complex64)


def shrinking_matrices(length: int) -> tuple[Floats, Floats]:
    """Pillow's bilinear weights from `length` columns to SIDE, as two small factors.

    They repeat every 7 pixels. The first factor gives a block of columns' share in those pixels and
    in one more on each side. The second adds the blocks' shares, and normalises them.
    """
    blocks = SIDE // 7
    centres = (np.arange(length // blocks) + 0.5) * SIDE / length
    shares = np.maximum(1 - np.abs(centres[:, None] - (np.arange(-1, 8) + 0.5)), 0)
    pixels = (7 * np.arange(blocks)[:, None] + np.arange(-1, 8)).reshape(-1, 1)
    sums = (pixels == np.arange(SIDE)).astype(float)
    sums /= np.tile(shares.sum(0), blocks) @ sums
    return shares.astype(np.float32), sums.astype(np.float32)


def torch_images(signals: Floats) -> Callable[[], Floats]:
    """cwt, dB and an antialiased resize, in few passes over the large plane."""
    import torch

    length = signals.shape[1]
    # Longer than the lowest row's wavelet reaches, and the padded length is quick for cuFFT.
    margin = 4096
    frequencies = np.geomspace(20, 6000, SIDE) / 12000
    spectra = torch.from_numpy(morse_spectra(length + 2 * margin, frequencies)).cuda()
    shares, sums = (torch.from_numpy(matrix).cuda() for matrix in shrinking_matrices(length))
    sums *= 20

    def kernel(x: Any) -> Any:
        padded = torch.nn.functional.pad(x[:, None], (margin, margin), "reflect")
        rows = torch.fft.ifft(torch.fft.fft(padded) * spectra, norm="forward")
        plane = rows[..., margin:-margin].abs()
        floor = (plane.amax((1, 2), keepdim=True) * 1e-4).clamp_min(1e-5)
        logs = torch.maximum(plane, floor).log10_()
        return (logs.reshape(-1, len(shares)) @ shares).reshape(len(x), SIDE, -1) @ sums

    return staged(signals, 4, kernel)


def empty_pinned_pool(job: str) -> None:
    """PyTorch keeps freed pinned buffers. Only in `images` does planeflow keep its staging too."""
    if job != "images" and (torch := sys.modules.get("torch")):
        torch._C._host_emptyCache()


if __name__ == "__main__":
    serve(
        {
            ("scalogram", "cupy"): cupy_scalogram,
            ("scalogram", "torch"): torch_scalogram,
            ("images", "torch"): torch_images,
            ("spectrogram", "torch"): torch_spectrogram,
            ("mel", "torch"): lambda signals: torch_spectrogram(signals, mel_bands()),
        },
        empty_pinned_pool,
    )
