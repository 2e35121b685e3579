"""From files to files, as the command does it."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from . import _core
from ._chain import Chain
from ._config import Config
from ._errors import warn
from ._files import PathName, Signals, listed_paths
from ._forks import no_fork
from ._progress import ProgressBar, has_viewer
from ._report import Report
from ._spelling import with_keywords

#: Enough for a few workers to end together. Each shard reads all inputs' headers.
DEFAULT_SHARDS = 64

Progress = Callable[[float], object]


@dataclass(frozen=True, repr=False)
class Summary:
    """What `run` did. It prints as the line with which the command ends."""

    path: Path
    #: Of the whole output. Under `stack_channels` it counts examples.
    planes: int
    #: Of the whole output, before compression.
    bytes: int
    #: How many planes this call has made, and how many of its own an earlier one had.
    made: int
    resumed: int
    #: False after a shard that has left chunks to others.
    is_whole: bool
    seconds: float
    #: The files that `skip_bad` has left out, each with the cause.
    skipped: dict[Path, str]
    #: Of the job in this process. None with an executor.
    report: Report | None
    _text: str

    def __repr__(self) -> str:
        return self._text


@dataclass(frozen=True)
class Job:
    """All that a worker needs. It is pickled without reading a file."""

    chain: Chain
    inputs: dict[str, Any]
    config: Config
    dtype: str
    is_png: bool
    #: The members of `_core.Outputs`.
    outputs: dict[str, Any] = field(default_factory=dict)
    shard: tuple[int, int] | None = None

    def call(self, function: Callable[..., Any], progress: Progress, tell: Any) -> Any:
        inputs, outputs = _core.Inputs(), _core.Outputs()
        for native, values in ((inputs, self.inputs), (outputs, self.outputs)):
            for name, value in values.items():
                setattr(native, name, value)
        outputs.set_dtype(self.dtype)
        if self.is_png:
            outputs.set_png()
        if self.shard is not None:
            outputs.set_shard(*self.shard)
        with no_fork:
            return function(
                self.chain._native, inputs, outputs, self.config._native(), progress, tell
            )

    def run(self, progress: Progress, tell: Callable[[str], object]) -> Summary:
        began = time.monotonic()
        done: _core.Summary = self.call(_core.run_files, progress, tell)
        return Summary(
            path=Path(self.outputs["path"]),
            planes=done.planes,
            bytes=done.bytes,
            made=done.planes - done.planes_of_other_shards - done.resumed,
            resumed=done.resumed,
            is_whole=done.missing_chunks == 0,
            seconds=time.monotonic() - began,
            skipped={file: with_keywords(cause) for file, cause in done.skipped().items()},
            report=Report(done.report.text(), done.report.json()),
            _text=done.text(),
        )


def ignore(told: object) -> None:
    pass


def run_shard(job_and_count: tuple[Job, int], shard: int) -> tuple[int, list[str]]:
    """On a worker. Returns how many planes it has made, and its warnings."""
    job, count = job_and_count
    warnings: list[str] = []
    return replace(job, shard=(shard, count)).run(ignore, warnings.append).made, warnings


def run_on_executor(
    job: Job, executor: Any, count: int, progress: Progress, tell: Callable[[str], object]
) -> Summary:
    from ._executors import Tasks

    began = time.monotonic()
    tasks: Tasks[tuple[int, list[str]]] = Tasks(executor)
    job.call(_core.begin_store, progress, tell)
    path = job.outputs["path"]
    shards = _core.missing_shards(path, count)
    made, failures = 0, []
    # The extras are left to this process, which may see other folders than the workers.
    for_workers = (replace(job, outputs={"path": path}), count)
    with tasks.start(run_shard, for_workers, shards) as ended:
        for number, (_, future) in enumerate(ended, 1):
            if (failure := future.exception()) is not None:
                failures.append(failure)
            else:
                planes, warnings = future.result()
                made += planes
                for warning in warnings:
                    tell(warning)
            progress(number / len(shards))
    if missing := _core.missing_shards(path, count):
        cause = f"do the workers see another {path}?" if not failures else repr(failures[0])
        raise RuntimeError(
            f"{len(missing)} of {count} shards are unfinished, such as shard {missing[0]}; the "
            f"others are kept, and resume=True goes on: {cause}"
        ) from next(iter(failures), None)
    whole = replace(job, outputs=job.outputs | {"resume": True}).run(ignore, tell)
    seconds = time.monotonic() - began
    text = whole._text
    if shards:
        text = text.replace(
            f", all made already; {whole.planes} resumed",
            f" in {seconds:.2f} s, by {len(shards)} of {count} shards",
        )
    made = min(made, whole.planes)
    return replace(
        whole, made=made, resumed=whole.planes - made, seconds=seconds, report=None, _text=text
    )


def absolute(path: PathName) -> str:
    """A worker has another working folder. A slash at the end stays, and so does a URL."""
    text = os.fspath(path)
    return text if "://" in text or not text else os.path.join(os.getcwd(), text)


def run(
    chain: Chain,
    inputs: Signals | PathName | Iterable[PathName],
    output: PathName,
    *,
    dtype: Any = "float32",
    format: Literal["npy", "png"] = "npy",
    group_by: str | int = "",
    resume: bool = False,
    force: bool = False,
    shard: tuple[int, int] | None = None,
    executor: Any = None,
    shards: int | None = None,
    index: PathName | None = None,
    preview: PathName | None = None,
    save_recipe: PathName | None = None,
    axes: PathName | None = None,
    report: PathName | None = None,
    trace: PathName | None = None,
    config: Config | None = None,
    progress: bool | Progress | None = None,
) -> Summary:
    """Writes the planes of files, as the `planeflow` command does. They may exceed the memory.

    A keyword that is not listed here means what the command's flag of its name does.

    Args:
        chain: The steps and the transform.
        inputs: What `read` gives, or paths that need none of its keywords.
        output: "NAME.npy", "NAME.h5" or "NAME.zarr" for one array, or "NAME/" for a folder.
        shard: (K, N) makes only part K of N of a Zarr store, counted from 0.
        executor: Runs the shards of a Zarr store: a `concurrent.futures` executor, a Dask client,
            the module `ray`, or `ray.remote(...)` with options. Its workers must see the inputs and
            the output under the same paths.
        shards: Into how many the executor's work is cut. The default is 64.
        config: The settings of this process's pipeline, or of each worker's.
        progress: Whether to draw a bar, or a function that gets the finished share from 0 to 1. By
            default there is a bar in a terminal and in a notebook.

    Raises:
        RuntimeError: If an executor has left shards unfinished. The first failure is its cause.
    """
    if not isinstance(chain, Chain):
        raise TypeError(f"pf.run takes a chain first, not {chain!r:.80}")
    if format not in ("npy", "png"):
        raise ValueError(f'format is {format!r}; allowed: "npy" or "png"')
    if format == "png" and np.dtype(dtype).name not in ("float32", "uint8"):
        raise ValueError(f'format="png" holds uint8, not {np.dtype(dtype).name}')
    if shard is not None and (not isinstance(shard, tuple | list) or len(shard) != 2):
        raise TypeError(f"shard is {shard!r}, and must be a pair such as (0, 30)")
    if shard is not None and min(shard) < 0:
        raise ValueError(f"shard is {shard!r}, and cannot be negative")
    if shards is not None and (executor is None or shards < 1):
        raise ValueError("shards needs an executor, and is at least 1")
    if executor is not None and (shard, report, trace) != (None, None, None):
        raise ValueError("shard, report and trace are for one process, so not for an executor")
    paths = dict(
        path=output,
        index=index,
        preview=preview,
        save_recipe=save_recipe,
        axes=axes,
        report=report,
        trace=trace,
    )
    outputs: dict[str, Any] = {key: absolute(x) for key, x in paths.items() if x is not None}
    job = Job(
        chain,
        inputs._options if isinstance(inputs, Signals) else {"paths": listed_paths([inputs])},
        config or Config(),
        np.dtype(dtype).name,
        format == "png",
        outputs | {"group_by": str(group_by), "resume": resume, "force": force},
        shard,
    )
    told: set[str] = set()
    with ProgressBar(progress is True or (progress is None and has_viewer())) as bar:

        def tell(warning: str) -> None:
            if warning not in told:
                told.add(warning)
                bar.wipe()
                warn([(warning, None)])

        show = progress if callable(progress) else bar
        if executor is None:
            return job.run(show, tell)
        return run_on_executor(job, executor, shards or DEFAULT_SHARDS, show, tell)
