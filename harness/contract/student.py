"""Student's t distribution. It is written out here because the validator may load no package.

Degrees of freedom may be fractional, as Welch's are. The tests hold it to SciPy.
"""

import functools
import math

_MAX_TERMS = 10_000
_MAX_STEPS = 200
_TINY = 1e-300
_LOG_HALF = math.log(0.5)


def cdf(t: float, freedom: float) -> float:
    """The chance of a value below `t`."""
    if t == 0:
        return 0.5
    tail = math.exp(_log_tail(abs(t), freedom))
    return tail if t < 0 else 1 - tail


@functools.lru_cache(maxsize=256)  # The arms of a sweep all ask for the same one.
def quantile(chance: float, freedom: float) -> float:
    """The inverse of `cdf`."""
    if not 0 < chance < 1:
        raise ValueError(f"{chance} is not between 0 and 1")
    if chance == 0.5:
        return 0.0
    if chance < 0.5:
        return -_with_tail(chance, freedom)
    return _with_tail(1 - chance, freedom)


def _with_tail(tail: float, freedom: float) -> float:
    """Newton's method on log(tail) against log(t). That curve is concave, so it converges."""
    wanted = math.log(tail)
    t = math.sqrt(-2 * math.log(2 * tail))
    for _ in range(_MAX_STEPS):
        log_tail = _log_tail(t, freedom)
        slope = math.exp(_log_t_times_density(t, freedom) - log_tail)
        step = (log_tail - wanted) / slope
        t *= math.exp(step)
        if abs(step) < 1e-9:  # Each step squares the error, so the next would change nothing.
            break
    return t


def _log_tail(t: float, freedom: float) -> float:
    """Of the chance of a value above `t`, which is positive: half an incomplete beta function."""
    if math.isinf(t):
        return -math.inf
    a = freedom / 2
    front = _log_t_times_density(t, freedom)
    x = freedom / (freedom + t * t)
    if x < (a + 1) / (a + 2.5):
        return front + math.log(_continued_fraction(a, 0.5, x) / freedom)
    # Near the centre, the fraction converges only with its arguments swapped.
    centre = math.exp(front) * _continued_fraction(0.5, a, t * t / (freedom + t * t))
    return _LOG_HALF + math.log1p(-2 * centre)


def _log_t_times_density(t: float, freedom: float) -> float:
    a = freedom / 2
    log_beta = math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)
    log_ratio = 2 * math.log(t) - math.log(freedom)  # Of t² to the freedom. t² may overflow.
    log_one_plus_ratio = max(log_ratio, 0) + math.log1p(math.exp(-abs(log_ratio)))
    return log_ratio / 2 - (a + 0.5) * log_one_plus_ratio - log_beta


def _continued_fraction(a: float, b: float, x: float) -> float:
    """That of the incomplete beta function, by Lentz's method."""
    above = 1.0
    below = 0.0
    value = 1.0
    for term in range(1, _MAX_TERMS):
        m = term // 2
        if term % 2:
            numerator = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        else:
            numerator = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        below = 1 / (1 + numerator * below or _TINY)
        above = 1 + numerator / above or _TINY
        value *= above * below
        if term % 2 and abs(above * below - 1) < 1e-15:
            break
    return 1 / value
