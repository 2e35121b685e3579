"""Which way time runs in the arrays of a call."""

import math
import operator
from typing import Any

from . import _core
from ._libraries import Array, Library, Shape


def labelled_time_axis(given: Any) -> int | None:
    """The axis that the labels of a DataFrame or of a DataArray suggest for time, if any."""
    if hasattr(given, "columns"):
        rows, columns = given.shape
        index = getattr(getattr(given, "index", None), "dtype", None)
        has_times = getattr(index, "kind", "") in ("m", "M")
        has_names = all(isinstance(name, str) for name in given.columns)
        return 0 if has_times or (has_names and rows > columns) else None
    names = [str(name).lower() for name in getattr(given, "dims", ())]
    return names.index("time") if "time" in names else None


def is_transposed(shape: Shape) -> bool:
    return 0 not in shape and _core.looks_transposed(shape)


def with_time_last(given: Any, array: Array, library: Library, axis: int | None) -> Array:
    """A view of `array`, which was made from `given`. Without `axis`, it stops where in doubt."""
    shape = tuple(array.shape)
    if not shape:
        raise ValueError("a signal needs an axis of time, and this is a single number")
    if axis is not None:
        if not -len(shape) <= operator.index(axis) < len(shape):
            raise ValueError(f"axis is {axis}, and an array has the shape {shape}")
        return array if axis in (-1, len(shape) - 1) else library.xp.moveaxis(array, axis, -1)
    if len(shape) == 1:
        return array
    likely = None if given is array else labelled_time_axis(given)
    if likely is None and is_transposed(shape):
        likely = shape.index(max(shape))
    if likely not in (None, len(shape) - 1):
        raise ValueError(
            f"this {type(given).__name__} of shape {shape} would give {math.prod(shape[:-1])} "
            f"signals of {shape[-1]} samples, since time runs along the last axis; give "
            f"axis={likely} if it runs along that one, or else axis=-1"
        )
    return array


def check_list(shapes: list[Shape], axis: int | None) -> None:
    """Stops at a list whose entries seem to be moments, as `list(stereo)` gives."""
    if axis == -1 or len(shapes) < 2 or (axis is not None and len(shapes[0]) > 1):
        return
    longest = max(shape[-1] for shape in shapes)
    if is_transposed((len(shapes), longest)):
        raise ValueError(
            f"this list would give {len(shapes)} signals of at most {longest} samples; if time "
            "runs along the list, give one array with axis=0, or else give axis=-1"
        )
