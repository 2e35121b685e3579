"""A Zarr output at one of fsspec's URLs, for the library's `ObjectStore`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

#: In these, an object appears whole or not at all. Elsewhere a kill could leave half a chunk, which
#: would count as made.
PROTOCOLS = ("s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "memory")


class UrlStore:
    """Each failure is an OSError that names the object. Retrying is left to fsspec's back end."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        if url.partition("://")[0] not in PROTOCOLS:
            raise ValueError(
                f"cannot write to {url}, since a file there may be left half written; allowed: a "
                f"path, or a URL of {', '.join(PROTOCOLS)}"
            )
        try:
            import fsspec
        except ImportError as error:
            raise ImportError(f"writing to {url} needs fsspec: pip install fsspec") from error
        self._url = url.rstrip("/")
        # Other shards add objects all the time.
        self._system, self._root = fsspec.url_to_fs(
            self._url, **{**options, "use_listings_cache": False}
        )

    @contextmanager
    def _path_to(self, action: str, key: str) -> Iterator[str]:
        try:
            yield f"{self._root}/{key}".rstrip("/")
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise OSError(f"cannot {action} {self._url}/{key}: {cause}") from error

    def read(self, key: str) -> bytes | None:
        with self._path_to("read", key) as path, suppress(FileNotFoundError):
            return bytes(self._system.cat_file(path))
        return None

    def names(self, folder: str) -> list[str]:
        """An object that has the folder's own name is listed as "."."""
        with self._path_to("list", folder) as path, suppress(FileNotFoundError):
            found = self._system.ls(path, detail=False)
            # Some tools mark a folder by an empty object whose name ends in a slash.
            return [each[len(path) :].strip("/") or "." for each in found if each != f"{path}/"]
        return []

    def write(self, key: str, data: bytes, replaces: bool) -> None:
        with self._path_to("write", key) as path:
            self._system.pipe_file(path, data, mode="overwrite" if replaces else "create")

    def remove(self, key: str) -> None:
        with self._path_to("remove", key) as path, suppress(FileNotFoundError):
            self._system.rm_file(path)
