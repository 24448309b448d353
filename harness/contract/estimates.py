"""Means and differences with their t intervals, and Holm's correction.

What cannot be known is None: the spread of one value, or a bound too large for a float.
"""

import math
from collections.abc import Sequence

from harness.contract import student
from harness.contract.frozen import frozen

CONFIDENCE = 0.95

_ROUNDING = 1e-14  # A difference this small, relative to the values, is the arithmetic's own.


@frozen
class Mean:
    n: int
    mean: float | None = None
    sd: float | None = None
    low: float | None = None
    high: float | None = None


@frozen
class Gap:
    """One sample's mean minus another's."""

    estimate: float | None
    low: float | None = None
    high: float | None = None
    p: float | None = None  # Two-sided. None if nothing varied, so that the noise is unknown.
    pairs: int = 0  # 0 unless the values were paired.


def mean_of(values: Sequence[float], confidence: float = CONFIDENCE) -> Mean:
    n = len(values)
    if n == 0:
        return Mean(n)
    if n == 1:
        return Mean(n, float(values[0]))
    unit = _unit(values)
    mean, sd = _moments([value / unit for value in values])
    margin = _critical(confidence, n - 1) * sd / math.sqrt(n)
    low, high = _bounds(mean, margin, unit)
    return Mean(n, mean * unit, _finite(sd * unit), low, high)


def paired_gap(
    values: Sequence[float], baseline: Sequence[float], confidence: float = CONFIDENCE
) -> Gap:
    """The two hold the same seeds' values, in the same order."""
    n = len(values)
    if n == 0:
        return Gap(None)
    unit = _unit([*values, *baseline])
    mean, sd = _moments([a / unit - b / unit for a, b in zip(values, baseline, strict=True)])
    if n == 1:
        return Gap(_finite(mean * unit), pairs=n)
    error = sd / math.sqrt(n)
    low, high = _bounds(mean, _critical(confidence, n - 1) * error, unit)
    p = None
    if _varies(values) or _varies(baseline):
        p = _p_value(mean, error, n - 1)
    return Gap(_finite(mean * unit), low, high, p, pairs=n)


def welch_gap(
    values: Sequence[float], baseline: Sequence[float], confidence: float = CONFIDENCE
) -> Gap:
    if not values or not baseline:
        return Gap(None)
    unit = _unit([*values, *baseline])
    mean, sd = _moments([value / unit for value in values])
    baseline_mean, baseline_sd = _moments([value / unit for value in baseline])
    difference = mean - baseline_mean
    estimate = _finite(difference * unit)
    if len(values) == 1 or len(baseline) == 1:
        return Gap(estimate)
    own_error = sd / math.sqrt(len(values))
    error = math.hypot(own_error, baseline_sd / math.sqrt(len(baseline)))
    if error == 0:
        return Gap(estimate, estimate, estimate)
    share = (own_error / error) ** 2
    freedom = 1 / (share**2 / (len(values) - 1) + (1 - share) ** 2 / (len(baseline) - 1))
    low, high = _bounds(difference, _critical(confidence, freedom) * error, unit)
    return Gap(estimate, low, high, _p_value(difference, error, freedom))


def holm(p_values: Sequence[float | None], confidence: float = CONFIDENCE) -> list[bool]:
    """Which are significant, with all of them taken together. A None is no test, and never is."""
    tests = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    significant = [False] * len(p_values)
    for rank, (p, place) in enumerate(tests):
        if p * (len(tests) - rank) >= 1 - confidence:
            break
        significant[place] = True
    return significant


def _unit(values: Sequence[float]) -> float:
    """A power of two near the largest. Dividing by it is exact, and keeps sums finite."""
    _, exponent = math.frexp(max(map(abs, values)))
    return math.ldexp(1.0, exponent - 1)


def _varies(values: Sequence[float]) -> bool:
    return min(values) != max(values)


def _moments(values: Sequence[float]) -> tuple[float, float]:
    """The mean and the standard deviation."""
    if not _varies(values):
        return values[0], 0.0
    mean = math.fsum(values) / len(values)
    deviations = [value - mean for value in values]
    return mean, math.hypot(*deviations) / math.sqrt(len(values) - 1)


def _critical(confidence: float, freedom: float) -> float:
    return -student.quantile((1 - confidence) / 2, freedom)


def _p_value(difference: float, error: float, freedom: float) -> float:
    if abs(difference) < _ROUNDING:
        return 1.0
    if error == 0:
        return 0.0
    return 2 * student.cdf(-abs(difference) / error, freedom)


def _bounds(centre: float, margin: float, unit: float) -> tuple[float | None, float | None]:
    low = (centre - margin) * unit
    high = (centre + margin) * unit
    if math.isinf(low) or math.isinf(high):
        return None, None
    return low, high


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
