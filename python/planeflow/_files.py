"""The signals in files."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import warn
from ._forks import no_fork
from ._inputs import Inputs
from ._spelling import with_keywords

if TYPE_CHECKING:
    from ._chain import Chain

PathName = str | os.PathLike[str]
Contents = bytes | bytearray | memoryview | IO[bytes]
Input = PathName | Contents | Mapping[str, Contents]
NO_CHAIN = _core.Chain.make([], None)


@dataclass(frozen=True)
class Signal:
    """One signal of a file. A chain takes it as it takes an array, together with its rate.

    All that it says is what the file states. What the file does not state is None or empty.
    """

    file: Path
    #: The same as text, in which a URL keeps its two slashes.
    location: str
    #: Its row or channel in the file, from 0.
    row: int
    #: Such as "birds/owl_1".
    name: str
    length: int
    #: In Hz.
    sample_rate: float | None
    #: What the file calls its channel, column or variable.
    channel: str
    is_complex: bool
    #: Of the samples as they are read, such as "uV".
    unit: str
    #: The file's unbroken run that it lies in, from 0. A gap, a retune or a new rate ends a run.
    recording: int
    #: The time of the first sample, on the clock by which the file's events count.
    start_seconds: float
    #: Where the rate comes from, such as "the header".
    rate_source: str
    #: The names of the array's axes, in the file's order.
    axes: tuple[str, ...]
    #: A sample is `scale` times the stored number, plus `offset`.
    scale: float
    offset: float
    #: In Hz, for a radio's samples.
    center_frequency: float | None
    #: Of the first sample. It has no zone, and is in UTC if the file states one.
    start_time: datetime | None
    _signals: "Signals" = field(repr=False, compare=False)
    _number: int = field(repr=False, compare=False)

    @property
    def labels(self) -> list[str]:
        """The strings in its label columns, and then in its row of the table of `labels`."""
        return self._signals._labels[self._number]

    def read(self) -> NDArray[Any]:
        """Decodes the samples: as complex64, float32, or float64 if float32 could lose digits."""
        return self._read_for(NO_CHAIN)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.read(), dtype)

    def _describe(self) -> None:
        """Sets the fields that a job does not need, which take longer than a clip's planes do."""
        *stated, microseconds = self._signals._native.describe(self._number)
        start = None
        if microseconds is not None:
            start = datetime(1970, 1, 1) + timedelta(microseconds=microseconds)
        names = (each.name for each in fields(self))
        self.__dict__.update(zip(names, [*stated, start], strict=False))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in self.__dataclass_fields__ and not name.startswith("_"):
                self._describe()
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        # The pickle's `Signals` has read the headers again.
        if self._signals[self._number : self._number + 1] != [self]:
            raise ValueError(f"{self.file} or its folder has changed since pf.read; read it again")

    def _read_for(self, chain: _core.Chain) -> NDArray[Any]:
        with no_fork:
            source = self._signals._native.source(chain, [self._number])
            samples = np.empty(self.length, source.dtype())
            _core.read_samples(source, samples)
        return samples / np.float32(32768) if samples.dtype == np.int16 else samples

    def _place(self) -> str:
        """For a message."""
        is_alone = sum(each.file == self.file for each in self._signals) == 1
        own = "" if is_alone else f", {self.channel or f'row {self.row}'}"
        return self.location + own


class Epoch(NamedTuple):
    """The window that an event gives in a signal."""

    #: Under `stack_channels`, the first channel of its recording.
    signal: Signal
    #: Of the event or of its step, from the signal's first sample, in seconds if it has a rate.
    start: float
    #: The event's, by the names of their columns.
    labels: dict[str, str]


class EventWindow(NamedTuple):
    """As a plan takes it."""

    start: float
    in_seconds: bool
    labels: dict[str, str]


class Signals(Sequence[Signal]):
    """What `read` gives. It holds no samples. A copy by `pickle` reads the files' headers again."""

    #: The files that `skip_bad` has left out, each with the cause.
    skipped: dict[Path, str]

    def __init__(self, options: dict[str, Any]) -> None:
        inputs = _core.Inputs()
        for name, value in options.items():
            setattr(inputs, name, value)
        # C++ only borrows the objects among these.
        self._options = options
        self._stacks_channels: bool = options.get("stack_channels", False)
        self._is_timeline = bool(options.get("time_from_name") or options.get("join"))
        self._has_events = "events" in options
        self._known_windows: tuple[_core.Chain, dict[int, list[EventWindow]]] | None = None
        with no_fork:
            self._native = _core.Signals(inputs)
        self._lengths, self._rates = self._native.lengths_and_rates()
        self.skipped = {file: with_keywords(cause) for file, cause in self._native.skipped()}
        skips = [f"{file} is skipped: {cause}" for file, cause in self.skipped.items()]
        warn((text, None) for text in self._native.warnings() + skips)

    @property
    def passed_over(self) -> list[Path]:
        """The files in the folders that are hidden, or hold no signals."""
        return self._native.passed_over()

    @cached_property
    def label_names(self) -> list[str]:
        """What each of a signal's `labels` is called."""
        return self._native.label_names()

    def column(self, name: str) -> list[str]:
        """Each signal's label of this name, such as its transcript."""
        if name not in self.label_names:
            raise ValueError(f"there is no column {name!r}; the labels are {self.label_names}")
        at = self.label_names.index(name)
        return [own[at] if own else "" for own in self._labels]

    @cached_property
    def _labels(self) -> list[list[str]]:
        with no_fork:
            return self._native.labels()

    @cached_property
    def _first_channels(self) -> list[int]:
        """For each signal, the number of its recording's first."""
        firsts: list[int] = []
        for count in self._native.channels():
            firsts += [len(firsts)] * count
        return firsts

    def _windows(self, chain: _core.Chain) -> dict[int, list[EventWindow]]:
        """By the number of their signal."""
        known = self._known_windows
        if known is None or not known[0].equals(chain):
            with no_fork:
                windows, names, warning = self._native.epochs(chain)
            names = [name or f"label_{number}" for number, name in enumerate(names, 1)]
            known = (chain, {})
            for signal, start, in_seconds, labels in windows:
                window = EventWindow(start, in_seconds, dict(zip(names, labels, strict=True)))
                known[1].setdefault(signal, []).append(window)
            self._known_windows = known
            warn([(warning, None)] if warning else [])
        return known[1]

    def epochs(self, chain: "Chain") -> list[Epoch]:
        """The windows that `events` and the chain's `Window` give, in the order of the planes."""
        found = []
        for number, windows in self._windows(chain._native).items():
            rate = self[number].sample_rate or chain.sample_rate or 1
            for start, in_seconds, labels in windows:
                found.append(Epoch(self[number], start if in_seconds else start / rate, labels))
        return found

    def __len__(self) -> int:
        return len(self._lengths)

    def _signal(self, number: int) -> Signal:
        """Made when it is asked for, since a job on all of them needs none."""
        signal = object.__new__(Signal)
        length, rate = self._lengths[number], self._rates[number]
        signal.__dict__.update(length=length, sample_rate=rate, _signals=self, _number=number)
        return signal

    def __iter__(self) -> Iterator[Signal]:
        return map(self._signal, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Signal: ...
    @overload
    def __getitem__(self, index: slice) -> list[Signal]: ...
    def __getitem__(self, index: int | slice) -> Signal | list[Signal]:
        numbers = range(len(self))[index]
        return (
            self._signal(numbers) if isinstance(numbers, int) else list(map(self._signal, numbers))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Signals, (self._options,)

    def __repr__(self) -> str:
        counts = {"skipped": len(self.skipped), "passed over": len(self.passed_over)}
        others = "".join(f", {count} {what}" for what, count in counts.items() if count)
        if self._is_timeline:
            return f"<{len(self)} signals of a timeline from {self[0].start_time} UTC{others}>"
        return f"<{len(self)} signals in {len({signal.file for signal in self})} files{others}>"


def texts(given: str | int | Iterable[str | int]) -> list[str]:
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return [str(given)] if is_one else [str(each) for each in given]  # type: ignore[union-attr]


def read(
    *paths: Input | Iterable[Input],
    mono: bool = False,
    variable: str | Sequence[str] = (),
    variables: str | Sequence[str] = (),
    channels: str | int | Sequence[str | int] = (),
    unit: str = "",
    time_axis: int | None = None,
    skip_rows: int | None = None,
    time_column: str | int = "",
    time_unit: str = "",
    skip_columns: int = 0,
    label_columns: str | int | Sequence[str | int] = (),
    labels: PathName | None = None,
    labelled_only: bool = False,
    trim_nan: bool = False,
    fill_gaps: bool = False,
    raw: str = "",
    raw_channels: int = 1,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    skip_bad: bool = False,
    iq: bool = False,
    stack_channels: bool = False,
    events: PathName | None = None,
    select: str | int | Sequence[str | int] = (),
    onsets_only: bool = False,
    time_from_name: str = "",
    join: bool = False,
    time_zone: str = "",
    audio_column: str = "",
    storage_options: Mapping[str, Any] | None = None,
) -> Signals:
    """The signals in files and folders, of any format that the `planeflow` command reads.

    Each argument is a path, an fsspec URL, bytes, a binary file object, a dict from names to
    bytes or file objects, or a list or a column of those. Only the headers are read now.

    With `time_from_name` or `join`, all files are one timeline, with a signal for each channel.

    `audio_column` names a column of Parquet files whose cells are audio files, and
    `storage_options` go to fsspec. Each other keyword means what the command's flag of its name
    does, and `variables` is `variable`.
    """
    if min(skip_columns, raw_channels, skip_rows or 0) < 0:
        raise ValueError("skip_rows, skip_columns and raw_channels cannot be negative")
    inputs = Inputs(paths, dict(storage_options or {}), bool(raw))
    if audio_column:
        inputs.take_cells(audio_column)
    options: dict[str, Any] = {
        **inputs.options(),
        "mono": mono,
        "variables": texts(variable) + texts(variables),
        "channels": texts(channels),
        "unit": unit,
        "time_axis": time_axis,
        "skip_rows": skip_rows,
        "time_column": str(time_column),
        "time_unit": time_unit,
        "skip_columns": skip_columns,
        "label_columns": texts(label_columns),
        "labelled_only": labelled_only,
        "trim_nan": trim_nan,
        "fill_gaps": fill_gaps,
        "raw": raw,
        "raw_channels": raw_channels,
        "include": texts(include),
        "exclude": texts(exclude),
        "skip_bad": skip_bad,
        "iq": iq,
        "stack_channels": stack_channels,
        "select": texts(select),
        "onsets_only": onsets_only,
        "time_from_name": time_from_name,
        "join": join,
        "time_zone": str(time_zone),
    }
    if labels is not None:
        options["labels"] = os.path.abspath(labels)
    if events is not None:
        # The others name a channel, the annotations, or a file beside each input.
        is_a_path = os.path.isfile(events) or os.path.dirname(events)
        options["events"] = os.path.abspath(events) if is_a_path else os.fspath(events)
    return Signals(options)
