"""Makes the expected planes in this folder with PyWavelets, librosa, pyts and Transformers.

    pip install PyWavelets librosa pyts transformers && python tests/reference/make.py

A case is a command line and a signal: signal.npy, cut or repeated, times a gain, plus an offset.
With --iq it is complex, and its imaginary part is the same samples backwards.
Of a large plane, only every `step`-th element is kept. formulas.py stands in for torchaudio,
and against_libraries.py compares with torchaudio itself.
"""

import json
import warnings
from importlib.metadata import version
from pathlib import Path

import formulas
import librosa
import numpy as np
import pywt
import scipy.signal
from pyts.image import GramianAngularField, MarkovTransitionField, RecurrencePlot
from transformers import WhisperFeatureExtractor

HERE = Path(__file__).parent
MOST_KEPT = 400


def preset(flags, x):
    if flags["--preset"] == "torchaudio":
        return formulas.torchaudio_mels(x, float(flags["--sample-rate"]))
    if flags["--preset"] == "kaldi":
        return formulas.kaldi_fbank(x)
    extractor = WhisperFeatureExtractor(80 if flags["--preset"] == "whisper" else 128)
    return extractor(x, sampling_rate=16000)["input_features"][0].astype(np.float64)


def spectrogram(flags, x):
    n_fft = int(flags.get("--n-fft", 2048))
    spectrum = librosa.stft(
        x,
        n_fft=n_fft,
        hop_length=int(flags.get("--hop", 512)),
        win_length=int(flags.get("--win-length", n_fft)),
        window=flags.get("--window-kind", "hann").replace("rectangular", "boxcar"),
        center=flags.get("--framing") != "uncentered",
        pad_mode=formulas.PAD_MODES[flags.get("--edge", "zeros")],
    )
    plane = np.abs(spectrum) ** int(flags.get("--power", 2))
    if "--mels" in flags:
        rate = float(flags["--sample-rate"])
        plane = librosa.feature.melspectrogram(
            S=plane,
            n_fft=n_fft,
            sr=rate,
            n_mels=int(flags["--mels"]),
            fmin=float(flags.get("--fmin", 0)),
            fmax=float(flags.get("--fmax", rate / 2)),
            htk=flags.get("--mel-scale") == "htk",
            norm=None if flags.get("--mel-norm") == "none" else "slaney",
        )
    if "--mfcc" in flags:
        return librosa.feature.mfcc(S=librosa.power_to_db(plane), n_mfcc=int(flags["--mfcc"]))
    return librosa.power_to_db(plane) if "--db" in flags else plane


def complex_spectrogram(flags, x):
    n_fft = int(flags["--n-fft"])
    padded = np.pad(x, n_fft // 2, formulas.PAD_MODES[flags.get("--edge", "zeros")])
    window = scipy.signal.get_window("hann", int(flags.get("--win-length", n_fft)))
    window = librosa.util.pad_center(window, size=n_fft)
    spectra = np.fft.fft(formulas.frames(padded, n_fft, int(flags["--hop"])) * window)
    return np.abs(np.fft.fftshift(spectra, axes=1).T) ** int(flags.get("--power", 2))


def pyts_image(transform, flags, length):
    size = int(flags.get("--size", length))
    if transform == "gaf":
        span = flags.get("--sample-range", "-1:1")
        span = None if span == "none" else tuple(map(float, span.split(":")))
        return GramianAngularField(size, span, flags.get("--method", "summation"))
    if transform == "mtf":
        bins = int(flags.get("--bins", 8))
        return MarkovTransitionField(size, bins, flags.get("--strategy", "quantile"))
    embedding = int(flags.get("--dimension", 1)), int(flags.get("--delay", 1))
    if "--percentage" in flags:
        return RecurrencePlot(*embedding, "point", float(flags["--percentage"]))
    return RecurrencePlot(
        *embedding, float(flags["--threshold"]) if "--threshold" in flags else None
    )


def reference(transform, flags, signal):
    """The library's plane, for a signal of float32 samples."""
    x = signal.astype(np.float32).astype(np.float64)
    if "--iq" in flags:
        x = x + 1j * x[::-1]
    if transform == "scalogram":
        scales = formulas.numbers(flags["--scales"])
        wavelet = flags.get("--wavelet", "cmor1.5-1.0")
        precision = int(flags.get("--precision", 12))
        coefficients = pywt.cwt(x, scales, wavelet, method="fft", precision=precision)[0]
        return formulas.kept(coefficients, flags)
    if transform in ("cwt", "synchrosqueeze", "wigner", "ambiguity"):
        return getattr(formulas, transform)(x, flags)
    if transform == "spectrogram" and "--iq" in flags:
        return complex_spectrogram(flags, x)
    if transform == "spectrogram":
        return preset(flags, x) if "--preset" in flags else spectrogram(flags, x)
    return pyts_image(transform, flags, len(x)).transform([x])[0]


def cases():
    """Each is a command line, a length, and perhaps a gain and an offset."""
    wavelets = ["mexh", "morl", "cmor1.5-1.0", "cmor0.7-2.3", "shan1.5-1.0", "shan0.3-0.9"]
    wavelets += ["fbsp1-1.5-1.0", "fbsp2-1.1-0.5", "fbsp3-0.5-1.7"]
    wavelets += [f"{family}{order}" for family in ("gaus", "cgau") for order in range(1, 9)]
    for wavelet in wavelets:
        yield f"scalogram --wavelet={wavelet} --scales=0.7,1,2.5,7,33.3", 263
        yield f"scalogram --wavelet={wavelet} --scales=1,2.5,7 --coefficients=complex", 13
    for length in (1, 2, 3, 17, 1023, 1024, 1025, 4099, 20011):
        yield "scalogram --scales=2:2048:21", length
        yield "spectrogram", length
        yield "spectrogram --n-fft=255 --hop=64 --power=1", length
    yield "scalogram --scales=64,1,64,3 --precision=8", 500
    yield "scalogram --scales=1:300:7 --precision=16 --wavelet=morl", 3000
    for flags in ("--n-fft=2 --hop=1", "--n-fft=3 --hop=1", "--n-fft=257 --hop=300", "--db"):
        yield f"spectrogram {flags}", 1500
    for rate in (100, 8000, 22050, 44100):
        yield f"spectrogram --mels=128 --sample-rate={rate}", 9001
    yield "spectrogram --n-fft=400 --hop=160 --mels=80 --sample-rate=16000 --db", 16000
    yield "spectrogram --n-fft=63 --hop=16 --mels=64 --sample-rate=8000 --power=1", 700
    yield "spectrogram --n-fft=16384 --mels=1 --sample-rate=8000", 9001
    for method in ("summation", "difference"):
        for length in (2, 3, 97):
            yield f"gaf --method={method}", length
        for size, length in ((2, 1001), (14, 122), (49, 100), (61, 64), (77, 20011)):
            yield f"gaf --method={method} --size={size}", length
        yield f"gaf --method={method}", 40, 0.0, 2.5
        yield f"gaf --method={method} --size=33", 100, 0.01, 1e4
    for length in (1, 2, 97):
        yield "recurrence", length
        yield "recurrence --threshold=0.5", length
    for length in (15, 16, 1031):
        yield "recurrence --dimension=3 --delay=7", length
        yield "recurrence --dimension=3 --delay=7 --threshold=1.5", length
    for gain in (0.0, 1e-25, 1e25):
        yield "scalogram --scales=2,30", 300, gain
        yield "spectrogram --n-fft=64 --hop=16 --power=1", 300, gain
        yield "recurrence --dimension=2", 30, gain
        yield "gaf", 30, gain
    yield "scalogram --scales=1:64:5 --wavelet=mexh", 2000, 1.0, 1000.0
    yield "spectrogram --n-fft=64 --hop=16 --db", 300, 0.0
    yield "spectrogram --n-fft=64 --hop=16 --db", 300, 1e-4, 1.0
    for kind in ("power", "real"):
        yield f"scalogram --scales=1..9 --coefficients={kind}", 2000
    yield from cwt_cases()
    yield from framing_cases()
    yield from heavy_cases()
    yield from image_cases()


def cwt_cases():
    for length in (1, 2, 3, 17, 1024, 1025, 20011):
        yield "cwt --frequencies=0.0005:0.5:11", length
    for length in (1, 100, 4099):
        yield "cwt --sample-rate=8000", length
    yield "cwt --wavelet=morlet", 300
    for flags in ("--edge=zeros", "--edge=nearest", "--coefficients=power", "--coefficients=real"):
        yield f"cwt --frequencies=6000,20,700,20 --sample-rate=12000 {flags}", 1500, 1.0, 3.0
    shapes = [f"--gamma={g} --beta={b}" for g, b in ((3, 20), (1, 2), (3, 3), (20, 5), (2, 1000))]
    for flags in shapes + [f"--wavelet=morlet --cycles={cycles}" for cycles in (1, 3, 6, 100)]:
        yield f"cwt --frequencies=0.03,0.2,0.5 --coefficients=complex {flags}", 3000, 1.0, 3.0
    for gain in (0.0, 1e-25, 1e25):
        yield "cwt --frequencies=0.02,0.3", 300, gain


def framing_cases():
    short = "spectrogram --n-fft=64 --hop=16"
    for kind in ("hamming", "blackman", "rectangular"):
        yield f"{short} --window-kind={kind}", 150
    for edge in ("reflect", "nearest"):
        for length in (1, 5, 160):
            yield f"{short} --edge={edge}", length, 1.0, 1.0
    for n_fft, window in ((64, 41), (63, 40), (63, 41)):
        for framing in ("centered", "uncentered"):
            yield (
                f"spectrogram --n-fft={n_fft} --hop=9 --win-length={window} --framing={framing}",
                99,
            )
    for flags in ("--mel-scale=htk", "--mel-norm=none", "--mel-scale=htk --mel-norm=none"):
        yield f"{short} --mels=12 --sample-rate=8000 --fmin=130 --fmax=3100 {flags}", 2000
    for name, length in (("whisper", 470000), ("whisper", 500000), ("whisper-v3", 400001)):
        yield f"spectrogram --preset={name} --sample-rate=16000", length, 0.1
    for rate in (16000, 44100):
        yield f"spectrogram --preset=torchaudio --sample-rate={rate}", 2000
    for length, gain, offset in ((400, 1.0, 0.0), (20011, 0.1, 0.0), (1999, 0.01, 5.0)):
        yield "spectrogram --preset=kaldi --sample-rate=16000", length, gain, offset


def heavy_cases():
    for length in (1, 2, 100, 1025, 20011):
        yield "synchrosqueeze --frequencies=0.002:0.5:19", length
    for length in (1, 700):
        yield "synchrosqueeze --sample-rate=8000", length
    rows = "synchrosqueeze --frequencies=4000:100:12 --sample-rate=8000"
    for flags in ("--wavelet=morlet --cycles=2", "--gamma=2 --beta=12", "--threshold=0.2"):
        yield f"{rows} {flags} --edge=zeros", 3000
    yield "cwt --frequencies=0.03,0.2,0.5 --coefficients=complex --derivative", 3000
    yield "cwt --frequencies=0.001,0.2 --derivative", 9001
    for name, smoothings in (
        ("wigner", ("--lag-window=15", "--time-window=9", "--lag-window=301 --time-window=301")),
        ("ambiguity", ("--max-delay=0", "--max-delay=9", "--max-delay=150")),
    ):
        for iq in ("", "--iq"):
            for length in (1, 2, 3, 64, 97):
                yield f"{name} {iq}", length
            for bins in (1, 2, 31, 256):
                yield f"{name} --bins={bins} {iq}", 101
            for flags in smoothings:
                yield f"{name} --bins=50 {flags} {iq}", 120, 1.0, 3.0
    yield "wigner --bins=64", 20011
    yield "ambiguity --bins=16 --max-delay=5", 20011
    for gain in (0.0, 1e-25, 1e25):
        yield "synchrosqueeze --frequencies=0.02:0.3:6", 300, gain
        yield "ambiguity", 50, gain
    for gain in (0.0, 1e-15, 1e12):
        yield "wigner", 50, gain
    for flags in ("--power=1", "--edge=reflect", "--edge=nearest --win-length=41"):
        for n_fft in (63, 64):
            yield f"spectrogram --iq --n-fft={n_fft} --hop=9 {flags}", 200, 1.0, 0.5
    for flags in ("--mels=128 --mfcc=20", "--n-fft=400 --hop=9 --mels=40 --mfcc=40"):
        yield f"spectrogram --sample-rate=16000 {flags}", 9001
    yield "spectrogram --sample-rate=16000 --mels=23 --db --mfcc=1", 9001, 0.0


def image_cases():
    # Beside this offset, float32 has few values, so many samples are equal.
    steps = (1.0, 2.0**23)
    for strategy in ("quantile", "uniform", "normal"):
        for length in (1, 2, 9, 97):
            yield f"mtf --strategy={strategy}", length
        for size, length, bins in ((1, 50, 2), (14, 122, 3), (20, 100, 256), (77, 20011, 11)):
            yield f"mtf --strategy={strategy} --size={size} --bins={bins}", length
        yield f"mtf --strategy={strategy} --size=19 --bins=6", 301, *steps
        yield f"mtf --strategy={strategy}", 20, 0.0
    yield "mtf --size=19", 300, 2e-8
    for percentage in (0, 0.7, 10, 50, 100):
        yield f"recurrence --percentage={percentage}", 19
        yield f"recurrence --percentage={percentage}", 20, *steps
    for length in (15, 33, 1031):
        yield "recurrence --dimension=3 --delay=7 --percentage=25", length
    for span in ("0:1", "-0.5:0.25", "none"):
        yield f"gaf --sample-range={span}", 97, 0.2
        yield f"gaf --sample-range={span} --size=9 --method=difference", 97, 0.2
        yield f"gaf --sample-range={span}", 10, 0.0, 0.5


def make_case(base, start, command, length, gain=1.0, offset=0.0):
    transform, flags = formulas.split(command)
    plane = reference(transform, flags, np.resize(base, length).astype(np.float64) * gain + offset)
    step = -(-plane.size // MOST_KEPT)
    while np.gcd(step, plane[0].size) > 1:
        step += 1
    case = {"transform": transform, "flags": flags, "length": length, "gain": gain}
    case |= {"offset": offset, "shape": plane.shape, "peak": np.abs(plane).max()}
    if ("--db" in flags and "--mfcc" not in flags) or "--preset" in flags:
        case["peak"] = plane.max()
    return case | {"start": start, "step": step}, plane.ravel()[::step]


def main():
    warnings.simplefilter("ignore")
    time = np.arange(20011)
    noise = np.random.default_rng(1).standard_normal(time.size)
    base = (np.sin(time**1.5 / 300) + np.cos(time / 400) + 0.3 * noise).astype(np.float32)
    lines, values = [], []
    for arguments in cases():
        case, kept = make_case(base, len(values), *arguments)
        lines.append(json.dumps(case))
        values.extend(kept)
    np.save(HERE / "signal.npy", base)
    np.save(HERE / "planes.npy", np.array(values, np.float32))
    versions = json.dumps(
        {name: version(name) for name in ("PyWavelets", "librosa", "pyts", "transformers")}
    )
    text = f'{{"made_with": {versions}, "cases": [\n' + ",\n".join(lines) + "\n]}\n"
    (HERE / "cases.json").write_text(text)


if __name__ == "__main__":
    main()
