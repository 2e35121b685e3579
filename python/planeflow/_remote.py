"""Objects in a store, which are fetched in ranges, and ahead of a job that reads them in order."""

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from ._fetches import fetches
from ._forks import no_fork
from ._objects import Object
from ._versions import CHECKED_BYTES, Version, version_of

Answer = TypeVar("Answer")

#: A header is fetched in pages, and samples in blocks.
PAGE = CHECKED_BYTES
BLOCK = 8 << 20
#: A smaller object is fetched whole, which takes about as long as any request.
LARGEST_WHOLE = 1 << 20
#: So many requests for pages take about as long as one for their block.
MOST_PAGE_REQUESTS = 6
MOST_BYTES_AHEAD = 64 << 20
MOST_BLOCKS_AHEAD = 32
#: Reads count as in order if they leave out fewer blocks, such as those of other kinds of file.
LONGEST_STEP = 4
PAUSES_BEFORE_RETRIES = (0.1, 0.5)


class Store:
    """An fsspec file system, for any thread and for a forked process."""

    def __init__(self, system: Any) -> None:
        self._system = system
        self._process = no_fork.process
        # The others may have a single connection, or a single file.
        self._lock = nullcontext() if system.async_impl else threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self._system,)

    def fetch(self, path: str, first: int, end: int) -> bytes:
        return self._retried(
            lambda: bytes(self._system.cat_file(path, start=first, end=end)),
            FileNotFoundError,
            PermissionError,
        )

    def present_info(self, path: str) -> dict[str, Any]:
        def ask() -> dict[str, Any]:
            self._system.invalidate_cache(path)
            return dict(self._system.info(path))

        # fsspec reports any failure of a web server's answer as a missing file.
        return self._retried(ask, PermissionError)

    def _retried(self, request: Callable[[], Answer], *final: type[OSError]) -> Answer:
        if self._process != no_fork.process:
            make, arguments = self._system.__reduce__()
            self.__dict__.update(Store(make(*arguments)).__dict__)
        for pause in PAUSES_BEFORE_RETRIES:
            try:
                with self._lock:
                    return request()
            except final:
                raise
            except Exception:
                time.sleep(pause)
        with self._lock:
            return request()


class Prefetcher:
    """Numbers the blocks of all objects of one `read`. The longer a job has taken them in order,
    the more are fetched ahead. Threads may race here, which only moves a fetch in time."""

    def __init__(self) -> None:
        self._blocks: list[tuple[Remote, int]] = []
        #: The latest blocks that were entered, each with how many in a row had led to it.
        self._recent: deque[tuple[int, int]] = deque(maxlen=16)

    def add(self, remote: "Remote") -> int:
        """Returns the number of its first block."""
        first = len(self._blocks)
        self._blocks += [(remote, offset) for offset in range(0, remote.size, BLOCK)]
        return first

    def enter(self, block: int) -> None:
        recent = dict(self._recent.copy())
        if block in recent:
            return
        run = 1 + max(recent.get(block - step, -1) for step in range(1, LONGEST_STEP + 1))
        self._recent.append((block, run))
        ahead = 0
        for remote, offset in islice(self._inputs_after(block), min(4 * run, MOST_BLOCKS_AHEAD)):
            request = remote.request(*remote.block_at(offset))
            fetches.prefetch(*request)
            if (ahead := ahead + request[1]) >= MOST_BYTES_AHEAD:
                return

    def _inputs_after(self, block: int) -> "Iterator[tuple[Remote, int]]":
        """An object whose header was never read is no input."""
        following = self._blocks[block + 1 : block + 1 + LONGEST_STEP * MOST_BLOCKS_AHEAD]
        return (each for each in following if each[0].is_read)


class Remote(Object):
    def __init__(
        self, name: str, info: dict[str, Any], store: Store, path: str, prefetcher: Prefetcher
    ) -> None:
        super().__init__(name, info["size"], version_of(info))
        self._listed = Version(info)
        self._store, self._path, self._prefetcher = store, path, prefetcher
        self._first_block = prefetcher.add(self)
        #: Stands for it in the cache, which would otherwise keep it alive.
        self._token = object()
        self._page_requests: dict[int, int] = {}

    def read_into(self, offset: int, to: memoryview) -> None:
        while to:
            count = min(len(to), BLOCK - offset % BLOCK)
            first, end = self._range_for(offset, count)
            data = fetches.get(*self.request(first, end))
            to[:count] = memoryview(data)[offset - first : offset - first + count]
            offset, to = offset + count, to[count:]

    def block_at(self, offset: int) -> tuple[int, int]:
        first = offset // BLOCK * BLOCK
        return first, min(first + BLOCK, self.size)

    def request(self, first: int, end: int) -> tuple[Hashable, int, Callable[[], bytes]]:
        """As `fetches` takes it."""
        return (self._token, first, end), end - first, partial(self._fetch, first, end)

    def _has(self, first: int, end: int) -> bool:
        return (self._token, first, end) in fetches

    def _fetch(self, first: int, end: int) -> bytes:
        # One byte more shows an object that has grown.
        data = self._store.fetch(self._path, first, end + (end == self.size))
        if len(data) != end - first:
            raise OSError(
                f"{end - first} bytes were asked for and {len(data)} came, so it has changed "
                "since pf.read, or its server does not give ranges"
            )
        # The store is asked afterwards, so that a change during the fetch counts too.
        if not self._listed.fits_data(first, data) or (
            self._listed.needs_info(data)
            and not self._listed.fits_info(self._store.present_info(self._path))
        ):
            raise OSError("it has changed since pf.read; read it again")
        return data

    def _range_for(self, offset: int, count: int) -> tuple[int, int]:
        """What to fetch for a read within one block."""
        number = offset // BLOCK
        block = self.block_at(offset)
        if not (self.size <= LARGEST_WHOLE or count >= LARGEST_WHOLE or self._has(*block)):
            pages = offset // PAGE * PAGE, min(-(-(offset + count) // PAGE) * PAGE, self.size)
            if self._has(*pages):
                return pages
            requests = self._page_requests.pop(number, 0) + 1
            if requests <= MOST_PAGE_REQUESTS:
                self._page_requests[number] = requests
                return pages
        self._prefetcher.enter(self._first_block + number)
        return block
