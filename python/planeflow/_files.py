"""The signals in files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import warn
from ._forks import no_fork

PathName = str | os.PathLike[str]


@dataclass(frozen=True)
class Signal:
    """One signal of a file. A chain takes it as it takes an array, together with its rate."""

    file: Path
    #: Its row or channel in the file, from 0.
    row: int
    #: Such as "birds/owl_1".
    name: str
    length: int
    #: In Hz, if the file states it.
    sample_rate: float | None
    #: What the file calls its channel, column or variable, if anything.
    channel: str
    is_complex: bool
    _signals: "Signals" = field(repr=False, compare=False)
    _number: int = field(repr=False, compare=False)

    @property
    def labels(self) -> list[str]:
        """The texts of its label columns."""
        return self._signals._labels[self._number]

    def read(self) -> NDArray[Any]:
        """Decodes the samples, as float32 or complex64."""
        samples = np.empty(self.length, np.complex64 if self._signals._is_complex else np.float32)
        with no_fork:
            _core.read_samples(self._signals._binding, self._number, samples)
        return samples if self.is_complex else np.ascontiguousarray(samples.real)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.read(), dtype)


class Signals(Sequence[Signal]):
    """What `read` gives. It holds no samples. A copy by `pickle` reads the files' headers again."""

    def __init__(self, options: dict[str, Any]) -> None:
        inputs = _core.Inputs()
        for name, value in options.items():
            setattr(inputs, name, value)
        self._options = options
        with no_fork:
            self._native = _core.Signals(inputs)
        self._binding = self._native.binding()
        self._all = [
            Signal(*self._native.describe(number), self, number)
            for number in range(self._native.size())
        ]
        self._is_complex = any(signal.is_complex for signal in self._all)
        warn((text, None) for text in self._native.warnings())

    @cached_property
    def _labels(self) -> list[list[str]]:
        with no_fork:
            return self._native.labels()

    def __len__(self) -> int:
        return len(self._all)

    @overload
    def __getitem__(self, index: int) -> Signal: ...
    @overload
    def __getitem__(self, index: slice) -> list[Signal]: ...
    def __getitem__(self, index: int | slice) -> Signal | list[Signal]:
        return self._all[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return Signals, (self._options,)

    def __repr__(self) -> str:
        return f"<{len(self)} signals in {len({signal.file for signal in self})} files>"


def texts(given: str | int | Sequence[str | int]) -> list[str]:
    return [str(given)] if isinstance(given, str | int) else [str(each) for each in given]


def read(
    *paths: PathName,
    mono: bool = False,
    variables: str | Sequence[str] = (),
    channels: str | int | Sequence[str | int] = (),
    time_axis: int | None = None,
    skip_columns: int = 0,
    label_columns: str | int | Sequence[str | int] = (),
    trim_nan: bool = False,
    fill_gaps: bool = False,
    raw: str = "",
    raw_channels: int = 1,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    skip_bad: bool = False,
) -> Signals:
    """The signals in files and folders, of any format that the `planeflow` command reads.

    Only the headers are read now. Each keyword means what the command's flag of its name does.
    """
    for path in paths:
        os.stat(path)
    if skip_columns < 0 or raw_channels < 0:
        raise ValueError("skip_columns and raw_channels cannot be negative")
    options = {
        "paths": [os.path.abspath(path) for path in paths],
        "mono": mono,
        "variables": texts(variables),
        "channels": texts(channels),
        "time_axis": time_axis,
        "skip_columns": skip_columns,
        "label_columns": texts(label_columns),
        "trim_nan": trim_nan,
        "fill_gaps": fill_gaps,
        "raw": raw,
        "raw_channels": raw_channels,
        "include": texts(include),
        "exclude": texts(exclude),
        "skip_bad": skip_bad,
    }
    return Signals(options)
