"""Keeps a fork from falling into another thread's call.

HDF5 and planeflow's caches have locks for the whole process, and one that is held at a fork stays
held in the child. So a fork waits for the calls that are running. If they take too long, the child
refuses all.
"""

import os
import threading
import time

LONGEST_WAIT_SECONDS = 2.0


class Calls:
    """A context for each call that works without the GIL."""

    def __init__(self) -> None:
        #: Spares each call the system calls of `os.getpid`.
        self.process = os.getpid()
        self._entry = threading.RLock()
        # An entry for each. Unlike a counter, a list needs no lock.
        self._running: list[None] = []
        self._is_torn = False
        os.register_at_fork(
            before=self._hold, after_in_parent=self._resume, after_in_child=self._start_child
        )

    def __enter__(self) -> None:
        if self._is_torn:
            raise RuntimeError(
                "this process was forked while planeflow was busy in its parent; fork between "
                'calls, or use the start method "spawn" or "forkserver"'
            )
        with self._entry:
            self._running.append(None)

    def __exit__(self, *failure: object) -> None:
        self._running.pop()

    def _hold(self) -> None:
        self._entry.acquire()
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while self._running and time.monotonic() < deadline:
            time.sleep(0.001)

    def _resume(self) -> None:
        self._entry.release()

    def _start_child(self) -> None:
        self.process = os.getpid()
        self._entry = threading.RLock()
        self._is_torn = bool(self._running)


no_fork = Calls()
