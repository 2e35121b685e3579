"""A list of plain tensors on a GPU. The usual checks of each would take longer than the kernels."""

from collections.abc import Sequence
from typing import Any

from . import _core
from ._libraries import TORCH, Array, library_of
from ._recordings import Recordings
from ._time_axis import check_list


def are_clips(parts: Sequence[Any]) -> bool:
    """Whether these are packed signals of float32 on one GPU, and differ only in length."""
    if len(parts) < 2 or library_of(parts[0]) is not TORCH or not parts[0].is_cuda:
        return False
    torch = TORCH.xp
    if set(map(type, parts)) != {torch.Tensor} or torch.autograd.forward_ad._current_level >= 0:
        return False
    kinds = {(x.dtype, x.get_device(), x.stride(), x.requires_grad, x.is_neg()) for x in parts}
    return kinds == {(torch.float32, parts[0].get_device(), (1,), False, False)}


class Clips(Recordings):
    """The first is checked for all."""

    def __init__(self, parts: Sequence[Any], chain: _core.Chain, pcm: bool | None) -> None:
        super().__init__(parts[:1], True, chain, pcm=pcm)
        self.parts = self.arrays = list(parts)
        self.shapes = [(part.numel(),) for part in parts]
        self.rates = self.rates * len(parts)
        check_list(self.shapes, None)

    def _converted(self, array: Array) -> Array:
        return array
