"""The dispatcher decides predictions, and counts every test of a hypothesis."""

import json

import pytest

from tests.support.lab import held
from tests.support.predictions import (
    FAILS,
    HOLDS,
    HYPOTHESES,
    UNCLEAR,
    edit,
    exactly,
    predicting,
    verdicts,
    with_hypotheses,
)
from tests.support.sweeps import started

TESTS = "refs/harness/tests/"


@pytest.fixture(autouse=True)
def _hypotheses(lab):
    with_hypotheses(lab)


def counted(lab):
    return sorted(ref.removeprefix(TESTS) for ref in lab.refs if ref.startswith(TESTS))


def seeds(record):
    return {trial["seed"] for trial in record["trials"]}


def test_the_three_verdicts_lead_the_pull_request_and_the_run_passes(lab, github):
    lab.publish(
        "TASK-1", **predicting(HOLDS, FAILS.replace("H1", "H2"), UNCLEAR.replace("H1", "H3"))
    )
    edit(lab, HYPOTHESES, "part 1", "edited before the claim")

    said = lab.run_worker().said

    record = lab.record()
    assert verdicts(record) == [("H1", 1, "HELD"), ("H2", 1, "REFUTED"), ("H3", 1, "INCONCLUSIVE")]
    assert (record["outcome"], record["hypotheses"]) == ("PASS", ["H1", "H2", "H3"])
    assert record["predictions"][0] == {
        "hypothesis": "H1",
        "text": HOLDS,
        "verdict": "HELD",
        "estimate": pytest.approx(1.01),
        "low": pytest.approx(0.98516, abs=1e-5),
        "high": pytest.approx(1.03484, abs=1e-5),
        "confidence": 0.95,
        "attempt": 1,
        "exact": False,
        "seeds": 3,
    }
    assert record["hypothesis_texts"][0]["claim"] == "More k scores more, part 1"
    sentence = (
        "H1: on score, k=2 is above k=1 by 1.010 (95% interval 0.985 to 1.035, 3 seeds); "
        "you predicted more than 0.5: held"
    )
    [pull] = github.pulls
    assert sentence in said
    assert "retry TASK-1 --continue --seeds 12 --predict 'H3: score[k=2] > score[k=1] + 1'" in said
    assert "H1 HELD, H2 REFUTED, H3 INCONCLUSIVE" in pull["title"]
    assert pull["body"].index(sentence) < pull["body"].index("### Trials")
    assert counted(lab) == ["H1/1", "H2/1", "H3/1"]


def test_a_test_counts_whether_it_is_rejected_cancelled_or_lost_but_not_if_it_never_ran(lab):
    lab.run_task(**exactly("H1: score > 2"))
    lab.harness("reject", "TASK-1", "--reason", "Not what I hoped")
    lab.publish("TASK-2", **exactly("H1: score > 0", commands=held()))
    worker = lab.start_engine()
    lab.harness("cancel", "TASK-2")
    worker.wait()
    lab.publish("TASK-3", **exactly("H1: score > 0", commands=held()))
    lab.start_engine(HARNESS_STATE_DIR=str(lab.folder / "lost-disk")).kill()
    lab.publish("TASK-4", **exactly("H1: score > 0"))
    lab.harness("cancel", "TASK-4")
    lab.harness("try", "--command", "true", "--gate", "true", "--exact", "--predict", "H1: a > 0")

    record = lab.run_task(task_id="TASK-5", **predicting(HOLDS, "H1: score[k=1] > 0"))

    assert verdicts(record) == [("H1", 4, "HELD")] * 2
    assert record["predictions"][0]["confidence"] == 0.995
    assert counted(lab) == ["H1/1", "H1/2", "H1/3", "H1/4"]
    told = lab.harness("context").stdout
    assert "1. TASK-1 REFUTED (exact), rejected; 2. TASK-2 INCONCLUSIVE (exact), in review;" in told
    assert "3. TASK-3 no verdict" in told and "The next needs a 99.7% interval" in told


def test_a_deleted_ref_does_not_free_an_attempt_that_has_a_record(lab):
    lab.run_task(**exactly("H1: score > 2"))
    lab.remote_git("update-ref", "-d", f"{TESTS}H1/1")

    assert verdicts(lab.run_task(task_id="TASK-2", **exactly("H1: score > 0"))) == [
        ("H1", 2, "HELD")
    ]
    assert "does not show TASK-1 as test 1 of H1" in lab.harness("review", "TASK-1", code=1).said


@pytest.mark.parametrize("claim", ["ledger", "ref"])
@pytest.mark.parametrize("forge", ["plain git", "gitea"])
def test_eight_racing_workers_get_eight_attempts(lab, request, forge, claim):
    if forge == "gitea":
        request.getfixturevalue("gitea")
    lab.set_policy(claim=claim)
    # Each worker may run one task alone, so that they race for numbers, and not for IDs.
    for number in range(8):
        task = exactly("H1: score > 0")
        task["labels"]["Runs on"] = f"w{number}"
        lab.commit(lab.task_files(f"TASK-{number}", **task))
    lab.git("push", "--quiet")

    workers = [
        lab.start(
            HARNESS_LABELS=f"w{number}", HARNESS_STATE_DIR=str(lab.folder / f"state-{number}")
        )
        for number in range(8)
    ]

    assert [each.wait() for each in workers] == [0] * 8, [each.log.read_text() for each in workers]
    attempts = {}
    for number in range(8):
        [(_, attempt, _)] = verdicts(lab.record(f"TASK-{number}"))
        attempts[attempt] = lab.remote_git("rev-parse", f"refs/harness/claims/task-{number}")
    assert sorted(attempts) == list(range(1, 9))
    assert attempts == {k: lab.remote_git("rev-parse", f"{TESTS}H1/{k}") for k in attempts}
    assert len(lab.launches) == 8


def test_a_prediction_never_goes_directly(lab):
    lab.set_policy(allow_direct=True)

    record = lab.run_task(delivery_mode="DIRECT", **exactly("H1: score > 0"))

    assert record["delivery_mode"] == "PULL_REQUEST"
    assert "always comes for review" in record["not_direct"]


def cut_short(lab, *predictions, then="true", **options):
    """A sweep that is cancelled in its last trial."""
    last = f"[ $(wc -l < $OUTSIDE/trials) != {3 * len(options.get('k', (1, 2)))} ]"
    lab.publish(
        "TASK-1", **predicting(*predictions, then=f"{last} || {{ {held()}; }}; {then}", **options)
    )
    worker = lab.start_engine()
    lab.harness("cancel", "TASK-1")
    worker.wait()
    return lab.record()


def test_the_first_continuation_finishes_the_test_and_a_second_is_a_new_one(lab):
    first = cut_short(lab, HOLDS, then="[ $k != 3 ]", k=(3, 1, 2))
    assert verdicts(first) == [("H1", 1, "INCONCLUSIVE")]
    edit(lab, HYPOTHESES, "part 1", "having seen some of it")

    assert "It is test 1 of H1" in lab.harness("retry", "TASK-1", "--continue").said
    lab.run_worker(code=1)

    finished = lab.record("TASK-1-R1")
    assert (verdicts(finished), finished["same_test_as"]) == ([("H1", 1, "HELD")], "TASK-1")
    assert (seeds(finished), counted(lab)) == (seeds(first), ["H1/1"])
    assert finished["hypothesis_texts"] == first["hypothesis_texts"]
    review = json.loads(lab.harness("review", "TASK-1-R1", "--json", code=1).stdout)
    assert not any("remote does not show" in each for each in review["findings"])

    for earlier, attempt in (("TASK-1", 2), ("TASK-1-R1", 3)):
        assert "continued once already" in lab.harness("retry", earlier, "--continue").said
        lab.run_worker(code=1)
        again = lab.record(f"TASK-1-R{attempt}")
        assert verdicts(again)[0][1] == attempt and seeds(again).isdisjoint(seeds(first))


@pytest.mark.parametrize(
    ("then", "flags", "why"),
    [
        ("true", ["--seeds", "4"], "are not those of TASK-1"),
        ("true", ["--predict", HOLDS.replace("0.5", "0.9")], "are not those of TASK-1"),
        ("true", ["--param", "k=1,2,3"], "are not those of TASK-1"),
        ("[ $(wc -l < $OUTSIDE/trials) != 1 ]", [], "a trial of a predicted arm failed"),
    ],
)
def test_any_other_continuation_draws_new_seeds_and_counts(lab, then, flags, why):
    first = cut_short(lab, HOLDS, then=then, commands="true")

    assert why in lab.harness("retry", "TASK-1", "--continue", *flags).said
    lab.run_worker()

    again = lab.record("TASK-1-R1")
    assert verdicts(again)[0][:2] == ("H1", 2) and "same_test_as" not in again
    assert seeds(again).isdisjoint(seeds(first))
    assert len(started(lab)) == 6 + len(again["trials"])
    assert lab.launches == ["TASK-1"]
    lab.harness("review", "TASK-1-R1")


def test_a_prediction_added_to_an_explored_sweep_is_tested_on_new_seeds(lab):
    explored = lab.run_task(**predicting())

    lab.harness("retry", "TASK-1", "--continue", "--predict", HOLDS)
    lab.run_worker()

    tested = lab.record("TASK-1-R1")
    assert verdicts(tested) == [("H1", 1, "HELD")]
    assert seeds(tested).isdisjoint(seeds(explored))


def test_a_cancelled_start_casts_no_doubt_on_the_test_that_was_finished(lab):
    cut_short(lab, HOLDS)
    lab.harness("retry", "TASK-1", "--continue")
    lab.run_worker()

    lab.harness("accept", "TASK-1-R1")

    traced = lab.harness("trace", "H1").stdout
    assert "basis: confirmatory" in traced and "FLAG" not in traced
