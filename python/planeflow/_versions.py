"""Tells whether an object in a store is still the one that `pf.read` has listed."""

import hashlib
import zlib
from datetime import datetime
from typing import Any

#: What the various stores call the mark of a version, the most telling first.
VERSION_KEYS = (
    *("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created"),
    *("Content-MD5", "Digest", "Last-Modified", "modify", "modificationTime", "blob_id", "sha"),
)
CHECKED_BYTES = 64 << 10


def version_of(info: dict[str, Any]) -> int | None:
    marks = [str(info[key]) for key in VERSION_KEYS if info.get(key) is not None]
    return int.from_bytes(hashlib.sha256(marks[0].encode()).digest()[:7], "big") if marks else None


def plain_mark(mark: Any) -> str:
    """A store may spell a mark in one way in a listing, and in another for a single object."""
    if isinstance(mark, datetime):
        mark = mark.timestamp()
    return str(mark).removeprefix("W/").strip('"')


class Version:
    """The mark that the store has given an object, or else checksums of what has been fetched."""

    def __init__(self, info: dict[str, Any]) -> None:
        self._size = info["size"]
        self._key = next((key for key in VERSION_KEYS if info.get(key) not in (None, "")), None)
        self._mark = None if self._key is None else plain_mark(info[self._key])
        self._checksums: dict[int, int] = {}

    def needs_info(self, data: bytes) -> bool:
        """Whether only the store can tell. The ETag of a small object is often its MD5."""
        if len(data) == self._size and self._key == "ETag":
            return hashlib.md5(data, usedforsecurity=False).hexdigest() != self._mark
        return self._key is not None

    def fits_info(self, info: dict[str, Any]) -> bool:
        mark = info.get(self._key or "")
        return info.get("size") == self._size and (mark is None or plain_mark(mark) == self._mark)

    def fits_data(self, first: int, data: bytes) -> bool:
        """`first` is a multiple of `CHECKED_BYTES`."""
        if self._key is not None:
            return True
        for at in range(0, len(data), CHECKED_BYTES):
            checksum = zlib.crc32(memoryview(data)[at : at + CHECKED_BYTES])
            if self._checksums.setdefault(first + at, checksum) != checksum:
                return False
        return True
