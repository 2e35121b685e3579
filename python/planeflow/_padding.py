"""Planes of unequal width as one array. `_core.pad` fills it."""

from collections.abc import Iterable

from ._libraries import Shape


def padded_shape(plane_shapes: Iterable[Shape], time_axis: int) -> Shape:
    """That of the widest plane. `time_axis` is 1, or 0 for a chain without a transform."""
    shapes = sorted(set(plane_shapes), key=lambda shape: shape[time_axis])
    for shape in shapes:
        if shape[:time_axis] != shapes[-1][:time_axis]:
            raise ValueError(
                f"planes of {shape} and of {shapes[-1]} differ in their rows, and pad adds only "
                "columns; give the transform its rows, or add FixLength, Window or Resize"
            )
    return shapes[-1]
