"""The signals of a call, whatever form they came in."""

import math
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import SignalError
from ._files import Signal, Signals
from ._inputs import is_path
from ._libraries import Array, Shape, name_of
from ._places import Place, address_of, as_array, place_of
from ._rates import rates_of_files, rates_of_parts
from ._samples import is_integer, pcm_scale, sample_type, takes_pcm
from ._time_axis import check_list, with_time_last

#: float32 holds each integer up to this.
LARGEST_EXACT = 1 << 24


def are_single_signals(shapes: list[Shape]) -> bool:
    return set(map(len, shapes)) <= {1}


def lengths_of(shapes: list[Shape]) -> _core.Lengths:
    if len(shapes) == 1:
        return _core.Lengths(math.prod(shapes[0][:-1]), shapes[0][-1])
    if are_single_signals(shapes):
        return _core.Lengths([length for (length,) in shapes])
    return _core.Lengths([shape[-1] for shape in shapes for _ in range(math.prod(shape[:-1]))])


def as_list_if_column(given: Any) -> Any:
    """A list for an iterator, or for a column of pandas or NumPy that holds paths or arrays."""
    kind = getattr(getattr(given, "dtype", None), "kind", None)
    is_column = kind in ("O", "T", "U") and getattr(given, "ndim", 0) == 1
    return list(given) if is_column or isinstance(given, Iterator) else given


def parts_of(given: Any, axis: int | None) -> tuple[Sequence[Any], bool]:
    """The arrays or the files' signals, and whether they came as a list."""
    given = as_list_if_column(given)
    is_list = isinstance(given, list | tuple | Signals)
    first = given[0] if is_list and given else given
    if is_path(first):
        raise TypeError("samples must be numbers, and no paths or strings; give pf.read(paths)")
    # For nested lists of numbers, an axis counts as NumPy would count it.
    is_nested = isinstance(first, list | tuple) and bool(first) and axis not in (None, -1)
    if not is_list or is_nested or isinstance(first, numbers.Number | np.generic):
        return [given], False
    return given, True


def require_one_unit(signals: Sequence[Signal]) -> None:
    """Between the signals of several calls of `read`. Within one, C++ has the rule."""
    units: dict[int, set[str]] = {}
    for signal in signals:
        if signal.unit:
            units.setdefault(id(signal._signals), set()).add(signal.unit)
    if len(kinds := sorted({", ".join(sorted(own)) for own in units.values()})) > 1:
        raise ValueError(
            f"some signals are in {kinds[0]} and some in {kinds[1]}, so their planes would differ "
            "in scale; pf.read(..., unit=) converts them, and Standardize() removes the scale"
        )


def require_one_full_scale(parts: Sequence[Any], dtypes: list[str], pcm: bool | None) -> None:
    """Between the signals of several calls of `read`, and arrays, whose types are `dtypes`.

    A file's integers have become floats by now, so the rule for arrays does not see them.
    """
    signals = [part for part in parts if isinstance(part, Signal)]
    stored = ((each, each._signals._native.unscaled_integers(each._number)) for each in signals)
    counts, dtype = next((pair for pair in stored if pair[1]), (None, ""))
    if counts is None:
        return
    for signal in signals:
        if signal._signals._native.is_pcm(signal._number):
            raise ValueError(
                f"{signal._place()} holds PCM, with a full scale of 1, but {counts._place()} holds "
                f"{dtype} without a scale; pcm=True takes such integers as PCM too"
            )
    of_arrays = {
        own for part, own in zip(parts, dtypes, strict=True) if not isinstance(part, Signal)
    }
    takes_pcm(of_arrays | {dtype}, pcm, False, False)


def of_one_read(parts: Sequence[Any]) -> tuple[Signals | None, list[int]]:
    """The `Signals` that all parts are of, if there is one, and their numbers in it."""
    if isinstance(parts, Signals):
        return parts, list(range(len(parts)))
    files = parts[0]._signals if len(parts) > 0 and isinstance(parts[0], Signal) else None
    if files is None or not all(isinstance(x, Signal) and x._signals is files for x in parts):
        return None, []
    return files, [part._number for part in parts]


class Recordings:
    """One array, or a list of them, or files. The last axis of each part is time.

    It keeps alive the memory that its bindings refer to.
    """

    def __init__(
        self,
        parts: Sequence[Any],
        is_list: bool,
        chain: _core.Chain,
        axis: int | None = None,
        rates: list[float] | None = None,
        pcm: bool | None = None,
    ) -> None:
        self.parts, self.is_list = parts, is_list
        files, chosen = of_one_read(parts)
        #: Whether the parts are of one `read`, and so are decoded while the job runs.
        self.are_files = files is not None
        #: The signals among the parts. Of one `read`, the first stands for all.
        self.signals: list[Signal] = (
            [parts[0]] if files else [part for part in parts if isinstance(part, Signal)]
        )
        if self.signals and pcm is not None and pcm != chain.takes_pcm():
            chain = chain.with_pcm(pcm)
        if self.signals and axis not in (None, -1):
            raise TypeError("axis is for arrays; for files, give pf.read(..., time_axis=)")
        self.arrays: list[Array] = []
        self.place, self._is_pcm = Place(), False
        if files:
            self._source = files._native.source(chain, chosen)
            self.shapes: list[Shape] = [(files._lengths[number],) for number in chosen]
            self.dtype = self._source.dtype()
        else:
            reads = {id(signal._signals) for signal in self.signals}
            if len(reads) > 1 and not chain.has(_core.Effect.standardizes):
                require_one_unit(self.signals)
            self._take_arrays(chain, axis, pcm, bool(self.signals))
        if files and rates is None:
            self.rates = rates_of_files(files, chosen, chain)
        else:
            self.rates = rates_of_parts(parts, chain, rates)
        self.is_complex = self.dtype.startswith("complex")
        if self.place.gpu is None:
            self.arrays = [self._readable(array) for array in self.arrays]

    def _take_arrays(
        self, chain: _core.Chain, axis: int | None, pcm: bool | None, has_files: bool
    ) -> None:
        arrays = [
            part._read_for(chain) if isinstance(part, Signal) else as_array(part)
            for part in self.parts
        ]
        places = {place_of(array) for array in arrays}
        if len(places) > 1:
            raise ValueError("the arrays of a list must be of one library, and on one device")
        self.place = places.pop() if places else Place()
        library = self.place.library
        each_dtype = [library.dtype_of(array) for array in arrays]
        dtypes = set(each_dtype)
        if has_files and not (chain.takes_pcm() or chain.has(_core.Effect.standardizes)):
            require_one_full_scale(self.parts, each_dtype, pcm)
        if any(map(is_integer, dtypes)):
            standardizes = len(dtypes) > 1 and chain.has(_core.Effect.standardizes)
            self._is_pcm = takes_pcm(dtypes, pcm, chain.takes_pcm(), standardizes)
        elif pcm and dtypes and not has_files:
            raise TypeError(f"pcm is for integers such as int16, and these are of {min(dtypes)}")
        self.dtype = sample_type(dtypes, self._is_pcm)
        pairs = zip(self.parts, arrays, strict=True)
        self.arrays = [with_time_last(part, array, library, axis) for part, array in pairs]
        self.shapes = [tuple(array.shape) for array in self.arrays]
        if not has_files:
            check_list([tuple(array.shape) for array in arrays], axis)

    def error_at(self, signal: int, problem: str) -> SignalError:
        """It names the signal's file, if it has one."""
        is_one_each = are_single_signals(self.shapes)
        part = self.parts[signal] if is_one_each and signal < len(self.parts) else None
        where = f"{part._place()}: " if isinstance(part, Signal) else ""
        return SignalError(signal, where + problem)

    def _readable(self, array: Array) -> NDArray[Any]:
        view = self.place.library.to_numpy(array)
        widest = np.dtype(np.complex128 if self.is_complex else np.float64)
        return view.astype(widest) if view.itemsize > widest.itemsize else view

    def each_rate(self) -> list[float | None]:
        """For each signal, or none at all if no rate is known."""
        if not any(self.rates):
            return []
        if self.are_files:
            return self.rates
        pairs = zip(self.rates, self.shapes, strict=True)
        return [rate for rate, shape in pairs for _ in range(math.prod(shape[:-1]))]

    def on_host(self) -> _core.Binding:
        if self.are_files:
            return self._source
        first = self.arrays[0]
        is_plain = first.dtype == self.dtype and first.flags.c_contiguous and first.flags.aligned
        if is_plain and len(self.arrays) == 1:
            return _core.Binding.input(first.ctypes.data, self.dtype, lengths_of(self.shapes))
        described = [
            (x.ctypes.data, name_of(x.dtype), not x.dtype.isnative, x.shape, x.strides)
            for x in self.arrays
        ]
        values = _core.Binding.strided(described, self.dtype)
        if not self._is_pcm or self.dtype == "int16":
            return values
        counts = _core.Lengths([math.prod(shape[:-1]) for shape in self.shapes])
        return values.as_pcm(counts, [pcm_scale(name_of(x.dtype)) for x in self.arrays])

    def _converted(self, array: Array) -> Array:
        """With the array's own library, so on its own device."""
        library = self.place.library
        stored, packed = library.dtype_of(array), library.packed(array, self.dtype)
        if not is_integer(stored) or self.dtype == "int16":
            return packed
        if self._is_pcm:
            zero, factor = pcm_scale(stored)
            return (packed - zero) * factor
        is_narrow = library.dtype_of(packed) != self.dtype and math.prod(packed.shape) > 0
        if is_narrow and abs(packed).max() > LARGEST_EXACT:
            raise ValueError(
                f"JAX would round these samples of {stored} to float32; enable its 64-bit types "
                'with jax.config.update("jax_enable_x64", True)'
            )
        return packed

    def on_gpu(self, stream: int) -> _core.Binding:
        library = self.place.library
        parts = [self._converted(array) for array in self.arrays]
        if len(parts) > 1:
            parts = [library.xp.concatenate([part.reshape(-1) for part in parts])]
        self._packed = library.packed(parts[0], self.dtype)
        address = address_of(self._packed, self.place, stream)
        # JAX gives float32 for float64, unless that has been enabled.
        return _core.Binding.input(address, library.dtype_of(self._packed), lengths_of(self.shapes))
