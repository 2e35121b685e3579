"""Archives for the tests of timelines, and what SciPy makes of them."""

import os
import wave
from datetime import datetime, timedelta

import numpy as np
import planeflow as pf
from common import Case, noise

BACKEND = "cuda" if "PLANEFLOW_REQUIRE_GPU" in os.environ else "host"
RATE = 1000
FORMAT = "%Y%m%d_%H%M%S"
MIDNIGHT = datetime(2021, 6, 10)
#: Each file's start after midnight, and its length, in seconds. They overlap, abut, leave gaps
#: inside a column of 10 s and over several, and one is shorter than a segment.
FILES = [(7, 25.137), (32, 20), (52, 11.5), (65, 2.2), (68, 14), (121, 0.3), (135, 31.04)]


def write_audio(path, samples, rate=RATE):
    """`samples` are int16, with a row for each channel."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".flac":
        import soundfile

        return soundfile.write(path, samples.T, rate)
    with wave.open(str(path), "wb") as file:
        file.setparams((len(samples), 2, rate, 0, "NONE", ""))
        file.writeframes(samples.T.tobytes())


def write_archive(folder, files=FILES, channels=1, suffix=".wav", rate=RATE):
    """Returns the samples from midnight on, with NaN in the gaps."""
    laid = np.full((channels, round(max(map(sum, files)) * rate)), np.nan)
    for number, (start, seconds) in enumerate(files):
        pcm = (noise(channels, round(seconds * rate), seed=number) * 9000 + 5000).astype("<i2")
        # The names' order is not that of their times.
        name = f"unit{9 - number % 3}_{MIDNIGHT + timedelta(seconds=start):{FORMAT}}{suffix}"
        write_audio(folder / name, pcm, rate)
        laid[:, start * rate :][:, : pcm.shape[1]] = pcm / 32768
    return laid


def stretches(laid):
    edges = np.flatnonzero(np.diff(np.r_[False, np.isfinite(laid[0]), False]))
    return [slice(first, end) for first, end in edges.reshape(-1, 2)]


def in_columns(samples, span):
    padded = np.pad(samples, (0, -len(samples) % span), constant_values=np.nan)
    return padded.reshape(-1, span)


def mean_without_gaps(terms):
    whole = terms[:, np.isfinite(terms).all(0)]
    return whole.mean(1) if whole.size else np.full(len(terms), np.nan)


def welch_by_scipy(samples, segment, span, rate=RATE):
    """The mean of each span's segments that have no NaN."""
    from scipy import signal

    columns = []
    for own in in_columns(samples, span):
        segments = np.lib.stride_tricks.sliding_window_view(own, segment)[:: segment - segment // 2]
        spectra = signal.welch(np.nan_to_num(segments), rate, nperseg=segment)[1]
        spectra[np.isnan(segments).any(1)] = np.nan
        columns.append(mean_without_gaps(spectra.T))
    return np.stack(columns, 1)


class TimelineCase(Case):  # CTest passes over it, as it has no tests.
    pipeline = pf.Pipeline(pf.Config(backend=BACKEND, profile=True))

    def archive(self, **options):
        """Returns its samples, and its signals."""
        self.path = self.folder() / "in"
        laid = write_archive(self.path, **options)
        return laid, pf.read(self.path, time_from_name=FORMAT)

    def planes(self, chain, signals, **options):
        return chain(signals, stack=True, pipeline=self.pipeline, **options)

    def assert_close_with_gaps(self, actual, expected, tolerance=1e-5):
        self.assertEqual(actual.shape, expected.shape)
        np.testing.assert_array_equal(np.isnan(actual), np.isnan(expected))
        self.assertTrue(np.isfinite(expected).any())
        self.assert_close(np.nan_to_num(actual), np.nan_to_num(expected), tolerance)
