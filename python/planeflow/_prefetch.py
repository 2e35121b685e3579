"""Makes the items of a loop ahead, on threads that neither Ctrl-C nor an exit has to wait for."""

import os
import threading
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Any, TypeVar

from . import _core
from ._exit import stoppers

Item = TypeVar("Item")

#: With several, one item's files are read while a GPU computes another.
MOST_THREADS = 4


def prefetched(
    make: Callable[[int, _core.Cancellation], Item],
    numbers: range,
    ahead: int,
    context: Callable[[], AbstractContextManager[Any]],
) -> Generator[Item, None, None]:
    """`make(number, cancellation)` for each number. Leaving the loop cancels the jobs in flight.

    The threads take turns, and each stays within a `context()` of its own.
    """
    count = min(ahead, len(numbers), MOST_THREADS)
    # A thread gets the numbers to make, and None at the end.
    tasks: list[SimpleQueue[int | None]] = [SimpleQueue() for _ in range(count)]
    results: list[SimpleQueue[Any]] = [SimpleQueue() for _ in range(count)]
    cancellation, process = _core.Cancellation(), os.getpid()
    is_stopped = False

    def work(turn: int) -> None:
        try:
            with context():
                while (number := tasks[turn].get()) is not None and not is_stopped:
                    results[turn].put(make(number, cancellation))
        except BaseException as failure:
            results[turn].put(failure)

    def stop() -> None:
        nonlocal is_stopped
        is_stopped = True
        cancellation.request()
        for own in tasks:
            own.put(None)

    for number in numbers[:ahead]:
        tasks[number % count].put(number)
    try:
        for turn in range(count):
            thread = threading.Thread(None, work, "planeflow batches", (turn,), daemon=True)
            stoppers[thread] = stop
            thread.start()
        for number in numbers:
            if os.getpid() != process:
                raise RuntimeError("an epoch does not survive a fork; start one in the child")
            result = results[number % count].get()
            if isinstance(result, BaseException):
                raise result
            if number + ahead in numbers:
                tasks[(number + ahead) % count].put(number + ahead)
            yield result
    finally:
        stop()
