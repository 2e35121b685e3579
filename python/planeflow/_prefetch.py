"""Makes the items of a loop ahead, on a thread that neither Ctrl-C nor an exit has to wait for."""

import os
import threading
from collections.abc import Callable, Generator
from queue import SimpleQueue
from typing import Any, TypeVar

from . import _core
from ._exit import stoppers

Item = TypeVar("Item")


def prefetched(
    make: Callable[[int, _core.Cancellation], Item], count: int, ahead: int
) -> Generator[Item, None, None]:
    """`make(number, cancellation)` for each number. Leaving the loop cancels the job in flight."""
    # True lets the thread make one more item, and False ends it.
    permits: SimpleQueue[bool] = SimpleQueue()
    results: SimpleQueue[Any] = SimpleQueue()
    cancellation, process = _core.Cancellation(), os.getpid()
    is_stopped = False

    def work() -> None:
        try:
            for number in range(count):
                if not permits.get() or is_stopped:
                    return
                results.put(make(number, cancellation))
        except BaseException as failure:
            results.put(failure)

    def stop() -> None:
        nonlocal is_stopped
        is_stopped = True
        cancellation.request()
        permits.put(False)

    for _ in range(min(ahead, count)):
        permits.put(True)
    thread = threading.Thread(target=work, name="planeflow batches", daemon=True)
    stoppers[thread] = stop
    try:
        thread.start()
        for _ in range(count):
            if os.getpid() != process:
                raise RuntimeError("an epoch does not survive a fork; start one in the child")
            result = results.get()
            if isinstance(result, BaseException):
                raise result
            permits.put(True)
            yield result
    finally:
        stop()
