"""The transforms and steps, written by scripts/write_python_links.py. Do not edit."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from ._chain import Chain, Link

__all__ = [
    "Ambiguity",
    "Average",
    "Bands",
    "Colormap",
    "Cwt",
    "Decibels",
    "Fir",
    "FixColumns",
    "FixLength",
    "Gaf",
    "Gain",
    "Highpass",
    "Log",
    "Lowpass",
    "Mfcc",
    "Mtf",
    "Normalize",
    "Notch",
    "Preemphasis",
    "Range",
    "Recurrence",
    "Reference",
    "Resample",
    "Rescale",
    "Resize",
    "Scalogram",
    "Spectrogram",
    "Standardize",
    "Synchrosqueeze",
    "Welch",
    "Wigner",
    "Window",
]


class Notch(Link, name="notch"):
    """Remove narrow bands, such as the mains at 50,100, with zero phase.

    Args:
        hz: The middle of each band. Give such a text, or the numbers.
        quality: A notch's frequency over its width, as in SciPy's iirnotch.
    """

    def __init__(
        self,
        hz: ArrayLike,
        quality: float = 30.0,
    ) -> None:
        values = {
            "hz": hz,
            "quality": quality,
        }
        self._set(values)


class Highpass(Link, name="highpass"):
    """Remove what lies below this frequency, with zero phase, as SciPy's sosfiltfilt.

    Args:
        hz: The cut-off, where half of an amplitude is left.
        order: The Butterworth filter's order, in each direction.
    """

    def __init__(
        self,
        hz: float,
        order: int = 4,
    ) -> None:
        values = {
            "hz": hz,
            "order": order,
        }
        self._set(values)


class Lowpass(Link, name="lowpass"):
    """Remove what lies above this frequency, with zero phase, as SciPy's sosfiltfilt.

    Args:
        hz: The cut-off, where half of an amplitude is left.
        order: The Butterworth filter's order, in each direction.
    """

    def __init__(
        self,
        hz: float,
        order: int = 4,
    ) -> None:
        values = {
            "hz": hz,
            "order": order,
        }
        self._set(values)


class Fir(Link, name="fir"):
    """Convolve with these taps, centred as SciPy's mode "same".

    Args:
        taps: The filter's response to an impulse. Give such a text, or the numbers.
    """

    def __init__(
        self,
        taps: ArrayLike,
    ) -> None:
        values = {
            "taps": taps,
        }
        self._set(values)


class Reference(Link, name="reference"):
    """Subtract from each sample the mean or median of its recording's channels.

    Args:
        kind: What is subtracted.
    """

    def __init__(
        self,
        kind: Literal["mean", "median"],
    ) -> None:
        values = {
            "kind": kind,
        }
        self._set(values)


class Resample(Link, name="resample"):
    """Resample each signal to this rate, as librosa's soxr_hq.

    Args:
        hz: The new sample rate.
    """

    def __init__(
        self,
        hz: float,
    ) -> None:
        values = {
            "hz": hz,
        }
        self._set(values)


class Preemphasis(Link, name="preemphasis"):
    """Subtract from each sample X times the one before it.

    Args:
        coefficient: The share of the sample before, such as 0.97.
    """

    def __init__(
        self,
        coefficient: float,
    ) -> None:
        values = {
            "coefficient": coefficient,
        }
        self._set(values)


class FixLength(Link, name="length"):
    """Cut or zero-pad each signal to N samples, or to a time such as 2.5s.

    Args:
        length: The length of every signal. Samples, or a time such as "25ms" or "2.5s".
        warn_if_cut: Name each signal that length cuts.
        refuse_longer: Stop at a signal that would be cut.
        repeat: Before padding a signal, repeat it as often as it fits whole.
    """

    def __init__(
        self,
        length: int | str,
        *,
        warn_if_cut: bool = False,
        refuse_longer: bool = False,
        repeat: bool = False,
    ) -> None:
        values = {
            "length": length,
            "warn_if_cut": warn_if_cut,
            "refuse_longer": refuse_longer,
            "repeat": repeat,
        }
        self._set(values)


class Window(Link, name="window"):
    """Cut each signal into windows of N samples, or of a time; a plane for each.

    Args:
        length: The length of a window. Samples, or a time such as "25ms" or "2.5s".
        step: From one window's start to the next [the window's length]. Samples, or a time such
            as "25ms" or "2.5s".
        pad_last: Fill a last partial window with zeros, rather than drop it.
        offset: From each event to its window's start, such as -0.5s. Samples, or a time such as
            "25ms" or "2.5s".
        context: The transform sees so much more on both sides. Samples, or a time such as
            "25ms" or "2.5s".
    """

    def __init__(
        self,
        length: int | str,
        step: int | str | None = None,
        *,
        pad_last: bool = False,
        offset: int | str = 0,
        context: int | str = 0,
    ) -> None:
        values = {
            "length": length,
            "step": step,
            "pad_last": pad_last,
            "offset": offset,
            "context": context,
        }
        self._set(values)


class Standardize(Link, name="standardize"):
    """Give each signal or window a mean of 0 and a standard deviation of 1.

    Args:
        center_first: Remove the mean before resampling or padding.
    """

    def __init__(
        self,
        *,
        center_first: bool = True,
    ) -> None:
        values = {
            "center_first": center_first,
        }
        self._set(values)


class Cwt(Link, name="cwt"):
    """The continuous wavelet transform by frequencies, with an analytic wavelet.

    Args:
        frequencies: A row for each, in Hz: 10,20,50, or MIN:MAX:COUNT in geometric steps, or
            MIN..MAX for every whole number [ten rows an octave]. Give such a text, or the
            numbers.
        wavelet: The wavelet.
        gamma: The Morse wavelet's symmetry.
        beta: The Morse wavelet's decay; more is sharper in frequency.
        cycles: The Morlet wavelet's length, or a list with one for each row; more is sharper in
            frequency. Give such a text, or the numbers.
        edge: What lies beyond the signal's ends.
        coefficients: What to keep of each coefficient.
        derivative: Use the coefficients' derivative in time, per sample.
        hop: From one column to the next; those between are not computed. Samples, or a time
            such as "25ms" or "2.5s".
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        frequencies: ArrayLike | None = None,
        *,
        wavelet: Literal["morse", "morlet"] = "morse",
        gamma: float = 3.0,
        beta: float = 20.0,
        cycles: ArrayLike = 6.0,
        edge: Literal["zeros", "nearest", "reflect"] = "reflect",
        coefficients: Literal["magnitude", "power", "real", "complex"] = "magnitude",
        derivative: bool = False,
        hop: int | str = 1,
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "frequencies": frequencies,
            "wavelet": wavelet,
            "gamma": gamma,
            "beta": beta,
            "cycles": cycles,
            "edge": edge,
            "coefficients": coefficients,
            "derivative": derivative,
            "hop": hop,
        }
        self._set(values, sample_rate)


class Scalogram(Link, name="scalogram"):
    """The continuous wavelet transform by scales, as PyWavelets' cwt.

    Args:
        scales: A row for each: 2,4,8, or MIN:MAX:COUNT in geometric steps, or MIN..MAX for
            every whole number. Give such a text, or the numbers.
        wavelet: mexh, morl, gausN, cgauN, cmorB-C, shanB-C or fbspM-B-C.
        precision: Sample the wavelet at 2^N points [12, unless that draws false bands].
        coefficients: What to keep of each coefficient.
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        scales: ArrayLike,
        *,
        wavelet: str = "cmor1.5-1.0",
        precision: int | None = None,
        coefficients: Literal["magnitude", "power", "real", "complex"] = "magnitude",
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "scales": scales,
            "wavelet": wavelet,
            "precision": precision,
            "coefficients": coefficients,
        }
        self._set(values, sample_rate)


class Spectrogram(Link, name="spectrogram"):
    """The short-time spectrum, as librosa's stft and melspectrogram.

    Args:
        n_fft: The length of a frame. Samples, or a time such as "25ms" or "2.5s".
        hop: From one frame to the next. Samples, or a time such as "25ms" or "2.5s".
        power: The magnitude, or its square.
        mels: Give N mel bands.
        window_kind: What each frame is multiplied by.
        win_length: The length of that window [n_fft]. Samples, or a time such as "25ms" or
            "2.5s".
        framing: Where the frames lie; librosa's center=False is uncentered.
        edge: The padding beyond the signal's ends.
        remove_dc: Subtract each frame's mean.
        preemphasis: Within a frame, subtract X times the sample before.
        fmin: Where the mel bands start.
        fmax: Where they end [half the rate].
        mel_scale: Their spacing.
        mel_norm: An area of 1 for each, or a height of 1.
        coefficients: What to keep of each coefficient, in place of the power.
        power_add: Take each magnitude as the root of its power plus X.
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        n_fft: int | str = 2048,
        *,
        hop: int | str = 512,
        power: int = 2,
        mels: int | None = None,
        window_kind: Literal["hann", "hamming", "blackman", "rectangular", "povey"] = "hann",
        win_length: int | str | None = None,
        framing: Literal[
            "centered", "uncentered", "whisper", "kaldi", "nemo", "hifigan"
        ] = "centered",
        edge: Literal["zeros", "nearest", "reflect"] = "zeros",
        remove_dc: bool = False,
        preemphasis: float = 0.0,
        fmin: float = 0.0,
        fmax: float | None = None,
        mel_scale: Literal["slaney", "htk", "kaldi"] = "slaney",
        mel_norm: Literal["slaney", "none"] = "slaney",
        coefficients: Literal["magnitude", "power", "real", "complex"] | None = None,
        power_add: float = 0.0,
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "n_fft": n_fft,
            "hop": hop,
            "power": power,
            "mels": mels,
            "window_kind": window_kind,
            "win_length": win_length,
            "framing": framing,
            "edge": edge,
            "remove_dc": remove_dc,
            "preemphasis": preemphasis,
            "fmin": fmin,
            "fmax": fmax,
            "mel_scale": mel_scale,
            "mel_norm": mel_norm,
            "coefficients": coefficients,
            "power_add": power_add,
        }
        self._set(values, sample_rate)

    @classmethod
    def preset(
        cls,
        name: Literal[
            "whisper",
            "whisper-v3",
            "torchaudio",
            "kaldi",
            "ast",
            "clap",
            "parakeet",
            "hifigan",
        ],
        **overrides: Any,
    ) -> Chain:
        """A chain that is known by a name. The overrides are the command's flags, such as
        mels=40, length="10s" or log_floor=1e-6, and None for a step removes it.

        Names:
            whisper: Whisper's features: 80 mels of 30 s at 16 kHz.
            whisper-v3: The same with 128 mels.
            torchaudio: torchaudio's MelSpectrogram with its defaults.
            kaldi: Kaldi's fbank at 16 kHz, with 80 mels and no dither.
            ast: The Audio Spectrogram Transformer's features: 128 mels of 1024 frames at 16
                kHz.
            clap: CLAP's features without fusion: 64 mels of 10 s at 48 kHz.
            parakeet: The features of Parakeet and NeMo: 80 normalised mels at 16 kHz.
            hifigan: HiFi-GAN's log-mel: 80 mels at 22.05 kHz.
        """
        return cls._preset(name, overrides)


class Welch(Link, name="welch"):
    """Averaged spectra over time, as SciPy's welch of each span.

    Args:
        segment: The length of a segment, which is SciPy's nperseg. Samples, or a time such as
            "25ms" or "2.5s".
        average: Give a column for each span of this length [the whole signal]. Samples, or a
            time such as "25ms" or "2.5s".
        overlap: What a segment shares with the next [half of it]. Samples, or a time such as
            "25ms" or "2.5s".
        window_kind: What each segment is multiplied by.
        detrend: What each segment loses first.
        scaling: Powers per Hz, or those of tones.
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        segment: int | str = 256,
        *,
        average: int | str | None = None,
        overlap: int | str | None = None,
        window_kind: Literal["hann", "hamming", "blackman", "rectangular"] = "hann",
        detrend: Literal["constant", "none"] = "constant",
        scaling: Literal["density", "spectrum"] = "density",
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "segment": segment,
            "average": average,
            "overlap": overlap,
            "window_kind": window_kind,
            "detrend": detrend,
            "scaling": scaling,
        }
        self._set(values, sample_rate)


class Synchrosqueeze(Link, name="synchrosqueeze"):
    """The cwt, with each coefficient moved to its instantaneous frequency.

    Args:
        frequencies: A row for each, in Hz: MIN:MAX:COUNT in geometric steps [ten rows an
            octave]. Give such a text, or the numbers.
        wavelet: The wavelet.
        gamma: The Morse wavelet's symmetry.
        beta: The Morse wavelet's decay; more is sharper in frequency.
        cycles: The Morlet wavelet's length; more is sharper in frequency.
        edge: What lies beyond the signal's ends.
        threshold: Drop coefficients up to X times the signal's peak.
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        frequencies: ArrayLike | None = None,
        *,
        wavelet: Literal["morse", "morlet"] = "morse",
        gamma: float = 3.0,
        beta: float = 20.0,
        cycles: float = 6.0,
        edge: Literal["zeros", "nearest", "reflect"] = "reflect",
        threshold: float = 0.0001,
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "frequencies": frequencies,
            "wavelet": wavelet,
            "gamma": gamma,
            "beta": beta,
            "cycles": cycles,
            "edge": edge,
            "threshold": threshold,
        }
        self._set(values, sample_rate)


class Wigner(Link, name="wigner"):
    """The Wigner-Ville distribution, plain or smoothed.

    Args:
        bins: Rows from 0 to half the sample rate [the signal's length].
        lag_window: Smooth along frequency, with a Hamming window over an odd number of lags.
        time_window: Smooth along time, with a Hamming window of an odd number of samples.
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        bins: int | None = None,
        *,
        lag_window: int | None = None,
        time_window: int | None = None,
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "bins": bins,
            "lag_window": lag_window,
            "time_window": time_window,
        }
        self._set(values, sample_rate)


class Ambiguity(Link, name="ambiguity"):
    """The narrow-band ambiguity function, by Doppler shift and delay.

    Args:
        bins: Doppler shifts, which span the sample rate [the signal's length].
        max_delay: The delays run from -N to N samples [one less than the length].
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        bins: int | None = None,
        *,
        max_delay: int | None = None,
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "bins": bins,
            "max_delay": max_delay,
        }
        self._set(values, sample_rate)


class Gaf(Link, name="gaf"):
    """The Gramian angular field, as pyts' GramianAngularField.

    Args:
        size: Average each signal down to N points [its length].
        method: The kind of field.
        sample_range: Scale each signal to this range, or take it as it is. Give such a text, or
            the numbers.
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        size: int | None = None,
        *,
        method: Literal["summation", "difference"] = "summation",
        sample_range: ArrayLike | None = (-1.0, 1.0),
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "size": size,
            "method": method,
            "sample_range": sample_range,
        }
        self._set(values, sample_rate)


class Mtf(Link, name="mtf"):
    """The Markov transition field, as pyts' MarkovTransitionField.

    Args:
        size: Average the field down to N rows and columns [the signal's length].
        bins: The bins that the samples fall into.
        strategy: Where their edges lie.
        tolerance: Quantiles within X of each other count as one; pyts has 1e-8 [1e-8 of their
            spread].
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        size: int | None = None,
        *,
        bins: int = 8,
        strategy: Literal["quantile", "uniform", "normal"] = "quantile",
        tolerance: float | None = None,
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "size": size,
            "bins": bins,
            "strategy": strategy,
            "tolerance": tolerance,
        }
        self._set(values, sample_rate)


class Recurrence(Link, name="recurrence"):
    """The distances between all states, as pyts' RecurrencePlot.

    Args:
        dimension: Samples in a state.
        delay: Their distance.
        threshold: Give 1 where the distance is below X, and 0 elsewhere.
        percentage: The same, where X percent of the plane's distances set the threshold.
        sample_rate: The rate of the samples that reach it, in Hz.
    """

    def __init__(
        self,
        dimension: int = 1,
        *,
        delay: int = 1,
        threshold: float | None = None,
        percentage: float | None = None,
        sample_rate: float | None = None,
    ) -> None:
        values = {
            "dimension": dimension,
            "delay": delay,
            "threshold": threshold,
            "percentage": percentage,
        }
        self._set(values, sample_rate)


class Average(Link, name="average"):
    """Give the mean of each run of columns that spans so much.

    Args:
        span: From one run's start to the next. Samples, or a time such as "25ms" or "2.5s".
    """

    def __init__(
        self,
        span: int | str,
    ) -> None:
        values = {
            "span": span,
        }
        self._set(values)


class Bands(Link, name="bands"):
    """Give the mean of the powers in each band.

    Args:
        kind: The bands.
    """

    def __init__(
        self,
        kind: Literal["octave", "third-octave", "millidecade"],
    ) -> None:
        values = {
            "kind": kind,
        }
        self._set(values)


class Decibels(Link, name="db"):
    """Give decibels: 10 log10 of a power, and 20 log10 of any other plane's magnitude.

    Args:
        reference: The value that gives 0 dB, or max for each plane's own. None stands for
            "max".
        floor: Smaller values count as X; librosa has 1e-10 for a power, else 1e-5 [the peak
            less the range].
        range: Go at most X dB below the plane's maximum [80, and none for a density].
    """

    def __init__(
        self,
        reference: float | Literal["max"] | None = 1.0,
        floor: float | None = None,
        range: float | Literal["auto"] | None = "auto",
    ) -> None:
        values = {
            "reference": reference,
            "floor": floor,
            "range": range,
        }
        self._set(values)


class Log(Link, name="log"):
    """Give the natural logarithm: log(max(value + add, floor)).

    Args:
        add: What is added first.
        floor: Smaller sums count as X [1.2e-38].
    """

    def __init__(
        self,
        add: float = 0.0,
        floor: float | None = None,
    ) -> None:
        values = {
            "add": add,
            "floor": floor,
        }
        self._set(values)


class Gain(Link, name="gain"):
    """Add so many decibels, or those of a table of frequencies in Hz and gains.

    Args:
        db: One gain in decibels, or one for each frequency. Give such a text, or the numbers.
        hz: The rising frequencies of a list of gains, which are interpolated linearly. Give
            such a text, or the numbers.
    """

    def __init__(
        self,
        db: ArrayLike,
        hz: ArrayLike | None = None,
    ) -> None:
        values = {
            "db": db,
            "hz": hz,
        }
        self._set(values)


class FixColumns(Link, name="columns"):
    """Cut or zero-pad each plane to N columns.

    Args:
        count: The number of columns.
        refuse_longer: Stop at a plane that would lose columns.
    """

    def __init__(
        self,
        count: int,
        *,
        refuse_longer: bool = False,
    ) -> None:
        values = {
            "count": count,
            "refuse_longer": refuse_longer,
        }
        self._set(values)


class Rescale(Link, name="rescale"):
    """Multiply each value by FACTOR, and add OFFSET.

    Args:
        factor: What each value is multiplied by.
        offset: What is then added.
    """

    def __init__(
        self,
        factor: float,
        offset: float,
    ) -> None:
        values = {
            "factor": factor,
            "offset": offset,
        }
        self._set(values)


class Mfcc(Link, name="mfcc"):
    """Give the first N cepstral coefficients of each column in decibels, as librosa's mfcc of
    mels.

    Args:
        count: The number of coefficients.
        floor: Without db, smaller values count as X [1e-10 for a power, else 1e-5].
    """

    def __init__(
        self,
        count: int,
        floor: float | None = None,
    ) -> None:
        values = {
            "count": count,
            "floor": floor,
        }
        self._set(values)


class Normalize(Link, name="normalize"):
    """Give each plane, or each row, a mean of 0 and a standard deviation of 1.

    Args:
        over: What shares a mean and a deviation.
        ddof: The variance divides by the number of values less this, as NumPy's.
        epsilon: What is added to the standard deviation.
    """

    def __init__(
        self,
        over: Literal["plane", "rows"],
        ddof: int = 0,
        epsilon: float = 0.0,
    ) -> None:
        values = {
            "over": over,
            "ddof": ddof,
            "epsilon": epsilon,
        }
        self._set(values)


class Resize(Link, name="resize"):
    """Resize each plane, as Pillow's BILINEAR, which averages when it shrinks.

    Args:
        rows: The new height.
        columns: The new width.
    """

    def __init__(
        self,
        rows: int,
        columns: int,
    ) -> None:
        values = {
            "rows": rows,
            "columns": columns,
        }
        self._set(values)


class Range(Link, name="range"):
    """Clip to this range, which uint8 and a colour map then span.

    Args:
        min: The least value.
        max: The greatest value.
    """

    def __init__(
        self,
        min: float,
        max: float,
    ) -> None:
        values = {
            "min": min,
            "max": max,
        }
        self._set(values)


class Colormap(Link, name="colormap"):
    """Give red, green and blue from 0 to 255, as a last axis: viridis, magma, turbo, jet or
    gray.

    Args:
        name: The map.
    """

    def __init__(
        self,
        name: Literal["viridis", "magma", "turbo", "jet", "gray"],
    ) -> None:
        values = {
            "name": name,
        }
        self._set(values)
