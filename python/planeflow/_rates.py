"""The sample rates of the parts of a call. The rules for files are those of the command, in C++."""

import itertools
import math
import numbers
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from . import _core
from ._errors import SignalError
from ._files import Signal, Signals

Rates = list[float | None]


class MixedRates(ValueError):
    """The planes cannot come from one job. A call that gives a list runs a job for each rate."""

    def __init__(self, message: str, rates: Sequence[float | None] = ()) -> None:
        super().__init__(message)
        self.rates = rates


def given_rates(sample_rate: Any) -> float | list[float] | None:
    """One rate, a list of rates, or none."""
    if sample_rate is None:
        return None
    values = np.asarray(sample_rate).tolist()
    listed = values if isinstance(values, list) else [values]
    if not all(isinstance(rate, numbers.Real) for rate in listed):
        raise TypeError(
            f"sample_rate must be a number or a list of numbers, and not {sample_rate!r:.60}"
        )
    return [float(rate) for rate in values] if listed is values else float(values)


def rates_of_files(files: Signals, chosen: list[int], chain: _core.Chain) -> Rates:
    try:
        return files._native.sample_rates(chain, chosen)
    except ValueError as error:
        stated = [files._rates[number] for number in chosen]
        if chain.sample_rate() or None in stated or len(set(stated)) == 1:
            raise
        raise MixedRates(str(error), stated) from None


def rates_of_parts(parts: Sequence[Any], chain: _core.Chain, given: list[float] | None) -> Rates:
    """For arrays, and for signals of any `read`."""
    if given is None and not any(isinstance(part, Signal) for part in parts):
        return [None] * len(parts)
    chain_at = cache(chain.with_sample_rate)
    rates: Rates = []
    for number, part in enumerate(parts):
        own = chain if given is None else chain_at(given[number])
        rates += (
            rates_of_files(part._signals, [part._number], own)
            if isinstance(part, Signal)
            else [own.sample_rate()]
        )
    known = sorted({rate for rate in rates if rate is not None})
    if known and None in rates and any(values.get("frequencies") for _, values in chain.links()):
        raise ValueError(
            f"some signals have {known[0]:.10g} Hz, but signal {rates.index(None)} has no sample "
            "rate; give it with sample_rate="
        )
    if len(known) > 1 and not chain.has(_core.Effect.resamples):
        raise MixedRates(
            f"the signals have rates from {known[0]:.10g} to {known[-1]:.10g} Hz, so their planes' "
            f"rows and columns would mean different things; Resample({known[0]:.10g}) gives them "
            "one rate",
            rates,
        )
    return rates


def call_for_each_rate(
    call: Callable[..., list[Any]], parts: Sequence[Any], rates: Sequence[float | None]
) -> list[Any]:
    """The planes of each part, from one `call(parts, sample_rate=)` for each rate."""
    groups: dict[float | None, list[int]] = {}
    for number, rate in enumerate(rates):
        groups.setdefault(rate, []).append(number)
    planes: dict[int, Any] = {}
    for rate, members in groups.items():
        try:
            made = call([parts[number] for number in members], sample_rate=rate)
        except SignalError as error:
            rows = [1 if isinstance(x, Signal) else math.prod(np.shape(x)[:-1]) for x in parts]
            starts = [0, *itertools.accumulate(rows)]
            signals = [at for number in members for at in range(*starts[number : number + 2])]
            raise SignalError(signals[error.signal], error.problem) from None
        planes.update(zip(members, made, strict=True))
    return [planes[number] for number in range(len(parts))]
