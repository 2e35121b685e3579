"""Batches of planes and labels for a training loop, made ahead on a thread of their own."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._chain import Chain
from ._errors import SignalError, warn
from ._examples import Examples, keeps_channels
from ._files import read
from ._forks import no_fork
from ._inputs import is_path
from ._outputs import NewArray, in_elements, plane_type
from ._pipeline import HostPool, Pipeline, pipeline_for
from ._places import choose_place
from ._prefetch import prefetched
from ._recordings import as_list_if_column


class Batch(NamedTuple):
    planes: Any
    #: One for each example, or None if no labels were asked for.
    labels: Any


def read_if_paths(signals: Any, axis: int | None) -> tuple[Any, int | None]:
    """The signals, and the axis that is left to apply to them."""
    signals = as_list_if_column(signals)
    listed = signals if isinstance(signals, list | tuple) else [signals]
    if not any(map(is_path, listed)):
        return signals, axis
    try:
        return read(listed, time_axis=axis), None
    except ValueError as error:
        if "=" not in str(error):
            raise
        raise ValueError(f"{error}. For keywords, give pf.batches(pf.read(...), ...)") from None


class batches:
    """Batches of planes and labels. Each pass over them is an epoch."""

    #: The number of the next epoch, which decides its order. Set it to resume a run.
    epoch: int
    #: What the labels 0, 1, 2... stand for. None if numbers were given, and come as they were.
    classes: list[str] | None
    #: Of one example.
    shape: tuple[int, ...]

    def __init__(
        self,
        signals: Any,
        chain: Chain,
        size: int,
        *,
        labels: Any = None,
        classes: Sequence[str | float] | None = None,
        shuffle: bool = False,
        seed: int = 0,
        shard: tuple[int, int] = (0, 1),
        drop_last: bool = False,
        ahead: int = 2,
        axis: int | None = None,
        sample_rate: float | Sequence[float] | None = None,
        stack_channels: bool | None = None,
        events: Any = None,
        dtype: Any = None,
        like: Any = None,
        device: Any = None,
        pcm: bool | None = None,
        pipeline: Pipeline | None = None,
    ) -> None:
        """Cuts the planes of files or arrays into batches, which are made while the model runs.

        Args:
            signals: A path, a list of paths, what `read` gives, or arrays on the host.
            chain: Its planes must all have one shape. Each window is an example of its own.
            size: The examples in a batch.
            labels: One for each signal, recording, event or window. For files it may also be
                "folder" for the name of each file's folder, "column" for its label column, "event"
                or "event:COLUMN" for each event's label, or a function of a `Signal`. Strings
                become their positions in `classes`.
            classes: The default is the sorted labels of these signals. Give a validation set the
                `classes` of the training set, so that both number them alike.
            shuffle: Give each epoch an order of its own, which depends only on it and on `seed`.
            shard: (rank, ranks) for distributed training. All ranks get equally many planes, so up
                to ranks - 1 planes come twice in an epoch, or are left out under `drop_last`.
            drop_last: Leave out a last batch that is not full.
            ahead: How many batches are made before they are asked for.
            stack_channels: Whether an example keeps its channels. By default it does for an array
                of (examples, channels, time), unless there is a label for each channel.

        The other keywords are those of a chain's call.
        """
        if size < 1 or ahead < 1 or seed < 0 or not 0 <= shard[0] < shard[1]:
            raise ValueError(
                "size and ahead are at least 1, seed is at least 0, and shard is (rank, ranks) "
                "with a rank from 0 to ranks - 1"
            )
        signals, axis = read_if_paths(signals, axis)
        generator, recordings = chain._generator.for_call(signals, axis, sample_rate, pcm)
        self._recordings = recordings
        if recordings.place.gpu is not None:
            raise ValueError("these signals are on a GPU already; call the chain on parts of them")
        self._size, self._shuffle, self._seed, self._shard = size, shuffle, seed, shard
        self._drop_last, self._ahead = drop_last, ahead
        self._place = choose_place(recordings.place, like, device)
        self._pipeline = pipeline_for(pipeline, self._place.gpu)
        self._side_stream = self._place.library.side_stream(self._place.gpu)
        self.epoch = 0
        if stack_channels is None:
            stack_channels = keeps_channels(recordings, labels)
        found = generator.plan(recordings, stack_channels, events)
        self._examples = Examples(recordings, found)
        self._plan, self._binding = found.plan, recordings.on_host()
        self._dtype = plane_type(dtype, found.is_complex)
        self.shape = in_elements(self._examples.shape, self._dtype)
        self._labels, self.classes = self._examples.labels(labels, classes)
        # It pins nothing. A copy from pinned memory, as under `non_blocking=True`, would go on
        # after the loop has dropped its batch, while the next one is written there.
        batch_bytes = min(size, len(self._examples)) * math.prod(self._examples.shape) * 4
        self._pool = HostPool(min(ahead + 2, len(self) + 1) * batch_bytes, 0)

    def _planes_of_shard(self) -> int:
        ranks = self._shard[1]
        return (len(self._examples) + (0 if self._drop_last else ranks - 1)) // ranks

    def __len__(self) -> int:
        return (self._planes_of_shard() + (0 if self._drop_last else self._size - 1)) // self._size

    def __iter__(self) -> Iterator[Batch]:
        order = np.arange(len(self._examples))
        if self._shuffle:
            np.random.default_rng([self._seed, self.epoch]).shuffle(order)
        self.epoch += 1
        rank, ranks = self._shard
        return self._made_ahead(np.resize(order, self._planes_of_shard() * ranks)[rank::ranks])

    def _made_ahead(self, order: NDArray[Any]) -> Iterator[Batch]:
        made = prefetched(partial(self._make, order), len(self), self._ahead)
        with closing(made):
            for batch, warnings in made:
                warn(warnings)
                for array in batch:
                    if array is not None:
                        self._place.library.take_over(array)
                yield batch

    def _make(
        self, order: NDArray[Any], number: int, cancellation: _core.Cancellation
    ) -> tuple[Batch, list[tuple[str, int | None]]]:
        library, gpu = place = self._place
        chosen = order[number * self._size : (number + 1) * self._size]
        shape = (len(chosen), *self.shape)
        plan = self._plan.only(self._examples.planes_of(chosen))
        with library.on(gpu), library.ahead_on(self._side_stream):
            stream = place.stream()
            labels = None if self._labels is None else library.from_numpy(self._labels[chosen], gpu)
            output = NewArray(shape, self._dtype, place, stream, self._pool)
            planes = _core.Binding.planes(output.address, self._dtype, math.prod(shape))
            try:
                with no_fork:
                    _, found = self._pipeline._native().generate(
                        plan, self._binding, planes, stream, False, cancellation
                    )
            except SignalError as error:
                raise self._recordings.error_at(
                    plan.signal_of(error.signal), error.problem
                ) from None
            warnings = [(text, at if at is None else plan.signal_of(at)) for text, at in found]
            return Batch(output.finish(), labels), warnings
