"""What the labels of an xarray `DataArray` state about time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SECONDS = ("s", "sec", "second", "seconds")
#: In samples. One missing sample puts a neighbour about half a sample off the even grid.
MOST_JITTER = 0.2
RATE_TOLERANCE = 1e-3


class Clock(NamedTuple):
    #: Of the first sample: a datetime64, a timedelta64, or a number of seconds.
    start: Any = None
    sample_rate: float | None = None

    def after(self, seconds: NDArray[np.float64]) -> NDArray[Any]:
        """The moments so long after the start, in the start's own type."""
        if isinstance(self.start, np.datetime64 | np.timedelta64):
            return np.asarray(self.start + np.rint(seconds * 1e9).astype("timedelta64[ns]"))
        return seconds if self.start is None else seconds + float(self.start)


def time_axis_of(array: Any, axis: int | str | None) -> int | None:
    """`axis` as a number. Without it, the dimension "time", or the only one with dates."""
    if isinstance(axis, str):
        if axis not in array.dims:
            raise ValueError(f"axis is {axis!r}, and the array has the dimensions {array.dims}")
        return int(array.dims.index(axis))
    if axis is not None:
        return axis
    named = [at for at, name in enumerate(array.dims) if str(name).lower() == "time"]
    dated = [at for at, name in enumerate(array.dims) if array[name].dtype.kind in "mM"]
    return next((found[0] for found in (named, dated) if len(found) == 1), None)


def clock_of(array: Any, axis: int | None, given_rate: float | None) -> Clock:
    """Plain numbers are times only if their `units` are seconds. Stops at uneven times."""
    if not -array.ndim <= (axis := -1 if axis is None else axis) < array.ndim:
        raise ValueError(f"axis is {axis}, and an array has the shape {array.shape}")
    name = array.dims[axis]
    times = array[name]
    is_timed = times.dtype.kind in "mM"
    if times.size < 2 or not (is_timed or times.attrs.get("units") in SECONDS):
        return Clock(None, given_rate)
    values = times.to_numpy()
    if is_timed:
        seconds = (values - values[0]) / np.timedelta64(1, "s")
    else:
        seconds = values.astype(np.float64) - float(values[0])
    step = seconds[-1] / (len(seconds) - 1)
    jitter = np.abs(seconds - step * np.arange(len(seconds))).max()
    way_out = f"or give array.drop_vars({name!r}) and sample_rate="
    if not (step > 0 and jitter <= MOST_JITTER * step):
        raise ValueError(
            f"the coordinate {name!r} does not rise in even steps; split the array at its gaps, "
            + way_out
        )
    rate = float(1 / step)
    if given_rate is not None and abs(given_rate / rate - 1) > RATE_TOLERANCE:
        raise ValueError(
            f"the rate is given as {given_rate:.10g} Hz, but the coordinate {name!r} has "
            f"{rate:.10g} Hz; resample the signals with Resample, {way_out}"
        )
    # Times are rounded, so 44100 Hz would come out as 44100.00001.
    if abs(round(rate) / rate - 1) * seconds[-1] <= max(2 * jitter, 1e-9):
        rate = float(round(rate))
    return Clock(values[0], given_rate or rate)
