"""Writes a number with as many digits as its interval can vouch for."""

import math
from collections.abc import Sequence

_MOST_DECIMALS = 7
_LARGE = 1e7
_ROUNDING = 1e-12  # An interval this narrow, relative to its ends, has no width.


def decimals_for(low: float | None, high: float | None) -> int | None:
    """Enough for two digits of the margin; negative for tens or more. None if it has no width."""
    if low is None or high is None:
        return None
    margin = high / 2 - low / 2
    if margin <= _ROUNDING * max(abs(low), abs(high)):
        return None
    return 1 - math.floor(math.log10(margin))


def evened(decimals: Sequence[int | None]) -> list[int | None]:
    """A column reads best with one length, so those near the usual one take their longest.

    No number gets fewer than it had.
    """
    known = sorted(each for each in decimals if each is not None)
    if not known:
        return list(decimals)
    usual = known[(len(known) - 1) // 2]
    near = {each for each in known if abs(each - usual) <= 1}
    return [max(near) if each in near else each for each in decimals]


def written(value: float | None, decimals: int | None = None, signed: bool = False) -> str:
    if value is None:
        return ""
    sign = "+" if signed else ""
    if decimals is None:
        return f"{value:{sign}z.6g}"
    is_tiny = decimals > _MOST_DECIMALS and abs(value) < 1e-3
    if value and (is_tiny or abs(value) >= _LARGE):
        after_point = max(0, decimals + math.floor(math.log10(abs(value))))
        return f"{value:{sign}.{after_point}e}"
    if is_tiny:
        return "0"
    # No "z": that a bound lies just below zero is worth its sign.
    return f"{value:{sign}.{max(0, decimals)}f}"
