"""The planes of a plan as the examples of a data set."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._epochs import Numbers
from ._errors import warn
from ._files import EventWindow
from ._inputs import is_path
from ._labels import given_labels, labels_and_classes
from ._libraries import Shape
from ._padding import padded_shape
from ._plans import Planned
from ._recordings import Recordings


def keeps_channels(parts: Recordings, labels: Any) -> bool | None:
    """The default for arrays. Labels that fit the recordings, or the signals, decide it."""
    if parts.are_files or not parts.shapes or any(len(shape) < 2 for shape in parts.shapes):
        return None
    has_examples = all(len(shape) > 2 for shape in parts.shapes)
    if isinstance(labels, str) or not hasattr(labels, "__len__"):
        return has_examples
    if not (has_examples or parts.is_list):
        return False
    if len(labels) == sum(math.prod(shape[:-2]) for shape in parts.shapes):
        return has_examples or any(shape[-2] > 1 for shape in parts.shapes)
    return has_examples and len(labels) != sum(math.prod(shape[:-1]) for shape in parts.shapes)


def position_of_signals(parts: Recordings) -> Numbers:
    if parts.is_list:
        counts = [math.prod(shape[:-1]) for shape in parts.shapes]
        return np.repeat(np.arange(len(counts)), counts)
    leading = parts.shapes[0][:-1]
    return np.arange(math.prod(leading)) // math.prod(leading[1:])


def event_label(window: EventWindow, rule: str) -> str:
    names = list(window.labels)
    if not names:
        raise ValueError(f"labels={rule!r} needs pf.read(..., events=) with a column of labels")
    _, _, column = rule.partition(":")
    if not column and (len(names) == 1 or names == ["annotation", "duration"]):
        column = names[0]
    if column not in names:
        choices = ", ".join(repr(f"event:{name}") for name in names)
        raise ValueError(f"labels is {rule!r}; allowed for these events: {choices}")
    return window.labels[column]


class Examples:
    """An example is a plane, or under `stack_channels` one for each channel of a recording."""

    def __init__(self, parts: Recordings, found: Planned, pad: int) -> None:
        """A batch's columns are a multiple of `pad`. If that is 0, all planes must be alike."""
        self._parts, self._request, self._plan, self._pad = parts, found.request, found.plan, pad
        entries, _, channels, stacks, _ = found.request
        signals = sum(math.prod(shape[:-1]) for shape in entries)
        if signals == 0:
            raise ValueError("there are no signals")
        origins = np.array(found.plan.signal_of_each(), np.int64)
        if len(origins) == 0:
            raise ValueError("there are no events")
        counts = sorted(set(channels)) if stacks else [1]
        shapes = sorted(set(found.plane_shapes))
        if len(counts) > 1:
            raise ValueError(
                f"examples of {counts[0]} and of {counts[-1]} channels do not go into one batch; "
                "pick some with pf.read(..., channels=)"
            )
        if len(shapes) > 1 and not pad:
            raise ValueError(
                f"planes of {shapes[0]} and of {shapes[-1]} do not go into one batch; give "
                "pad=True, or add FixLength, Window or Resize to the chain"
            )
        self._channels = counts[0]
        axis = int(found.plan.plane_chain().has_transform())
        widest = padded_shape(shapes, axis)
        #: The axes of an example before and after its columns.
        self._before, self._after = (self._channels,) * stacks + widest[:axis], widest[axis + 1 :]
        #: Of the widest example, in real numbers.
        self.shape = (*self._before, self._padded(widest[axis]), *self._after)
        firsts = origins[:: self._channels]
        of_entries = [shape[axis] for shape in found.plane_shapes]
        self._columns = np.repeat(of_entries, [math.prod(shape[:-1]) for shape in entries])[firsts]
        #: The columns of each example that are not padding.
        self.lengths = _core.unpadded_columns(found.plan)[:: self._channels]
        #: The number of signals, or of stacked recordings, and that of each example among them.
        self._sources = signals // self._channels
        self.source_of = firsts // self._channels
        #: Where each example's first signal is in the list, or along the array's first axis.
        self.index = position_of_signals(parts)[firsts]
        short = self._sources - len(np.unique(self.source_of))
        if short and found.request.events is None:
            what = "recordings" if stacks else "signals"
            warn([(f"{short} of {self._sources} {what} are too short to give a plane", None)])

    def __len__(self) -> int:
        return len(self.source_of)

    def _padded(self, columns: int) -> int:
        return -(-columns // self._pad) * self._pad if self._pad else columns

    def latest_crop_starts(self) -> Numbers:
        """For each source."""
        latest = np.zeros(self._sources, np.int64)
        latest[self.source_of] = _core.cropped_off(self._plan)[:: self._channels]
        return latest

    def plan_of(self, chosen: Numbers, crop_starts: Numbers | None) -> _core.Plan:
        if self._channels > 1:
            chosen = (chosen[:, None] * self._channels + np.arange(self._channels)).reshape(-1)
        starts = [] if crop_starts is None else crop_starts.repeat(self._channels).tolist()
        return self._plan.only(chosen.tolist(), starts)

    def layout_of(self, chosen: Numbers) -> tuple[Shape, int, int]:
        """A batch's shape and columns, and how many real numbers its planes have before padding."""
        each = self._columns[chosen].tolist()
        columns = self._padded(max(each))
        values = sum(each) * math.prod(self._before + self._after)
        return (len(each), *self._before, columns, *self._after), columns, values

    def _events(self) -> tuple[list[EventWindow], NDArray[np.int64]]:
        """All events, and the number of each example's. An array's signals share theirs."""
        windows: list[EventWindow] = []
        numbers = []
        for shape, own in zip(self._request.entries, self._request.events or (), strict=False):
            sources = math.prod(shape[:-1]) // self._channels
            numbers += list(range(len(windows), len(windows) + len(own))) * sources
            windows += own
        return windows, np.array(numbers, np.int64)

    def labels(self, labels: Any, classes: Any) -> tuple[NDArray[Any] | None, list[str] | None]:
        """One for each example, and the classes if they number some."""
        windows, event_of = self._events()
        firsts = (
            self._parts.parts[:: self._channels] if self._parts.are_files else self._parts.parts
        )
        choices = [("recordings" if self._request.stacks_channels else "signals", self._sources)]
        owners = [self.source_of]
        if isinstance(labels, str) and labels.partition(":")[0] == "event":
            none = [EventWindow(0, False, {})]
            labels = [event_label(window, labels) for window in windows or none]
            choices, owners = [], []
        elif is_path(labels) or callable(labels):
            labels, windows = given_labels(labels, firsts), []
        if windows:
            choices.insert(0, ("events", len(windows)))
            owners.insert(0, event_of)
        if len(self) != self._sources:
            choices.append(("windows", len(self)))
            owners.append(np.arange(len(self)))
        values, names = labels_and_classes(labels, classes, firsts, choices)
        if values is None:
            return None, None
        return values[owners[[count for _, count in choices].index(len(values))]], names
