"""What differs between NumPy, PyTorch, CuPy and JAX. None is imported before a caller names it.

A `gpu` is a CUDA device number, or None for the host. A dtype is NumPy's name for it.
"""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._driver import beside_captures

Array = Any
Shape = tuple[int, ...]
DLPACK_GPU_TYPES = (2, 13)
IN_CAPTURE = (
    "a CUDA graph cannot capture a pipeline's job, but only a chain's call from GPU arrays to a "
    "GPU array of the same library, without pipeline="
)
NO_GRADIENT = (
    "this tensor requires a gradient, and planeflow has none; give tensor.detach(), or call it "
    "under torch.no_grad()"
)


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    """NumPy takes microseconds to spell it."""
    return dtype.name


@cache
def name_in_torch(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def host_view(address: int, shape: Shape, dtype: str) -> NDArray[Any]:
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return _core.view(address, size).view(dtype).reshape(shape)


class DeviceView:
    """Memory of the engine's, for CuPy or PyTorch to wrap."""

    def __init__(self, address: int, shape: Shape, dtype: str) -> None:
        self.__cuda_array_interface__ = {
            "version": 2,
            "shape": shape,
            "typestr": np.dtype(dtype).str,
            "data": (address, False),
            "strides": None,
        }


class ForeignStream:
    def __init__(self, stream: int) -> None:
        self.stream = stream

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.stream


class Library:
    """NumPy, and what the others do as it does."""

    name = module_name = "numpy"
    #: Whether a call can enqueue on the library's own streams.
    has_streams = False

    @cached_property
    def xp(self) -> Any:
        return importlib.import_module(self.module_name)

    def gpu_of(self, array: Array) -> int | None:
        return None

    def dtype_of(self, array: Array) -> str:
        return name_of(array.dtype)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        """A view of an array on the host, unless NumPy lacks its type."""
        return np.asarray(array)

    def from_numpy(self, array: NDArray[Any], gpu: int | None) -> Array:
        return self.xp.asarray(array)

    def empty(self, shape: Shape, dtype: str, gpu: int | None) -> Array:
        return self.xp.empty(shape, dtype)

    def packed(self, array: Array, dtype: str) -> Array:
        """The array itself if it is of this type and has no gaps, and else a copy."""
        return self.xp.asarray(array, dtype, order="C")

    def is_packed(self, array: Array) -> bool:
        return bool(array.flags.c_contiguous)

    def detached(self, array: Array) -> Array:
        return array

    def address(self, array: Array) -> int:
        """On a GPU, for a library that `has_streams`."""
        raise NotImplementedError

    def current_gpu(self) -> int:
        return 0

    def on(self, gpu: int | None) -> AbstractContextManager[Any]:
        """Makes the GPU current."""
        return nullcontext()

    def any_stream(self, gpu: int | None) -> int:
        """The current one. That GPU is current."""
        return 0

    def is_capturing(self) -> bool:
        """Whether a graph is capturing the current stream."""
        return False

    def stream(self) -> int:
        """The current one of the current GPU, for a pipeline's job to follow."""
        if self.is_capturing():
            raise RuntimeError(IN_CAPTURE)
        return self.any_stream(self.current_gpu())

    def record_event(self) -> Any:
        """An event after the work that is on the current stream."""

    def wait_for_event(self, event: Any) -> None:
        """Makes later work on the current stream wait for it."""

    def mark_written(self, array: Array) -> None:
        """Says that the engine is going to change the array behind the library's back."""

    def in_stage(self, stream: int, gpu: int | None) -> AbstractContextManager[Any]:
        """Makes a chunk's stream current."""
        return nullcontext()

    def view(self, address: int, shape: Shape, dtype: str, gpu: int | None) -> Array:
        return host_view(address, shape, dtype)

    def guarded(self, view: Array) -> Array:
        """A view of an input, such that a function which writes to it does no harm on the host."""
        view.flags.writeable = False
        return view

    def assign(self, target: Array, value: Array) -> None:
        """Refuses to drop an imaginary part or a fraction."""
        self.xp.copyto(target, self.xp.asarray(value), casting="same_kind")

    def side_stream(self, gpu: int | None) -> Any:
        """A stream on which to make arrays ahead, for `ahead_on`."""
        return None

    def ahead_on(self, side_stream: Any) -> AbstractContextManager[Any]:
        return nullcontext()

    def take_over(self, array: Array) -> None:
        """Says that an array from the side stream is now used on the current one."""


class Torch(Library):
    name = module_name = "torch"
    has_streams = True

    def gpu_of(self, array: Array) -> int | None:
        torch = self.xp
        # The second is the tracer of make_fx.
        if torch.jit.is_tracing() or torch._C._get_dispatch_mode(
            torch._C._TorchDispatchModeKey.PROXY
        ):
            raise RuntimeError(
                "this call cannot be traced, since the trace would hold this example's planes as "
                "constants; chain.torch() gives a module that can"
            )
        is_dual = torch.autograd.forward_ad.unpack_dual(array).tangent is not None
        if is_dual or (array.requires_grad and torch.is_grad_enabled()):
            raise ValueError(NO_GRADIENT)
        return array.get_device() if array.is_cuda else None

    def dtype_of(self, array: Array) -> str:
        return name_in_torch(array.dtype)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        if self.dtype_of(array).startswith(("bfloat", "float8")):
            array = array.float()
        return np.asarray(array.detach().resolve_conj().resolve_neg().numpy())

    def from_numpy(self, array: NDArray[Any], gpu: int | None) -> Array:
        tensor = self.xp.from_numpy(array)
        return tensor if gpu is None else tensor.to(f"cuda:{gpu}")

    def empty(self, shape: Shape, dtype: str, gpu: int | None) -> Array:
        return self.xp.empty(
            shape, dtype=getattr(self.xp, dtype), device="cpu" if gpu is None else gpu
        )

    def packed(self, array: Array, dtype: str) -> Array:
        if name_in_torch(array.dtype) == dtype and self.is_packed(array):
            return array
        return array.to(getattr(self.xp, dtype)).resolve_conj().resolve_neg().contiguous()

    def is_packed(self, array: Array) -> bool:
        return bool(array.is_contiguous() and not array.is_conj() and not array.is_neg())

    def detached(self, array: Array) -> Array:
        return array.detach()

    def address(self, array: Array) -> int:
        address: int = array.data_ptr()
        return address

    def current_gpu(self) -> int:
        if not self.xp.cuda.is_available():
            raise RuntimeError("the device is cuda, but PyTorch finds no GPU")
        return int(self.xp.cuda.current_device())

    def on(self, gpu: int | None) -> AbstractContextManager[Any]:
        return nullcontext() if gpu is None else self.xp.cuda.device(gpu)

    def any_stream(self, gpu: int | None) -> int:
        # Compiled code asks in this way too. `current_stream` takes as long as a kernel's launch.
        return int(self.xp._C._cuda_getCurrentRawStream(gpu))

    def is_capturing(self) -> bool:
        return bool(self.xp.cuda.is_current_stream_capturing())

    def record_event(self) -> Any:
        return self.xp.cuda.current_stream().record_event()

    def wait_for_event(self, event: Any) -> None:
        self.xp.cuda.current_stream().wait_event(event)

    def mark_written(self, array: Array) -> None:
        self.xp.autograd.graph.increment_version(array)

    def callers_modes(self) -> Callable[[], AbstractContextManager[Any]]:
        """Gives a context that repeats this thread's autocast and inference mode on another."""
        if self.name not in sys.modules:
            return nullcontext
        torch = self.xp
        kinds = filter(torch.is_autocast_enabled, ("cpu", "cuda"))
        casts = {kind: torch.get_autocast_dtype(kind) for kind in kinds}
        is_inference = torch.is_inference_mode_enabled()

        @contextmanager
        def modes() -> Iterator[None]:
            with ExitStack() as stack:
                # All threads share the cache of cast weights, whatever stream has made those.
                stack.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
                torch.set_autocast_cache_enabled(False)
                for kind, dtype in casts.items():
                    stack.enter_context(torch.autocast(kind, dtype))
                if is_inference:
                    stack.enter_context(torch.inference_mode())
                yield

        return modes

    @contextmanager
    def in_stage(self, stream: int, gpu: int | None) -> Iterator[None]:
        own = None if gpu is None else self.xp.cuda.ExternalStream(stream, device=gpu)
        with self.xp.no_grad(), self.ahead_on(own):
            yield

    def view(self, address: int, shape: Shape, dtype: str, gpu: int | None) -> Array:
        if gpu is None:
            return self.xp.from_numpy(host_view(address, shape, dtype))
        return self.xp.as_tensor(DeviceView(address, shape, dtype), device=f"cuda:{gpu}")

    def guarded(self, view: Array) -> Array:
        return view if view.is_cuda else view.clone()

    def assign(self, target: Array, value: Array) -> None:
        # PyTorch would round a float of Python's to float32.
        value = self.xp.as_tensor(np.float64(value) if isinstance(value, float) else value)
        if not self.xp.can_cast(value.dtype, target.dtype):
            raise TypeError(f"a result of {value.dtype} does not go into {target.dtype}")
        target.copy_(value)

    def side_stream(self, gpu: int | None) -> Any:
        return None if gpu is None else self.xp.cuda.Stream(gpu)

    @contextmanager
    def ahead_on(self, side_stream: Any) -> Iterator[None]:
        if side_stream is None:
            yield
            return
        with beside_captures(), self.xp.cuda.stream(side_stream):
            yield

    def take_over(self, array: Array) -> None:
        if array.is_cuda:
            array.record_stream(self.xp.cuda.current_stream(array.device))


class CuPy(Library):
    name = module_name = "cupy"
    has_streams = True

    def gpu_of(self, array: Array) -> int | None:
        return int(array.device.id)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def current_gpu(self) -> int:
        return int(self.xp.cuda.runtime.getDevice())

    def on(self, gpu: int | None) -> AbstractContextManager[Any]:
        device: AbstractContextManager[Any] = self.xp.cuda.Device(gpu)
        return device

    def any_stream(self, gpu: int | None) -> int:
        return int(self.xp.cuda.get_current_stream().ptr)

    def is_capturing(self) -> bool:
        stream = self.xp.cuda.get_current_stream()
        return bool(stream.ptr != 0 and stream.is_capturing())

    def record_event(self) -> Any:
        return self.xp.cuda.get_current_stream().record(self.xp.cuda.Event(disable_timing=True))

    def wait_for_event(self, event: Any) -> None:
        self.xp.cuda.get_current_stream().wait_event(event)

    @contextmanager
    def in_stage(self, stream: int, gpu: int | None) -> Iterator[None]:
        cuda = self.xp.cuda
        # CuPy 14 has deprecated the second form.
        is_new = hasattr(cuda.Stream, "from_external")
        with (
            self.on(gpu),
            cuda.Stream.from_external(ForeignStream(stream))
            if is_new
            else cuda.ExternalStream(stream, gpu),
        ):
            yield

    def view(self, address: int, shape: Shape, dtype: str, gpu: int | None) -> Array:
        return self.xp.asarray(DeviceView(address, shape, dtype))

    def guarded(self, view: Array) -> Array:
        return view

    @cached_property
    def _side_streams(self) -> dict[int | None, Any]:
        """They last, since CuPy's pool keeps freed memory under the stream that asked for it."""
        return {}

    def side_stream(self, gpu: int | None) -> Any:
        if gpu not in self._side_streams:
            with self.on(gpu):
                self._side_streams[gpu] = self.xp.cuda.Stream(non_blocking=True)
        return self._side_streams[gpu]

    @contextmanager
    def ahead_on(self, side_stream: Any) -> Iterator[None]:
        cuda = self.xp.cuda
        allocate = cuda.get_allocator()

        # CuPy has no `record_stream`, so any stream may still be reading the memory of an array
        # that has been freed.
        def allocate_unused(size: int) -> Any:
            memory = allocate(size)
            cuda.runtime.deviceSynchronize()
            return memory

        with beside_captures(), side_stream, cuda.using_allocator(allocate_unused):
            yield


class Jax(Library):
    name = "jax"
    module_name = "jax.numpy"

    def device(self, gpu: int | None) -> Any:
        devices = importlib.import_module("jax").local_devices
        if gpu is None:
            return devices(backend="cpu")[0]
        for device in devices(backend="gpu"):
            if device.local_hardware_id == gpu:
                return device
        raise ValueError(f"JAX has no GPU {gpu}")

    def gpu_of(self, array: Array) -> int | None:
        if isinstance(array, sys.modules["jax"].core.Tracer):
            raise TypeError("planeflow cannot run inside jax.jit, jax.grad or jax.vmap")
        kind, number = array.__dlpack_device__()
        return int(number) if kind in DLPACK_GPU_TYPES else None

    def to_numpy(self, array: Array) -> NDArray[Any]:
        is_foreign = self.dtype_of(array).startswith(("bfloat", "float8"))
        return np.asarray(array.astype("float32") if is_foreign else array)

    def from_numpy(self, array: NDArray[Any], gpu: int | None) -> Array:
        return importlib.import_module("jax").device_put(array, self.device(gpu))

    def empty(self, shape: Shape, dtype: str, gpu: int | None) -> Array:
        """It is filled before anybody else can see it, and so is as good as immutable."""
        return self.xp.zeros(shape, dtype, device=self.device(gpu)).block_until_ready()

    def packed(self, array: Array, dtype: str) -> Array:
        return array.astype(importlib.import_module("jax").dtypes.canonicalize_dtype(dtype))


NUMPY, TORCH, CUPY, JAX = Library(), Torch(), CuPy(), Jax()
BY_NAME = {library.name: library for library in (NUMPY, TORCH, CUPY, JAX)}


def library_of(array: object) -> Library | None:
    if isinstance(array, np.ndarray):
        return NUMPY
    for library, type_name in ((TORCH, "Tensor"), (CUPY, "ndarray"), (JAX, "Array")):
        if isinstance(array, getattr(sys.modules.get(library.name), type_name, ())):
            return library
    return None
