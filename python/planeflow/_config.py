"""How a pipeline uses the machine."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from . import _core


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return ",".join(map(str, value)) if isinstance(value, list | tuple | range) else str(value)


def value_of(key: str, text: str) -> Any:
    if key == "devices" and text not in ("auto", "all"):
        return tuple(map(int, text.split(",")))
    return int(text) if text.isdigit() else {"true": True, "false": False}.get(text, text)


@dataclass(frozen=True, kw_only=True)
class Config:
    """How a pipeline uses the machine. No setting changes a result beyond rounding.

    The keys are those of a config file. A size is a number of bytes, or a text such as "16 MiB".
    """

    backend: Literal["auto", "cuda", "host"] = "auto"
    devices: Literal["auto", "all"] | Sequence[int] = "auto"
    streams: int | Literal["auto"] = "auto"
    chunk_size: int | str = "auto"
    pinned_budget: int | str = "256 MiB"
    device_budget: int | str = "auto"
    host_threads: int | Literal["auto"] = "auto"
    transfer: Literal["auto", "staged", "registered", "zero-copy"] = "auto"
    profile: bool = False

    def __post_init__(self) -> None:
        # Each value gets its one spelling, so that equal configs compare equal.
        native = self._native()
        for field in fields(self):
            object.__setattr__(self, field.name, value_of(field.name, native.get(field.name)))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Config":
        """Reads a TOML file, as `save` and `planeflow tune` write it."""
        os.stat(path)
        return Config._of(_core.Config.load(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a TOML file. An earlier one is replaced in one step."""
        self._native().save(path)

    @staticmethod
    def _of(native: _core.Config) -> "Config":
        return Config(**{key: value_of(key, native.get(key)) for key in _core.Config.keys()})

    def _native(self) -> _core.Config:
        native = _core.Config()
        for field in fields(self):
            native.set(field.name, text_of(getattr(self, field.name)))
        return native
