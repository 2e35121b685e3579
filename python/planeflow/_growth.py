"""How an axis of a chain's result grows with the signal's length, as a formula for a compiler.

The links state their shapes as code. Resampling, framing, windows and means each scale a length and
round it, and so does any chain of them. So the formula is measured, and then checked.
"""

import random
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

LONGEST_POWER = 36


class Growth(NamedTuple):
    """The size is `max(least, (times * length + plus) // over)`."""

    times: int
    plus: int
    over: int
    #: 0 if the rest alone is right for every length.
    least: int = 0

    def at(self, length: int) -> int:
        return max(self.least, (self.times * length + self.plus) // self.over)


def first_where(holds: Callable[[int], bool], lengths: range) -> int:
    """The end of the range if it holds for none."""
    return lengths.start + bisect_left(lengths, True, key=holds)


def valid_lengths(is_valid: Callable[[int], bool]) -> range:
    powers = [1 << power for power in range(LONGEST_POWER + 1) if is_valid(1 << power)]
    if not powers:
        return range(0)
    beyond = range(powers[-1], min(2 * powers[-1], (1 << LONGEST_POWER) + 1))
    end = first_where(lambda length: not is_valid(length), beyond)
    return range(first_where(is_valid, range(1, powers[0])), end)


def with_slope(size: Callable[[int], int], slope: Fraction, start: int) -> Growth:
    """The formula that is right for the `slope.denominator` lengths from `start` on."""
    times, over = slope.as_integer_ratio()
    rounded_down = Growth(times, over * size(start) - times * start, over)
    inverse = pow(times, -1, over)

    def falls_short(remainder: int) -> bool:
        length = start + remainder * inverse % over
        return size(length) > rounded_down.at(length)

    plus = rounded_down.plus + over - first_where(falls_short, range(over))
    return Growth(times, plus, over)


def is_right(growth: Growth, size: Callable[[int], int], lengths: range) -> bool:
    """At the shortest lengths, and at random ones of every scale with the steps next to those."""
    choose = random.Random(0).randrange
    some = list(lengths[:1024])
    for power in range(len(lengths).bit_length()):
        for length in (lengths.start + choose(2 << power) for _ in range(16)):
            step = -((growth.plus - growth.at(length) * growth.over) // growth.times)
            some += [length, step - 1, step]
    return all(growth.at(length) == size(length) for length in some if length in lengths)


def growth_of(size: Callable[[int], int], lengths: range) -> Growth | None:
    """None if no formula fits. A size never falls as the length grows."""
    if not lengths:
        return None
    least, most = size(lengths[0]), size(lengths[-1])
    if least == most:
        return Growth(0, least, 1)
    start, end = (
        first_where(lambda length, wanted=wanted: size(length) >= wanted, lengths)  # type: ignore[misc]
        for wanted in ((least + most) // 2, most)
    )
    measured = Fraction(most - size(start), end - start)
    for power in range(0, LONGEST_POWER, 2):
        slope = measured.limit_denominator(1 << power)
        if slope == 0 or start + slope.denominator not in lengths:
            continue
        growth = with_slope(size, slope, start)
        if growth.at(lengths[0]) < least:
            growth = growth._replace(least=least)
        if is_right(growth, size, lengths):
            return growth
    return None
