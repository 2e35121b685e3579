"""Runs a chain on arrays."""

import itertools
import math
import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import SignalError, warn
from ._forks import no_fork
from ._libraries import Array, Shape
from ._outputs import GivenArray, NewArray, new_on_host, plane_type
from ._pipeline import Pipeline, pipeline_for
from ._places import Place, choose_place, leading_place, place_of
from ._rates import given_rates
from ._recordings import Recordings, lengths_of, parts_of
from ._report import remember

# A job that has ended this soon need not look out for Ctrl-C the next time.
QUICK_SECONDS = 0.01
MOST_REMEMBERED = 1024


def require_rate(chain: _core.Chain) -> None:
    if chain.needs_sample_rate():
        raise ValueError("this chain needs the signals' sample rate; give sample_rate=")


def stacked(shapes: list[Shape], has_windows: bool) -> Shape:
    """The shape of one array for the planes of a list. All windows share the first axis."""
    if not shapes:
        raise ValueError("an empty list cannot be stacked")
    if has_windows and all(shape[1:] == shapes[0][1:] for shape in shapes):
        return (sum(shape[0] for shape in shapes), *shapes[0][1:])
    for shape in shapes:
        if shape != shapes[0]:
            raise ValueError(f"planes of {shapes[0]} and of {shape} do not go into one array")
    return (len(shapes), *shapes[0])


def output_place(
    origin: Place, out: Array, dtype: Any, like: Any, device: Any
) -> tuple[Place, str]:
    if out is None:
        return choose_place(origin, like, device), plane_type(dtype)
    if not (dtype is None and like is None and device is None):
        raise TypeError("out has its own type and device, so dtype, like and device do not apply")
    place = place_of(out)
    return place, plane_type(out.dtype)


def changes_nothing(chain: _core.Chain, length: int) -> bool:
    """Whether a signal reaches the transform as it is, so that it can be used where it lies."""
    try:
        return all(cut == (1, 0, length) for cut in chain.cuts(length))
    except ValueError:
        return False


def origin_of(plane: int, preparation: _core.Preparation | None) -> int:
    """The signal that a plane comes from, which may be one of many windows."""
    return plane if preparation is None else preparation.signals()[0][plane]


class Prepared(NamedTuple):
    shapes: list[Shape]
    rates: list[float | None]
    #: None if it would change nothing.
    preparation: _core.Preparation | None
    rest: _core.Chain


class Route(NamedTuple):
    """What holds for each packed array of float32 that has the shape `given`, with this `axis`."""

    given: Shape
    axis: int | None
    lengths: _core.Lengths
    preparation: _core.Preparation | None
    rest: _core.Chain
    shape: Shape
    warnings: list[tuple[str, None]]


class Generator:
    """A chain, with what its earlier calls have shown. That only spares later ones some time."""

    def __init__(self, chain: _core.Chain) -> None:
        self.chain = chain
        names = {name for name, _ in chain.links()}
        self._has_windows = "window" in names
        self._prepares = not names.isdisjoint(("resample", "length", "window"))
        self._prepared: Prepared | None = None
        self._route: Route | None = None
        self._by_rate: dict[float, Generator] = {}
        self._for_complex: Generator | None = None
        self._by_length: dict[int, tuple[Shape | None, list[str]]] = {}
        self._quick: tuple[weakref.ref[Pipeline], int, int] | None = None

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

    def planes_of(self, length: int) -> tuple[Shape | None, list[str]]:
        """The shape of a signal's planes, unless it gives none, and the warnings."""
        found = self._by_length.get(length)
        if found is None:
            require_rate(self.chain)
            count = self.chain.count(length)
            shape = (
                (count,) * self._has_windows + tuple(self.chain.shape(length)) if count else None
            )
            if len(self._by_length) >= MOST_REMEMBERED:
                self._by_length.clear()
            found = self._by_length[length] = (shape, self.chain.warnings(length))
        return found

    def shapes(self, recordings: Recordings) -> list[Shape]:
        """Of the planes of each part."""
        shapes: list[Shape | None] = []
        warnings: dict[str, int | None] = {}
        for part, (given, rate) in enumerate(zip(recordings.shapes, recordings.rates, strict=True)):
            try:
                shape, texts = self.at(rate).planes_of(given[-1])
            except ValueError as error:
                if not (recordings.is_list or recordings.are_files):
                    raise
                raise recordings.error_at(recordings.first_signal(part), str(error)) from None
            shapes.append(shape)
            for text in texts:
                warnings.setdefault(text, part if recordings.is_list else None)
        some = next(filter(None, shapes), None)
        if shapes and some is None:
            raise ValueError("no signal is long enough to give a plane")
        warn(warnings.items())
        empty = (0, *(some or ())[1:])
        pairs = zip(recordings.shapes, shapes, strict=True)
        return [given[:-1] + (shape or empty) for given, shape in pairs]

    def prepared(
        self, shapes: list[Shape], rates: list[float | None]
    ) -> tuple[_core.Preparation | None, _core.Chain]:
        """Making one builds the transform's tables again, which takes as long as a small job."""
        if not (rates or self._prepares):
            return None, self.chain
        found = self._prepared
        if found is None or (found.shapes, found.rates) != (shapes, rates):
            preparation = _core.Preparation(self.chain, lengths_of(shapes), rates)
            is_idle = not rates and all(changes_nothing(self.chain, each[-1]) for each in shapes)
            found = Prepared(shapes, rates, None if is_idle else preparation, preparation.chain())
            self._prepared = found
        return found.preparation, found.rest

    def bind(
        self, recordings: Recordings, rates: list[float | None], stream: int
    ) -> tuple[_core.Chain, _core.Binding]:
        """The signals after the steps that cut or resample them, and the links that are left."""
        preparation, chain = self.prepared(recordings.shapes, rates)
        if recordings.place.gpu is not None:
            return chain, recordings.on_gpu(self.chain, stream)
        signals = recordings.on_host()
        return chain, signals if preparation is None else preparation.select(signals, None)

    def run(
        self,
        chain: _core.Chain,
        signals: _core.Binding,
        planes: _core.Binding,
        pipeline: Pipeline,
        stream: int,
        time_follows_size: bool,
    ) -> None:
        total, longest = signals.extent()
        known = self._quick if time_follows_size else None
        is_quick = bool(
            known and known[0]() is pipeline and total <= known[1] and longest <= known[2]
        )
        with no_fork:
            report, warnings = pipeline._native().generate(
                chain, signals, planes, stream, is_quick, None
            )
        if report.wall_seconds > QUICK_SECONDS:
            self._quick = None
        elif time_follows_size and not is_quick:
            self._quick = (weakref.ref(pipeline), total, longest)
        remember(report)
        if warnings:
            warn(warnings)

    def from_packed(
        self, samples: NDArray[np.float32], axis: int | None, pipeline: Pipeline
    ) -> NDArray[np.float32]:
        """`__call__` for the commonest call, which so takes a fraction of the time in Python."""
        route = self._route
        if route is None or route.given != samples.shape or route.axis != axis:
            route = self._route = self._route_for(samples, axis)
        elif route.warnings:
            warn(route.warnings)
        signals = _core.Binding.input(_core.address(samples), "float32", route.lengths)
        if route.preparation is not None:
            signals = route.preparation.select(signals, None)
        result = new_on_host(route.shape, "float32", pipeline.pool)
        planes = _core.Binding.planes(_core.address(result), "float32", result.size)
        try:
            self.run(route.rest, signals, planes, pipeline, 0, True)
        except SignalError as error:
            origin = origin_of(error.signal, route.preparation)
            raise SignalError(origin, error.problem) from None
        return result

    def _route_for(self, samples: NDArray[np.float32], axis: int | None) -> Route:
        given = samples.shape
        (shape,) = self.shapes(Recordings([samples], False, self.chain, axis))
        warnings = [(text, None) for text in self.planes_of(given[-1])[1]]
        return Route(given, axis, lengths_of([given]), *self.prepared([given], []), shape, warnings)

    def _fill(
        self, planes: _core.Binding, recordings: Recordings, pipeline: Pipeline, stream: int
    ) -> None:
        rates = recordings.each_rate()
        chain, signals = self.bind(recordings, rates, stream)
        try:
            self.run(chain, signals, planes, pipeline, stream, not (rates or recordings.are_files))
        except SignalError as error:
            origin = origin_of(error.signal, self.prepared(recordings.shapes, rates)[0])
            raise recordings.error_at(origin, error.problem) from None

    def __call__(
        self,
        recordings: Recordings,
        out: Array,
        dtype: Any,
        like: Any,
        device: Any,
        stack: bool,
        pipeline: Pipeline | None,
    ) -> Any:
        place, dtype = output_place(recordings.place, out, dtype, like, device)
        shapes = self.shapes(recordings)
        sizes = [math.prod(shape) for shape in shapes]
        gives_list = recordings.is_list and not stack and out is None
        if gives_list:
            shape: Shape = (sum(sizes),)
        else:
            shape = stacked(shapes, self._has_windows) if recordings.is_list else shapes[0]
        if out is not None and tuple(out.shape) != shape:
            raise ValueError(f"the planes have the shape {shape}, but out has {tuple(out.shape)}")

        leader = leading_place(recordings.place, place)
        with leader.library.on(leader.gpu), place.library.on(place.gpu):
            stream = leader.stream()
            pipeline = pipeline_for(pipeline, leader.gpu)
            output: NewArray | GivenArray
            if out is None:
                output = NewArray(shape, dtype, place, stream, pipeline.pool)
            else:
                output = GivenArray(out, stream, recordings.arrays)
            if any(sizes):
                planes = _core.Binding.planes(output.address, dtype, sum(sizes))
                self._fill(planes, recordings, pipeline, stream)
            result = output.finish()
        if not gives_list:
            return result
        ends = zip(itertools.accumulate(sizes), sizes, shapes, strict=True)
        return [result[end - size : end].reshape(own) for end, size, own in ends]
