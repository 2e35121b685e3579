"""PyWavelets, librosa and pyts on two cores."""

import os
from collections.abc import Callable

os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

import numpy as np  # noqa: E402 (its thread pools are sized at import)
from rival import MELS, RATE, SCALES, Floats, Rival, serve  # noqa: E402


def warmed(transform: Callable[[Floats], Floats]) -> Rival:
    def prepare(signals: Floats) -> Callable[[], Floats]:
        transform(signals[:1, :4096].copy())
        return lambda: transform(signals)

    return prepare


def one_by_one(transform: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    """A signal at a time, so that its spectrum stays in the caches."""

    def run(signals: Floats) -> Floats:
        first = transform(signals[0])
        planes = np.empty((len(signals), *first.shape), np.float32)
        planes[0] = first
        for index in range(1, len(signals)):
            planes[index] = transform(signals[index])
        return planes

    return run


def scalogram(signals: Floats) -> Floats:
    import pywt

    planes, _ = pywt.cwt(signals.astype(np.float64), SCALES, "cmor1.5-1.0", method="fft")
    return np.asarray(np.abs(planes).transpose(1, 0, 2))


def spectrogram(signal: Floats) -> Floats:
    import librosa

    return np.asarray(np.abs(librosa.stft(signal)) ** 2)


def mel(signals: Floats) -> Floats:
    import librosa.filters

    bands = librosa.filters.mel(sr=RATE, n_fft=2048, n_mels=MELS)
    return one_by_one(lambda signal: np.asarray(bands @ spectrogram(signal)))(signals)


def gaf(signals: Floats) -> Floats:
    from pyts.image import GramianAngularField

    return np.asarray(GramianAngularField().transform(signals))


def recurrence(signals: Floats) -> Floats:
    from pyts.image import RecurrencePlot

    return np.asarray(RecurrencePlot().transform(signals))


def mtf(size: float) -> Callable[[Floats], Floats]:
    def run(signals: Floats) -> Floats:
        from pyts.image import MarkovTransitionField

        return np.asarray(MarkovTransitionField(size).transform(signals))

    return run


if __name__ == "__main__":
    serve(
        {
            ("scalogram", "pywt"): warmed(scalogram),
            ("spectrogram", "librosa"): warmed(one_by_one(spectrogram)),
            ("mel", "librosa"): warmed(mel),
            ("gaf", "pyts"): warmed(gaf),
            ("recurrence", "pyts"): warmed(recurrence),
            ("mtf", "pyts"): warmed(mtf(1.0)),
            ("mtf of 32", "pyts"): warmed(mtf(32)),
        }
    )
