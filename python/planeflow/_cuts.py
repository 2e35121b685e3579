"""`FixLength` and `Window` with an array's own library, and so on its own device."""

import numpy as np

from . import _core
from ._libraries import Array
from ._places import Place


def pads_with_mean(chain: _core.Chain) -> bool:
    """Whether `Standardize` follows, and is to see no step where the padding starts."""
    return any(values.get("center_first") for _, values in chain.links())


def with_mean_as_padding(parts: Array, is_sample: Array) -> Array:
    """It also shifts each part to start at 0, so that a constant stays exactly constant."""
    shifted = (parts - parts[..., :1]) * is_sample
    means = shifted.sum(-1) / is_sample.sum(-1)
    return shifted + means[..., None] * (1 - is_sample)


def cut(array: Array, chain: _core.Chain, place: Place) -> Array:
    library, gpu = place
    for count, step, length in chain.cuts(array.shape[-1]):
        samples = array.shape[-1]
        missing = (count - 1) * step + length - samples
        if missing > 0:
            zeros = library.zeros((*array.shape[:-1], missing), library.dtype_of(array), gpu)
            array = library.xp.concatenate([array, zeros], axis=-1)
        if count == 1 and (missing <= 0 or not pads_with_mean(chain)):
            array = array[..., :length]
            continue
        starts = library.from_numpy(np.arange(count) * step, gpu)
        positions = starts[:, None] + library.from_numpy(np.arange(length), gpu)
        array = array[..., positions]
        if missing > 0 and pads_with_mean(chain):
            is_sample = library.packed(positions < samples, "float32")
            array = with_mean_as_padding(array, is_sample)
    return array
