"""What the planes of a call are, and how they lie in its result."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core
from ._errors import SignalError
from ._events import given_windows
from ._files import EventWindow, Signal
from ._libraries import Shape
from ._recordings import Recordings, are_single_signals, lengths_of

NO_RATE = "this chain needs the signals' sample rate; give sample_rate="
TOO_SHORT = "no signal is long enough to give a plane"


class Request(NamedTuple):
    """All that a plan depends on, beside its chain."""

    #: Of the samples that give each entry of the result. The last axis is time.
    entries: list[Shape]
    rates: list[float | None]
    #: Of each recording. Empty unless they matter.
    channels: list[int]
    stacks_channels: bool
    #: For each entry.
    events: list[list[EventWindow]] | None


class Planned(NamedTuple):
    request: Request
    plan: _core.Plan
    #: Of each entry of the result, and of one of its planes, in real numbers.
    shapes: list[Shape]
    plane_shapes: list[Shape]
    is_complex: bool
    warnings: list[tuple[str, int | None]]


def recording_of(part: Any) -> tuple[int, int] | None:
    if not isinstance(part, Signal):
        return None
    return id(part._signals), part._signals._first_channels[part._number]


def recordings_among(parts: Recordings) -> list[range]:
    """Single signals in a list are channels of one recording, unless their files say otherwise."""
    keys = [
        recording_of(part) if len(shape) == 1 else number
        for number, (part, shape) in enumerate(zip(parts.parts, parts.shapes, strict=True))
    ]
    counts = [len(list(run)) for _, run in itertools.groupby(keys)]
    ends = itertools.accumulate(counts)
    return [range(end - count, end) for end, count in zip(ends, counts, strict=True)]


def reads_stack_channels(parts: Recordings, asked: bool | None) -> bool:
    """Files say so when they are read, since their events depend on it."""
    stated = {signal._signals._stacks_channels for signal in parts.signals}
    if len(stated | ({asked} - {None})) > 1:
        raise ValueError("for files, give stack_channels to pf.read, and alike for all of a call")
    return bool(asked) or True in stated


def events_of_files(
    firsts: Sequence[Any], chain: _core.Chain, stacks: bool
) -> list[list[EventWindow]]:
    """For entries with these first parts."""
    if not all(isinstance(part, Signal) and part._signals._has_events for part in firsts):
        raise ValueError("some of these signals were read with events, and some without")
    return [
        part._signals._windows(chain).get(
            part._signals._first_channels[part._number] if stacks else part._number, []
        )
        for part in firsts
    ]


def request_for(
    parts: Recordings, chain: _core.Chain, stack_channels: bool | None, events: Any
) -> Request:
    stacks = reads_stack_channels(parts, stack_channels)
    entries, firsts, channels = parts.shapes, parts.parts, []
    if stacks or chain.has(_core.Effect.mixes_channels):
        runs = recordings_among(parts)
        together = [
            shape if len(shape := entries[run[0]]) > 1 else (len(run), *shape) for run in runs
        ]
        channels = [shape[-2] for shape in together for _ in range(math.prod(shape[:-2]))]
        if stacks:
            entries, firsts = together, [firsts[run[0]] for run in runs]
    has_events = any(signal._signals._has_events for signal in parts.signals)
    windows = events_of_files(firsts, chain, stacks) if has_events else None
    if events is not None:
        if windows is not None:
            raise TypeError("these signals were read with events, so the call cannot have any")
        windows = given_windows(events, len(entries), parts.is_list)
    return Request(entries, parts.each_rate(), channels, stacks, windows)


def listed_events(request: Request) -> list[tuple[int, float, bool]] | None:
    if request.events is None:
        return None
    listed, first = [], 0
    for shape, windows in zip(request.entries, request.events, strict=True):
        end = first + math.prod(shape[:-1])
        for signal in range(first, end, max(shape[-2], 1) if request.stacks_channels else 1):
            listed += [(signal, start, in_seconds) for start, in_seconds, _ in windows]
        first = end
    return listed


def native_plan(
    parts: Recordings, chain: _core.Chain, request: Request, crop: str | None = None
) -> _core.Plan:
    _, rates, channels, stacks, _ = request
    if chain.needs_sample_rate() and (not rates or None in rates):
        raise ValueError(NO_RATE)
    try:
        return _core.Plan.make(
            chain, lengths_of(parts.shapes), rates, channels, stacks, listed_events(request), crop
        )
    except SignalError as error:
        if not (parts.is_list or parts.are_files):
            raise ValueError(error.problem) from None
        raise parts.error_at(error.signal, error.problem) from None


def entry_shape(samples: Shape, stacks_channels: bool, windows: Shape, plane: Shape) -> Shape:
    leading = len(samples) - 1 - stacks_channels
    return samples[:leading] + windows + samples[leading:-1] + plane


def planned(
    parts: Recordings, chain: _core.Chain, request: Request, crop: str | None = None
) -> Planned:
    plan = native_plan(parts, chain, request, crop)
    entries = request.entries
    are_single = are_single_signals(entries)
    signals = [1] * len(entries) if are_single else [math.prod(shape[:-1]) for shape in entries]
    groups = plan.by_group(signals)
    some = next((group for group in groups if group[0]), None)
    if some is None and groups:
        length = entries[0][-1]
        if any(signals) and request.events is None:
            raise ValueError(TOO_SHORT)
        some = (0, chain.shape(length), chain.gives_complex(length))
    _, usual, is_complex = some or (0, [], False)
    plane_shapes = [tuple(shape if count else usual) for count, shape, _ in groups]

    has_windows = chain.has(_core.Effect.makes_windows)
    if not are_single:
        shapes = []
        for entry, own, group, shape in zip(entries, signals, groups, plane_shapes, strict=True):
            windows = (group[0] // own if own else chain.count(entry[-1]),) * has_windows
            shapes.append(entry_shape(entry, request.stacks_channels, windows, shape))
    elif has_windows:
        shapes = [(group[0], *shape) for group, shape in zip(groups, plane_shapes, strict=True)]
    else:
        shapes = plane_shapes

    warnings: dict[str, int | None] = {}
    for text, signal in plan.warnings():
        warnings.setdefault(text, signal if parts.is_list else None)
    return Planned(request, plan, shapes, plane_shapes, is_complex, list(warnings.items()))
