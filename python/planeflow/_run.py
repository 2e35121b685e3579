"""From files to files, as the command does it."""

import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from . import _core
from ._chain import Chain
from ._config import Config
from ._errors import warn
from ._files import PathName, Signals, read
from ._forks import no_fork
from ._progress import ProgressBar, has_viewer
from ._report import Report
from ._spelling import with_keywords
from ._url_store import UrlStore

#: Enough for a few workers to end together. Each shard reads all inputs' headers.
DEFAULT_SHARDS = 64

Progress = Callable[[float], object]
Tell = Callable[[str], object]


@dataclass(frozen=True, repr=False)
class Summary:
    """What `run` did. It prints as the line with which the command ends."""

    #: A path, made absolute, or a URL.
    output: str
    #: Of the whole output. Under `stack_channels` it counts examples.
    planes: int
    #: Of the whole output, before compression.
    bytes: int
    #: How many planes this call has made, and how many of its own an earlier one had. Of a
    #: timeline, they count columns.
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
    outputs: dict[str, Any]
    shard: tuple[int, int] | None
    storage_options: Mapping[str, Any]

    def native_outputs(self) -> _core.Outputs:
        outputs = _core.Outputs()
        for name, value in self.outputs.items():
            setattr(outputs, name, value)
        outputs.set_dtype(self.dtype)
        if self.is_png:
            outputs.set_png()
        if self.shard is not None:
            outputs.set_shard(*self.shard)
        if "://" in self.outputs["path"]:
            store = UrlStore(self.outputs["path"], self.storage_options)
            outputs.set_objects(_core.ObjectStore(store))
        return outputs

    def call(
        self, function: Callable[..., _core.Summary], progress: Progress, tell: Tell
    ) -> _core.Summary:
        inputs, outputs = _core.Inputs(), self.native_outputs()
        for name, value in self.inputs.items():
            setattr(inputs, name, value)
        with no_fork:
            return function(
                self.chain._native, inputs, outputs, self.config._native(), progress, tell
            )

    def run(self, progress: Progress, tell: Tell) -> Summary:
        began = time.monotonic()
        done = self.call(_core.run_files, progress, tell)
        return Summary(
            output=self.outputs["path"],
            planes=done.planes,
            bytes=done.bytes,
            made=done.made(),
            resumed=done.resumed,
            is_whole=done.missing_chunks == 0,
            seconds=time.monotonic() - began,
            skipped={file: with_keywords(cause) for file, cause in done.skipped().items()},
            report=Report(done.report.text(), done.report.json()),
            _text=done.text(),
        )


def ignore(told: object) -> None:
    pass


def run_shard(job_and_count: tuple[Job, int], shard: int) -> list[str]:
    """On a worker. Returns its warnings."""
    job, count = job_and_count
    warnings: list[str] = []
    replace(job, shard=(shard, count)).run(ignore, warnings.append)
    return warnings


def run_on_executor(job: Job, executor: Any, count: int, progress: Progress, tell: Tell) -> Summary:
    from ._executors import Tasks

    began = time.monotonic()
    tasks: Tasks[list[str]] = Tasks(executor)
    # This process makes no planes, and may have no GPU.
    here = replace(job, config=Config(backend="host", host_threads=job.config.host_threads))
    resumed = here.call(_core.begin_store, progress, tell).resumed
    shards = _core.missing_shards(job.native_outputs(), count)
    path, failures = job.outputs["path"], []
    # The extras are left to this process, which may see other folders than the workers.
    with tasks.start(run_shard, (replace(job, outputs={"path": path}), count), shards) as ended:
        for number, future in enumerate(ended, 1):
            if (failure := future.exception()) is not None:
                failures.append(failure)
            else:
                for warning in future.result():
                    tell(warning)
            progress(number / len(shards))
    if missing := _core.missing_shards(job.native_outputs(), count):
        cause = repr(failures[0]) if failures else f"do the workers see another {path}?"
        raise RuntimeError(
            f"{len(missing)} of {count} shards are unfinished, such as shard {missing[0]}; the "
            f"others are kept, and resume=True goes on: {cause}"
        ) from next(iter(failures), None)
    whole = replace(here, outputs=job.outputs | {"resume": True}).run(ignore, tell)
    seconds = time.monotonic() - began
    if not shards:
        return replace(whole, seconds=seconds, report=None)
    # To that last run, the workers' planes look like those of an earlier call.
    text = re.sub(
        r", all made already; \d+( columns?)? resumed",
        f" in {seconds:.2f} s, by {len(shards)} of {count} shards"
        + (rf"; {resumed}\1 resumed" if resumed else ""),
        whole._text,
    )
    made = whole.resumed - resumed
    return replace(whole, made=made, resumed=resumed, seconds=seconds, report=None, _text=text)


def absolute(path: PathName) -> str:
    """A worker has another working folder. A slash at the end stays, and so does a URL."""
    text = os.fspath(path).removeprefix("file://")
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
    storage_options: Mapping[str, Any] | None = None,
    config: Config | None = None,
    progress: bool | Progress | None = None,
) -> Summary:
    """Writes the planes of files, as the `planeflow` command does. They may exceed the memory.

    A keyword that is not listed here means what the command's flag of its name does.

    Args:
        chain: The steps and the transform.
        inputs: What `read` gives, or paths that need none of its keywords.
        output: "NAME.npy", "NAME.h5" or "NAME.zarr" for one array, or "NAME/" for a folder. A
            Zarr store may be at a URL of fsspec's, such as "s3://bucket/NAME.zarr".
        shard: (K, N) makes only part K of N of a Zarr store, counted from 0.
        executor: Runs the shards of a Zarr store: a `concurrent.futures` executor, a Dask client,
            the module `ray`, or `ray.remote(...)` with options. Its workers must see the inputs and
            the output under the same paths.
        shards: Into how many the executor's work is cut. The default is 64.
        storage_options: For fsspec, if the output is a URL.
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
        (inputs if isinstance(inputs, Signals) else read(inputs))._options,
        config or Config(),
        np.dtype(dtype).name,
        format == "png",
        outputs | {"group_by": str(group_by), "resume": resume, "force": force},
        shard,
        dict(storage_options or {}),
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
