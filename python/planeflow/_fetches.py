"""The bytes that have lately been fetched, and the threads that fetch ahead."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

MOST_BYTES = 256 << 20
#: What an entry counts for at least, which bounds their number.
LEAST_BYTES = 16 << 10
THREADS = 16


class Fetches:
    """A cache in which each entry is fetched once, however many threads ask for it."""

    def __init__(self) -> None:
        self._start()
        os.register_at_fork(after_in_child=self._start)

    def _start(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[Future[Any], int]] = OrderedDict()
        self._bytes = 0
        self._threads = ThreadPoolExecutor(THREADS, "planeflow-fetch")

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def get(self, key: Hashable, size: int, fetch: Callable[[], Any]) -> Any:
        future, is_new = self._entry(key, size)
        if is_new:
            self._fill(key, future, fetch)
        return future.result()

    def prefetch(self, key: Hashable, size: int, fetch: Callable[[], Any]) -> None:
        future, is_new = self._entry(key, size)
        if not is_new:
            return
        try:
            self._threads.submit(self._fill, key, future, fetch)
        except RuntimeError:
            # The interpreter is exiting, or has no thread to spare.
            self._fill(key, future, fetch)

    def _entry(self, key: Hashable, size: int) -> "tuple[Future[Any], bool]":
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0], False
            future: Future[Any] = Future()
            self._entries[key] = future, max(size, LEAST_BYTES)
            self._bytes += self._entries[key][1]
            # Two stay whatever their size, for readers on either side of the border between them.
            while self._bytes > MOST_BYTES and len(self._entries) > 2:
                self._bytes -= self._entries.popitem(last=False)[1][1]
            return future, True

    def _fill(self, key: Hashable, future: "Future[Any]", fetch: Callable[[], Any]) -> None:
        """A failure goes to those who are waiting, and the next to ask tries again."""
        try:
            future.set_result(fetch())
        except BaseException as failure:
            with self._lock:
                if key in self._entries and self._entries[key][0] is future:
                    self._bytes -= self._entries.pop(key)[1]
            future.set_exception(failure)


#: One for the process, so that its memory is bounded however many inputs are open.
fetches = Fetches()
