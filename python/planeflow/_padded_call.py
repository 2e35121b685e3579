"""A chain's call under `pad`: signals of unequal lengths to one array."""

import math
from typing import Any, NamedTuple

from . import _core
from ._generator import Generator, element_type, stacked
from ._outputs import NewArray, in_elements
from ._padding import padded_shape
from ._pipeline import Pipeline, default_pool
from ._places import Place, address_of, choose_place
from ._plans import Planned
from ._recordings import Recordings


class Padded(NamedTuple):
    planes: Any
    #: For each plane, how many of its columns are not padding. They lie where the planes do.
    lengths: Any


def padded_planes(
    generator: Generator,
    recordings: Recordings,
    found: Planned,
    multiple: int,
    dtype: Any,
    like: Any,
    device: Any,
    pipeline: Pipeline | None,
) -> Padded:
    """The columns are rounded up to a `multiple`."""
    if not found.shapes:
        raise ValueError("an empty list cannot be padded")
    library, gpu = place = choose_place(recordings.place, like, device)
    dtype, rounds = element_type(dtype, found, place)
    time_axis = int(generator.chain.has_transform())
    plane = padded_shape(found.plane_shapes, time_axis)
    columns = -(-plane[time_axis] // multiple) * multiple
    plane = (*plane[:time_axis], columns, *plane[time_axis + 1 :])
    leading = [shape[: -len(plane)] + plane for shape in found.shapes]
    has_windows = generator.chain.has(_core.Effect.makes_windows)
    shape = stacked(leading, has_windows) if recordings.is_list else leading[0]
    counts = shape[: -len(plane)]

    size = sum(map(math.prod, found.shapes)) // (2 if dtype == "complex64" else 1)
    between = Place() if gpu is None else place
    packed = generator.packed(recordings, found, None, (size,), dtype, between, pipeline)
    pool = pipeline.pool if pipeline else default_pool()
    with library.on(gpu):
        stream = None if gpu is None else library.any_stream(gpu)
        only_enqueues = gpu is not None and library.has_streams
        order = None if only_enqueues else stream
        planes = NewArray(in_elements(shape, dtype), dtype, place, order, pool)
        if only_enqueues:
            lengths = library.empty(counts, "int64", gpu)
        else:
            lengths = library.from_numpy(_core.unpadded_columns(found.plan).reshape(counts), gpu)
        _core.pad(
            found.plan,
            dtype,
            address_of(packed, between, order),
            planes.address,
            columns,
            stream,
            lengths=library.address(lengths) if only_enqueues else 0,
            waits=not only_enqueues,
        )
    return Padded(planes.finish().bfloat16() if rounds else planes.finish(), lengths)
