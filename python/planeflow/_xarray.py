"""Results as xarray `DataArray`s, with named dimensions and coordinates."""

import importlib
import itertools
import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._files import Signal
from ._libraries import Array
from ._plans import Planned, recordings_among
from ._recordings import Recordings
from ._time_coordinate import Clock, clock_of, time_axis_of


def is_data_array(given: object) -> bool:
    return isinstance(given, getattr(sys.modules.get("xarray"), "DataArray", ()))


def wants_xarray(like: object) -> bool:
    return like == "xarray" if isinstance(like, str) else is_data_array(like)


class Labels(NamedTuple):
    """What the input says about one entry of a result."""

    #: Of its axes other than time.
    dims: list[Any]
    coords: dict[Any, Any]
    clock: Clock
    #: In Hz, of a radio's samples.
    center_frequency: float = 0


def labels_of_array(array: Any, axis: int | None, clock: Clock) -> Labels:
    time = array.dims[-1 if axis is None else axis]
    coords = {name: each.variable for name, each in array.coords.items() if time not in each.dims}
    return Labels([name for name in array.dims if name != time], coords, clock)


def labels_of_signals(signals: Sequence[Signal], stacks_channels: bool) -> Labels:
    first = signals[0]
    start = first.start_seconds if first.start_time is None else np.datetime64(first.start_time)
    center = first.center_frequency or 0
    if stacks_channels:
        channels = [signal.channel or str(signal.row) for signal in signals]
        return Labels(
            ["channel"], {"file": first.location, "channel": channels}, Clock(start), center
        )
    coords = {"file": first.location, "signal": first.name, "channel": first.channel}
    return Labels([], coords, Clock(start), center)


def last_dimension(size: int) -> tuple[str, Any]:
    """The name and the coordinate of an axis for the values at each position of a plane."""
    return ("part", ["real", "imag"]) if size == 2 else ("color", ["red", "green", "blue"])


class Labelled:
    """The signals of a call whose result is to be a `DataArray`, parted from their labels."""

    def __init__(self, signals: Any, axis: int | str | None, rate: Any, chain: _core.Chain) -> None:
        self._xarray = importlib.import_module("xarray")
        self._chain = chain
        self._labels: dict[int, Labels] = {}
        self.signals, self.sample_rate = signals, rate
        is_list = isinstance(signals, list | tuple)
        parts = list(signals) if is_list else [signals]
        if not any(map(is_data_array, parts)):
            self.axis = numbered_axis(axis)
            return
        if not all(map(is_data_array, parts)):
            raise TypeError("the signals of a list must all be DataArrays, or none")
        axes = {time_axis_of(part, axis) for part in parts}
        if len(axes) > 1:
            raise ValueError("time runs along different axes of these arrays; transpose them alike")
        self.axis = axes.pop()
        given: Any = chain.sample_rate() if rate is None else rate
        if np.ndim(given) > 0 and (not is_list or len(given) != len(parts)):
            raise ValueError(f"sample_rate has {len(given)} rates, which needs a list of as many")
        for number, part in enumerate(parts):
            clock = clock_of(part, self.axis, given[number] if np.ndim(given) else given)
            self._labels[number] = labels_of_array(part, self.axis, clock)
        rates = [labels.clock.sample_rate for labels in self._labels.values()]
        if None in rates and any(rates):
            raise ValueError("only some of these arrays state their times; give sample_rate=")
        self.signals = [part.data for part in parts] if is_list else signals.data
        self.sample_rate = rates if is_list and any(rates) else rates[0]

    def _labels_of_entries(self, recordings: Recordings, found: Planned) -> list[Labels]:
        stacks = found.request.stacks_channels
        each_alone = [range(number, number + 1) for number in range(len(recordings.parts))]
        runs = recordings_among(recordings) if stacks else each_alone
        every = []
        for run, entry in zip(runs, found.request.entries, strict=True):
            parts = [recordings.parts[number] for number in run]
            own = self._labels.get(run[0], Labels([], {}, Clock()))
            if isinstance(parts[0], Signal):
                own = labels_of_signals(parts, stacks)
            elif len(own.dims) != len(entry) - 1:
                names = [f"dim_{number}" for number in range(len(entry) - 1 - stacks)]
                own = Labels(names + ["channel"] * stacks, {}, own.clock)
            every.append(own)
        return every

    def _data_array(self, data: Array, labels: Labels, found: Planned, planes: range) -> Any:
        """`planes` are the numbers that the plan has for those in `data`."""
        plan, stacks = found.plan, found.request.stacks_channels
        chain, clock = plan.plane_chain(), labels.clock
        dims, coords = list(labels.dims), dict(labels.coords)

        def add(at: int, name: str, unit: str, values: Any) -> None:
            if name in dims or name in coords:
                raise ValueError(f"the planes have a dimension {name!r}; rename the input's")
            dims.insert(at, name)
            if values is not None:
                is_plain = unit and np.asarray(values).dtype.kind not in "mM"
                coords[name] = (name, values, {"units": unit} if is_plain else {})

        if self._chain.has(_core.Effect.makes_windows):
            at = len(dims) - stacks
            step = data.shape[at + 1] if stacks else 1
            starts = np.array(plan.starts(planes[: data.shape[at] * step : step]), np.float64)
            if rate := chain.sample_rate():
                add(at, "window", "s", clock.after(starts / rate))
            else:
                add(at, "window", "samples", starts.astype(np.int64))
            clock = Clock()
        if plan.count():
            rows, columns = chain.axes(
                plan.length_of(planes[0] if planes else 0), labels.center_frequency
            )
        else:
            rows, columns = self._chain.axes(found.request.entries[0][-1], labels.center_frequency)
        axes = [("row", rows)] * chain.has_transform() + [("column", columns)]
        for side, (name, unit, positions) in axes:
            values = np.array(positions)
            if (name, unit) == ("time", "s"):
                values = clock.after(values)
            is_twice = side == "row" and name == columns[0]
            add(len(dims), f"row_{name}" if is_twice else name, unit, values)
        if len(dims) < data.ndim:
            name, values = last_dimension(data.shape[-1])
            add(len(dims), name, "", values)
        attrs = {"recipe": self._chain.recipe()}
        return self._xarray.DataArray(data, coords, dims, name="planes", attrs=attrs)

    def result(self, planes: Any, recordings: Recordings, found: Planned, stack: bool) -> Any:
        """`planes` is what the call gives without `stack`."""
        counts = [math.prod(entry[:-1]) for entry in found.request.entries]
        ends = [0, *itertools.accumulate(group[0] for group in found.plan.by_group(counts))]
        rates = set(recordings.rates if any(recordings.rates) else np.ravel(self.sample_rate))
        if len(rates) == 1 and (rate := rates.pop()):
            self._chain = self._chain.with_sample_rate(float(rate))
        every = self._labels_of_entries(recordings, found)
        if not recordings.is_list:
            return self._data_array(planes, every[0], found, range(ends[-1]))
        has_windows = self._chain.has(_core.Effect.makes_windows)
        if stack and not has_windows:
            # One axis of time serves all signals, so it counts from the start of each.
            every = [labels._replace(clock=Clock()) for labels in every]
        arrays = [
            self._data_array(data, labels, found, range(*own))
            for data, labels, own in zip(planes, every, itertools.pairwise(ends), strict=True)
        ]
        if not stack:
            return arrays
        along = arrays[0].dims[0] if has_windows else "signal"
        return self._xarray.concat(arrays, along, coords="different", compat="equals", join="exact")


def numbered_axis(axis: int | str | None) -> int | None:
    if isinstance(axis, str):
        raise TypeError(f'axis is {axis!r}, and a name needs a DataArray and like="xarray"')
    return axis
