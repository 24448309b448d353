import pytest
from scipy import stats

from harness.contract.arms import arms_in
from harness.contract.comparison import compare_arms, compare_run
from harness.contract.digits import decimals_for, evened, written
from harness.contract.direction import Direction, direction_by_name
from tests.support.records import FAILED, NOT_RUN, plain_record, sweep_record

LOW = [0.50, 0.61, 0.42, 0.55]
HIGH = [0.60, 0.72, 0.52, 0.64]  # Clearly above LOW only if the seeds are paired.


def only_metric(arms, **options):
    (metric,) = compare_run(sweep_record(arms, **options)).metrics
    return metric


def test_arms_with_the_same_seeds_are_paired_and_others_are_not():
    first = arms_in(sweep_record({"a": LOW}))
    for first_seed, test, clear in ((0, stats.ttest_rel, True), (1, stats.ttest_ind, False)):
        second = arms_in(sweep_record({"b": HIGH}, task_id="TASK-2", first_seed=first_seed))

        difference = compare_arms(first + second, ["accuracy"]).metrics[0].differences[1]

        assert difference.gap.p == pytest.approx(test(HIGH, LOW).pvalue, rel=1e-3)
        assert difference.clear == clear


def test_a_seed_that_one_arm_lacks_leaves_the_pairs_but_not_the_other_arms_mean():
    metric = only_metric({"a": [*LOW, 9], "b": [*HIGH, NOT_RUN]})

    assert [mean.n for mean in metric.means] == [5, 4]
    assert metric.differences[1].gap.pairs == 4
    assert metric.differences[1].gap.estimate == pytest.approx(0.1)
    assert metric.best is None  # The higher mean is the arm that loses on every shared seed.


def test_with_under_two_pairs_left_the_interval_is_welchs():
    gap = only_metric({"a": [1, 2, FAILED], "b": [FAILED, 5, 7]}).differences[1].gap

    assert (gap.pairs, gap.estimate) == (0, 4.5) and gap.low < 4.5


def test_a_run_without_trials_is_one_value_with_no_interval():
    arms = arms_in(plain_record({"loss": 3})) + arms_in(plain_record({"loss": 1}, "TASK-2"))

    (metric,) = compare_arms(arms, ["loss"]).metrics

    assert [(mean.n, mean.mean, mean.low) for mean in metric.means] == [(1, 3, None), (1, 1, None)]
    assert (metric.differences[1].gap.estimate, metric.differences[1].gap.pairs) == (-2, 0)
    assert not metric.differences[1].clear and metric.best is None


def test_holm_counts_the_differences_of_every_metric_shown():
    better = [{"accuracy": value, "noise": noise} for value, noise in ((1, 1), (1.5, -1), (2, 0))]
    arms = arms_in(sweep_record({"a": [{"accuracy": 0, "noise": 0}] * 3, "b": better}))

    alone = compare_arms(arms, ["accuracy"]).metrics[0]
    among_others = compare_arms(arms, ["accuracy", "noise"]).metrics[0]

    assert (alone.differences[1].clear, alone.best) == (True, 1)
    assert (among_others.differences[1].clear, among_others.best) == (False, None)


@pytest.mark.parametrize(
    ("arms", "metric", "best"),
    [
        ({"a": LOW, "b": HIGH}, "accuracy", 1),
        ({"a": LOW, "b": HIGH}, "val_loss", 0),
        ({"a": LOW, "b": HIGH}, "size", None),
        ({"a": LOW, "b": HIGH, "nearly b": [0.61, 0.71, 0.52, 0.63]}, "accuracy", None),
        ({"a": [*LOW, 0.5], "b": [*HIGH, FAILED]}, "accuracy", None),
        ({"a": LOW, "b": HIGH, "c": [FAILED] * 4}, "accuracy", 1),
        ({"a": LOW, "b": HIGH, "c": [NOT_RUN] * 4}, "accuracy", None),
        ({"a": LOW, "b": HIGH, "c": [FAILED, {}, {}, {}]}, "accuracy", None),
        ({"a": [1, 1, 1], "b": [2, 2, 2]}, "accuracy", None),
        ({"a": LOW}, "accuracy", None),
    ],
)
def test_an_arm_is_best_only_if_it_clearly_beats_every_other(arms, metric, best):
    assert only_metric(arms, metric=metric).best == best


def test_a_given_direction_overrules_the_name():
    arms = arms_in(sweep_record({"a": LOW, "b": HIGH}))

    assert compare_arms(arms, ["accuracy"], 1, {"accuracy": Direction.LOWER}).metrics[0].best == 0


def test_a_name_gives_a_direction_only_if_it_leaves_no_doubt():
    expected = {
        Direction.HIGHER: "accuracy val/acc accuracy@5 f1_macro testAccuracy roc_auc_score",
        Direction.LOWER: "loss val_loss_epoch error_rate brier_score RMSE accuracy_loss",
        None: "score neg_log_loss -loss 1-error loss_scale accuracy_std std_accuracy "
        "error_reduction steps_to_accuracy change_in_loss 5 100-accuracy 1/loss 1.0-f1",
    }
    for direction, names in expected.items():
        assert {direction_by_name(name) for name in names.split()} == {direction}, names


@pytest.mark.parametrize(
    ("value", "margin", "text"),
    [
        (0.987654, 0.0123, "0.988"),
        (0.987654, 0.00042, "0.98765"),
        (12345.678, 250, "12346"),
        (1.23456e-9, 2e-11, "1.235e-09"),
        (4.5678e300, 3e299, "4.57e+300"),
        (0.30000000000000004, 1e-16, "0.3"),
        (0, 1e-12, "0"),
    ],
)
def test_digits_follow_the_margin(value, margin, text):
    assert written(value, decimals_for(value - margin, value + margin)) == text


def test_a_column_has_one_length_but_for_an_arm_of_another_scale():
    assert evened([3, 4, None, 3, -2]) == [4, 4, None, 4, -2]
    assert evened([3, 2, 2, 2, 6]) == [3, 3, 3, 3, 6]
