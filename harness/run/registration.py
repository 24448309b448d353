"""Fixes a task's predictions before its claim: their text, their hypotheses and their attempts."""

from dataclasses import replace

from harness.contract.hypotheses import read_hypotheses, text_of_hypothesis
from harness.contract.inbox import Inbox
from harness.contract.record import RunRecord
from harness.run.plan import Plan, Registration
from harness.run.trials.planning import resumed_sweep
from harness.run.trials.same_test import why_a_new_test
from harness.state.hypothesis_tests import next_attempt
from harness.state.remote_state import RemoteState


def with_registration(plan: Plan, inbox: Inbox, remote_state: RemoteState) -> Plan:
    attempts = attempts_of(inbox, remote_state)
    unfinished = unfinished_test(inbox, remote_state)
    if unfinished:  # Some of its data has been seen, so the text from before that counts.
        texts = unfinished.hypothesis_texts or ()
    else:
        entries = read_hypotheses(remote_state.tree(plan.task_commit))
        texts = tuple(text_of_hypothesis(entries[name]) for name in attempts)
    registration = Registration(
        predictions=tuple(prediction.text for prediction in inbox.predictions),
        is_exact=inbox.exact,
        hypotheses=texts,
        attempts=attempts,
        same_test_as=unfinished.task_id if unfinished else None,
    )
    hypotheses = tuple(dict.fromkeys([*plan.hypotheses, *attempts]))
    return replace(plan, registration=registration, hypotheses=hypotheses)


def attempts_of(inbox: Inbox, remote_state: RemoteState) -> dict[str, int]:
    """Which test of each hypothesis the task would be, if it were claimed now."""
    unfinished = unfinished_test(inbox, remote_state)
    if unfinished:
        return {each.hypothesis: each.attempt for each in unfinished.predictions or ()}
    names = dict.fromkeys(prediction.hypothesis for prediction in inbox.predictions)
    return {name: next_attempt(name, remote_state) for name in names}


def unfinished_test(inbox: Inbox, remote_state: RemoteState) -> RunRecord | None:
    """The run whose test the task only finishes."""
    resumed = resumed_sweep(inbox, remote_state) if inbox.trial else None
    if resumed and why_a_new_test(inbox, resumed, remote_state) is None:
        return resumed
    return None
