"""The long planes of a timeline, in memory."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import warn
from ._files import Signal, Signals
from ._forks import no_fork
from ._outputs import in_elements, plane_type
from ._pipeline import Pipeline, pipeline_for
from ._places import Place, choose_place
from ._report import remember
from ._xarray import labels_of_signals, last_dimension, wants_xarray


def is_timeline(given: object) -> bool:
    """Whether these signals are, or hold, channels of a timeline."""
    if isinstance(given, list | tuple):
        return any(isinstance(each, Signal) and each._signals._is_timeline for each in given)
    read = given._signals if isinstance(given, Signal) else given
    return isinstance(read, Signals) and read._is_timeline


def channels_of(given: Any) -> list[Signal]:
    channels = [given] if isinstance(given, Signal) else list(given)
    if len({id(getattr(each, "_signals", None)) for each in channels}) > 1:
        raise ValueError("the channels of a timeline take a call of their own")
    return channels


def data_array(
    planes: NDArray[Any], chain: _core.Chain, plan: _core.TimelinePlan, channels: list[Signal]
) -> Any:
    """With a first dimension for the channels."""
    coords = labels_of_signals(channels, True).coords
    dims = ["channel", "time"]
    if chain.has_transform():
        name, unit, positions = plan.rows()
        coords[name] = (name, positions, {"units": unit} if unit else {})
        dims.insert(1, name)
    coords["time"] = plan.nanoseconds().view("datetime64[ns]")
    coords["effort"] = ("time", plan.effort(), {"units": "s"})
    if len(dims) < planes.ndim:
        name, coords[name] = last_dimension(planes.shape[-1])
        dims.append(name)
    attrs = {"recipe": chain.recipe()}
    return importlib.import_module("xarray").DataArray(planes, coords, dims, "planes", attrs)


def timeline_planes(
    chain: _core.Chain,
    given: Any,
    *,
    sample_rate: Any,
    dtype: Any,
    like: Any,
    device: Any,
    stack: bool,
    pcm: bool | None,
    pipeline: Pipeline | None,
    **others: Any,
) -> Any:
    """As a call of the chain. `others` are its keywords that have no meaning here."""
    if named := [name for name, value in others.items() if value is not None]:
        raise TypeError(f"{named[0]} does not apply to a timeline")
    channels = channels_of(given)
    read = channels[0]._signals
    if pcm is not None:
        chain = chain.with_pcm(pcm)
    if sample_rate is not None:
        chain = chain.with_sample_rate(sample_rate)
    is_labelled = like is not None and wants_xarray(like)
    if is_labelled and str(device) not in ("None", "cpu"):
        raise TypeError("a DataArray is on the host, so device does not apply")
    library, gpu = Place() if is_labelled else choose_place(Place(), like, device)
    number = plane_type(dtype, True).replace("complex64", "float32")
    with no_fork:
        plan = _core.TimelinePlan(chain, read._native, number, [x._number for x in channels])
    dtype = plane_type(dtype, plan.is_complex())
    planes = np.empty((len(channels), *in_elements(tuple(plan.shape(chain)), dtype)), dtype)
    with no_fork:
        native = pipeline_for(pipeline, gpu)._native()
        report, warnings = plan.generate(native, planes, lambda share: None)
    remember(report)
    warn((text, None) for text in warnings)

    if is_labelled:
        rate = chain.sample_rate() or channels[0].sample_rate
        result = data_array(planes, chain.with_sample_rate(rate) if rate else chain, plan, channels)
    else:
        result = library.from_numpy(planes, gpu)
    if isinstance(given, Signal):
        return result[0]
    if read._stacks_channels:
        return (
            (result.expand_dims("signal") if is_labelled else result[None]) if stack else [result]
        )
    return result if stack else list(result)
