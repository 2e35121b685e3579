"""Turns 1D signals into 2D planes, on a GPU if there is one.

chain = pf.Cwt(pf.geometric(20, 6000, 224), sample_rate=12000) | pf.Decibels()
planes = chain(signals)
"""

from . import _core, _links
from ._batches import Batch, batches
from ._chain import Axes, Axis, Chain, Link, geometric
from ._config import Config
from ._errors import PlaneWarning, SignalError
from ._files import Epoch, Signal, Signals, read
from ._links import *  # noqa: F403
from ._map import map as map
from ._pipeline import HostPool, Pipeline, default_pool, tune
from ._report import Report, last_report
from ._run import Summary, run
from ._show import show

__version__: str = _core.version
#: Whether this build has the CUDA back end. `Pipeline().backend` says whether a GPU is in use.
has_cuda: bool = _core.has_cuda

# `map` is left out, so that `import *` does not hide Python's own.
__all__ = [
    "Axes",
    "Axis",
    "Batch",
    "Chain",
    "Config",
    "Epoch",
    "HostPool",
    "Link",
    "Pipeline",
    "PlaneWarning",
    "Report",
    "Signal",
    "SignalError",
    "Signals",
    "Summary",
    "batches",
    "default_pool",
    "geometric",
    "has_cuda",
    "last_report",
    "read",
    "run",
    "show",
    "tune",
]
__all__ += _links.__all__

# Tracebacks, help and pickles then give the public names.
for _name in {*__all__, "map"} - {"has_cuda"}:
    globals()[_name].__module__ = __name__
