"""Pipelines and pools. Each is made on first use, and made again in a forked child."""

from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from . import _core
from ._config import Config
from ._forks import no_fork


class HostPool:
    """Lends the memory of results on the host, and keeps it when they are freed.

    It keeps at most `budget` bytes that are not lent. Memory that is lent again is pinned, up to
    `pinned_budget` bytes, so that a GPU downloads straight into it. Neither limits what it lends.
    """

    def __init__(self, budget: int, pinned_budget: int | None = None) -> None:
        self._budgets = (budget, budget if pinned_budget is None else pinned_budget)
        if min(self._budgets) < 0:
            raise ValueError("a pool's budget cannot be negative")
        self._made = (no_fork.process, _core.HostPool(*self._budgets))

    @property
    def kept_bytes(self) -> int:
        """The memory that is not lent."""
        return self._native().kept_bytes()

    @property
    def pinned_bytes(self) -> int:
        """The memory that is pinned, lent or not."""
        return self._native().pinned_bytes()

    def clear(self) -> None:
        """Frees the memory that is not lent."""
        self._native().clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return HostPool, self._budgets

    def _native(self) -> _core.HostPool:
        if self._made[0] != no_fork.process:
            self._made = (no_fork.process, _core.HostPool(*self._budgets))
        return self._made[1]


@cache
def default_pool() -> HostPool:
    """The pool of each pipeline that was given none. It keeps up to a quarter of the memory."""
    return HostPool(_core.usable_memory() // 4)


class Pipeline:
    """Owns the streams, the staging, the device memory and the threads between jobs.

    Any number of threads may use one. A copy by `pickle` or by a fork has the same config, and
    resources of its own.
    """

    def __init__(self, config: Config | None = None, *, pool: HostPool | None = None) -> None:
        self._config = Config() if config is None else config
        self._pool = pool
        self._made: tuple[int, _core.Pipeline] | None = None

    @property
    def config(self) -> Config:
        return self._config

    @property
    def pool(self) -> HostPool:
        return self._pool or default_pool()

    @property
    def backend(self) -> Literal["cuda", "host"]:
        """Where a long job runs: "cuda" or "host". To find out, it starts CUDA."""
        return "cuda" if self._native().has_gpu() else "host"

    def __repr__(self) -> str:
        return f"Pipeline({self._config!r})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_made": None}

    def _native(self) -> _core.Pipeline:
        made = self._made
        if made is None or made[0] != no_fork.process:
            made = self._made = (no_fork.process, _core.Pipeline(self._config._native()))
        return made[1]


@cache
def default_pipeline(gpu: int | None) -> Pipeline:
    return Pipeline(None if gpu is None else Config(backend="cuda", devices=[gpu]))


def pipeline_for(given: Pipeline | None, gpu: int | None) -> Pipeline:
    """The pipeline of a job whose arrays are on this GPU, or all on the host."""
    pipeline = default_pipeline(gpu) if given is None else given
    if gpu is not None and not pipeline._native().has_gpu():
        raise ValueError("this call works on a GPU, but the pipeline runs on the host")
    return pipeline


def tune(
    job: Callable[[Pipeline], object], config: Config | None = None, *, time_limit: float = 8.0
) -> Config:
    """The fastest config for `job`, or `config` itself unless a gain is beyond the noise.

    `job` is called many times, for about `time_limit` seconds, with pipelines to run on:
    `pf.tune(lambda pipeline: chain(signals, pipeline=pipeline))`.
    """

    def call(native: _core.Pipeline) -> None:
        pipeline = Pipeline(Config._of(native.config()))
        pipeline._made = (no_fork.process, native)
        try:
            job(pipeline)
        finally:
            # The tuner is going to destroy it.
            pipeline._made = None

    return Config._of(_core.tune((config or Config())._native(), call, time_limit))
