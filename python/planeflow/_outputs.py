"""Memory for a job to write: a new array, or the caller's."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._driver import wait_for_gpus
from ._libraries import JAX, Array, Shape, name_of
from ._pipeline import HostPool
from ._places import Place, address_of, place_of

PLANE_TYPES = ("float32", "float16", "uint8")
# Smaller arrays cost few page faults, and would each take one of the process's memory mappings.
SMALLEST_POOLED = 256 << 10


def plane_type(dtype: Any, is_complex: bool) -> str:
    """Takes a type of NumPy's, PyTorch's or JAX's, or its name."""
    if dtype is None:
        return "complex64" if is_complex else "float32"
    text = str(dtype)
    name = text.removeprefix("torch.") if text.startswith("torch.") else name_of(np.dtype(dtype))
    allowed = PLANE_TYPES + ("complex64",) * is_complex
    if name not in allowed:
        raise TypeError(f"planes cannot be of {name}; allowed: {', '.join(allowed)}")
    return name


def is_bfloat16(dtype: Any) -> bool:
    """PyTorch rounds such planes from float32."""
    return dtype is not None and str(dtype) in ("bfloat16", "torch.bfloat16")


def in_elements(shape: Shape, dtype: str) -> Shape:
    """A complex element takes the place of the last axis, which has the two parts."""
    return shape[:-1] if dtype == "complex64" else shape


def new_on_host(shape: Shape, dtype: str, pool: HostPool) -> NDArray[Any]:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < SMALLEST_POOLED:
        return np.empty(shape, dtype)
    native = pool._native()
    memory = native.lend(size)
    # A copy from pinned memory may go on after the caller has dropped the array that it reads.
    if native.pinned_bytes() > 0 and not wait_for_gpus():
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, memory)


class NewArray:
    def __init__(
        self, shape: Shape, dtype: str, place: Place, stream: int | None, pool: HostPool
    ) -> None:
        self._place = place
        if place.gpu is None:
            self._array = new_on_host(shape, dtype, pool)
            self.address = self._array.ctypes.data
        else:
            self._array = place.library.empty(shape, dtype, place.gpu)
            self.address = address_of(self._array, place, stream)

    def finish(self) -> Array:
        library, gpu = self._place
        return library.from_numpy(self._array, None) if gpu is None else self._array


class GivenArray:
    """An `out`. One with gaps is filled from a packed array when the job has ended."""

    def __init__(self, out: Array, stream: int | None, inputs: Iterable[Array]) -> None:
        library, gpu = place = place_of(out)
        if library is JAX:
            raise TypeError("out cannot be a JAX array, since those never change")
        if gpu is None:
            view = library.to_numpy(out)
            if not view.flags.writeable:
                raise ValueError("out is read-only")
            if any(isinstance(x, np.ndarray) and np.may_share_memory(view, x) for x in inputs):
                raise ValueError("out overlaps an input")
        library.mark_written(out)
        self._out = self._packed = out
        if not library.is_packed(out) or not getattr(out.dtype, "isnative", True):
            self._packed = library.empty(tuple(out.shape), library.dtype_of(out), gpu)
        self.address = address_of(self._packed, place, stream)

    def finish(self) -> Array:
        if self._packed is not self._out:
            self._out[...] = self._packed
        return self._out
