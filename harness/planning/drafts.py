"""Where a task to publish comes from: a request, a hand-edited inbox, or an earlier version."""

from dataclasses import replace
from pathlib import Path

from harness.backlog.queue import Queue, WaitingTask
from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.ids import task_key
from harness.contract.inbox import Inbox, parse_inbox
from harness.contract.problems import Findings, HarnessError
from harness.contract.request import TRIGGER_OPTIONS, TaskRequest
from harness.contract.task import check_agreement, read_trigger
from harness.contract.text import is_placeholder, read_text
from harness.contract.trees import DiskTree
from harness.contract.trigger import Autonomy, Trigger
from harness.planning.spec import is_given, parse_request, with_changes
from harness.planning.task_files import read_request
from harness.state.remote_state import RemoteState
from harness.system.user_files import read_user_file


@frozen
class Draft:
    """A task that is not yet published. Without an ID, it takes the next free one."""

    request: TaskRequest
    edited_files: tuple[str, ...] = ()  # The checkout's files that it was read from.
    is_again: bool = False  # A person asked for this very task, by `--again`.

    def with_changes(self, changes: TaskRequest) -> "Draft":
        return replace(self, request=with_changes(self.request, changes))


def draft_new(request: TaskRequest) -> Draft:
    has_commands = is_given(request, "commands")
    if not (has_commands or is_given(request, "objective")):
        hint = "say what it should find out"
        raise HarnessError("no-objective", "the task has no objective", hint)
    if has_commands and not is_given(request, "engine") and not request.source_inbox:
        request = with_changes(request, parse_request({"engine": "script"}))
    return Draft(request)


def draft_from_inbox(file: Path | None, remote_state: RemoteState) -> Draft:
    checkout = remote_state.project.checkout
    own_inbox = checkout.root / paths.INBOX
    text = read_user_file(file or own_inbox)
    inbox = parse_inbox(text, paths.INBOX, Findings())
    task_id = "" if is_placeholder(inbox.task_id) else inbox.task_id
    if not (task_id or inbox.title or inbox.commands):
        hint = 'write its Objective there, or run `harness publish "OBJECTIVE" --command ...`'
        raise HarnessError("no-objective", f"{file or paths.INBOX} holds no task", hint)

    edited_files: tuple[str, ...] = (paths.INBOX,)
    if file and file.resolve() != own_inbox:
        trigger = None
        edited_files = ()
    elif paths.TRIGGER in checkout.uncommitted():
        trigger = _hand_edited_trigger(inbox, checkout.root)
        edited_files = (paths.INBOX, paths.TRIGGER)
    else:
        trigger = _waiting_trigger(task_id, remote_state)
    request = replace(read_request(text, trigger), task_id=task_id)
    return Draft(request, edited_files).with_changes(_trigger_options_in(inbox))


def draft_at(commit: str, remote_state: RemoteState) -> Draft:
    """The task that a commit published."""
    findings = Findings()
    tree = remote_state.tree(commit)
    trigger = read_trigger(tree, findings)
    inbox = None
    if trigger:
        inbox = read_text(tree, trigger.inbox_path, findings)
    findings.raise_errors()
    assert trigger and inbox is not None
    request = read_request(inbox, trigger)
    if request.task_id != trigger.task_id:
        owner = request.task_id or "no task"
        message = f"{trigger.task_id} was published with the inbox of {owner}"
        hint = "write its own inbox, then run `harness publish`"
        raise HarnessError("wrong-inbox", message, hint)
    return Draft(request)


def draft_again(task_id: str, remote_state: RemoteState) -> Draft:
    waiting = require_waiting(task_id, remote_state)
    if waiting.why and waiting.why.code == "inbox-edited":
        raise waiting.why
    return replace(draft_at(waiting.version.commit, remote_state), is_again=True)


def draft_approval(task_id: str, remote_state: RemoteState) -> Draft:
    waiting = require_waiting(task_id, remote_state)
    message = f"{task_id} awaits no approval; it is {waiting.state}"
    if waiting.why is None:
        raise HarnessError("not-held", message, "a worker will run it as it is")
    if waiting.why.code != "held":
        raise HarnessError("not-held", f"{message}: {waiting.why.message}", waiting.why.hint)
    held = draft_at(waiting.version.commit, remote_state).request
    return Draft(replace(held, autonomy=Autonomy.AUTO_CONTINUE))


def require_waiting(task_id: str, remote_state: RemoteState) -> WaitingTask:
    if task_key(task_id) in remote_state.spent:
        hint = f"to run it again under a new ID, use `harness retry {task_id}`"
        raise HarnessError("spent-id", f"{task_id} is already claimed", hint)
    waiting = Queue(remote_state).find(task_id)
    if waiting is None:
        raise remote_state.unknown_task(task_id)
    return waiting


def _hand_edited_trigger(inbox: Inbox, root: Path) -> Trigger | None:
    """A person wrote both files, so neither may overrule the other."""
    findings = Findings()
    trigger = read_trigger(DiskTree(root), findings)
    if trigger:
        check_agreement(trigger, inbox, findings)
    findings.raise_errors()
    return trigger


def _waiting_trigger(task_id: str, remote_state: RemoteState) -> Trigger | None:
    """A correction keeps the settings of the waiting task."""
    if not task_id or task_key(task_id) in remote_state.spent:
        return None
    trigger = read_trigger(DiskTree(remote_state.project.checkout.root), Findings())
    if trigger and trigger.task_id == task_id:
        return trigger
    return None


def _trigger_options_in(inbox: Inbox) -> TaskRequest:
    """What labels such as `Autonomy decision` ask of the trigger."""
    texts = {}
    for option in TRIGGER_OPTIONS.values():
        if option.label:
            texts[option.name] = inbox.value(option.label.name)
    return parse_request(texts)
