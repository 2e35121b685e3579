"""A column of a Parquet file whose cells are whole audio files, as Hugging Face stores them."""

import importlib
import io
import os
from typing import Any

from ._fetches import fetches
from ._objects import START_BYTES, Object, extension_for


class LocalFile(Object):
    """It holds no descriptor."""

    def __init__(self, path: str) -> None:
        status = os.stat(path)
        super().__init__(path, status.st_size, status.st_mtime_ns)

    def read_into(self, offset: int, to: memoryview) -> None:
        with open(self.name, "rb") as file:
            file.seek(offset)
            if file.readinto(to) != len(to) or os.fstat(file.fileno()).st_mtime_ns != self.version:
                raise OSError(f"{self.name} has changed since pf.read")


class Stream(io.RawIOBase):
    """An object as the file that pyarrow takes."""

    def __init__(self, source: Object) -> None:
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._source.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        rest = max(self._source.size - self._position, 0)
        data = bytearray(rest if size < 0 else min(size, rest))
        self._source.read_into(self._position, memoryview(data))
        self._position += len(data)
        return bytes(data)


class Column:
    """Parquet gives a cell only with all of its row group, so the latest groups are kept."""

    def __init__(self, source: Object, name: str) -> None:
        self.source, self._name = source, name
        source.is_read = True
        self._token = object()
        file = self._open(None)
        self._metadata = file.metadata
        if name not in file.schema_arrow.names:
            raise ValueError(
                f"{source.name} has no column {name!r}; it has {', '.join(file.schema_arrow.names)}"
            )
        kind = file.schema_arrow.field(name).type
        if str(kind).startswith("struct") and kind.get_field_index("bytes") >= 0:
            self._name, kind = f"{name}.bytes", kind.field("bytes").type
        if "binary" not in str(kind) or kind.num_fields:
            raise ValueError(
                f"the column {name!r} of {source.name} is of {kind}, and audio_column takes binary "
                'cells, or a struct with the field "bytes"'
            )

    def _open(self, metadata: Any) -> Any:
        try:
            parquet = importlib.import_module("pyarrow.parquet")
        except ImportError:
            raise ImportError("audio_column needs the package pyarrow") from None
        try:
            return parquet.ParquetFile(Stream(self.source), metadata=metadata, pre_buffer=False)
        except ValueError as failure:
            raise ValueError(f"cannot read {self.source.name} as Parquet: {failure}") from None

    def _decode(self, group: int) -> Any:
        table = self._open(self._metadata).read_row_group(group, [self._name], use_threads=False)
        return table.flatten().column(0)

    def contents(self, group: int, row: int) -> memoryview:
        size = self._metadata.row_group(group).total_byte_size
        cell = fetches.get((self._token, group), size, lambda: self._decode(group))[row]
        return memoryview(cell.as_buffer() if cell.is_valid else b"").cast("B")

    def cells(self) -> "list[Cell]":
        """Reads the column through, since only the cells themselves have their sizes."""
        found: list[Cell] = []
        stem = os.path.splitext(os.path.basename(self.source.name))[0]
        for group in range(self._metadata.num_row_groups):
            for row in range(self._metadata.row_group(group).num_rows):
                contents = self.contents(group, row)
                extension = extension_for(bytes(contents[:START_BYTES]))
                name = f"{self.source.name}/{stem}_{len(found)}{extension}"
                found.append(Cell(name, len(contents), self, group, row))
        return found


class Cell(Object):
    def __init__(self, name: str, size: int, column: Column, group: int, row: int) -> None:
        super().__init__(name, size, column.source.version)
        self._column, self._group, self._row = column, group, row

    def read_into(self, offset: int, to: memoryview) -> None:
        to[:] = self._column.contents(self._group, self._row)[offset : offset + len(to)]


def cells_of(source: Object, column: str) -> list[Cell]:
    try:
        return Column(source, column).cells()
    except OSError as failure:
        raise OSError(f"cannot read {source.name}: {failure}") from failure
