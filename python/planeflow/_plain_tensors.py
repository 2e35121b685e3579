"""Short ways for the two calls that a training step makes on CUDA tensors.

The general way takes longer in Python than their kernels do. Each function gives None for whatever
needs it, and so for every error.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core
from ._enqueue import Enqueuer, enqueuer_for
from ._errors import SignalError, warn
from ._generator import Generator, element_type
from ._libraries import TORCH, Array, Shape
from ._outputs import in_elements, is_bfloat16, plane_type
from ._padded_call import Padded
from ._places import Place
from ._plans import planned, request_for
from ._time_axis import is_transposed

MOST_PREPARED_CALLS = 32


def is_eager() -> bool:
    """Whether no tracer, mode or transform of PyTorch's wants to see this call."""
    torch = TORCH.xp
    return not (
        torch._C._get_tracing_state()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )


def is_one_rate(sample_rate: Any) -> bool:
    return sample_rate is None or type(sample_rate) in (int, float)


class PreparedCall(NamedTuple):
    enqueue: Enqueuer
    place: Place
    shape: Shape
    dtype: str
    rounds_to_bfloat16: bool
    warnings: list[tuple[str, int | None]]


def prepare(
    generator: Generator, signals: Array, sample_rate: Any, dtype: Any, stacks: Any, pcm: Any
) -> PreparedCall | None:
    generator, recordings = generator.for_call(signals, None, sample_rate, pcm)
    if recordings.dtype != TORCH.dtype_of(signals):
        return None
    request = request_for(recordings, generator.chain, stacks, None)
    found = planned(recordings, generator.chain, request)
    dtype, rounds = element_type(dtype, found, recordings.place)
    shape = in_elements(found.shapes[0], dtype)
    if 0 in shape or (enqueue := enqueuer_for(recordings, found, dtype)).wants_tiles:
        return None
    return PreparedCall(enqueue, recordings.place, shape, dtype, rounds, found.warnings)


def prepared_call(
    generator: Generator, signals: Any, sample_rate: Any, dtype: Any, stacks: Any, pcm: Any
) -> Array | None:
    """The planes of one packed tensor. All that its shape and type decide is kept."""
    torch = TORCH.xp
    if type(signals) is not torch.Tensor or not (signals.is_cuda and is_one_rate(sample_rate)):
        return None
    if signals.requires_grad or not (is_eager() and TORCH.is_packed(signals)):
        return None
    gpu = signals.get_device()
    key = (signals.shape, signals.dtype, gpu, sample_rate, dtype, stacks, pcm)
    calls = generator.prepared_calls
    call: PreparedCall | None
    try:
        call = calls[key]
    except KeyError:
        if len(calls) >= MOST_PREPARED_CALLS:
            calls.clear()
        call = calls[key] = prepare(generator, signals, sample_rate, dtype, stacks, pcm)
    if call is None or torch._C._cuda_getDevice() != gpu:
        return None
    if call.warnings:
        warn(call.warnings)
    planes = TORCH.empty(call.shape, call.dtype, gpu)
    call.enqueue(call.place, (signals,), planes.data_ptr())
    return planes.bfloat16() if call.rounds_to_bfloat16 else planes


def gpu_of_clips(parts: Sequence[Any]) -> int | None:
    """The current GPU, if these are packed signals of float32 on it."""
    torch = TORCH.xp
    if set(map(type, parts)) != {torch.Tensor} or not (parts[0].is_cuda and is_eager()):
        return None
    gpu: int = torch._C._cuda_getDevice()
    kinds = {(x.dtype, x.get_device(), x.stride(), x.requires_grad) for x in parts}
    return gpu if kinds == {(torch.float32, gpu, (1,), False)} else None


def padded_clips(
    generator: Generator, clips: Any, sample_rate: Any, dtype: Any, multiple: Any
) -> Padded | None:
    """A list's planes under `pad`, for a chain that gives one real plane of each clip."""
    if type(clips) not in (list, tuple) or (gpu := gpu_of_clips(clips)) is None:
        return None
    if not (is_one_rate(sample_rate) and isinstance(multiple, int) and multiple > 0):
        return None
    chain = generator.at(sample_rate).chain
    samples = list(map(TORCH.xp.Tensor.numel, clips))
    if (
        chain.needs_sample_rate()
        or not chain.has_transform()
        or chain.has(_core.Effect.makes_windows)
        or chain.has(_core.Effect.mixes_channels)
        or is_transposed((len(clips), max(samples)))
    ):
        return None
    try:
        plan = _core.Plan.make(chain, _core.Lengths(samples), (), (), False, None)
    except SignalError:
        return None
    _, shapes, are_complex = zip(*plan.by_group([1] * len(clips)), strict=True)
    rows, columns, *colors = widest = max(shapes)
    if are_complex[0] or min(shapes)[0] != rows:
        return None
    rounds = is_bfloat16(dtype)
    dtype = plane_type(None if rounds else dtype, False)
    enqueue = Enqueuer(plan, "float32", dtype, max(*samples, math.prod(widest)))
    if enqueue.wants_tiles or plan.warnings():
        return None

    shape = (len(clips), rows, -(-columns // multiple) * multiple, *colors)
    packed = TORCH.empty(shape, dtype, gpu)
    enqueue(Place(TORCH, gpu), clips, packed.data_ptr())
    planes, lengths = TORCH.empty(shape, dtype, gpu), TORCH.empty(shape[:1], "int64", gpu)
    addresses = (packed.data_ptr(), planes.data_ptr())
    _core.pad(plan, dtype, *addresses, shape[2], TORCH.any_stream(gpu), lengths.data_ptr())
    return Padded(planes.bfloat16() if rounds else planes, lengths)
