"""PyTorch and torchaudio with signals and planes in the GPU's memory."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gpu_rivals import FFT_SIZE, filter_spectra, morse_spectra
from rival import HOP, MELS, N_FFT, RATE, SCALES, Floats, serve

Batches = list[Any]


def in_best_batches(
    signals: Floats, sizes: tuple[int, ...], kernel: Callable[[Any], Any]
) -> Callable[[], Batches]:
    """Tries each batch size. The batches' planes are never joined, which saves a copy."""
    source = torch.from_numpy(signals).cuda()

    def run(size: int) -> Batches:
        planes = [kernel(batch) for batch in source.split(size)]
        torch.cuda.synchronize()
        return planes

    def seconds(size: int) -> float:
        run(size)
        began = time.perf_counter()
        run(size)
        return time.perf_counter() - began

    best = min(sizes, key=seconds)
    torch.cuda.empty_cache()
    run(best)
    return lambda: run(best)


def scalogram(signals: Floats) -> Callable[[], Batches]:
    spectra = torch.from_numpy(filter_spectra() / FFT_SIZE).cuda()

    def kernel(x: Any) -> Any:
        rows = torch.fft.ifft(torch.fft.fft(x, FFT_SIZE)[:, None] * spectra, norm="forward")
        return rows[..., : x.shape[1]].abs()

    return in_best_batches(signals, (1, 4, 10), kernel)


def cwt(signals: Floats) -> Callable[[], Batches]:
    margin = (FFT_SIZE - signals.shape[1]) // 2
    spectra = torch.from_numpy(morse_spectra(FFT_SIZE, 1 / SCALES[::-1])).cuda()

    def kernel(x: Any) -> Any:
        padded = torch.nn.functional.pad(x[:, None], (margin, margin), "reflect")
        rows = torch.fft.ifft(torch.fft.fft(padded) * spectra, norm="forward")
        return rows[..., margin:-margin].abs()

    return in_best_batches(signals, (1, 4, 10), kernel)


def mels(signals: Floats) -> Callable[[], Batches]:
    import torchaudio

    transform = torchaudio.transforms.MelSpectrogram(
        RATE, N_FFT, None, HOP, n_mels=MELS, pad_mode="constant", norm="slaney", mel_scale="slaney"
    )
    return in_best_batches(signals, (8, 100, 2000), transform.cuda())


def whisper(signals: Floats) -> Callable[[], Batches]:
    import torchaudio

    window = torch.hann_window(400, device="cuda")
    bands = torchaudio.functional.melscale_fbanks(201, 0, 8000, 80, 16000, "slaney", "slaney")
    bands = bands.T.contiguous().cuda()

    def kernel(x: Any) -> Any:
        spectra = torch.stft(x, 400, 160, window=window, return_complex=True)[..., :-1]
        logs = (bands @ spectra.abs().square_()).clamp_min_(1e-10).log10_()
        return logs.clamp_min_(logs.amax((1, 2), keepdim=True) - 8).add_(4).div_(4)

    return in_best_batches(signals, (8, 100, 1000), kernel)


def analytic(x: Any) -> Any:
    """Of signals of an even length."""
    spectrum = torch.fft.rfft(x)
    spectrum[:, 1:-1] *= 2
    return torch.fft.ifft(spectrum, x.shape[1])


def wigner(signals: Floats) -> Callable[[], Batches]:
    """The shifted signals are views, and a column's Hermitian products take half an FFT."""
    length = signals.shape[1]
    reach = (length - 1) // 2

    def kernel(x: Any) -> Any:
        z = analytic(x)
        after = torch.nn.functional.pad(z, (0, reach)).unfold(1, reach + 1, 1)
        backwards = torch.nn.functional.pad(z.flip(1).conj_physical(), (0, reach))
        before = backwards.unfold(1, reach + 1, 1).flip(1)
        return torch.fft.hfft(after * before, length).transpose(1, 2)

    return in_best_batches(signals, (1, 4, 10), kernel)


def ambiguity(signals: Floats) -> Callable[[], Batches]:
    """The delayed signals are views, and signs in the signal spare the shift of the rows."""
    length = signals.shape[1]
    signs = torch.tensor([1.0, -1.0]).repeat(length // 2).cuda()

    def kernel(x: Any) -> Any:
        z = analytic(x)
        z = z / torch.linalg.vector_norm(z, dim=1, keepdim=True)
        padded = torch.nn.functional.pad(z, (length - 1, length - 1))
        # Rising delays of one factor are rising advances of the other.
        products = padded.unfold(1, length, 1) * (z.conj_physical() * signs)[:, None]
        return torch.fft.fft(products).abs().transpose(1, 2)

    return in_best_batches(signals, (1, 4, 10), kernel)


def sample_of(planes: Batches, stride: int) -> tuple[Floats, int]:
    parts, count = [], 0
    for batch in planes:
        parts.append(batch.flatten()[-count % stride :: stride].cpu())
        count += batch.numel()
    return np.concatenate(parts), count


if __name__ == "__main__":
    serve(
        {
            ("scalogram kernels", "torch"): scalogram,
            ("cwt kernels", "torch"): cwt,
            ("mel kernels", "torchaudio"): mels,
            ("whisper kernels", "torch"): whisper,
            ("wigner kernels", "torch"): wigner,
            ("ambiguity kernels", "torch"): ambiguity,
        },
        sample_of=sample_of,
    )
