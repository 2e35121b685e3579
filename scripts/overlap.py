#!/usr/bin/env python3
"""Computes the overlap of upload, kernel and download from an `nsys export -t sqlite` database."""

import argparse
import sqlite3
import sys
from collections import Counter
from pathlib import Path

QUERIES = {
    "upload": "select start, end from CUPTI_ACTIVITY_KIND_MEMCPY where copyKind = 1",
    "kernel": "select start, end from CUPTI_ACTIVITY_KIND_KERNEL",
    "download": "select start, end from CUPTI_ACTIVITY_KIND_MEMCPY where copyKind = 2",
}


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


def measure(database: sqlite3.Connection, job: str | None) -> Counter[str]:
    """Nanoseconds in which each step, any of them, and at least two of them were active."""
    first, last = span_of(database, job) if job else (float("-inf"), float("inf"))
    edges = sorted(
        edge
        for step, query in QUERIES.items()
        for start, end in rows(database, query)
        if first <= start <= last
        for edge in ((start, 1, step), (end, -1, step))
    )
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
        busy = measure(database, arguments.job)
    except sqlite3.Error as error:
        sys.exit(f"cannot read {arguments.database}: {error}; make it with nsys export -t sqlite")
    if not busy["any"]:
        sys.exit(f"{arguments.database} has no copy and no kernel; profile with -t cuda,nvtx")
    for step in QUERIES:
        print(f"{step:<10}{busy[step] / 1e6:.3f} ms busy")
    print(f"overlap   {100 * busy['two'] / busy['any']:.1f}%")


if __name__ == "__main__":
    main()
