"""What a finished job did."""

import threading
from typing import Any

from . import _core

latest = threading.local()


class Report:
    """What a job did, and where its time went.

    Each key of `json()` is an attribute, such as `backend`, `wall_seconds` or `bottleneck`. What
    did not happen, or was not timed, is absent.
    """

    def __init__(self, text: str, json: str) -> None:
        self._text = text
        self._json = json

    def json(self) -> str:
        """One JSON object, as `planeflow --report` writes it."""
        return self._json

    def as_dict(self) -> dict[str, Any]:
        import json

        return dict(json.loads(self._json))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in (values := self.as_dict()):
            raise AttributeError(f"this report has no {name}")
        return values[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.as_dict()]

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        import html

        return f"<pre>{html.escape(repr(self))}</pre>"


def remember(report: _core.Report | None) -> None:
    """None stands for a call that has only enqueued its kernels."""
    latest.report = report


def last_report() -> Report:
    """The report of the latest chain or `map` that this thread has run to its end."""
    if not hasattr(latest, "report"):
        raise RuntimeError("this thread has run no job yet")
    if latest.report is None:
        raise RuntimeError(
            "the latest call only enqueued its kernels, and has no report; give it a pipeline="
        )
    return Report(latest.report.text(), latest.report.json())
