import shlex

from tests.support.faults import flaky_git
from tests.support.files import TRIGGER
from tests.support.lab import HARNESS, passing

FIRST_PUSH = 'if [[ " $* " == *" push "* ]] && once push; then {}; fi'


def elsewhere(lab, *verb):
    """A shell command: someone else's verb, in a clone of their own."""
    settings = [f"{name}={value}" for name, value in lab.environment.items()]
    return shlex.join(["env", "-i", "-C", str(lab.clone("other")), *settings, *HARNESS, *verb])


def test_an_accept_that_loses_to_a_reject_decides_again(lab):
    lab.run_task(**passing())
    rival = elsewhere(lab, "reject", "TASK-1", "--reason", "It leaks.")
    racing = flaky_git(lab, FIRST_PUSH.format(f"{rival} >&2"))

    said = lab.harness("accept", "TASK-1", "--finding", "It works.", code=2, **racing).said

    assert "TASK-1 was rejected" in said
    assert "It works." not in lab.show("main", "CONTEXT_LEDGER.md")
    assert lab.status() == {"TASK-1": "rejected"}


def test_a_push_that_landed_unheard_under_a_later_commit_is_not_made_twice(lab):
    rival = elsewhere(lab, "publish", "Theirs", "--command", "true")
    racing = flaky_git(lab, FIRST_PUSH.format(f'"$GIT" "$@" &>/dev/null; {rival} >&2; exit 1'))

    said = lab.harness("publish", "Ours", "--command", "true", **racing).said

    assert "Published TASK-001" in said
    subjects = lab.remote_git("log", "--format=%s", "main", "--", TRIGGER).split("\n")
    assert subjects[:-1] == ["harness: publish TASK-002", "harness: publish TASK-001"]


def test_a_publish_outlasts_six_dropped_connections(lab):
    drops = " || ".join(f"once drop-{number}" for number in range(6))
    dropping = flaky_git(lab, f'if [[ " $* " == *" push "* ]] && ({drops}); then exit 1; fi')

    said = lab.harness("publish", "Ours", "--command", "true", **dropping).said

    assert "Published TASK-001" in said


def test_a_protected_base_gets_its_pull_request_after_a_dropped_connection(lab):
    lab.protect_base()
    dropping = flaky_git(lab, FIRST_PUSH.format("exit 1"))

    said = lab.harness("publish", "Ours", "--command", "true", **dropping).said

    assert "Proposed TASK-001" in said
