"""A call from GPU arrays to a GPU array of the same library, which only enqueues its kernels."""

import math
from collections.abc import Sequence

from . import _core
from ._libraries import Array
from ._places import Place
from ._plans import Planned
from ._recordings import Recordings
from ._report import remember

#: Beyond these, a pipeline's job makes the planes in tiles, and so needs far less memory.
MOST_SCRATCH_BYTES = 2 << 30
MOST_VALUES_IN_A_ROW_OR_PLANE = 1 << 28


class Enqueuer:
    """A plan for one type of samples and one of planes."""

    def __init__(self, plan: _core.Plan, samples: str, planes: str, largest: int) -> None:
        """No signal and no plane has more values than `largest`."""
        self._plan = _core.StreamPlan(plan, samples, planes)
        self.wants_tiles = (
            largest > MOST_VALUES_IN_A_ROW_OR_PLANE
            or self._plan.scratch_bytes() > MOST_SCRATCH_BYTES
        )

    def __call__(self, place: Place, parts: Sequence[Array], planes: int) -> None:
        """Fills the planes at this address, from one packed array or one for each signal.

        The GPU is current.
        """
        library, gpu = place
        # The library may hand it out again on return, but only for later work of this stream.
        scratch: list[Array] = []

        def allocate(size: int) -> int:
            scratch.append(library.empty((size,), "uint8", gpu))
            return library.address(scratch[-1])

        signals = list(map(library.address, parts))
        self._plan.enqueue(library.any_stream(gpu), signals, planes, allocate)
        remember(None)


def enqueuer_for(recordings: Recordings, found: Planned, dtype: str) -> Enqueuer:
    lengths = [shape[-1] for shape in recordings.shapes]
    largest = max(*lengths, *map(math.prod, found.plane_shapes))
    return Enqueuer(found.plan, recordings.dtype, dtype, largest)


def parts_to_enqueue(recordings: Recordings, found: Planned) -> list[Array]:
    parts = [recordings._converted(array) for array in recordings.arrays]
    is_one_each = max(map(len, recordings.shapes)) == 1
    if len(parts) == 1 or (is_one_each and not found.request.channels):
        return parts
    return [recordings.place.library.xp.concatenate([part.reshape(-1) for part in parts])]
