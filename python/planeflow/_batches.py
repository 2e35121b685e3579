"""Batches of planes and labels for a training loop, made ahead on a thread of their own."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._chain import Chain
from ._errors import SignalError, warn
from ._files import Signal, read
from ._forks import no_fork
from ._generator import require_rate
from ._outputs import NewArray, plane_type
from ._pipeline import Pipeline, pipeline_for
from ._places import as_array, choose_place, place_of
from ._recordings import Recordings, lengths_of


class Batch(NamedTuple):
    planes: Any
    #: One for each plane, or None if no labels were asked for.
    labels: Any


def label_column(signal: Signal) -> str:
    if len(signal.labels) != 1:
        raise ValueError(
            f'labels="column" needs one column of labels, and {signal.name} has '
            f"{len(signal.labels)}; pf.read takes label_columns"
        )
    return signal.labels[0]


LABEL_RULES: dict[str, Callable[[Signal], str]] = {
    "folder": lambda signal: signal.file.parent.name,
    "column": label_column,
}


def number_labels(labels: Any, signals: Any, count: int) -> tuple[NDArray[Any], list[str] | None]:
    """A label for each signal, and the classes that they stand for if they were texts."""
    if isinstance(labels, str):
        if labels not in LABEL_RULES:
            raise ValueError(f"labels is {labels!r}; allowed: folder, column, a function or a list")
        labels = LABEL_RULES[labels]
    if callable(labels):
        if not all(isinstance(signal, Signal) for signal in signals):
            raise TypeError("these signals are not from files, so give a list of labels")
        labels = [labels(signal) for signal in signals]
    array = as_array(labels)
    library, gpu = place_of(array)
    if gpu is not None:
        raise ValueError("the labels must be on the host")
    values = library.to_numpy(array)
    if values.shape[:1] != (count,):
        raise ValueError(f"there are {count} signals, but the labels have the shape {values.shape}")
    if values.dtype.kind in "biuf":
        return values, None
    classes, numbers = np.unique(values.astype(str), return_inverse=True)
    return numbers.reshape(values.shape).astype(np.int64), classes.tolist()


class batches:
    """Batches of planes and labels. Each pass over them is an epoch."""

    #: The number of the next epoch, which decides its order. Set it to resume a run.
    epoch: int
    #: The texts that the labels 0, 1, 2... stand for, unless the labels were numbers.
    classes: list[str] | None
    #: Of one plane.
    shape: tuple[int, ...]

    def __init__(
        self,
        signals: Any,
        chain: Chain,
        size: int,
        *,
        labels: Any = None,
        shuffle: bool = False,
        seed: int = 0,
        shard: tuple[int, int] = (0, 1),
        drop_last: bool = False,
        ahead: int = 2,
        sample_rate: float | None = None,
        dtype: Any = None,
        like: Any = None,
        device: Any = None,
        pcm: bool = False,
        pipeline: Pipeline | None = None,
    ) -> None:
        """Cuts the planes of files or arrays into batches, which are made while the model runs.

        Args:
            signals: A path, a list of paths, what `read` gives, or arrays on the host.
            chain: Its planes must all have one shape. Each window counts as a plane of its own.
            size: The planes in a batch.
            labels: One for each signal. For files it may also be "folder" for the name of each
                file's folder, "column" for its label column, or a function of a `Signal`. Texts
                become the numbers of their `classes`.
            shuffle: Give each epoch an order of its own, which depends only on it and on `seed`.
            shard: (rank, ranks) for distributed training. All ranks get equally many planes, so up
                to ranks - 1 planes come twice in an epoch, or are left out under `drop_last`.
            drop_last: Leave out a last batch that is not full.
            ahead: How many batches are made before they are asked for.

        The other keywords are those of a chain's call.
        """
        if size < 1 or ahead < 1 or seed < 0 or not 0 <= shard[0] < shard[1]:
            raise ValueError(
                "size and ahead are at least 1, seed is at least 0, and shard is (rank, ranks) "
                "with a rank from 0 to ranks - 1"
            )
        listed = signals if isinstance(signals, list | tuple) else [signals]
        if listed and all(isinstance(each, str | os.PathLike) for each in listed):
            signals = read(*listed)
        self._recordings = recordings = Recordings(signals, pcm)
        if recordings.place.gpu is not None:
            raise ValueError("these signals are on a GPU already; call the chain on parts of them")
        self._size, self._shuffle, self._seed, self._shard = size, shuffle, seed, shard
        self._drop_last, self._ahead = drop_last, ahead
        self._dtype = plane_type(dtype)
        self._place = choose_place(recordings.place, like, device)
        self._pipeline = pipeline_for(pipeline, self._place.gpu)
        self._side_stream = self._place.library.side_stream(self._place.gpu)
        self.epoch = 0
        count = sum(math.prod(shape[:-1]) for shape in recordings.shapes)
        self._prepare(
            chain._generator.at(sample_rate).for_samples(recordings.is_complex).chain, count
        )
        self._labels, self.classes = None, None
        if labels is not None:
            self._labels, self.classes = number_labels(labels, signals, count)

    def _prepare(self, chain: _core.Chain, count: int) -> None:
        if count == 0:
            raise ValueError("there are no signals")
        rates = self._recordings.each_rate()
        if not rates or None in rates:
            require_rate(chain)
        self._binding = self._recordings.on_host()
        self._preparation = _core.Preparation(chain, lengths_of(self._recordings.shapes), rates)
        self._chain = self._preparation.chain()
        origins, lengths = self._preparation.signals()
        self._origins = np.array(origins, np.int64)
        shapes = sorted({tuple(self._chain.shape(length)) for length in set(lengths)})
        if not shapes:
            raise ValueError("no signal is long enough to give a plane")
        if len(shapes) > 1:
            raise ValueError(
                f"planes of {shapes[0]} and of {shapes[-1]} do not go into one batch; add "
                "FixLength, Window or Resize to the chain"
            )
        self.shape = shapes[0]
        warn(self._preparation.warnings())
        if short := count - len(set(origins)):
            warn([(f"{short} of {count} signals are too short to give a plane", None)])

    def _planes_of_shard(self) -> int:
        ranks = self._shard[1]
        return (len(self._origins) + (0 if self._drop_last else ranks - 1)) // ranks

    def __len__(self) -> int:
        return (self._planes_of_shard() + (0 if self._drop_last else self._size - 1)) // self._size

    def __iter__(self) -> Iterator[Batch]:
        order = np.arange(len(self._origins))
        if self._shuffle:
            np.random.default_rng([self._seed, self.epoch]).shuffle(order)
        self.epoch += 1
        rank, ranks = self._shard
        return self._made_ahead(np.resize(order, self._planes_of_shard() * ranks)[rank::ranks])

    def _made_ahead(self, order: NDArray[Any]) -> Iterator[Batch]:
        from concurrent.futures import Future, ThreadPoolExecutor

        process = os.getpid()
        maker = ThreadPoolExecutor(1, "planeflow")
        pending: deque[Future[tuple[Batch, list[tuple[str, int | None]]]]] = deque()
        try:
            for number in range(len(self)):
                if os.getpid() != process:
                    raise RuntimeError("an epoch does not survive a fork; start one in the child")
                for later in range(number + len(pending), min(number + self._ahead + 1, len(self))):
                    chosen = order[later * self._size : (later + 1) * self._size]
                    pending.append(maker.submit(self._make, chosen))
                batch, warnings = pending.popleft().result()
                warn(warnings)
                for array in batch:
                    if array is not None:
                        self._place.library.take_over(array)
                yield batch
        finally:
            if os.getpid() == process:
                maker.shutdown(wait=False, cancel_futures=True)

    def _make(self, chosen: NDArray[Any]) -> tuple[Batch, list[tuple[str, int | None]]]:
        library, gpu = place = self._place
        shape, origins = (len(chosen), *self.shape), self._origins[chosen]
        signals = self._preparation.select(self._binding, chosen.tolist())
        with library.on(gpu), library.ahead_on(self._side_stream):
            stream = place.stream()
            labels = (
                None if self._labels is None else library.from_numpy(self._labels[origins], gpu)
            )
            output = NewArray(shape, self._dtype, place, stream, self._pipeline)
            planes = _core.Binding.planes(output.address, self._dtype, math.prod(shape))
            try:
                with no_fork:
                    _, found = self._pipeline._native().generate(
                        self._chain, signals, planes, stream, True
                    )
            except SignalError as error:
                origin, files = int(origins[error.signal]), self._recordings.files
                where = f"{files[origin].file}: " if files else ""
                raise SignalError(origin, where + error.problem) from None
            warnings = [(text, at if at is None else int(origins[at])) for text, at in found]
            return Batch(output.finish(), labels), warnings
