"""The progress bar of `run`."""

import sys
import time

WIDTH = 40


def has_viewer() -> bool:
    """Whether standard error is a terminal or a notebook."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


class ProgressBar:
    """One line on standard error, which is wiped at the end of its context."""

    def __init__(self, shows: bool) -> None:
        self._shows = shows
        self._began = time.monotonic()
        self._line = ""

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *failure: object) -> None:
        self.wipe()

    def __call__(self, share: float) -> None:
        seconds = time.monotonic() - self._began
        left = f", {seconds / share - seconds:.0f} s left" if share > 0.01 else ""
        self._draw(f"[{'#' * int(share * WIDTH):{WIDTH}}] {int(100 * share):3}%{left}")

    def wipe(self) -> None:
        self._draw("", end="\r")

    def _draw(self, line: str, end: str = "") -> None:
        # A notebook knows the carriage return, but no escape sequence that erases.
        if self._shows and line != self._line:
            print(f"\r{line:{len(self._line)}}", end=end, file=sys.stderr, flush=True)
            self._line = line
