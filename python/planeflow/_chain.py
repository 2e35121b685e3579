"""Chains, and the base of the transforms and steps."""

import numbers
import operator
import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._dask import is_dask, lazy_planes, stand_in
from ._files import Signal
from ._generator import Generator, stacked
from ._padded_call import padded_planes
from ._pipeline import Pipeline
from ._plain_tensors import padded_clips, prepared_call
from ._rates import MixedRates, call_for_each_rate
from ._recordings import as_list_if_column
from ._spelling import with_keywords
from ._timeline import is_timeline, timeline_planes
from ._xarray import Labelled, numbered_axis, wants_xarray

if TYPE_CHECKING:
    from .torch import ChainModule


class Axis(NamedTuple):
    """Where the rows, or the columns, of a plane lie."""

    #: Such as "time", "frequency" or "scale".
    name: str
    #: Such as "s", "samples" or "Hz". Empty for a plain number.
    unit: str
    positions: NDArray[np.float64]


class Axes(NamedTuple):
    rows: Axis
    columns: Axis


def geometric(first: float, last: float, count: int) -> list[float]:
    """`count` numbers in geometric steps, the very ones of "FIRST:LAST:COUNT" in a recipe."""
    return _core.geometric(first, last, checked_count("count", count))


def checked_count(name: str, count: int) -> int:
    if count < 0:
        raise ValueError(f"{name} is {count}, and cannot be negative")
    return count


def text_of(name: str, value: object) -> str | None:
    """A parameter's value as a recipe or a flag would give it, for C++ to check."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, numbers.Integral):
        return str(value)
    listed = np.asarray(value)
    if listed.dtype.kind not in "iuf" or listed.ndim > 1:
        raise TypeError(f"{name} cannot be {value!r:.80}")
    return ",".join(map(repr, listed.reshape(-1).tolist()))


def texts_of(values: dict[str, Any]) -> dict[str, str | None]:
    return {key: text_of(key, value) for key, value in values.items()}


def make(
    links: Iterable[tuple[str, dict[str, Any]]],
    sample_rate: float | None,
    drops_unused: bool = False,
) -> _core.Chain:
    texts = [(name, texts_of(values)) for name, values in links]
    return _core.Chain.make(texts, sample_rate, drops_unused)


def restore(
    links: list[tuple[str, dict[str, Any]]],
    sample_rate: float | None,
    takes_pcm: bool | None = None,
) -> "Chain":
    """Pickles name this function. One without `takes_pcm` is read as recipe format 1 is."""
    native = make(links, sample_rate, drops_unused=takes_pcm is None)
    if takes_pcm is None and links:
        _, tables = native.recipe().split("\n", 1)
        native = make(_core.Chain.from_recipe(f"format_version = 1\n{tables}").links(), sample_rate)
    return Chain._of(native.with_pcm(True) if takes_pcm else native)


def are_together(chain: "Chain", signals: Any, stack_channels: bool | None) -> bool:
    """Whether a signal's result depends on its neighbours in the list."""
    return bool(
        stack_channels
        or chain._native.has(_core.Effect.mixes_channels)
        or any(isinstance(each, Signal) and each._signals._stacks_channels for each in signals)
    )


class Chain:
    """Steps, at most one transform, and steps: `Standardize() | Cwt() | Decibels()`.

    Call it on signals to get their planes, or without a transform to get signals. It never changes,
    any number of threads may use it, and it can be pickled.
    """

    def __init__(self, *links: "Chain") -> None:
        native = _core.Chain.make([], None) if not links else links[0]._native
        for link in links[1:]:
            native = native.join(link._native)
        self._hold(native)

    def _hold(self, native: _core.Chain) -> None:
        self._generator = Generator(native)
        # PyTorch's compiler can read these, and cannot call into C++.
        self._recipe, self._sample_rate = native.recipe(), native.sample_rate()

    @staticmethod
    def _of(native: _core.Chain) -> "Chain":
        links = native.links()
        chain: Chain = object.__new__(Link._by_name[links[0][0]] if len(links) == 1 else Chain)
        chain._hold(native)
        return chain

    @property
    def _native(self) -> _core.Chain:
        return self._generator.chain

    def __call__(
        self,
        signals: Any,
        *,
        axis: int | str | None = None,
        sample_rate: float | Sequence[float] | None = None,
        dtype: Any = None,
        out: Any = None,
        like: Any = None,
        device: Any = None,
        stack: bool = False,
        pad: bool | int = False,
        stack_channels: bool | None = None,
        events: Any = None,
        pcm: bool | None = None,
        pipeline: Pipeline | None = None,
    ) -> Any:
        """Makes the planes of signals.

        Args:
            signals: An array of NumPy, PyTorch, CuPy or JAX; a list of those; or what `read` gives.
                A Dask array gives a Dask array, and nothing is computed yet.
            axis: The axis of time, in each array. The default is the last, but an array whose
                shape or labels speak against that is refused. Under `like="xarray"` it may be the
                name of a dimension.
            sample_rate: The signals' rate in Hz, unless the chain or their file states it. For a
                list of signals it may be a list.
            dtype: float32, which is the default, float16, uint8, or for PyTorch bfloat16. Complex
                results are complex64 by default, and else have a last axis for their two parts.
            out: An array of the result's shape, to fill and to return.
            like: The result's library, as "numpy", "torch", "cupy" or "jax", or an array whose
                library and device it takes. The default is the signals' own. "xarray" gives a
                `DataArray` with coordinates, and heeds those of a `DataArray` that comes in.
            device: The result's device: "cpu", "cuda" or "cuda:N".
            stack: Give one array for a list of signals, and not a list.
            pad: Give `(planes, lengths)`: one array in which zeros follow each signal's own
                columns, and how many those are. A number rounds the columns up to a multiple.
            stack_channels: Put the axis of windows before that of the channels, which is the one
                before time.
            events: Where the `Window` starts, each a sample's number or a time such as "2.5s".
                For a list of signals it may be a list of such lists.
            pcm: Whether integers are PCM, whose full scale stands for -1 to 1, or stand for their
                values. The default is `takes_pcm`.
            pipeline: Runs the job, in place of the default one. Without it, a call on GPU arrays
                of PyTorch or CuPy only enqueues its kernels on their current stream.

        Returns:
            An array with the signals' other axes, an axis of windows if the chain has a `Window`,
            and then those of `shape`.
        """
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_compiling():
            from .torch import call_in_graph, call_outside_graph

            own = {
                "axis": axis,
                "sample_rate": sample_rate,
                "dtype": dtype,
                "stack_channels": stack_channels,
                "pcm": pcm,
            }
            others = {
                "out": out,
                "like": like,
                "device": device,
                "events": events,
                "pipeline": pipeline,
            }
            if not pad and all(other is None for other in others.values()):
                if (planes := call_in_graph(self, signals, **own)) is not None:
                    return planes
            if torch.compiler.is_dynamo_compiling():
                return call_outside_graph(self, signals, stack=stack, pad=pad, **own, **others)
        elif torch is not None and axis is out is like is device is events is pipeline is None:
            if not pad:
                planes = prepared_call(
                    self._generator, signals, sample_rate, dtype, stack_channels, pcm
                )
            elif stack_channels is pcm is None:
                planes = padded_clips(self._generator, signals, sample_rate, dtype, pad)
            else:
                planes = None
            if planes is not None:
                return planes
        given = signals = as_list_if_column(signals)
        if is_timeline(signals):
            return timeline_planes(
                self._native,
                signals,
                sample_rate=sample_rate,
                dtype=dtype,
                like=like,
                device=device,
                stack=stack,
                pcm=pcm,
                pipeline=pipeline,
                axis=axis,
                out=out,
                pad=pad or None,
                events=events,
                stack_channels=stack_channels,
            )
        labelled = None
        if pad and (out is not None or (like is not None and wants_xarray(like))):
            raise TypeError('pad gives two new arrays, so out and like="xarray" do not apply')
        multiple = checked_count("pad", operator.index(pad))
        if like is not None and wants_xarray(like):
            if out is not None or str(device) not in ("None", "cpu"):
                raise TypeError(
                    "a DataArray is new and on the host, so out and device do not apply"
                )
            labelled = Labelled(signals, axis, sample_rate, self._native)
            signals, axis, sample_rate = labelled.signals, labelled.axis, labelled.sample_rate
        axis = numbered_axis(axis)
        is_lazy = not pad and is_dask(signals) and bool(labelled or (like is device is out is None))
        try:
            generator, recordings = self._generator.for_call(
                stand_in(signals) if is_lazy else signals, axis, sample_rate, pcm
            )
        except MixedRates as error:
            if (
                stack
                or pad
                or out is not None
                or events is not None
                or are_together(self, signals, stack_channels)
            ):
                raise ValueError(*error.args) from None
            rates = error.rates
        else:
            found = generator.plan(recordings, stack_channels, events)
            if pad:
                return padded_planes(
                    generator, recordings, found, multiple, dtype, like, device, pipeline
                )
            if is_lazy:
                on_block = partial(
                    self,
                    axis=-1,
                    sample_rate=sample_rate,
                    dtype=dtype,
                    stack_channels=stack_channels,
                    events=events,
                    pcm=pcm,
                    pipeline=pipeline,
                )
                planes = lazy_planes(signals, axis, found, dtype, on_block)
            elif labelled is None:
                return generator(recordings, found, out, dtype, like, device, stack, pipeline)
            else:
                if stack and recordings.is_list:
                    stacked(found.shapes, self._native.has(_core.Effect.makes_windows))
                planes = generator(recordings, found, None, dtype, "numpy", None, False, pipeline)
            return labelled.result(planes, recordings, found, stack) if labelled else planes
        call = partial(
            self, axis=axis, dtype=dtype, like=like, device=device, pcm=pcm, pipeline=pipeline
        )
        return call_for_each_rate(call, given, rates)

    def torch(
        self,
        *,
        sample_rate: float | None = None,
        dtype: Any = None,
        axis: int | None = None,
        stack_channels: bool = False,
        pcm: bool | None = None,
    ) -> "ChainModule":
        """The chain as a `torch.nn.Module`, from one tensor to its planes.

        It can be compiled, captured in a CUDA graph, exported and pickled. It has no gradient. The
        keywords are those of a call.
        """
        from .torch import ChainModule

        chain = self if sample_rate is None else self.with_sample_rate(sample_rate)
        return ChainModule(chain, dtype, axis, stack_channels, pcm)

    def __or__(self, other: "Chain") -> "Chain":
        return Chain(self, other) if isinstance(other, Chain) else NotImplemented

    def __eq__(self, other: object) -> bool:
        return self._native.equals(other._native) if isinstance(other, Chain) else NotImplemented

    def __hash__(self) -> int:
        return hash((*(name for name, _ in self._native.links()), self.sample_rate))

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self._native.links(), self.sample_rate, self.takes_pcm)

    def __repr__(self) -> str:
        text = " | ".join(link._describe() for link in self.links) or "Chain()"
        calls = ".with_pcm()" * self.takes_pcm
        if self.sample_rate is not None:
            calls += f".with_sample_rate({self.sample_rate!r})"
        return f"({text}){calls}" if calls else text

    @property
    def links(self) -> "tuple[Link, ...]":
        """Each transform and step, without a sample rate. Each keeps `takes_pcm`."""
        chains = (restore([link], None, self.takes_pcm) for link in self._native.links())
        return tuple(chain for chain in chains if isinstance(chain, Link))

    @property
    def sample_rate(self) -> float | None:
        """Of the input signals, in Hz, if it has been stated."""
        return self._sample_rate

    @property
    def needs_sample_rate(self) -> bool:
        """Whether a link cannot work until it is stated."""
        return self._native.needs_sample_rate()

    def with_sample_rate(self, hz: float) -> "Chain":
        """The chain for signals of this rate. Raises ValueError if it has another one."""
        return Chain._of(self._native.with_sample_rate(hz))

    @property
    def takes_pcm(self) -> bool:
        """Whether integers are PCM, with a full scale of -1 to 1. It is so for presets."""
        return self._native.takes_pcm()

    def with_pcm(self, takes_pcm: bool = True) -> "Chain":
        """The chain that takes integers as PCM, or as their values."""
        return Chain._of(self._native.with_pcm(takes_pcm))

    def count(self, length: int) -> int:
        """How many planes a signal of this length gives: 1, unless a step cuts it into windows."""
        return self._native.count(checked_count("length", length))

    def shape(self, length: int, *, is_complex: bool = False) -> tuple[int, ...]:
        """Of each of them: rows, columns, and 3 for colours; or samples, without a transform."""
        native = self._generator.for_samples(is_complex).chain
        shape = tuple(native.shape(checked_count("length", length)))
        return shape[:-1] if native.gives_complex(length) else shape

    def axes(
        self, length: int, *, is_complex: bool = False, center_frequency: float | None = None
    ) -> Axes:
        """The position of each row and column, in Hz and seconds where there is a rate.

        With a signal's `center_frequency`, frequencies in Hz are absolute.
        """
        native = self._generator.for_samples(is_complex).chain
        both = native.axes(checked_count("length", length), center_frequency or 0)
        return Axes(*(Axis(name, unit, np.array(positions)) for name, unit, positions in both))

    def warnings(self, length: int) -> list[str]:
        """What a user should know about the planes of signals of this length."""
        return list(map(with_keywords, self._native.warnings(checked_count("length", length))))

    def recipe(self) -> str:
        """The chain as TOML, which gives the same planes from the command line and from C++."""
        return self._recipe

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the recipe. An earlier file is replaced in one step."""
        self._native.save(path)

    @staticmethod
    def from_recipe(text: str) -> "Chain":
        """The chain that a recipe's text describes."""
        return Chain._of(_core.Chain.from_recipe(text))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Chain":
        """Reads a recipe."""
        os.stat(path)
        return Chain._of(_core.Chain.load(path))


class Link(Chain):
    """A transform or a step, which is a chain of one."""

    _by_name: ClassVar[dict[str, type["Link"]]] = {}
    _name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is not None:
            cls._name = name
            Link._by_name[name] = cls

    def _set(self, values: dict[str, Any], sample_rate: float | None = None) -> None:
        self._hold(make([(self._name, values)], sample_rate))

    @classmethod
    def _preset(cls, name: str, overrides: dict[str, Any]) -> Chain:
        return Chain._of(_core.Chain.preset(cls._name, name, texts_of(overrides)))

    @property
    def parameters(self) -> dict[str, Any]:
        """The value of each, by its keyword."""
        return self._native.links()[0][1]

    def _describe(self) -> str:
        import inspect

        defaults = inspect.signature(Link._by_name[self._name]).parameters
        words = [
            f"{key}=[{value[0]!r}, ..., {value[-1]!r}]"
            if isinstance(value, list) and len(value) > 8
            else f"{key}={value!r}"
            for key, value in self.parameters.items()
            if (tuple(value) if isinstance(value, list) else value) != defaults[key].default
        ]
        return f"{type(self).__name__}({', '.join(words)})"
