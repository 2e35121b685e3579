"""Dask arrays, whose planes are made when Dask computes them."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ._libraries import Array
from ._outputs import in_elements, plane_type
from ._plans import Planned


def is_dask(given: object) -> bool:
    return isinstance(given, getattr(sys.modules.get("dask.array"), "Array", ()))


def stand_in(array: Array) -> Array:
    """For planning: a NumPy array of the same shape and type, which takes no memory."""
    if np.isnan(array.shape).any():
        raise ValueError("this Dask array's shape is unknown; call its compute_chunk_sizes()")
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)


def lazy_planes(
    array: Array, axis: int | None, found: Planned, dtype: Any, call: Callable[[Array], Array]
) -> Array:
    """A task for each block of whole signals. `call` takes a block whose last axis is time."""
    dask = sys.modules["dask.array"]
    array = dask.moveaxis(array, -1 if axis is None else axis, -1)
    whole = range(max(array.ndim - (2 if found.request.channels else 1), 0), array.ndim)
    if any(array.numblocks[each] > 1 for each in whole):
        array = array.rechunk([-1 if each in whole else "auto" for each in range(array.ndim)])
    dtype = plane_type(dtype, found.is_complex)
    shape = in_elements(found.shapes[0], dtype)
    kept = len(found.request.entries[0]) - 1 - found.request.stacks_channels
    new_axes = {array.ndim + number: size for number, size in enumerate(shape[kept:])}
    return dask.blockwise(
        call,
        (*range(kept), *new_axes),
        array,
        tuple(range(array.ndim)),
        new_axes=new_axes,
        concatenate=True,
        meta=np.empty((0,) * len(shape), dtype),
        token="planes",
    )
