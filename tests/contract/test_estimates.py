import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from harness.contract import student
from harness.contract.estimates import Gap, Mean, holm, mean_of, paired_gap, welch_gap

sizes = st.integers(2, 12) | st.integers(2, 10_000) | st.sampled_from([2, 10_000])
freedoms = st.floats(1, 30) | st.floats(1, 20_000) | st.integers(1, 9_999)
confidences = st.sampled_from([0.95, 1 - 1e-6]) | st.floats(0.3, 6).map(lambda x: 1 - 10**-x)


def close(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def sample(rng, n, mean=0.0, sd=1.0):
    return [rng.gauss(mean, sd) for _ in range(n)]


def assert_same_interval(ours, theirs):
    low, high = theirs
    assert ours.high - ours.low == close(high - low)
    assert (ours.low, ours.high) == pytest.approx((low, high), rel=1e-9, abs=1e-9 * (high - low))


@settings(max_examples=500)
@given(st.floats(-30, 30) | st.floats(-3, 3), freedoms)
def test_the_distribution_is_scipys(t, freedom):
    t = round(t, 5)  # At one degree of freedom, SciPy itself loses digits very near zero.
    assert student.cdf(t, freedom) == close(stats.t.cdf(t, freedom))


@settings(max_examples=500)
@given(confidences, freedoms)
def test_the_quantiles_are_scipys(confidence, freedom):
    for chance in ((1 - confidence) / 2, (1 + confidence) / 2):
        assert student.quantile(chance, freedom) == close(stats.t.ppf(chance, freedom))


def test_the_ends_of_the_distribution():
    assert [student.cdf(t, 3) for t in (-math.inf, -1e200, 0, 1e-200, 1e200)] == [0, 0, 0.5, 0.5, 1]
    assert student.quantile(0.5, 3) == 0
    assert student.quantile(0.5 + 1e-6, 1) == pytest.approx(math.pi * 1e-6)
    with pytest.raises(ValueError, match="between"):
        student.quantile(1, 3)


@given(sizes, sizes, confidences, st.integers(0, 2**31))
def test_the_intervals_are_scipys(n, m, confidence, seed):
    rng = random.Random(seed)
    scale = 10 ** rng.uniform(-6, 6)
    values = sample(rng, n, 3.1 * scale, scale)
    partners = sample(rng, n, 3 * scale, scale)
    others = sample(rng, m, 3 * scale, scale * rng.uniform(0.1, 10))

    mean = mean_of(values, confidence)
    paired = paired_gap(values, partners, confidence)
    welch = welch_gap(values, others, confidence)

    assert mean.sd == close(stats.tstd(values))
    assert_same_interval(mean, stats.ttest_1samp(values, 0).confidence_interval(confidence))
    for ours, theirs in (
        (paired, stats.ttest_rel(values, partners)),
        (welch, stats.ttest_ind(values, others, equal_var=False)),
    ):
        assert_same_interval(ours, theirs.confidence_interval(confidence))
        assert ours.p == close(theirs.pvalue)


def test_at_five_seeds_the_intervals_cover_95_percent():
    rng = random.Random(0)
    rounds = 4000
    covered = {"mean": 0, "paired": 0, "welch": 0}
    for _ in range(rounds):
        baseline = sample(rng, 5)
        partners = [value + rng.gauss(1, 0.3) for value in baseline]
        intervals = {
            "mean": mean_of(partners),
            "paired": paired_gap(partners, baseline),
            "welch": welch_gap(sample(rng, 7, 1, 3), baseline),
        }
        for name, interval in intervals.items():
            covered[name] += interval.low <= 1 <= interval.high

    assert all(0.94 < count / rounds < 0.96 for count in covered.values()), covered


def test_too_few_values_give_no_interval():
    assert mean_of([]) == Mean(0)
    assert mean_of([3]) == Mean(1, 3.0)
    assert paired_gap([], []) == welch_gap([], [1, 2]) == Gap(None)
    assert paired_gap([3], [1]) == Gap(2.0, pairs=1)
    assert welch_gap([3], [1, 2]) == Gap(1.5)


def test_values_that_never_vary_say_nothing_of_the_noise():
    assert mean_of([0.1] * 3) == Mean(3, 0.1, 0.0, 0.1, 0.1)
    assert mean_of([0, 0]) == Mean(2, 0.0, 0.0, 0.0, 0.0)
    assert paired_gap([3, 3], [1, 1]) == Gap(2.0, 2.0, 2.0, None, pairs=2)
    assert welch_gap([3, 3], [1, 1, 1]) == Gap(2.0, 2.0, 2.0, None)


def test_a_constant_gain_over_noisy_values_counts_unless_it_is_rounding():
    assert paired_gap([2, 6, 4], [1, 5, 3]).p == 0
    assert paired_gap([0.1 + 0.2, math.nextafter(0.4, 1)], [0.3, 0.4]).p == 1


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_size_of_the_values_does_not_matter(scale):
    values = [1, 2, 4]
    scaled = [value * scale for value in values]

    assert mean_of(scaled).high == close(mean_of(values).high * scale)
    assert welch_gap(scaled, [0, scale]).p == close(welch_gap(values, [0, 1]).p)


@given(st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), max_size=4))
def test_no_result_is_infinite(pairs):
    values = [value for value, _ in pairs]
    baseline = [value for _, value in pairs]

    for result in (mean_of(values), paired_gap(values, baseline), welch_gap(values, baseline)):
        assert all(value is None or math.isfinite(value) for value in vars(result).values())


def test_holm_steps_down_and_stops_at_the_first_failure():
    assert holm([0.04, 0.01, 0.02]) == [True, True, True]
    assert holm([0.04, 0.01, 0.03]) == [False, True, False]
    assert holm([0.02, 0.02, 0.02]) == [False, False, False]
    assert holm([None, 0.04]) == [False, True]
