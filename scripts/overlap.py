#!/usr/bin/env python3
"""Computes the overlap of upload, kernel and download from an `nsys export -t sqlite` database."""

import argparse
import sqlite3
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

COPIES = "select start, end, streamId from CUPTI_ACTIVITY_KIND_MEMCPY where copyKind ="
QUERIES = {
    "upload": f"{COPIES} 1",
    "kernel": "select start, end, streamId from CUPTI_ACTIVITY_KIND_KERNEL",
    "download": f"{COPIES} 2",
}


class Work(NamedTuple):
    stream: int
    start: int
    end: int
    step: str


def rows(database: sqlite3.Connection, query: str) -> list[sqlite3.Row]:
    """The export leaves out a table that would be empty."""
    table = query.partition(" from ")[2].split()[0]
    present = database.execute("select 1 from sqlite_master where name = ?", [table]).fetchone()
    return database.execute(query).fetchall() if present else []


def span_of(database: sqlite3.Connection, job: str) -> tuple[float, float]:
    """From the first to the last of the job's ranges, which are named `STEP JOB #CHUNK`."""
    ranges = [
        (start, end)
        for start, end, text in rows(database, "select start, end, text from NVTX_EVENTS")
        if text and end and text.partition(" ")[2].rpartition(" #")[0] == job
    ]
    if not ranges:
        sys.exit(f"the capture has no NVTX range of a job named {job!r}")
    return min(start for start, _ in ranges), max(end for _, end in ranges)


def read_work(database: sqlite3.Connection, job: str | None) -> list[Work]:
    first, last = span_of(database, job) if job else (float("-inf"), float("inf"))
    return sorted(
        Work(stream, start, end, step)
        for step, query in QUERIES.items()
        for start, end, stream in rows(database, query)
        if first <= start <= last
    )


def join_stages(work: list[Work]) -> list[Work]:
    """Kernels that follow one another on a stream are one stage, which a report times whole."""
    joined: list[Work] = []
    for each in work:
        if joined and (joined[-1].stream, joined[-1].step, each.step) == (
            each.stream,
            "kernel",
            "kernel",
        ):
            joined[-1] = joined[-1]._replace(end=each.end)
        else:
            joined.append(each)
    return joined


def measure(work: list[Work]) -> Counter[str]:
    """Nanoseconds in which each step, any of them, and at least two of them were active."""
    edges = sorted([(w.start, 1, w.step) for w in work] + [(w.end, -1, w.step) for w in work])
    busy: Counter[str] = Counter()
    active: Counter[str] = Counter()
    before = 0
    for time, change, step in edges:
        steps = list(+active)
        for key in steps + ["any", "two"][: len(steps)]:
            busy[key] += time - before
        active[step] += change
        before = time
    return busy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("--job", help="count only the time of the jobs with this name")
    arguments = parser.parse_args()
    try:
        database = sqlite3.connect(arguments.database.absolute().as_uri() + "?mode=ro", uri=True)
        work = read_work(database, arguments.job)
    except sqlite3.Error as error:
        sys.exit(f"cannot read {arguments.database}: {error}; make it with nsys export -t sqlite")
    busy, strictly = measure(join_stages(work)), measure(work)
    if not busy["any"]:
        sys.exit(f"{arguments.database} has no copy and no kernel; profile with -t cuda,nvtx")
    for step in QUERIES:
        print(f"{step:<10}{busy[step] / 1e6:.3f} ms busy")
    print(f"overlap   {100 * busy['two'] / busy['any']:.1f}%")
    print(f"without the gaps between a stage's kernels, {strictly['two'] / strictly['any']:.1%}")


if __name__ == "__main__":
    main()
