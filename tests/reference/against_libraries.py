"""Compares the planeflow command with other libraries and with NumPy formulas, on both back ends.

    python tests/reference/against_libraries.py build/bin/planeflow

It needs NumPy. A comparison whose library or back end is missing is listed as skipped. The exit
status is 1 if a tolerance is missed or a command fails. PLANEFLOW_REQUIRE_GPU=1 makes a missing GPU
a failure.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import formulas
import numpy as np


class Missing(Exception):
    pass


def library(name):
    try:
        return import_module(name)
    except (ImportError, OSError) as error:
        raise Missing(f"no {name}: {error}") from error


def signal(length, seed=0):
    """A chirp, a tone and noise, which swell, on a small offset. It is exact in float32."""
    time = np.arange(length)
    noise = np.random.default_rng(seed).standard_normal(length)
    mix = np.sin(1.4 * time**2 / length) + 0.5 * np.sin(time / 7) + 0.1 * noise
    return (0.02 + mix * np.linspace(0.05, 0.4, length)).astype(np.float32).astype(np.float64)


# Each measure gives the worst error, in the unit of its tolerance.
def of_peak(got, wanted, x):
    return np.abs(got - wanted).max() / np.abs(wanted).max()


def of_peak_or_signal(got, wanted, x):
    return np.abs(got - wanted).max() / max(np.abs(wanted).max(), np.abs(x).max())


def most_of_plane(got, wanted, x):
    return np.quantile(np.abs(got - wanted), 0.99) / np.abs(wanted).max()


def absolute(got, wanted, x):
    return np.abs(got - wanted).max()


def before_logarithm(got, wanted, x):
    return of_peak(np.exp(got), np.exp(wanted), x)


def near_peak(got, wanted, x):
    return np.abs(got - wanted)[wanted >= wanted.max() - 60].max()


def in_torch(x, make):
    """`make(torchaudio, tensor)`, with the library's own tables in float64 too."""
    torch, torchaudio = library("torch"), library("torchaudio")
    torch.set_default_dtype(torch.float64)
    try:
        return make(torchaudio, torch.from_numpy(x.copy())).numpy()
    finally:
        torch.set_default_dtype(torch.float32)


def torchaudio_mels(x, *arguments, **options):
    return in_torch(x, lambda audio, t: audio.transforms.MelSpectrogram(*arguments, **options)(t))


def torchaudio_fbank(x, **options):
    fbank = library("torchaudio.compliance.kaldi").fbank
    return in_torch(x, lambda _, t: fbank(t[None], dither=0.0, **options)).T


def transformers_whisper(x, mels):
    extractor = library("transformers").WhisperFeatureExtractor(feature_size=mels)
    features = extractor(x.astype(np.float32), sampling_rate=16000, return_tensors="np")
    return np.asarray(features["input_features"][0])


def soxr_resampled(x, old, new):
    length = -(-len(x) * new // old)
    return np.pad(library("soxr").resample(x, old, new, "HQ"), (0, 1))[:length]


def pillow_resized(plane, rows, columns):
    image = library("PIL.Image")
    return np.asarray(
        image.fromarray(plane.astype(np.float32)).resize((columns, rows), image.BILINEAR)
    )


def pywavelets(x, flags):
    scales = formulas.numbers(flags["--scales"])
    return formulas.kept(library("pywt").cwt(x, scales, flags["--wavelet"], method="fft")[0], flags)


def cwt_levels(x, flags):
    return formulas.decibels(formulas.cwt(x, flags) ** 2, top=float(flags.get("--db-range", 80)))


def cwt_images(x, flags):
    windows = [(w - w.mean()) / w.std() for w in formulas.frames(x, 4096, 2048)]
    return np.array([formulas.resized(cwt_levels(w, flags), 224, 224) for w in windows])


def cwt_bytes(x, flags):
    return np.round((np.clip(cwt_levels(x, flags), -60, 0) + 60) / 60 * 255)


def cwt_colors(x, flags):
    table = library("matplotlib").colormaps["viridis"](np.arange(256))[:, :3]
    return 255 * table[cwt_bytes(x, flags).astype(int)]


def preset_cases():
    """Each is a command, a length, a measure, a tolerance and references of (x, flags)."""
    preset = "spectrogram --sample-rate=16000 --preset="
    for name, mels, length in (("whisper", 80, 100001), ("whisper-v3", 128, 480000)):
        references = {
            "NumPy": lambda x, _, mels=mels: formulas.whisper(x, mels),
            "Transformers": lambda x, _, mels=mels: transformers_whisper(x, mels),
        }
        yield preset + name, length, absolute, 1e-3, references
    references = {"NumPy": lambda x, _: [formulas.whisper(w, 80) for w in (x[:480000], x[480000:])]}
    yield preset + "whisper --window=30s --pad-last", 600000, absolute, 1e-3, references
    references = {"soxr": lambda x, _: formulas.whisper(soxr_resampled(x, 44100, 16000), 80)}
    yield "spectrogram --sample-rate=44100 --preset=whisper", 100001, absolute, 1e-3, references
    for rate in (16000, 44100):
        references = {
            "NumPy": lambda x, _, rate=rate: formulas.torchaudio_mels(x, rate),
            "torchaudio": lambda x, _, rate=rate: torchaudio_mels(x, rate),
        }
        yield (
            f"spectrogram --sample-rate={rate} --preset=torchaudio",
            50001,
            of_peak,
            1e-5,
            references,
        )
    options = {"n_fft": 1024, "win_length": 801, "hop_length": 256, "f_min": 50.0, "f_max": 7000.0}
    options |= {"n_mels": 64, "center": False, "norm": "slaney"}
    flags = "--n-fft=1024 --win-length=801 --hop=256 --fmin=50 --fmax=7000 --mels=64"
    flags += " --framing=uncentered --mel-norm=slaney"
    references = {"torchaudio": lambda x, _: torchaudio_mels(x, **options)}
    yield f"{preset}torchaudio {flags}", 50001, of_peak, 1e-5, references
    references = {
        "NumPy": lambda x, _: formulas.kaldi_fbank(x),
        "torchaudio": lambda x, _: torchaudio_fbank(x, num_mel_bins=80),
    }
    yield preset + "kaldi", 50001, before_logarithm, 1e-5, references
    # Before the logarithm, the quiet bands could be wrong unseen.
    yield preset + "kaldi", 4000, absolute, 1e-2, references
    references = {
        "torchaudio": lambda x, _: torchaudio_fbank(x, num_mel_bins=40, window_type="hamming")
    }
    yield (
        preset + "kaldi --mels=40 --window-kind=hamming",
        50001,
        before_logarithm,
        1e-5,
        references,
    )


def wavelet_cases():
    rows = "cwt --sample-rate=12000 --frequencies=20:6000:24"
    for command, length in (
        (rows, 65536),
        (rows + " --chunk-size=256KiB --coefficients=complex", 40000),
        (rows + " --wavelet=morlet --edge=zeros --coefficients=real", 5000),
        (rows + " --gamma=2 --beta=12 --coefficients=power", 700),
        ("cwt", 3000),
    ):
        yield command, length, of_peak_or_signal, 1e-5, {"NumPy": formulas.cwt}
    command = "scalogram --scales=1..32 --wavelet=cgau3 --coefficients=complex"
    yield command, 5000, of_peak_or_signal, 1e-5, {"PyWavelets": pywavelets}

    yield rows + " --db", 5000, near_peak, 0.02, {"NumPy": cwt_levels}
    references = {
        "NumPy": lambda x, flags: formulas.resized(formulas.cwt(x, flags), 50, 224),
        "Pillow": lambda x, flags: pillow_resized(formulas.cwt(x, flags), 50, 224),
    }
    yield rows + " --resize=50x224", 20000, of_peak, 1e-5, references
    steps = " --window=4096 --step=2048 --standardize --db --db-range=60 --resize=224x224"
    yield rows + steps, 10000, absolute, 0.02, {"NumPy": cwt_images}
    yield rows + " --db --range=-60:0 --dtype=uint8", 5000, absolute, 1, {"NumPy": cwt_bytes}
    references = {"NumPy": lambda x, flags: np.stack([cwt_bytes(x, flags)] * 3, axis=-1)}
    yield rows + " --db --range=-60:0 --colormap=gray", 5000, absolute, 1, references
    # One level of this map moves a channel by up to 3.
    references = {"Matplotlib": cwt_colors}
    yield rows + " --db --range=-60:0 --colormap=viridis", 5000, absolute, 4, references


def tftb_wigner(x, flags):
    distribution = library("tftb.processing").WignerVilleDistribution
    return distribution(library("scipy.signal").hilbert(x)).run()[0]


def heavy_cases():
    for command in ("synchrosqueeze", "synchrosqueeze --frequencies=0.001:0.5:90 --wavelet=morlet"):
        yield command, 20000, most_of_plane, 1e-4, {"NumPy": formulas.synchrosqueeze}
    yield "wigner", 1024, of_peak, 1e-5, {"NumPy": formulas.wigner, "tftb": tftb_wigner}
    command = "wigner --bins=300 --lag-window=201 --time-window=31"
    yield command, 10007, of_peak, 1e-5, {"NumPy": formulas.wigner}
    for command, length in (("ambiguity", 1024), ("ambiguity --bins=200 --max-delay=99", 10007)):
        yield command, length, of_peak, 1e-5, {"NumPy": formulas.ambiguity}

    def pyts(name, *arguments):
        return {
            "pyts": lambda x, _: getattr(library("pyts.image"), name)(*arguments).transform([x])[0]
        }

    yield "mtf", 2000, of_peak, 1e-5, pyts("MarkovTransitionField")
    yield (
        "recurrence --dimension=2 --percentage=10",
        2000,
        absolute,
        0,
        pyts("RecurrencePlot", 2, 1, "point"),
    )
    references = {"librosa": lambda x, _: library("librosa").feature.mfcc(y=x)}
    yield "spectrogram --sample-rate=22050 --mels=128 --mfcc=20", 50001, of_peak, 1e-4, references


def run(program, command, source, backend):
    """The planes, or else the message of the failure."""
    target = source.with_name(f"{source.stem}-{backend}.npy")
    words = [program, *command.split(), source, "-o", target, f"--backend={backend}"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    if done.returncode != 0:
        return done.stderr.strip() or f"exit status {done.returncode}"
    return np.load(target).squeeze().astype(np.float64)


def verdict(got, wanted, x, measure, tolerance):
    if isinstance(got, str):
        return f"FAILED: {got}"
    if got.shape != wanted.shape:
        return f"FAILED: the shape is {got.shape}, not {wanted.shape}"
    error = measure(got, wanted, x)
    return f"{error:.1e} {'ok' if error <= tolerance else 'FAILED'}"


def compare(case, planes):
    """A line for each reference. `planes` has a future for each back end."""
    command, length, measure, tolerance, references = case
    x = signal(length)
    for name, reference in references.items():
        try:
            wanted = np.asarray(reference(x, formulas.split(command)[1]), np.float64)
        except Missing as error:
            yield f"{name:12} skipped: {error}"
            continue
        except Exception as error:
            yield f"{name:12} FAILED in the reference: {error!r}"
            continue
        results = (
            f"{backend} {verdict(future.result(), wanted, x, measure, tolerance)}"
            for backend, future in planes.items()
        )
        yield f"{name:12} {measure.__name__} <= {tolerance:g}: {', '.join(results)}"


def main(program, folder):
    cases = [*preset_cases(), *wavelet_cases(), *heavy_cases()]
    np.save(folder / "probe.npy", signal(100))
    backends = ["host", "cuda"]
    probed = run(program, "spectrogram", folder / "probe.npy", "cuda")
    if isinstance(probed, str) and not os.environ.get("PLANEFLOW_REQUIRE_GPU"):
        print(f"cuda skipped: {probed}")
        backends.remove("cuda")
    lines = []
    with ThreadPoolExecutor(4) as pool:
        planes = []
        for index, (command, length, *_) in enumerate(cases):
            source = folder / f"{index}.npy"
            np.save(source, signal(length).astype(np.float32))
            planes.append({b: pool.submit(run, program, command, source, b) for b in backends})
        for case, futures in zip(cases, planes, strict=True):
            print(f"{case[0]} ({case[1]} samples)")
            for line in compare(case, futures):
                print("   ", line, flush=True)
                lines.append(line)
    failed, skipped = (sum(word in line for line in lines) for word in ("FAILED", "skipped:"))
    print(
        f"{len(lines)} comparisons on {' and '.join(backends)}: {failed} failed, {skipped} skipped"
    )
    return 1 if failed else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(sys.argv[1], Path(temporary)))
