"""What a worker checks of a task with trials before it claims it."""


def test_a_trial_alone_needs_no_engine_whatever_the_policy_and_the_worker_prefer(lab):
    lab.set_policy(default="claude", allowed=["claude"])

    done = lab.harness("try", "--trial", "true", "--dry-run", HARNESS_COMMAND_JSON='["absent"]')

    assert "The task would start" in done.said
