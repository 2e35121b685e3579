"""The engine, with a Python function as its stage."""

import importlib.util
import math
import operator
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from . import _core
from ._forks import no_fork
from ._libraries import BY_NAME, JAX, NUMPY, TORCH, Array, Library, Shape
from ._outputs import GivenArray
from ._pipeline import Pipeline, pipeline_for
from ._places import Place, address_of, as_array, choose_place, leading_place, place_of
from ._report import remember

Out = TypeVar("Out")
# In the order of C++'s `Edge`.
EDGES = ("zeros", "nearest", "reflect", "wrap")
REDUCTIONS = ("sum", "min", "max")
REDUCED_TYPES = ("float32", "float64", "int64")


class Layout(NamedTuple):
    shape: Shape
    dtype: str
    # The inputs' items for each of its own.
    per: int = 1

    @staticmethod
    def of(array: Array) -> "Layout":
        dtype = place_of(array).library.dtype_of(array)
        if not dtype.startswith(("float", "int", "uint", "bool", "complex")) or "_" in dtype:
            raise TypeError(f"map takes no arrays of {dtype}")
        return Layout(tuple(array.shape), dtype)

    def lengths(self) -> _core.Lengths:
        return _core.Lengths(self.shape[0], math.prod(self.shape[1:]))

    def items_for(self, count: int, total: int) -> int:
        """Its own items in a chunk that has `count` of the inputs' `total`."""
        has_partial_group = self.shape[0] > total // self.per
        return -(-count // self.per) if has_partial_group else count // self.per

    def item_bytes(self) -> int:
        return math.prod(self.shape[1:]) * np.dtype(self.dtype).itemsize


class KernelOrder:
    """Makes the calls on one GPU, and their kernels, follow one another as on a single stream.

    A function may share tensors between its calls, as autocast does with the weights that it has
    cast. The copies of other chunks still overlap its kernels.
    """

    def __init__(self, library: Library) -> None:
        self._library = library
        self._lock = threading.Lock()
        self._last_event: Any = None

    @contextmanager
    def next_call(self) -> Iterator[None]:
        """With the chunk's stream current."""
        with self._lock:
            if self._last_event is not None:
                self._library.wait_for_event(self._last_event)
            yield
            self._last_event = self._library.record_event()


class Stage:
    """Is called for each chunk, from many threads. It keeps the exceptions for the caller's."""

    def __init__(
        self,
        function: Callable[..., Any],
        library: Library,
        inputs: list[Layout],
        outputs: list[Layout],
        halo: tuple[int, int],
        reduces: bool,
    ) -> None:
        self._function, self._library = function, library
        self._inputs, self._outputs = inputs, outputs
        self._halo, self._reduces = halo, reduces
        self._callers_modes = TORCH.callers_modes()
        self._orders: dict[int, KernelOrder] = {}
        self.failures: list[BaseException] = []

    def __call__(self, count: int, addresses: list[int], stream: int, gpu: int | None) -> bool:
        try:
            with self._library.in_stage(stream, gpu), self._in_order(gpu), self._callers_modes():
                self._run(count, addresses, gpu)
        except BaseException as failure:
            # Their variables are views of memory that is going to be freed.
            traceback.clear_frames(failure.__traceback__)
            self.failures.append(failure)
            return False
        return True

    def _in_order(self, gpu: int | None) -> AbstractContextManager[Any]:
        if gpu is None:
            return nullcontext()
        return self._orders.setdefault(gpu, KernelOrder(self._library)).next_call()

    def _run(self, count: int, addresses: list[int], gpu: int | None) -> None:
        library, (before, after) = self._library, self._halo
        shapes = [layout.shape for layout in self._outputs]
        if not self._reduces:
            total = self._inputs[0].shape[0]
            shapes = [(out.items_for(count, total), *out.shape[1:]) for out in self._outputs]
            # The function does not see a last partial group that no out has room for.
            used = (shape[0] * out.per for shape, out in zip(shapes, self._outputs, strict=True))
            count = min(count, max(used))
            if count == 0:
                return
        chunks = []
        for layout, address in zip(self._inputs, addresses, strict=False):
            shape = (before + count + after, *layout.shape[1:])
            first = address - before * layout.item_bytes()
            chunks.append(library.guarded(library.view(first, shape, layout.dtype, gpu)))
        results = self._function(*chunks)
        if not isinstance(results, tuple):
            results = (results,)
        if len(results) != len(self._outputs) or any(result is None for result in results):
            raise TypeError(
                f"the function must return an array for each of {len(self._outputs)} out"
            )
        for result, layout, shape, address in zip(
            results, self._outputs, shapes, addresses[len(chunks) :], strict=True
        ):
            if tuple(np.shape(result)) != shape:
                raise ValueError(
                    f"the function has returned the shape {tuple(np.shape(result))} for a chunk of "
                    f"{count} items, and out needs {shape}"
                )
            if 0 not in shape:
                library.assign(library.view(address, shape, layout.dtype, gpu), result)


def stage_place(places: Sequence[Place], like: str | None, device: Any) -> Place:
    if like is None:
        like = "torch" if places[0].library is TORCH else "cupy"
        if importlib.util.find_spec(like) is None:
            raise ImportError("the function would get CuPy arrays; install CuPy, or give like=")
    if BY_NAME.get(like, JAX) is JAX:
        raise ValueError(f"like is {like!r}; allowed: cupy, torch or numpy")
    if device is None:
        device = "cpu" if like == "numpy" else "cuda"
    leader = leading_place(*places)
    place = choose_place(leader, like, device)
    if place.gpu is None and leader.gpu is not None:
        raise ValueError("the function would run on the host, but an array is on a GPU")
    return place


def check_layouts(inputs: list[Layout], outputs: list[Layout], reduce: str | None) -> None:
    if not inputs or not outputs:
        raise TypeError("map needs at least one input and one out")
    if reduce is not None:
        if reduce not in REDUCTIONS:
            raise ValueError(f"reduce is {reduce!r}; allowed: {', '.join(REDUCTIONS)}")
        if any(layout.dtype not in REDUCED_TYPES for layout in outputs):
            raise TypeError(f"the out of a reduction must be of {', '.join(REDUCED_TYPES)}")
        if any(layout.per != 1 for layout in outputs):
            raise ValueError("a reduction has no per")
    cut = inputs if reduce else inputs + [layout for layout in outputs if layout.per == 1]
    if any(not layout.shape or layout.shape[0] != cut[0].shape[0] for layout in cut):
        shapes = ", ".join(str(layout.shape) for layout in cut)
        raise ValueError(f"the arrays must share their first axis, and their shapes are {shapes}")
    total = inputs[0].shape[0]
    for layout in outputs:
        allowed = sorted({total // layout.per, -(-total // layout.per)})
        if layout.per != 1 and (not layout.shape or layout.shape[0] not in allowed):
            raise ValueError(
                f"per={layout.per} of {total} items makes {' or '.join(str(n) for n in allowed)}, "
                f"and out has the shape {layout.shape}"
            )


def output_layouts(outs: Sequence[Array], per: int | Sequence[int]) -> list[Layout]:
    groups = per if isinstance(per, Sequence) else [per] * len(outs)
    if len(groups) != len(outs) or any(operator.index(items) < 1 for items in groups):
        raise ValueError(f"per is {per!r}; it is a number from 1 up, or one for each out")
    return [Layout.of(out)._replace(per=int(n)) for out, n in zip(outs, groups, strict=True)]


def map(
    function: Callable[..., Any],
    *arrays: Any,
    out: Out,
    per: int | Sequence[int] = 1,
    halo: int | tuple[int, int] = 0,
    edge: Literal["zeros", "nearest", "reflect", "wrap"] = "zeros",
    reduce: Literal["sum", "min", "max"] | None = None,
    like: Literal["cupy", "torch", "numpy"] | None = None,
    device: Any = None,
    max_items: int | None = None,
    pipeline: Pipeline | None = None,
) -> Out:
    """Streams arrays of any size through `function`, a chunk of their first axis at a time.

    `function` gets a chunk of each array, and returns the chunk of `out`. It is called from several
    threads, with the chunk's stream current and the caller's `torch.autocast`. On a GPU, the calls
    and their kernels follow one another. It must neither change its arguments nor keep them.

    Args:
        out: The array to fill and to return, or a tuple of them.
        per: `out` has one item for every so many of the inputs, or a number for each out. A last
            partial group has an item only if `out` has room for it.
        halo: Each input chunk also has so many items before and after its own, or (before, after).
        edge: What a halo holds beyond the arrays' ends. The last two are as in `numpy.pad`.
        reduce: `function` returns a partial result of the whole shape of `out`, and those are
            combined in this way.
        like: The library of the chunks. The default is "torch" if the first array is a tensor, and
            else "cupy". With "numpy", the function runs on the host.
        device: Where it runs: "cuda", which is the default, "cuda:N" or "cpu".
        max_items: No chunk holds more items than this.
        pipeline: Runs the job, in place of the default one.
    """
    before, after = np.broadcast_to(halo, 2).tolist()
    if min(before, after) < 0 or (max_items is not None and max_items < 1):
        raise ValueError("a halo cannot be negative, and max_items is at least 1")
    if edge not in EDGES:
        raise ValueError(f"edge is {edge!r}; allowed: {', '.join(EDGES)}")
    inputs = [as_array(array) for array in arrays]
    outs: tuple[Array, ...] = out if isinstance(out, tuple) else (out,)
    read, written = [Layout.of(x) for x in inputs], output_layouts(outs, per)
    check_layouts(read, written, reduce)
    places = [place_of(array) for array in (*inputs, *outs)]
    place = stage_place(places, like, device)
    leader = leading_place(place, *places)
    stage = Stage(function, place.library, read, written, (before, after), reduce is not None)

    with leader.library.on(leader.gpu):
        stream = leader.stream()
        bindings = []
        for number, layout in enumerate(read):
            own = places[number]
            if own.gpu is None:
                inputs[number], own = own.library.to_numpy(inputs[number]), Place(NUMPY)
            inputs[number] = own.library.packed(inputs[number], layout.dtype)
            address = address_of(inputs[number], own, stream)
            binding = _core.Binding.input(address, layout.dtype, layout.lengths())
            bindings.append(binding.halo(before, after, EDGES.index(edge)))
        outputs = [GivenArray(array, stream, inputs) for array in outs]
        for output, layout in zip(outputs, written, strict=True):
            address, dtype = output.address, layout.dtype
            bindings.append(
                _core.Binding.reduction(address, dtype, math.prod(layout.shape), reduce)
                if reduce
                else _core.Binding.output(address, dtype, layout.lengths()).per(layout.per)
            )
        native = pipeline_for(pipeline, place.gpu)._native()
        try:
            with no_fork:
                remember(native.run(stage, bindings, place.gpu is not None, stream, max_items))
        except RuntimeError:
            if not stage.failures:
                raise
        if stage.failures:
            raise stage.failures[0]
        for output in outputs:
            output.finish()
    return out
