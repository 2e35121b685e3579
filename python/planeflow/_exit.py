"""Ends the calls of daemon threads before the interpreter shuts down."""

import atexit
import threading
import weakref
from collections.abc import Callable

from . import _core

LONGEST_CANCELLATION_SECONDS = 1.0
LONGEST_JOIN_SECONDS = 5.0

#: The package's own threads, each with the function that stops it.
stoppers: weakref.WeakKeyDictionary[threading.Thread, Callable[[], None]]
stoppers = weakref.WeakKeyDictionary()


@atexit.register
def end_threads() -> None:
    have_calls_ended = _core.end_other_threads(LONGEST_CANCELLATION_SECONDS)
    for thread, stop in list(stoppers.items()):
        stop()
        # PyTorch and CuPy may abort if the interpreter shuts down while a thread is inside them.
        if have_calls_ended and thread.is_alive():
            thread.join(LONGEST_JOIN_SECONDS)
