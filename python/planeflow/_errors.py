"""The one exception and the one warning of planeflow's own."""

import os
import sys
import warnings
from collections.abc import Iterable
from types import FrameType

from ._spelling import with_keywords

MOST_WARNINGS = 5


class SignalError(ValueError):
    """A failure that concerns one signal. `signal` counts over all arrays and rows of the call."""

    def __init__(self, signal: int, problem: str) -> None:
        super().__init__(signal, problem)
        self.signal = signal
        self.problem = problem

    def __str__(self) -> str:
        return f"signal {self.signal}: {self.problem}"


class PlaneWarning(UserWarning):
    """Something that makes planes less useful than they could be, and what to do about it."""


def warn(found: Iterable[tuple[str, int | None]]) -> None:
    """Issues messages, each with the signal that it concerns, at the line that called planeflow."""
    texts = [text if signal is None else f"signal {signal}: {text}" for text, signal in found]
    if not texts:
        return
    if len(texts) > MOST_WARNINGS:
        texts[MOST_WARNINGS - 1 :] = [f"there are {len(texts) - MOST_WARNINGS + 1} more warnings"]
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    for text in texts:
        warnings.warn(with_keywords(text), PlaneWarning, stacklevel=level)
