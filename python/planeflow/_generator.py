"""Runs a chain on arrays."""

import itertools
import math
import weakref
from typing import Any

from . import _core
from ._enqueue import Enqueuer, enqueuer_for, parts_to_enqueue
from ._errors import SignalError, warn
from ._forks import no_fork
from ._libraries import TORCH, Array, Shape
from ._outputs import GivenArray, NewArray, in_elements, is_bfloat16, plane_type
from ._pipeline import Pipeline, default_pool, pipeline_for
from ._places import Place, choose_place, leading_place, place_of
from ._plans import Planned, planned, request_for
from ._rates import given_rates
from ._recordings import Recordings, parts_of
from ._report import remember

# A job that has ended this soon need not look out for Ctrl-C the next time.
QUICK_SECONDS = 0.01


def stacked(shapes: list[Shape], has_windows: bool) -> Shape:
    """The shape of one array for the planes of a list. All windows share the first axis."""
    if not shapes:
        raise ValueError("an empty list cannot be stacked")
    if has_windows and all(shape[1:] == shapes[0][1:] for shape in shapes):
        return (sum(shape[0] for shape in shapes), *shapes[0][1:])
    if shapes.count(shapes[0]) < len(shapes):
        other = next(shape for shape in shapes if shape != shapes[0])
        raise ValueError(f"planes of {shapes[0]} and of {other} do not go into one array")
    return (len(shapes), *shapes[0])


def output_place(origin: Place, out: Array, dtype: Any, like: Any, device: Any) -> Place:
    if out is None:
        return choose_place(origin, like, device)
    if not (dtype is None and like is None and device is None):
        raise TypeError("out has its own type and device, so dtype, like and device do not apply")
    return place_of(out)


def element_type(dtype: Any, found: Planned, place: Place) -> tuple[str, bool]:
    """The type in which the planes are made, and whether PyTorch then rounds them to bfloat16."""
    if not is_bfloat16(dtype):
        return plane_type(dtype, found.is_complex), False
    if place.library is not TORCH:
        raise TypeError('planes of bfloat16 are tensors of PyTorch; give like="torch"')
    return "float32", True


class Generator:
    """A chain, with what its earlier calls have shown. That only spares later ones some time."""

    def __init__(self, chain: _core.Chain) -> None:
        self.chain = chain
        self._planned: tuple[list[Shape], bool, Planned] | None = None
        self._by_rate: dict[float, Generator] = {}
        self._for_complex: Generator | None = None
        self._quick: tuple[weakref.ref[Pipeline], int, int] | None = None
        self._enqueuer: tuple[Planned, str, str, Enqueuer] | None = None
        #: For `_plain_tensors.py`.
        self.prepared_calls: dict[tuple[Any, ...], Any] = {}

    def at(self, rate: float | None) -> "Generator":
        if rate is None:
            return self
        found = self._by_rate.get(rate)
        if found is None:
            if len(self._by_rate) >= 8:
                self._by_rate.clear()
            found = self._by_rate[rate] = Generator(self.chain.with_sample_rate(rate))
        return found

    def for_samples(self, is_complex: bool) -> "Generator":
        if not is_complex:
            return self
        if self._for_complex is None:
            self._for_complex = Generator(self.chain.for_complex())
        return self._for_complex

    def for_call(
        self, signals: Any, axis: int | None, sample_rate: Any, pcm: bool | None
    ) -> tuple["Generator", Recordings]:
        """The generator for the signals' rate and kind, and the signals as it takes them."""
        parts, is_list = parts_of(signals, axis)
        given = given_rates(sample_rate)
        if isinstance(given, list) and not (is_list and len(given) == len(parts)):
            raise ValueError(
                f"sample_rate has {len(given)} rates, which needs a list of as many signals, and "
                + (f"this has {len(parts)}" if is_list else "this is one array; give list(array)")
            )
        if isinstance(given, list) and len(set(given)) == 1:
            given = given[0]
        generator, rates = (self, given) if isinstance(given, list) else (self.at(given), None)
        recordings = Recordings(parts, is_list, generator.chain, axis, rates, pcm)
        return generator.for_samples(recordings.is_complex), recordings

    def plan(self, recordings: Recordings, stack_channels: bool | None, events: Any) -> Planned:
        request = request_for(recordings, self.chain, stack_channels, events)
        known = self._planned
        key = (recordings.shapes, recordings.is_list)
        if known is None or known[:2] != key or known[2].request != request:
            known = self._planned = (*key, planned(recordings, self.chain, request))
        warn(known[2].warnings)
        return known[2]

    def _run(
        self,
        plan: _core.Plan,
        signals: _core.Binding,
        planes: _core.Binding,
        pipeline: Pipeline,
        stream: int,
        time_follows_size: bool,
    ) -> list[tuple[str, int | None]]:
        total, longest = signals.extent()
        known = self._quick if time_follows_size else None
        is_quick = bool(
            known and known[0]() is pipeline and total <= known[1] and longest <= known[2]
        )
        with no_fork:
            report, warnings = pipeline._native().generate(
                plan, signals, planes, stream, is_quick, None
            )
        if report.wall_seconds > QUICK_SECONDS:
            self._quick = None
        elif time_follows_size and not is_quick:
            self._quick = (weakref.ref(pipeline), total, longest)
        remember(report)
        return warnings

    def _fill(
        self,
        planes: _core.Binding,
        recordings: Recordings,
        found: Planned,
        pipeline: Pipeline,
        stream: int,
    ) -> None:
        plan, request = found.plan, found.request
        signals = (
            recordings.on_host() if recordings.place.gpu is None else recordings.on_gpu(stream)
        )
        time_follows_size = not (request.rates or request.events or recordings.are_files)
        try:
            warnings = self._run(plan, signals, planes, pipeline, stream, time_follows_size)
        except SignalError as error:
            raise recordings.error_at(plan.signal_of(error.signal), error.problem) from None
        warn((text, at if at is None else plan.signal_of(at)) for text, at in warnings)

    def _enqueuer_for(self, recordings: Recordings, found: Planned, dtype: str) -> Enqueuer | None:
        """None if the planes are better made in tiles."""
        known = self._enqueuer
        if known is None or known[0] is not found or known[1:3] != (recordings.dtype, dtype):
            made = enqueuer_for(recordings, found, dtype)
            known = self._enqueuer = (found, recordings.dtype, dtype, made)
        enqueues = not known[3].wants_tiles or recordings.place.library.is_capturing()
        return known[3] if enqueues else None

    def packed(
        self,
        recordings: Recordings,
        found: Planned,
        out: Array,
        shape: Shape,
        dtype: str,
        place: Place,
        pipeline: Pipeline | None,
    ) -> Array:
        """All planes one after another, in `out` or in a new array."""
        size = math.prod(shape)

        def output_for(stream: int | None) -> NewArray | GivenArray:
            if out is not None:
                return GivenArray(out, stream, recordings.arrays)
            return NewArray(
                shape, dtype, place, stream, pipeline.pool if pipeline else default_pool()
            )

        has_stream = place.gpu is not None and place.library.has_streams
        if has_stream and place == recordings.place and pipeline is None:
            with place.library.on(place.gpu):
                if size == 0:
                    return output_for(None).finish()
                if enqueue := self._enqueuer_for(recordings, found, dtype):
                    output = output_for(None)
                    enqueue(place, parts_to_enqueue(recordings, found), output.address)
                    return output.finish()

        leader = leading_place(recordings.place, place)
        with leader.library.on(leader.gpu), place.library.on(place.gpu):
            stream = leader.stream()
            pipeline = pipeline_for(pipeline, leader.gpu)
            output = output_for(stream)
            if size > 0:
                planes = _core.Binding.planes(output.address, dtype, size)
                self._fill(planes, recordings, found, pipeline, stream)
            return output.finish()

    def __call__(
        self,
        recordings: Recordings,
        found: Planned,
        out: Array,
        dtype: Any,
        like: Any,
        device: Any,
        stack: bool,
        pipeline: Pipeline | None,
    ) -> Any:
        place = output_place(recordings.place, out, dtype, like, device)
        dtype, rounds = element_type(dtype if out is None else out.dtype, found, place)
        shapes = (
            [in_elements(shape, dtype) for shape in found.shapes]
            if found.is_complex
            else found.shapes
        )
        gives_list = recordings.is_list and not stack and out is None
        sizes = list(map(math.prod, shapes)) if gives_list else []
        if gives_list:
            shape: Shape = (sum(sizes),)
        else:
            has_windows = self.chain.has(_core.Effect.makes_windows)
            shape = stacked(shapes, has_windows) if recordings.is_list else shapes[0]
        if out is not None and tuple(out.shape) != shape:
            raise ValueError(f"the planes have the shape {shape}, but out has {tuple(out.shape)}")

        result = self.packed(
            recordings, found, None if rounds else out, shape, dtype, place, pipeline
        )
        if rounds:
            result = result.bfloat16() if out is None else out.copy_(result)
        if not gives_list:
            return result
        ends = zip(itertools.accumulate(sizes), sizes, shapes, strict=True)
        return [result[end - size : end].reshape(own) for end, size, own in ends]
