"""Drafts that come from somewhere other than a spec: a hand-edited inbox, or an earlier version."""

from pathlib import Path
from typing import Any

from harness.backlog.queue import Queue, WaitingTask
from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.inbox import parse_inbox
from harness.contract.problems import Findings, HarnessError
from harness.contract.task import check_agreement, read_trigger
from harness.contract.text import is_placeholder, read_text
from harness.contract.trees import DiskTree
from harness.contract.trigger import Autonomy, Trigger
from harness.planning.spec import TRIGGER_KEYS, Draft, amended
from harness.state.remote_state import RemoteState
from harness.system.user_files import read_user_file


def draft_from_inbox(file: Path | None, remote_state: RemoteState) -> Draft:
    root = remote_state.project.checkout.root
    text = read_user_file(file or root / paths.INBOX)
    inbox = parse_inbox(text, paths.INBOX, Findings())
    task_id = None if is_placeholder(inbox.task_id) else inbox.task_id or None
    if not (task_id or inbox.title or inbox.commands):
        hint = 'write its Objective there, or run `harness publish "OBJECTIVE" --command ...`'
        raise HarnessError("no-objective", f"{file or paths.INBOX} holds no task", hint)
    labels = {"autonomy": "Autonomy decision", "delivery_mode": "Delivery mode"}
    fields: dict[str, Any] = {key: value for key in labels if (value := inbox.value(labels[key]))}
    if file and file.resolve() != root / paths.INBOX:
        return Draft(text, task_id, fields)
    findings = Findings()
    trigger = read_trigger(DiskTree(root), findings)
    if paths.TRIGGER in remote_state.project.checkout.uncommitted():  # Both were written by hand.
        if trigger:
            check_agreement(trigger, inbox, findings)
        findings.raise_errors()
        assert trigger is not None
        return Draft(text, task_id, _settings(trigger), (paths.INBOX, paths.TRIGGER))
    if (
        trigger
        and trigger.task_id == task_id
        and task_key(trigger.task_id) not in remote_state.spent
    ):
        fields = _settings(trigger) | fields  # A correction keeps the waiting task's settings.
    return Draft(text, task_id, fields, (paths.INBOX,))


def draft_at(commit: str, remote_state: RemoteState) -> Draft:
    findings, tree = Findings(), remote_state.tree(commit)
    trigger = read_trigger(tree, findings)
    inbox = read_text(tree, trigger.inbox_path, findings) if trigger else None
    findings.raise_errors()
    assert trigger and inbox is not None
    if (owner := parse_inbox(inbox, trigger.inbox_path, findings).task_id) != trigger.task_id:
        message = f"{trigger.task_id} was published with the inbox of {owner or 'no task'}"
        raise HarnessError(
            "wrong-inbox", message, "write its own inbox, then run `harness publish`"
        )
    return Draft(inbox, trigger.task_id, _settings(trigger))


def draft_again(task_id: str, remote_state: RemoteState) -> Draft:
    item = require_waiting(task_id, remote_state)
    if item.why and item.why.code == "inbox-edited":
        raise item.why
    return draft_at(item.version.commit, remote_state)


def draft_approval(task_id: str, remote_state: RemoteState) -> Draft:
    item = require_waiting(task_id, remote_state)
    if item.why is None or item.why.code != "held":
        why = f": {item.why.message}" if item.why else ""
        hint = item.why.hint if item.why else "a worker will run it as it is"
        raise HarnessError(
            "not-held", f"{task_id} awaits no approval; it is {item.state}{why}", hint
        )
    return amended(
        draft_at(item.version.commit, remote_state), {"autonomy": Autonomy.AUTO_CONTINUE}
    )


def require_waiting(task_id: str, remote_state: RemoteState) -> WaitingTask:
    if task_key(task_id) in remote_state.spent:
        hint = f"to run it again under a new ID, use `harness retry {task_id}`"
        raise HarnessError("spent-id", f"{task_id} is already claimed", hint)
    if item := Queue(remote_state).find(task_id):
        return item
    raise remote_state.unknown_task(task_id)


def _settings(trigger: Trigger) -> dict[str, Any]:
    return {key: value for key, value in trigger.document.data.items() if key in TRIGGER_KEYS}
