"""Draws planes with Matplotlib."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._chain import Axis, Chain
from ._libraries import CUPY, TORCH
from ._places import as_array, place_of

MOST_PLANES = 16


def on_host(planes: Any) -> NDArray[Any]:
    library, gpu = place_of(planes)
    if gpu is not None and library in (CUPY, TORCH):
        planes = planes.get() if library is CUPY else planes.cpu()
    return library.to_numpy(planes)


def first_planes(planes: Any, rank: int) -> list[NDArray[Any]]:
    """Only those that are drawn leave a GPU."""
    if not isinstance(planes, list | tuple):
        planes = as_array(planes)
        if planes.ndim < rank:
            raise ValueError(f"a plane has {rank} axes, and this has the shape {planes.shape}")
        if planes.ndim == rank:
            return [on_host(planes)]
    found: list[NDArray[Any]] = []
    for each in planes:
        if len(found) >= MOST_PLANES:
            break
        found += first_planes(each, rank)
    return found[:MOST_PLANES]


def is_complex_array(planes: Any) -> bool:
    if isinstance(planes, list | tuple):
        return any(map(is_complex_array, planes))
    return "complex" in str(getattr(planes, "dtype", ""))


def label(side: Any, axis: Axis) -> None:
    """The image keeps its pixels even, so rows in mels or octaves show only in the labels."""
    side.set_ticks(*zip(*_core.round_ticks(axis.positions.tolist(), 6), strict=True))
    side.set_label_text(f"{axis.name} ({axis.unit})" if axis.unit else axis.name)


def show(
    planes: Any,
    chain: Chain | None = None,
    length: int | None = None,
    *,
    is_complex: bool = False,
    cmap: str = "viridis",
) -> Any:
    """Draws a plane, or the first 16 of many, and returns Matplotlib's figure.

    Given the `chain` that made them and the signals' `length`, the axes are in Hz and seconds, and
    high frequencies are at the top. `is_complex` says that the signals were. Of complex planes it
    draws the magnitude.
    """
    from matplotlib import pyplot

    if (chain is None) != (length is None):
        raise TypeError("the axes need both the chain and the length of the signals")
    shape = None if chain is None or length is None else chain.shape(length, is_complex=is_complex)
    if chain is not None and not chain._native.has_transform():
        raise ValueError("this chain has no transform, so it gives signals and no planes")
    if chain is not None and shape and not is_complex_array(planes):
        shape = tuple(chain._generator.for_samples(is_complex).chain.shape(length or 0))
    shown = first_planes(planes, len(shape) if shape else 2)
    if not shown:
        raise ValueError("there are no planes")
    for plane in shown:
        if shape and plane.shape != shape:
            raise ValueError(f"the chain gives {shape} for this length, and not {plane.shape}")
    columns = min(len(shown), 4)
    rows = math.ceil(len(shown) / columns)
    figure = pyplot.figure(figsize=(max(4 * columns, 7), 3 * rows), layout="constrained")
    origin = "lower" if chain is not None and chain._native.rows_rise() else "upper"
    for number, plane in enumerate(shown):
        if np.iscomplexobj(plane):
            plane = np.abs(plane)
        elif plane.ndim == 3:
            is_colour = plane.shape[2] == 3
            plane = plane.astype(np.uint8) if is_colour else np.hypot(plane[..., 0], plane[..., 1])
        panel = figure.add_subplot(rows, columns, number + 1)
        image = panel.imshow(plane, cmap=cmap, origin=origin, aspect="auto")
        if plane.ndim == 2:
            figure.colorbar(image, ax=panel)
        if chain is not None and length is not None:
            axes = chain.axes(length, is_complex=is_complex)
            label(panel.yaxis, axes.rows)
            label(panel.xaxis, axes.columns)
    return figure
