"""Definitions in NumPy and float64, for results whose library is large or does not exist."""

import numpy as np

PAD_MODES = {"zeros": "constant", "nearest": "edge", "reflect": "reflect"}


def numbers(text):
    """A list as the command line has it."""
    if ":" in text:
        low, high, count = text.split(":")
        return np.geomspace(float(low), float(high), int(count))
    if ".." in text:
        low, high = text.split("..")
        return np.arange(int(low), int(high) + 1.0)
    return np.array(text.split(","), float)


def kept(coefficients, flags):
    """What --coefficients keeps of complex numbers."""
    return {
        "magnitude": np.abs,
        "power": lambda z: np.abs(z) ** 2,
        "real": np.real,
        "complex": lambda z: np.stack([z.real, z.imag], axis=-1),
    }[flags.get("--coefficients", "magnitude")](coefficients)


def wavelet(flags):
    """Its spectrum, by multiples of a row's frequency, and its standard deviation in periods."""
    if flags.get("--wavelet") == "morlet":
        c = float(flags.get("--cycles", 6))
        return (
            lambda u: 2 * np.exp(-(c**2) * (u - 1) ** 2 / 2) - 2 * np.exp(-(c**2) * (u**2 + 1) / 2),
            c / (2 * np.pi),
        )
    gamma, beta = float(flags.get("--gamma", 3)), float(flags.get("--beta", 20))

    def morse(u):
        u = np.maximum(u, 1e-300)
        return 2 * np.exp(beta * np.log(u) + beta / gamma * (1 - u**gamma))

    return morse, np.sqrt(beta * gamma) / (2 * np.pi)


def cwt_rows(flags, length):
    """In cycles per sample."""
    if "--frequencies" in flags:
        return numbers(flags["--frequencies"]) / float(flags.get("--sample-rate", 1))
    spectrum, deviation = wavelet(flags)
    u = np.linspace(3, 1.05, 400001)
    rows = 0.5 / np.interp(1, spectrum(u), u) * 2 ** (-np.arange(200) / 10)
    return rows[: max(np.sum(6 * deviation / rows <= length), 1)][::-1]


def cwt(x, flags):
    return kept(cwt_coefficients(x, flags, "--derivative" in flags), flags)


def cwt_coefficients(x, flags, derivative):
    spectrum, deviation = wavelet(flags)
    # With a small beta, a Morse wavelet dies away slowly.
    deviations = 4000 if float(flags.get("--beta", 20)) < 10 else 12
    plane = []
    for row in cwt_rows(flags, len(x)):
        margin = int(deviations * deviation / row) + 1
        size = 1 << (len(x) + 2 * margin).bit_length()
        mode = PAD_MODES[flags.get("--edge", "reflect")]
        padded = np.pad(x, (margin, size - len(x) - margin), mode)
        folds = int(20 * row) + 1
        aliases = (np.fft.fftfreq(size) + m for m in range(-folds, folds + 1))
        response = sum(spectrum(f / row) * (2j * np.pi * f if derivative else 1) for f in aliases)
        plane.append(np.fft.ifft(np.fft.fft(padded) * response)[margin : margin + len(x)])
    return np.array(plane)


def synchrosqueeze(x, flags):
    rows = cwt_rows(flags, len(x))
    step = np.log(rows[1] / rows[0]) if len(rows) > 1 else np.log(2) / 10
    w, d = (cwt_coefficients(x, flags, derivative) for derivative in (False, True))
    with np.errstate(all="ignore"):
        place = np.floor(np.log((d / w).imag / (2 * np.pi * rows[0])) / step + 0.5)
    loud = np.abs(w) > float(flags.get("--threshold", 1e-4)) * np.abs(x).max()
    moved = loud & (place >= 0) & (place < len(rows))
    plane = np.zeros_like(w)
    np.add.at(plane, (place[moved].astype(int), np.nonzero(moved)[1]), w[moved])
    u = np.linspace(1e-9, 64, 2**21)
    return np.abs(plane) * abs(step) / np.sum(wavelet(flags)[0](u) / (2 * u) * (u[1] - u[0]))


def analytic(x):
    if np.iscomplexobj(x):
        return x
    k = np.arange(len(x))
    return np.fft.ifft(np.fft.fft(x) * np.where(k == 0, 1, 1 + np.sign(len(x) - 2 * k)))


def shifted(z, by):
    """z[n + by], with zeros outside."""
    at = np.arange(len(z)) + by
    return np.where((at >= 0) & (at < len(z)), z[np.clip(at, 0, len(z) - 1)], 0)


def wigner(x, flags):
    z, bins = analytic(x), int(flags.get("--bins", len(x)))
    lags = np.arange(-((bins - 1) // 2), (bins - 1) // 2 + 1)
    weights = np.ones(len(lags))
    if "--lag-window" in flags:
        window = np.hamming(int(flags["--lag-window"]))
        weights = np.interp(lags, np.arange(len(window)) - len(window) // 2, window, 0, 0)
    mean = np.hamming(int(flags.get("--time-window", 1)))
    products = np.zeros((bins, len(z)), complex)
    for lag, weight in zip(lags, weights, strict=True):
        smoothed = np.convolve(shifted(z, lag) * shifted(z, -lag).conj(), mean / mean.sum())
        products[lag] = weight * smoothed[len(mean) // 2 :][: len(z)]
    return np.fft.fft(products, axis=0).real


def ambiguity(x, flags):
    z, bins = analytic(x), int(flags.get("--bins", len(x)))
    most = int(flags.get("--max-delay", len(z) - 1))
    products = np.array([z * shifted(z, -delay).conj() for delay in range(-most, most + 1)])
    turns = np.outer(np.arange(bins) - bins // 2, np.arange(len(z))) % bins / bins
    return np.abs(np.exp(-2j * np.pi * turns) @ products.T) / (np.sum(np.abs(z) ** 2) or 1)


def frames(x, length, hop):
    return np.lib.stride_tricks.sliding_window_view(x, length)[::hop]


def triangles(positions, corners):
    """A row for each band."""
    return np.array([np.interp(positions, three, [0, 1, 0]) for three in frames(corners, 3, 1)])


def reflected_power(x, n_fft, hop):
    window = np.hanning(n_fft + 1)[:-1]
    return np.abs(np.fft.rfft(frames(np.pad(x, n_fft // 2, "reflect"), n_fft, hop) * window)).T ** 2


def decibels(power, floor=1e-10, top=80.0):
    levels = 10 * np.log10(np.maximum(power, floor))
    return np.maximum(levels, levels.max() - top)


def whisper(x, mels):
    x = np.pad(x[:480000], (0, max(480000 - len(x), 0)))
    scale = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), mels + 2)
    corners = np.where(scale < 15, scale * 1000 / 15, 1000 * 6.4 ** ((scale - 15) / 27))
    bands = triangles(np.arange(201) * 40, corners) * 2 / (corners[2:] - corners[:-2])[:, None]
    return (decibels(bands @ reflected_power(x, 400, 160)[:, :-1]) / 10 + 4) / 4


def torchaudio_mels(x, rate):
    corners = np.geomspace(700, 700 + rate / 2, 130) - 700
    return triangles(np.fft.rfftfreq(400, 1 / rate), corners) @ reflected_power(x, 400, 200)


def kaldi_fbank(x):
    parts = frames(x, 400, 160)
    parts = parts - parts.mean(axis=1, keepdims=True)
    parts = parts - 0.97 * np.concatenate([parts[:, :1], parts[:, :-1]], axis=1)
    power = np.abs(np.fft.rfft(parts * np.hanning(400) ** 0.85, 512)).T ** 2
    corners = np.linspace(np.log(720), np.log(8700), 82)
    bands = triangles(np.log(700 + np.fft.rfftfreq(512, 1 / 16000)), corners)
    return np.log(np.maximum(bands @ power, 2.0**-23))


def resized(plane, rows, columns):
    def weights(old, new):
        distance = np.arange(old) + 0.5 - (np.arange(new)[:, None] + 0.5) * old / new
        heights = np.maximum(1 - np.abs(distance) / max(old / new, 1), 0)
        return heights / heights.sum(axis=1, keepdims=True)

    return weights(plane.shape[0], rows) @ plane @ weights(plane.shape[1], columns).T


def split(command):
    """The transform and the flags of a command line whose flags are written as --name=value."""
    transform, *words = command.split()
    return transform, {word.partition("=")[0]: word.partition("=")[2] for word in words}
