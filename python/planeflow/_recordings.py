"""The signals of a call, whatever form they came in."""

import math
import numbers
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._files import Signal, Signals
from ._libraries import Array, Shape, name_of
from ._places import Place, address_of, as_array, place_of

FLOAT32 = np.dtype(np.float32)
WIDE_TYPES = ("float64", "float128", "int32", "int64", "uint32", "uint64")


def sample_type(dtypes: set[str], pcm: bool) -> str:
    """The type in which the engine gets samples of these."""
    for dtype in dtypes:
        if not dtype.startswith(("float", "bfloat", "int", "uint", "bool", "complex")):
            raise TypeError(f"samples must be numbers, and these are of {dtype}")
        if pcm and dtype != "int16":
            raise TypeError(f"pcm is for samples of int16, and these are of {dtype}")
    if pcm:
        return "int16"
    if any(dtype.startswith("complex") for dtype in dtypes):
        if not all(dtype.startswith("complex") for dtype in dtypes):
            raise TypeError("the signals of a call must be all real, or all complex")
        return "complex64" if dtypes <= {"complex32", "complex64"} else "complex128"
    return "float32" if dtypes.isdisjoint(WIDE_TYPES) else "float64"


def is_packed_float32(given: Any) -> bool:
    """Whether it is NumPy's own array, which has samples, and the engine can read as it lies."""
    if type(given) is not np.ndarray or given.dtype != FLOAT32:
        return False
    flags = given.flags
    return flags.c_contiguous and flags.aligned and given.ndim > 0 and given.size > 0


def lengths_of(shapes: list[Shape]) -> _core.Lengths:
    if len(shapes) == 1:
        return _core.Lengths(math.prod(shapes[0][:-1]), shapes[0][-1])
    return _core.Lengths([shape[-1] for shape in shapes for _ in range(math.prod(shape[:-1]))])


def cut(array: Array, cuts: list[tuple[int, int, int]], place: Place) -> Array:
    """Applies `FixLength` and `Window` with the array's own library, so on its own device."""
    library, gpu = place
    for count, step, length in cuts:
        missing = (count - 1) * step + length - array.shape[-1]
        if missing > 0:
            zeros = library.zeros((*array.shape[:-1], missing), library.dtype_of(array), gpu)
            array = library.xp.concatenate([array, zeros], axis=-1)
        if count == 1:
            array = array[..., :length]
        else:
            starts = library.from_numpy(np.arange(count) * step, gpu)
            array = array[..., starts[:, None] + library.from_numpy(np.arange(length), gpu)]
    return array


def are_read_together(parts: Sequence[Any]) -> bool:
    """Whether one binding gives them all, each as the kind of number that it is."""
    return all(
        isinstance(part, Signal)
        and part._signals is parts[0]._signals
        and part.is_complex == part._signals._is_complex
        for part in parts
    )


class Recordings:
    """One array, or a list of them, or files. The last axis of each part is time.

    It keeps alive the memory that its bindings refer to.
    """

    def __init__(self, given: Any, pcm: bool) -> None:
        if isinstance(given, str | os.PathLike):
            raise TypeError("this is a path, and no signal; give pf.read(path)")
        self.is_list = isinstance(given, list | tuple | Signals) and not (
            given and isinstance(given[0], numbers.Number | np.generic)
        )
        parts = given if self.is_list else [given]
        self.rates = [part.sample_rate if isinstance(part, Signal) else None for part in parts]
        #: The parts, if they are to be decoded while the job runs.
        self.files: list[Signal] = list(parts) if are_read_together(parts) else []
        self.arrays: list[Array] = [] if self.files else [as_array(part) for part in parts]
        places = {place_of(array) for array in self.arrays}
        if len(places) > 1:
            raise ValueError("the arrays of a list must be of one library, and on one device")
        self.place = places.pop() if places else Place()
        self.shapes: list[Shape] = [tuple(array.shape) for array in self.arrays]
        dtypes = {self.place.library.dtype_of(array) for array in self.arrays}
        if self.files:
            self.shapes = [(signal.length,) for signal in self.files]
            dtypes = {"complex64" if self.files[0].is_complex else "float32"}
        self.dtype = sample_type(dtypes, pcm)
        self.is_complex = self.dtype.startswith("complex")
        if () in self.shapes:
            raise ValueError("a signal needs an axis of time, and this is a single number")
        if self.place.gpu is None:
            self.arrays = [self._readable(array) for array in self.arrays]

    def _readable(self, array: Array) -> NDArray[Any]:
        view = self.place.library.to_numpy(array)
        widest = np.dtype(np.complex128 if self.is_complex else np.float64)
        return view.astype(widest) if view.itemsize > widest.itemsize else view

    def each_rate(self) -> list[float | None]:
        """For each signal, or none at all if no rate is known."""
        if not any(self.rates):
            return []
        pairs = zip(self.rates, self.shapes, strict=True)
        return [rate for rate, shape in pairs for _ in range(math.prod(shape[:-1]))]

    def on_host(self) -> _core.Binding:
        if self.files:
            chosen = [signal._number for signal in self.files]
            return _core.choose(self.files[0]._signals._binding, chosen)
        first = self.arrays[0]
        is_plain = first.dtype == self.dtype and first.flags.c_contiguous and first.flags.aligned
        if is_plain and len(self.arrays) == 1:
            return _core.Binding.input(first.ctypes.data, self.dtype, lengths_of(self.shapes))
        described = [
            (x.ctypes.data, name_of(x.dtype), not x.dtype.isnative, x.shape, x.strides)
            for x in self.arrays
        ]
        return _core.Binding.strided(described, self.dtype)

    def on_gpu(self, chain: _core.Chain, stream: int) -> _core.Binding:
        """The signals after those of the chain's steps that the engine has only on the host."""
        library = self.place.library
        parts = [
            cut(library.packed(array, self.dtype), chain.cuts(array.shape[-1]), self.place)
            for array in self.arrays
            if chain.count(array.shape[-1]) > 0
        ]
        lengths = lengths_of([tuple(part.shape) for part in parts])
        if len(parts) > 1:
            parts = [library.xp.concatenate([part.reshape(-1) for part in parts])]
        self._packed = library.packed(parts[0], self.dtype)
        address = address_of(self._packed, self.place, stream)
        # JAX gives float32 for float64, unless that has been enabled.
        return _core.Binding.input(address, library.dtype_of(self._packed), lengths)
