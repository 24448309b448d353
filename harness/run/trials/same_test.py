"""Whether a continuation only finishes a test, or must draw new seeds and count as another.

Whoever continues a sweep has seen some of its results, and must have no choice left to make.
"""

from harness.contract.deciding import has_failed_arm
from harness.contract.inbox import Inbox
from harness.contract.record import RunRecord
from harness.run.published import published_inbox
from harness.state.hypothesis_tests import was_continued
from harness.state.remote_state import RemoteState


def why_a_new_test(inbox: Inbox, resumed: RunRecord, remote_state: RemoteState) -> str | None:
    """Why the task cannot keep the trials of the sweep that it continues. None if it can."""
    if not inbox.predictions:
        return None
    name = resumed.task_id
    before = published_inbox(resumed, remote_state)
    if before is None or not resumed.predictions or _design(before) != _design(inbox):
        return f"its parameters, seeds or predictions are not those of {name}"
    if resumed.same_test_as or was_continued(name, inbox.task_id, remote_state):
        return f"the test of {resumed.same_test_as or name} was continued once already"
    if has_failed_arm(inbox.predictions, resumed):
        return f"a trial of a predicted arm failed in {name}"
    return None


def _design(inbox: Inbox) -> tuple[object, ...]:
    return (inbox.parameters, inbox.seeds, inbox.predictions, inbox.exact)
