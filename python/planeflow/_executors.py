"""Hands shards to a Dask client, to Ray or to a `concurrent.futures` executor."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import contextmanager
from types import ModuleType
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


class Tasks(Generic[Result]):
    """Calls of one function, each with a shard's number. The executor decides where and when."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor
        if isinstance(executor, ModuleType) and executor.__name__ == "ray":
            self._executor = executor.remote
        elif hasattr(executor, "get_executor"):
            # Dask would else answer a call that it has seen before from its memory.
            self._executor = executor.get_executor(pure=False)
        elif not hasattr(executor, "submit") and not is_ray_decorator(executor):
            raise TypeError(
                "executor takes a concurrent.futures executor, a Dask client, the module ray or "
                f"what ray.remote(num_gpus=1) gives, not {executor!r:.80}"
            )

    @contextmanager
    def start(
        self, function: Callable[[Any, int], Result], job: object, shards: Sequence[int]
    ) -> Iterator[Iterator["Future[Result]"]]:
        """Gives each call as it ends. Leaving the context withdraws those that have not begun."""
        futures: list[Future[Result]] = []
        references = []
        try:
            if hasattr(self._executor, "submit"):
                for shard in shards:
                    futures.append(self._executor.submit(function, job, shard))
            else:
                remote = self._executor(function)
                for shard in shards:
                    references.append(remote.remote(job, shard))
                    futures.append(references[-1].future())
            yield as_completed(futures)
        finally:
            if references:
                import ray

                for reference, future in zip(references, futures, strict=False):
                    if not future.done():
                        ray.cancel(reference)
            else:
                for future in futures:
                    future.cancel()


def is_ray_decorator(given: object) -> bool:
    """`ray.remote`, or the partial function that it gives for options."""
    module = getattr(getattr(given, "func", given), "__module__", None)
    return callable(given) and str(module).startswith("ray.")
