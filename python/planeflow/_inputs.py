"""From the arguments of `pf.read` to the names and the objects that C++ takes."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

from ._objects import Object, extension_for, is_contents, object_of

URL_START = re.compile(r"(\w+::)*[A-Za-z][\w+.-]*://")


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def is_url(given: object) -> bool:
    return isinstance(given, str) and URL_START.match(given) is not None


def is_parquet(name: str) -> bool:
    return name.lower().endswith((".parquet", ".pq"))


def entries_of(arguments: Iterable[Any]) -> Iterator[Any]:
    for entry in arguments:
        is_list = isinstance(entry, Iterable) and getattr(entry, "ndim", 1) == 1
        is_one = is_path(entry) or is_contents(entry) or isinstance(entry, Mapping)
        yield from entry if is_list and not is_one else [entry]


class Inputs:
    """`paths` has the inputs in their order. Each is local, an object or a folder of objects."""

    def __init__(self, arguments: Iterable[Any], storage_options: dict[str, Any], is_raw: bool):
        self.paths: list[str] = []
        self.objects: dict[str, Object] = {}
        self._is_raw = is_raw
        entries = list(entries_of(arguments))
        names_at: dict[str, list[str]] = {}
        if urls := list(dict.fromkeys(filter(is_url, entries))):
            from ._urls import objects_at

            names, self.objects = objects_at(urls, storage_options)
            names_at = dict(zip(urls, names, strict=True))
        for number, entry in enumerate(entries):
            if is_url(entry):
                self.paths += names_at[entry]
            elif is_path(entry):
                os.stat(entry)
                self.paths.append(os.path.abspath(entry))
            elif is_contents(entry):
                self._add_contents(entry, number)
            elif isinstance(entry, Mapping) and all(map(is_contents, entry.values())):
                for name, contents in entry.items():
                    self._add_named(object_of(os.fspath(name), contents))
            else:
                raise TypeError(
                    "pf.read takes paths, URLs, bytes, file objects, lists of paths or of the "
                    f"others, and dicts from names to bytes, and entry {number} is the "
                    f"{type(entry).__name__} {entry!r:.60}"
                )

    def options(self) -> dict[str, Any]:
        """The members of `_core.Inputs`, which only borrows the objects."""
        return {"paths": self.paths, "objects": list(self.objects.values())}

    def _add_named(self, source: Object) -> None:
        if self.objects.setdefault(source.name, source) is not source:
            raise ValueError(f"two of the inputs have the name {source.name}")
        self.paths.append(source.name)

    def _add_contents(self, given: Any, number: int) -> None:
        own = getattr(given, "name", None) or getattr(given, "path", None)
        name = PurePath(own).name if isinstance(own, str | os.PathLike) else ""
        source = object_of(name or f"input_{number}", given)
        # The name of a file that `gzip.open` gives says nothing about its contents.
        stem, extension = os.path.splitext(source.name)
        if extension in (".gz", ".bz2", ".xz", ".zst") and type(given).__module__ != "_io":
            source.name = stem
        if not (self._is_raw or os.path.splitext(source.name)[1]):
            source.name += extension_for(source.start())
        if source.name in self.objects:
            source.name = f"input_{number}_{source.name}"
        self._add_named(source)

    def take_cells(self, column: str) -> None:
        """Puts the cells of a column in the place of each Parquet file, or folder of them."""
        from ._parquet import LocalFile, cells_of

        sources: list[Object] = []
        for path in self.paths:
            folder = path.rstrip("/") + "/"
            if path in self.objects:
                found = [self.objects[path]]
            elif os.path.isfile(path):
                found = [LocalFile(path)]
            else:
                names = [name for name in self.objects if name.startswith(folder)]
                names = names or list(map(str, sorted(Path(path).rglob("*"))))
                found = [
                    self.objects.get(name) or LocalFile(name)
                    for name in names
                    if is_parquet(name) and "/." not in name[len(folder) - 1 :]
                ]
            if not found:
                raise ValueError(f"audio_column is for Parquet files, and {path} holds none")
            sources += found
        cells = [cell for source in sources for cell in cells_of(source, column)]
        self.paths = [cell.name for cell in cells]
        self.objects = {cell.name: cell for cell in cells}
