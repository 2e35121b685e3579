"""Batches of planes and labels for a training loop, made ahead on threads of their own."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from . import _core
from ._chain import Chain
from ._epochs import Schedule
from ._errors import warn
from ._examples import Examples, keeps_channels
from ._feeder import Batch, Feeder, Warnings
from ._files import read
from ._generator import element_type
from ._inputs import is_path
from ._links import FixLength, Window
from ._outputs import in_elements
from ._pipeline import Pipeline, pipeline_for
from ._places import choose_place
from ._plans import planned, request_for
from ._prefetch import prefetched
from ._recordings import as_list_if_column

__all__ = ["Batch", "batches"]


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


def for_crops(chain: Chain, crop: int | str, pads_planes: bool) -> Chain:
    """Zeros fill a signal that is shorter than the crop, unless something else gives it a width."""
    wrong = f'crop is {crop!r}; allowed: a number of samples from 1, or a time such as "2.5s"'
    if isinstance(crop, bool) or not isinstance(crop, int | np.integer | str):
        raise TypeError(wrong)
    try:
        filled = FixLength(crop)
    except ValueError:
        raise ValueError(wrong) from None
    has_width = pads_planes or any(isinstance(link, FixLength | Window) for link in chain.links)
    return chain if has_width else filled | chain


@dataclasses.dataclass
class Position:
    epoch: int
    batch: int


class batches:
    """Batches of planes and labels. Each pass over them is an epoch."""

    #: The number of the next epoch, which decides its order and its crops. Set it to resume a run.
    epoch: int
    #: What the labels 0, 1, 2... stand for. None if numbers were given, and come as they were.
    classes: list[str] | None
    #: Of one example. Under `pad`, of the widest.
    shape: tuple[int, ...]

    def __init__(
        self,
        signals: Any,
        chain: Chain,
        size: int,
        *,
        labels: Any = None,
        classes: Sequence[str | float] | None = None,
        pad: bool | int = False,
        bucket: bool = False,
        crop: int | str | None = None,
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
            chain: Its planes must all have one shape, unless `pad` is set. Each window is an
                example of its own.
            size: The examples in a batch.
            labels: One for each signal, recording, event or window. For files it may also be
                "folder" for the name of each file's folder, "column" or "column:NAME" for a
                column of its labels, "event" or "event:COLUMN" for each event's label, or a
                function of a `Signal`. Strings become their positions in `classes`.
            classes: The default is the sorted labels of these signals. Give a validation set the
                `classes` of the training set, so that both number them alike.
            pad: Columns of zeros fill each plane up to the batch's widest. With a number, they
                fill it up to a multiple of so many columns.
            bucket: Put examples of like lengths into one batch.
            crop: Take so many samples, or a time such as "5s", of each signal: a random part in
                each epoch. Only that part is read. Without `pad`, zeros fill a shorter signal.
            shuffle: Give each epoch an order of its own, which depends only on it and on `seed`.
            shard: (rank, ranks) for distributed training. All ranks get equally many planes, so up
                to ranks - 1 planes come twice in an epoch, or are left out under `drop_last`.
            drop_last: Leave out a last batch that is not full.
            ahead: How many batches are made before they are asked for, up to 4 of them at once.
            stack_channels: Whether an example keeps its channels. By default it does for an array
                of (examples, channels, time), unless there is a label for each channel.

        The other keywords are those of a chain's call.
        """
        if size < 1 or ahead < 1 or seed < 0 or not 0 <= shard[0] < shard[1]:
            raise ValueError(
                "size and ahead are at least 1, seed is at least 0, and shard is (rank, ranks) "
                "with a rank from 0 to ranks - 1"
            )
        if not isinstance(pad, int | np.integer) or pad < 0:
            raise ValueError(f"pad is {pad!r}; allowed: True, or a number of columns")
        if crop is not None:
            chain = for_crops(chain, crop, bool(pad))
        self._crop = None if crop is None else str(crop)
        signals, axis = read_if_paths(signals, axis)
        generator, recordings = chain._generator.for_call(signals, axis, sample_rate, pcm)
        if recordings.place.gpu is not None:
            raise ValueError("these signals are on a GPU already; call the chain on parts of them")
        place = choose_place(recordings.place, like, device)
        pipeline = pipeline_for(pipeline, place.gpu)
        if stack_channels is None:
            stack_channels = keeps_channels(recordings, labels)
        request = request_for(recordings, generator.chain, stack_channels, events)
        found = planned(recordings, generator.chain, request, self._crop)
        warn(found.warnings)
        examples = Examples(recordings, found, int(pad))
        dtype, rounds = element_type(dtype, found, place)
        self.shape = in_elements(examples.shape, dtype)
        self.epoch = 0
        values, self.classes = examples.labels(labels, classes)
        self._rank, self._ahead, self._lengths = shard[0], ahead, examples.lengths
        self._schedule = Schedule(
            len(examples),
            int(size),
            bool(shuffle),
            bool(bucket),
            int(seed),
            int(shard[1]),
            bool(drop_last),
        )
        self._latest_starts = None if crop is None else examples.latest_crop_starts()
        held = min(ahead + 2, len(self) + 1) * (2 if pad else 1) * min(size, len(examples))
        self._feeder = Feeder(recordings, examples, values, dtype, rounds, place, pipeline, held)
        #: The latest epoch to begin, and how many of its batches the loop has got.
        self._position = Position(-1, len(self))
        #: Where a loaded state goes on.
        self._resumed: Position | None = None

    def __len__(self) -> int:
        return self._schedule.batches

    def __iter__(self) -> Iterator[Batch]:
        self._position = self._next_start()
        self.epoch, self._resumed = self.epoch + 1, None
        return self._made_ahead(self._position)

    def _next_start(self) -> Position:
        resumed = self._resumed
        return resumed if resumed and resumed.epoch == self.epoch else Position(self.epoch, 0)

    def _settings(self) -> dict[str, Any]:
        return dataclasses.asdict(self._schedule) | {"crop": self._crop}

    def state_dict(self) -> dict[str, Any]:
        """Plain values that say which batch the loop gets next. They are alike on all ranks."""
        position = self._position
        is_under_way = position.epoch + 1 == self.epoch and position.batch < len(self)
        if self._resumed or not is_under_way:
            position = self._next_start()
        return dataclasses.asdict(position) | self._settings()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Sets `epoch`. The next pass gives the rest of that epoch, as if it had never stopped."""
        position = Position(int(state["epoch"]), int(state["batch"]))
        for name, value in self._settings().items():
            if position.batch != 0 and state[name] != value:
                raise ValueError(
                    f"the state has {name} = {state[name]!r}, and that is now {value!r}, "
                    "so the epoch's batches would differ; set .epoch to start an epoch afresh"
                )
        if position.epoch < 0 or not 0 <= position.batch < max(len(self), 1):
            raise ValueError(f"there is no batch {position.batch} in epoch {position.epoch}")
        self.epoch, self._resumed = position.epoch, position

    def _made_ahead(self, position: Position) -> Iterator[Batch]:
        schedule, feeder, latest = self._schedule, self._feeder, self._latest_starts
        order = schedule.order(position.epoch, self._rank, self._lengths)
        starts = None if latest is None else schedule.crop_starts(position.epoch, latest)

        def make(number: int, cancellation: _core.Cancellation) -> tuple[Batch, Warnings]:
            first = number * schedule.size
            return feeder.make(order[first : first + schedule.size], starts, cancellation)

        rest = range(position.batch, len(self))
        with closing(prefetched(make, rest, self._ahead, feeder.on_thread)) as made:
            for batch, warnings in made:
                if warnings:
                    warn(warnings)
                feeder.hand_over(batch)
                position.batch += 1
                yield batch
