"""Makes one batch. All that it does with the GIL holds up the training loop, so that is little."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from numpy.typing import NDArray

from . import _core
from ._epochs import Numbers
from ._errors import SignalError
from ._examples import Examples
from ._forks import no_fork
from ._libraries import Array, Shape
from ._outputs import NewArray, in_elements
from ._pipeline import HostPool, Pipeline
from ._places import Place
from ._recordings import Recordings

Warnings = list[tuple[str, int | None]]


class Pair(NamedTuple):
    planes: Any
    #: One for each example, or None if no labels were asked for.
    labels: Any


class Batch(Pair):
    """It unpacks as `planes, labels`, and has more as attributes."""

    #: How many columns of each example are not padding. They lie where the planes do.
    lengths: Any = None
    #: A NumPy array. Example `i` comes from `signals[index[i]]`, or has that as its first channel.
    index: Any = None
    #: Under `crop`, the sample of its signal at which each example starts, as a NumPy array.
    crop_starts: Any = None


class Feeder:
    def __init__(
        self,
        recordings: Recordings,
        examples: Examples,
        labels: NDArray[Any] | None,
        dtype: str,
        rounds: bool,
        place: Place,
        pipeline: Pipeline,
        most_examples: int,
    ) -> None:
        """If it `rounds`, the planes become bfloat16. `most_examples` are in memory at a time."""
        self._recordings, self._examples, self._labels = recordings, examples, labels
        self._dtype, self._place, self._pipeline = dtype, place, pipeline
        self._rounds = rounds
        self._binding = recordings.on_host()
        self._side_stream = place.library.side_stream(place.gpu)
        # It pins nothing. A copy from pinned memory, as under `non_blocking=True`, would go on
        # after the loop has dropped its batch, while the next one is written there.
        self._pool = HostPool(most_examples * math.prod(examples.shape) * 4, 0)

    @contextmanager
    def on_thread(self) -> Iterator[None]:
        """The context of a thread that calls `make`."""
        library, gpu = self._place
        with library.on(gpu), library.ahead_on(self._side_stream):
            yield

    def make(
        self, chosen: Numbers, starts: Numbers | None, cancellation: _core.Cancellation
    ) -> tuple[Batch, Warnings]:
        """`starts` has those of the crops of all sources."""
        examples, (library, gpu) = self._examples, self._place
        crop_starts = None if starts is None else starts[examples.source_of[chosen]]
        plan = examples.plan_of(chosen, crop_starts)
        stream = self._place.stream()
        labels = None if self._labels is None else library.from_numpy(self._labels[chosen], gpu)
        lengths = library.from_numpy(examples.lengths[chosen], gpu)
        planes, warnings = self._planes(plan, *examples.layout_of(chosen), stream, cancellation)
        if self._rounds:
            planes = planes.bfloat16()
            if gpu is not None:
                self._side_stream.synchronize()
        batch = Batch(planes, labels)
        batch.lengths, batch.index, batch.crop_starts = lengths, examples.index[chosen], crop_starts
        return batch, warnings

    def hand_over(self, batch: Batch) -> None:
        """On the loop's thread."""
        if self._place.gpu is not None:
            for array in (batch.planes, batch.labels, batch.lengths):
                if array is not None:
                    self._place.library.take_over(array)

    def _new(self, shape: Shape, stream: int) -> NewArray:
        other = None if self._place.library.has_streams else stream
        return NewArray(shape, self._dtype, self._place, other, self._pool)

    def _planes(
        self,
        plan: _core.Plan,
        shape: Shape,
        columns: int,
        values: int,
        stream: int,
        cancellation: _core.Cancellation,
    ) -> tuple[Array, Warnings]:
        """`shape` has `columns` columns, and `values` of its real numbers are not padding."""
        needs_padding = values < math.prod(shape)
        shape = in_elements(shape, self._dtype)
        packed = self._new(shape, stream)
        size = values // 2 if self._dtype == "complex64" else values
        planes = _core.Binding.planes(packed.address, self._dtype, size)
        try:
            with no_fork:
                _, found = self._pipeline._native().generate(
                    plan, self._binding, planes, stream, False, cancellation
                )
        except SignalError as error:
            raise self._recordings.error_at(plan.signal_of(error.signal), error.problem) from None
        warnings = [(text, at if at is None else plan.signal_of(at)) for text, at in found]
        if not needs_padding:
            return packed.finish(), warnings
        padded = self._new(shape, stream)
        on = None if self._place.gpu is None else stream
        _core.pad(plan, self._dtype, packed.address, padded.address, columns, on, waits=True)
        return padded.finish(), warnings
