"""The objects that fsspec's URLs stand for."""

import importlib
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ._fetches import THREADS
from ._objects import Object
from ._remote import Prefetcher, Remote, Store

SIGMF_PAIRS = {".sigmf-meta": ".sigmf-data", ".sigmf-data": ".sigmf-meta"}


def file_system(url: str, options: dict[str, Any]) -> tuple[Any, str]:
    """With the URL's path in it."""
    try:
        fsspec = importlib.import_module("fsspec")
    except ImportError:
        raise ImportError("URLs need fsspec, and its package for the store, such as s3fs") from None
    system, path = fsspec.core.url_to_fs(url, **options)
    return system, path


def name_of(system: Any, path: str) -> str:
    """A web address loses its password and its query, which may be secrets."""
    name: str = system.unstrip_protocol(path)
    if name.startswith(("http://", "https://")):
        name = re.sub(r"(?<=://)[^/]*@", "", name.partition("?")[0], count=1)
    return name


def listing(system: Any, path: str, name: str) -> tuple[dict[str, Any], list[str]]:
    """The files that a path stands for, by their paths, and the names of the inputs."""
    system.invalidate_cache()
    is_web = name.startswith(("http://", "https://"))
    if "*" in (name if is_web else path):
        found = system.glob(path, detail=True)
        files = [each for each, info in found.items() if info["type"] == "file"]
        return found, [name_of(system, each) for each in sorted(files, key=lambda x: x.split("/"))]
    info = system.info(path)
    if info["type"] == "directory":
        return system.find(path, detail=True), [name]
    found = {path: info}
    for own, other in SIGMF_PAIRS.items():
        if path.endswith(own) and system.exists(beside := path.removesuffix(own) + other):
            found[beside] = system.info(beside)
    return found, [name]


def checked_listing(system: Any, path: str) -> tuple[dict[str, Any], list[str]]:
    name = name_of(system, path)
    try:
        found, names = listing(system, path, name)
    except FileNotFoundError as failure:
        raise FileNotFoundError(f"there is no object at {name}") from failure
    except Exception as failure:
        raise OSError(f"cannot read {name}: {Object.describe(failure)}") from failure
    found = {
        each: info
        for each, info in sorted(found.items(), key=lambda item: item[0].split("/"))
        if info["type"] != "directory" and not each.endswith("/")
    }
    if not found:
        raise FileNotFoundError(f"there is no object at {name}")
    return found, names


def objects_at(
    urls: list[str], options: dict[str, Any]
) -> tuple[list[list[str]], dict[str, Object]]:
    """Each URL is an object, a folder or a pattern with `*`. Gives the names of each one's inputs,
    and the objects of all by their names."""
    places = [file_system(url, options) for url in urls]
    if len(places) > 1 and all(system.async_impl for system, _ in places):
        with ThreadPoolExecutor(THREADS) as threads:
            listings = list(threads.map(lambda place: checked_listing(*place), places))
    else:
        listings = [checked_listing(*place) for place in places]
    prefetcher = Prefetcher()
    stores = {id(system): Store(system) for system, _ in places}
    objects: dict[str, Object] = {}
    origins: dict[str, tuple[Any, str]] = {}
    for (system, _), (found, _) in zip(places, listings, strict=True):
        for path, info in found.items():
            name = name_of(system, path)
            if origins.setdefault(name, (system, path)) != (system, path):
                raise ValueError(f"two of the inputs have the name {name}; read them one by one")
            if info.get("size") is None:
                raise OSError(f"cannot read {name}: its server does not state its size")
            if name not in objects:
                objects[name] = Remote(name, info, stores[id(system)], path, prefetcher)
    return [names for _, names in listings], objects
