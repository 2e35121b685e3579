"""A call from GPU arrays to a GPU array of the same library, which only enqueues its kernels."""

import math

from . import _core
from ._libraries import Array
from ._plans import Planned
from ._recordings import Recordings
from ._report import remember

#: Beyond these, a pipeline's job makes the planes in tiles, and so needs far less memory.
MOST_SCRATCH_BYTES = 2 << 30
MOST_VALUES_IN_A_ROW_OR_PLANE = 1 << 28
SAMPLE_BYTES = {"int16": 2, "float32": 4, "float64": 8, "complex64": 8, "complex128": 16}


class Enqueuer:
    """A plan for one type of samples and one of planes."""

    def __init__(self, found: Planned, samples: str, planes: str) -> None:
        self._made_for = (found, samples, planes)
        self._plan = _core.StreamPlan(found.plan, samples, planes)
        lengths = [shape[-1] for shape in found.request.entries]
        largest = max(*lengths, *map(math.prod, found.plane_shapes))
        self.wants_tiles = (
            largest > MOST_VALUES_IN_A_ROW_OR_PLANE
            or self._plan.scratch_bytes() > MOST_SCRATCH_BYTES
        )

    def is_for(self, found: Planned, samples: str, planes: str) -> bool:
        own = self._made_for
        return own[0] is found and own[1:] == (samples, planes)

    def __call__(self, recordings: Recordings, planes: int) -> None:
        """Fills the planes at this address. The GPU is current."""
        library, gpu = recordings.place
        parts = [recordings._converted(array) for array in recordings.arrays]
        is_one_each = max(map(len, recordings.shapes)) == 1
        if len(parts) > 1 and (not is_one_each or self._made_for[0].request.channels):
            parts = [library.xp.concatenate([part.reshape(-1) for part in parts])]
        # The library may hand it out again on return, but only for later work of this stream.
        scratch: list[Array] = []

        def allocate(size: int) -> int:
            scratch.append(library.empty((size,), "uint8", gpu))
            return library.address(scratch[-1])

        signals = list(map(library.address, parts))
        sample_bytes = SAMPLE_BYTES[recordings.dtype]
        self._plan.enqueue(library.any_stream(gpu), signals, sample_bytes, planes, allocate)
        remember(None)
