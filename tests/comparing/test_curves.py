import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.comparing.bands import MAX_STEPS, band_of
from harness.comparing.curves import Curve, read_curves
from harness.comparing.plots import draw_arms, draw_curves
from harness.comparing.trial_curves import ArmCurves
from harness.contract.comparison import compare_run
from harness.contract.problems import HarnessError
from tests.support.records import FAILED, sweep_record

LIGHTNING = (
    b"epoch,lr-Adam,step,train_loss,val_loss\r\n"
    b",0.001,49,,\r\n0,,49,0.9,\r\n0,,99,0.7,\r\n0,,99,,0.8\r\n1,,149,nan,\r\n1,,199,,0.6\r\n"
)
KERAS = b'epoch;loss;recall;val_loss\r\n0;0.9;"""[0.1, 0.2]""";NA\r\n1;0.5;"""[0.3, 0.4]""";0.6\r\n'


def curve(points):
    return Curve("step", points, 0)


def test_lightnings_sparse_rows():
    assert read_curves(LIGHTNING) == {
        "lr-Adam": curve({49: 0.001}),
        "train_loss": Curve("step", {49: 0.9, 99: 0.7}, not_finite=1),
        "val_loss": curve({99: 0.8, 199: 0.6}),
    }


def test_kerass_separators_lists_and_gaps():
    assert read_curves(KERAS) == {
        "loss": Curve("epoch", {0: 0.9, 1: 0.5}, 0),
        "val_loss": Curve("epoch", {1: 0.6}, 0),
    }


@pytest.mark.parametrize(
    "data",
    [
        "\ufeff Step , loss \r\n2, 1\r\n\r\n1, 3\r\n".encode(),
        "step\tloss\n1\t9\n1\t3\n2\t1\n".encode("utf-16"),
        b'{"step": 1, "loss": 3, "ok": true}\n[]\n{"step": 2, "loss": 1}\n{"step": 3, "lo',
    ],
)
def test_files_as_they_are_saved(data):
    assert read_curves(data) == {"loss": curve({1: 3, 2: 1})}


def test_a_step_that_restarts_with_each_epoch_is_not_the_axis():
    assert read_curves(b"epoch,step,loss\n0,9,3\n1,9,2\n")["loss"].axis == "epoch"
    more_steps_than_epochs = b"epoch,step,loss\n0,0,9\n0,1,8\n0,2,7\n1,0,6\n1,1,5\n1,2,4\n"
    assert read_curves(more_steps_than_epochs) == {"loss": Curve("epoch", {0: 7, 1: 4}, 0)}


def test_a_run_resumed_from_a_checkpoint_keeps_its_steps():
    resumed = b"epoch,step,loss\n0,1,9\n0,2,8\n1,3,7\n0,2,6\n1,3,5\n"

    assert read_curves(resumed) == {"loss": curve({1: 9, 2: 6, 3: 5})}


def test_decimal_commas_between_semicolons():
    assert read_curves(b"step;loss\n1;2\n2;0,5\n") == {"loss": curve({1: 2, 2: 0.5})}


@given(
    st.sampled_from(["", "step,a\n", '{"step":1,"a":']), st.text('step,1e9"\n{}:nan\0', max_size=40)
)
def test_any_file_gives_finite_points_or_none(start, text):
    for found in read_curves((start + text).encode()).values():
        assert all(map(math.isfinite, [*found.points, *found.points.values()]))


def test_a_band_goes_only_as_far_as_every_seed():
    band = band_of([curve({0: 0, 2: 4, 9: 9}), curve({0: 2, 1: 4, 2: 6})])
    long = band_of([curve(dict.fromkeys(range(5000), 1.0))])

    assert {step: each.mean for step, each in band.items()} == {0: 1, 1: 3, 2: 5}
    assert (len(long), max(long)) == (MAX_STEPS, 4999)


def test_plots_keep_text_as_text_and_are_the_same_each_time():
    arms = {"$\\nosuch$": [1, 2], "<b>": [2, FAILED], "c": [FAILED, FAILED]}
    comparison = compare_run(sweep_record(arms))
    by_arm = ((curve({0: 1, 1: 2}), curve({5: 1, 6: 2})), (curve({0: 1}),), ())

    picture = draw_arms(comparison, "svg")
    curves = draw_curves(comparison, ArmCurves("loss", "step", by_arm, ()), "svg")

    assert picture == draw_arms(comparison, "svg") and b"(1 failed)" in picture
    assert b"own word" in curves and b"<b>" not in picture + curves
    assert draw_arms(comparison, "pdf").startswith(b"%PDF")


@pytest.mark.parametrize(
    "arms", [{str(n): [1, 2] for n in range(61)}, {"a": [1e308, -1e308]}, {"a": [FAILED]}]
)
def test_what_cannot_be_drawn_is_refused(arms):
    with pytest.raises(HarnessError, match="plot"):
        draw_arms(compare_run(sweep_record(arms)), "png")


def test_a_diverged_trial_is_drawn_and_the_axis_may_be_logarithmic():
    comparison = compare_run(sweep_record({"a": [FAILED]}))

    def draw(points, log):
        curves = ArmCurves("loss", "step", ((),), (), ((curve(points),),))
        return draw_curves(comparison, curves, "svg", log)

    diverged = {0: 1, 1: 1e199, 2: 1e308}
    assert b"failed trials" in draw(diverged, log=False)
    assert b"mathdefault" not in draw(diverged, log=True)
    with pytest.raises(HarnessError, match="zero or less"):
        draw({0: 0}, log=True)
