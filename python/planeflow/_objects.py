"""Inputs that are no local files. C++ reads each as a `planeflow::Bytes`."""

import io
import os
import re
import threading
import zlib
from typing import Any

import numpy as np

from . import _core
from ._forks import no_fork

#: For bytes without a name. One extension of each reader is enough, since it goes by the contents.
EXTENSIONS = {
    ".npy": (b"\x93NUMPY",),
    ".npz": (b"PK\x03\x04",),
    ".mat": (b"MATLAB ",),
    ".h5": (b"\x89HDF",),
    ".edf": (b"0       ",),
    ".bdf": (b"\xffBIOSEMI",),
    ".wav": (b"RIFF", b"RIFX", b"RF64"),
    ".w64": (b"riff",),
    ".flac": (b"fLaC",),
    ".ogg": (b"OggS",),
    ".aiff": (b"FORM",),
    ".caf": (b"caff",),
    ".au": (b".snd",),
    ".sph": (b"NIST_1A",),
    ".mp3": (b"ID3", *(bytes([0xFF, second]) for second in b"\xfb\xfa\xf3\xf2\xe3\xe2")),
}
START_BYTES = 512


def extension_for(start: bytes) -> str:
    """From a file's first bytes. Without one, C++ takes text for a table and refuses the rest."""
    if start[257:262] == b"ustar":
        return ".tar"
    return next((name for name, marks in EXTENSIONS.items() if start.startswith(marks)), "")


class Object:
    """Any number of threads may read one at once."""

    #: Whether a reader has asked for any of its bytes.
    is_read = False

    def __init__(self, name: str, size: int, version: int | None) -> None:
        #: Its extension picks the reader.
        self.name = name
        self.size = size
        #: Differs whenever the contents do. An unknown one is random, so no run resumes wrongly.
        self.version = int.from_bytes(os.urandom(7), "big") if version is None else version

    def read_into(self, offset: int, to: memoryview) -> None:
        """Fills all of `to`, which lies within the size, or raises."""
        raise NotImplementedError

    def start(self) -> bytes:
        found = bytearray(min(self.size, START_BYTES))
        self.read_into(0, memoryview(found))
        return bytes(found)

    def read_to(self, offset: int, address: int, count: int) -> None:
        """What C++ calls."""
        self.is_read = True
        self.read_into(offset, _core.view(address, count).data)

    @staticmethod
    def describe(failure: Exception) -> str:
        """For a message. A web address loses its query, which may be a secret."""
        text = re.sub(r"(https?://[^\s?']*)\?[^\s']*", r"\1", str(failure))
        return f"{type(failure).__name__}: {text}".encode(errors="backslashreplace").decode()


class InMemory(Object):
    def __init__(self, name: str, data: bytes | bytearray | memoryview) -> None:
        is_packed = memoryview(data).c_contiguous
        #: C++ reads it without the GIL. While the view lasts, a bytearray cannot be resized.
        self.memory = np.frombuffer(data if is_packed else bytes(data), np.uint8)
        super().__init__(name, self.memory.size, zlib.crc32(self.memory.data))

    def read_into(self, offset: int, to: memoryview) -> None:
        to[:] = self.memory[offset : offset + len(to)].data


class FileObject(Object):
    """All of a binary file that can seek, wherever its position is."""

    #: One for all, since several may share a position, as the members of a `TarFile` do.
    _lock = threading.RLock()

    def __init__(self, name: str, file: Any) -> None:
        self._file = file
        self._process = no_fork.process
        self._is_plain = isinstance(getattr(file, "raw", file), io.FileIO)
        version = None
        if self._is_plain:
            file.flush()
            version = os.fstat(file.fileno()).st_mtime_ns
        with self._lock:
            file.seek(0, os.SEEK_END)
            super().__init__(name, file.tell(), version)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"{self.name} is an open file, which cannot be pickled; give a path or URL")

    def read_into(self, offset: int, to: memoryview) -> None:
        while to:
            count = self._read_some(offset, to)
            if not count:
                raise OSError("it has become shorter since pf.read")
            offset, to = offset + count, to[count:]

    def _read_some(self, offset: int, to: memoryview) -> int:
        if self._is_plain:
            count = os.preadv(self._file.fileno(), [to], offset)
            status = os.fstat(self._file.fileno())
            if (status.st_size, status.st_mtime_ns) != (self.size, self.version):
                raise OSError("it has changed since pf.read; read it again")
            return count
        if self._process != no_fork.process:
            raise OSError("a forked process would share its position; give a path, a URL or bytes")
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(len(to))
        to[: len(data)] = data
        return len(data)


def is_contents(given: object) -> bool:
    """Whether it is bytes or a file object."""
    is_file = hasattr(given, "read") and hasattr(given, "close")
    return is_file or isinstance(given, bytes | bytearray | memoryview)


def object_of(name: str, given: Any) -> Object:
    if isinstance(given, bytes | bytearray | memoryview):
        return InMemory(name, given)
    if isinstance(given, io.BytesIO):
        return InMemory(name, given.getvalue())
    if not isinstance(given.read(0), bytes):
        raise TypeError(f'{name} is open as text; open it with the mode "rb"')
    can_seek = given.seekable() if hasattr(given, "seekable") else hasattr(given, "seek")
    return FileObject(name, given) if can_seek else InMemory(name, given.read())
