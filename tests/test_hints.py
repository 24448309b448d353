"""A hint names the true cause, and following it works."""

from tests.support.lab import passing


def test_a_refusal_that_an_edit_to_the_policy_mends_says_to_publish_again(lab):
    lab.set_policy(setup="source /nowhere/activate")
    lab.publish("TASK-1", **passing())
    lab.set_policy(setup="")

    assert "`harness publish --again TASK-1`" in lab.run_worker(code=2).said

    lab.harness("publish", "--again", "TASK-1")
    assert "TASK-1: PASS" in lab.run_worker().said


def test_a_remote_that_is_not_bare_is_not_blamed_on_the_login(lab):
    lab.git("remote", "set-url", "origin", str(lab.clone("colleague")))

    said = lab.harness("publish", "Count", "--command", "true", code=2).said

    assert "use a bare repository" in said


def test_a_store_in_the_checkout_is_not_blamed_on_the_state_folder(lab):
    said = lab.harness("status", code=2, HARNESS_ARTIFACT_STORE=str(lab.root / "store")).said

    assert "set HARNESS_ARTIFACT_STORE" in said and "state folder" not in said
