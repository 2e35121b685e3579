"""Where an array is, or is to be: its library and its device."""

import re
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._libraries import BY_NAME, CUPY, DLPACK_GPU_TYPES, NUMPY, Array, Library, library_of

# DLPack's number for the stream that CUDA calls 0.
DEFAULT_STREAM = 1


class Place(NamedTuple):
    library: Library = NUMPY
    gpu: int | None = None

    def stream(self) -> int:
        """The current one. The GPU has to be current too."""
        return 0 if self.gpu is None else self.library.stream()


def as_array(given: Any) -> Array:
    """An array of one of the four libraries, without a copy where that can be."""
    if getattr(given, "mask", None) is not None and isinstance(given, np.ndarray):
        if np.ma.is_masked(given):
            raise ValueError("this array has masked values; give array.filled(...)")
    if library_of(given) is not None:
        return given
    if not hasattr(given, "__dlpack_device__"):
        return np.asarray(given)
    if given.__dlpack_device__()[0] in DLPACK_GPU_TYPES:
        raise TypeError(
            f"a {type(given).__name__} on a GPU has to come as an array of PyTorch, CuPy or JAX; "
            "their from_dlpack makes one without a copy"
        )
    return np.asarray(given) if hasattr(given, "__array__") else np.from_dlpack(given)


def place_of(array: Array) -> Place:
    library = library_of(array)
    if library is None:
        raise TypeError(f"a {type(array).__name__} is no array of NumPy, PyTorch, CuPy or JAX")
    return Place(library, library.gpu_of(array))


def choose_place(origin: Place, like: Any, device: Any) -> Place:
    """The place of a result whose input is at `origin`."""
    if like is None and device is None:
        return origin
    library, gpu = origin
    if isinstance(like, str):
        if like not in BY_NAME:
            raise ValueError(f"like is {like!r}; allowed: {', '.join(BY_NAME)}, or an array")
        library = BY_NAME[like]
    elif like is not None:
        # A model's weights serve, although they require a gradient.
        library, gpu = place_of(like.detach() if hasattr(like, "detach") else like)
    if device is None:
        if library is CUPY and gpu is None:
            gpu = library.current_gpu()
        return Place(library, None if library is NUMPY else gpu)
    named = re.fullmatch(r"(cpu|cuda)(?::(\d{1,4}))?", str(device))
    if named is None:
        raise ValueError(f"device is {device!r}; allowed: cpu, cuda or cuda:N")
    if named[1] == "cpu":
        if library is CUPY and like is not None:
            raise ValueError("CuPy has no arrays on the cpu")
        return Place(NUMPY if library is CUPY else library, None)
    if library is NUMPY:
        raise ValueError('NumPy has no arrays on a GPU; give like="torch", "cupy" or "jax"')
    if named[2] is not None:
        gpu = int(named[2])
    return Place(library, library.current_gpu() if gpu is None else gpu)


def leading_place(*places: Place) -> Place:
    """The place whose GPU and current stream a job follows."""
    on_gpus = [place for place in places if place.gpu is not None]
    if any(place.gpu != on_gpus[0].gpu for place in on_gpus):
        raise ValueError("the arrays of one call cannot be on different GPUs")
    return (on_gpus or places)[0]


def address_of(array: Array, place: Place, stream: int | None) -> int:
    """Of a packed array. On a GPU, its library makes `stream` wait for the work on it.

    None stands for the library's current stream, which has no need to.
    """
    if place.gpu is None:
        return place.library.to_numpy(array).ctypes.data
    if stream is None:
        return place.library.address(array)
    return _core.address(place.library.detached(array).__dlpack__(stream=stream or DEFAULT_STREAM))
