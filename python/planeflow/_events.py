"""Where the windows of a call start."""

import numbers
import re
from typing import Any

import numpy as np

from ._files import EventWindow

TIME = re.compile(r"\s*(\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+)\s*(us|ms|s|min|h)\s*", re.ASCII)
SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}


def window_at(start: Any) -> EventWindow:
    if isinstance(start, np.timedelta64):
        return EventWindow(float(start / np.timedelta64(1, "s")), True, {})
    if hasattr(start, "total_seconds"):
        return EventWindow(start.total_seconds(), True, {})
    if isinstance(start, str) and (time := TIME.fullmatch(start)):
        return EventWindow(float(time[1]) * SECONDS[time[2]], True, {})
    if isinstance(start, numbers.Integral) and not isinstance(start, bool):
        return EventWindow(float(start), False, {})
    raise TypeError(
        f'an event is a sample\'s number as an integer, or a time such as "2.5s" or a timedelta, '
        f'and not {start!r:.60}; for seconds, give [f"{{t}}s" for t in onsets]'
    )


def is_one_event(given: Any) -> bool:
    return isinstance(given, str) or getattr(given, "ndim", hasattr(given, "__len__")) == 0


def windows_at(starts: Any) -> list[EventWindow]:
    if is_one_event(starts):
        raise TypeError("events must be a list of starts; for a file, give pf.read(..., events=)")
    is_tensor = hasattr(starts, "__dlpack__") and not isinstance(starts, np.ndarray)
    return [window_at(start) for start in (starts.tolist() if is_tensor else starts)]


def given_windows(events: Any, entries: int, is_list: bool) -> list[list[EventWindow]]:
    """For each entry of a call. One list of starts serves for all."""
    if not is_list or is_one_event(events) or all(map(is_one_event, events)):
        return [windows_at(events)] * entries
    if len(events) != entries:
        raise ValueError(f"events has {len(events)} lists, and the signals need {entries}")
    return [windows_at(starts) for starts in events]
