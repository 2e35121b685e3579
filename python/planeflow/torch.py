"""Chains as modules of PyTorch. Importing this registers the operator `planeflow::planes`."""

from functools import cached_property, lru_cache
from typing import Any

import torch

from . import _core
from ._chain import Chain
from ._growth import Growth, growth_of, valid_lengths
from ._libraries import NO_GRADIENT, Shape
from ._outputs import PLANE_TYPES, in_elements, is_bfloat16, plane_type
from ._plain_tensors import prepared_call
from ._plans import NO_RATE, TOO_SHORT, entry_shape

__all__ = ["ChainModule"]
TYPE_NAMES = (*PLANE_TYPES, "bfloat16", "complex64")

# A recipe names the chain, so that an exported program needs no object of this process.
library = torch.library.Library("planeflow", "DEF")
library.define(
    "planes(Tensor signals, str recipe, float? sample_rate, ScalarType? dtype, int? axis, "
    "bool stack_channels, bool? pcm) -> Tensor",
    tags=[torch.Tag.pt2_compliant_tag],
)


@lru_cache(maxsize=256)
def chain_of(recipe: str, sample_rate: float | None) -> Chain:
    chain = Chain.from_recipe(recipe)
    return chain if sample_rate is None else chain.with_sample_rate(sample_rate)


def make_planes(
    signals: torch.Tensor,
    recipe: str,
    sample_rate: float | None,
    dtype: torch.dtype | None,
    axis: int | None,
    stack_channels: bool,
    pcm: bool | None,
) -> Any:
    generator = chain_of(recipe, sample_rate)._generator
    if axis is None:
        planes = prepared_call(generator, signals, None, dtype, stack_channels, pcm)
        if planes is not None:
            return planes
    generator, recordings = generator.for_call(signals, axis, None, pcm)
    found = generator.plan(recordings, stack_channels, None)
    return generator(recordings, found, None, dtype, None, None, False, None)


class Sizes:
    """The number of a signal's planes and then the axes of one, for lengths that may be symbols."""

    def __init__(self, chain: _core.Chain) -> None:
        if chain.needs_sample_rate():
            raise ValueError(NO_RATE)
        self.chain = chain

    def _exact(self, length: int) -> Shape:
        if (count := self.chain.count(length)) == 0:
            raise ValueError(TOO_SHORT)
        return (count, *self.chain.shape(length))

    def _is_valid(self, length: int) -> bool:
        try:
            self._exact(length)
        except ValueError:
            return False
        return True

    @cached_property
    def _lengths(self) -> range:
        return valid_lengths(self._is_valid)

    @cached_property
    def _growths(self) -> list[Growth] | None:
        axes = range(len(self._exact(self._lengths[0])) if self._lengths else 0)
        found = [
            growth_of(lambda length: self._exact(length)[axis], self._lengths)  # noqa: B023
            for axis in axes
        ]
        return None if not found or None in found else list(filter(None, found))

    def at(self, length: Any) -> tuple[Shape, bool]:
        """Also whether the planes are complex."""
        if isinstance(length, int) or self._growths is None:
            # This ties the compiled code to the one length.
            return self._exact(int(length)), self.chain.gives_complex(int(length))
        sizes = []
        for times, plus, over, least in self._growths:
            size = (times * length + plus) // over if times else plus
            sizes.append(torch.sym_max(size, least) if least else size)
        return tuple(sizes), self.chain.gives_complex(self._lengths[0])


@lru_cache(maxsize=256)
def sizes_of(recipe: str, sample_rate: float | None, is_complex: bool) -> Sizes:
    return Sizes(chain_of(recipe, sample_rate)._generator.for_samples(is_complex).chain)


def describe_planes(
    signals: torch.Tensor,
    recipe: str,
    sample_rate: float | None,
    dtype: torch.dtype | None,
    axis: int | None,
    stack_channels: bool,
    pcm: bool | None,
) -> torch.Tensor:
    """The result's shape and type, for tensors without values."""
    entry = tuple(signals.movedim(-1 if axis is None else axis, -1).shape)
    sizes = sizes_of(recipe, sample_rate, signals.is_complex())
    (count, *plane), is_complex = sizes.at(entry[-1])
    name = "bfloat16" if is_bfloat16(dtype) else plane_type(dtype, is_complex)
    if stack_channels and len(entry) == 1:
        entry = (1, *entry)
    windows = (count,) * sizes.chain.has(_core.Effect.makes_windows)
    shape = entry_shape(entry, stack_channels, windows, tuple(plane))
    return signals.new_empty(in_elements(shape, name), dtype=getattr(torch, name))


# After a break in its graph, the compiler would else try to compile the kernel.
library.impl("planes", torch.compiler.disable(make_planes), "CompositeExplicitAutograd")
torch.library.register_fake("planeflow::planes", describe_planes, lib=library)
operator = torch.ops.planeflow.planes.default


def call_operator(signals: torch.Tensor, *arguments: Any) -> torch.Tensor:
    # The compiler does not run the operator, which would refuse it too.
    if signals.requires_grad and torch.is_grad_enabled():
        raise ValueError(NO_GRADIENT)
    planes: torch.Tensor = operator(signals, *arguments)
    return planes


def torch_type(dtype: Any) -> Any:
    """Takes what a chain's call takes."""
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    return getattr(torch, dtype if dtype in TYPE_NAMES else plane_type(dtype, True))


def call_in_graph(
    chain: Chain,
    signals: Any,
    axis: Any,
    sample_rate: Any,
    dtype: Any,
    stack_channels: Any,
    pcm: Any,
) -> torch.Tensor | None:
    """A chain's call while PyTorch compiles it. None if the operator cannot stand for it."""
    rate = chain._sample_rate
    if isinstance(sample_rate, (int, float)) and rate in (None, sample_rate):
        rate = float(sample_rate)
    elif sample_rate is not None:
        return None
    if not isinstance(signals, torch.Tensor) or isinstance(axis, str):
        return None
    options = (torch_type(dtype), axis, bool(stack_channels), pcm)
    return call_operator(signals, chain._recipe, rate, *options)


#: Breaks the compiler's graph.
call_outside_graph = torch.compiler.disable(Chain.__call__)


class ChainModule(torch.nn.Module):  # type: ignore[misc]
    """What `Chain.torch` gives. It has no parameters or buffers, and follows its input."""

    def __init__(
        self, chain: Chain, dtype: Any, axis: int | None, stack_channels: bool, pcm: bool | None
    ) -> None:
        super().__init__()
        if chain.needs_sample_rate:
            raise ValueError(NO_RATE)
        self.recipe, self.sample_rate = chain.recipe(), chain.sample_rate
        self.dtype = torch_type(dtype)
        if not is_bfloat16(self.dtype):
            plane_type(self.dtype, True)
        self.axis, self.stack_channels, self.pcm = axis, stack_channels, pcm

    @property
    def chain(self) -> Chain:
        return chain_of(self.recipe, self.sample_rate)

    def forward(self, signals: torch.Tensor) -> torch.Tensor:
        if not isinstance(signals, torch.Tensor):
            raise TypeError(
                f"the module takes one tensor, and no {type(signals).__name__}; call its `chain` "
                "for anything else"
            )
        if self.axis is None and not torch.compiler.is_compiling():
            generator = self.chain._generator
            planes = prepared_call(
                generator, signals, None, self.dtype, self.stack_channels, self.pcm
            )
            if planes is not None:
                return planes
        options = (self.dtype, self.axis, self.stack_channels, self.pcm)
        return call_operator(signals, self.recipe, self.sample_rate, *options)

    def extra_repr(self) -> str:
        return repr(self.chain) + ("" if self.dtype is None else f", dtype={self.dtype}")
