"""A retry: the same task under a new, linked ID, told what became of the last attempt."""

from dataclasses import replace

from harness.backlog.doubts import Doubts
from harness.backlog.queue import Queue
from harness.backlog.states import TaskState
from harness.contract import paths
from harness.contract.ids import split_retry, task_key
from harness.contract.markdown import fenced
from harness.contract.problems import HarnessError, shorten
from harness.contract.request import TaskRequest
from harness.contract.text import CONFLICT_MARKER, clean_text
from harness.contract.trees import Tree
from harness.delivery.outbox import ACCOUNT_HEADING, reason_line
from harness.planning.drafts import Draft, draft_at
from harness.planning.publication import Publication, publish_draft
from harness.planning.spec import NO_CHANGES
from harness.state.project import Project
from harness.state.remote_state import RemoteState
from harness.system.escaping import plain

_ACCOUNT_CHARACTERS = 4_000
_REVIEW_CHARACTERS = 100_000
_LOG_LINES = 30


def retry(
    project: Project,
    task_id: str,
    changes: TaskRequest = NO_CHANGES,
    *,
    resume: bool = False,
    note: str | None = None,
    dry_run: bool = False,
    as_pr: bool = False,
) -> Publication:
    """Publishes a finished task again. With `resume`, it starts from the earlier run's files."""

    def make_draft(remote_state: RemoteState) -> Draft:
        return draft_retry(task_id, remote_state, resume=resume, note=note).with_changes(changes)

    return publish_draft(project, make_draft, dry_run=dry_run, as_pr=as_pr)


def draft_retry(
    task_id: str, remote_state: RemoteState, *, resume: bool, note: str | None
) -> Draft:
    commit = remote_state.publishing_commit(task_id)
    if commit is None:
        raise remote_state.unknown_task(task_id)
    task_id = remote_state.spelling(task_key(task_id))
    _require_finished(task_id, remote_state)
    request = draft_at(commit, remote_state).request

    texts = {"From the planner": note or ""}
    if resume:
        request = replace(request, continues=task_id)
        texts["From the review of its pull request"] = _review(task_id, remote_state.project)
    texts |= _how_it_ended(task_id, remote_state)
    request = replace(
        request,
        task_id=_next_retry_id(task_id, remote_state),
        retry_of=task_id,
        earlier_attempt=_as_account(texts, remote_state.project),
    )
    return Draft(request)


def _require_finished(task_id: str, remote_state: RemoteState) -> None:
    doubt = Doubts(remote_state).about_task(task_id)
    if doubt:
        raise doubt
    if task_key(task_id) not in remote_state.spent:
        hint = "see `harness status`; an unspent task needs no retry"
        raise HarnessError("not-finished", f"{task_id} has not run", hint)
    if task_key(task_id) in remote_state.unfinished:
        hint = (
            f"run `harness recover` on its machine, or give it up with `harness cancel {task_id}`"
        )
        raise HarnessError("not-finished", f"{task_id} may still be running", hint)


def _next_retry_id(task_id: str, remote_state: RemoteState) -> str:
    first_id, _ = split_retry(task_id)
    numbers = {}  # Of the first task and of each of its retries, by key.
    for key in remote_state.taken_ids:
        stem, number = split_retry(key)
        if stem == task_key(first_id):
            numbers[key] = number
    latest = max(numbers, key=lambda key: numbers[key])
    if _is_under_way(latest, remote_state):
        name = remote_state.spelling(latest)
        hint = f"wait for it, or run `harness cancel {name}`"
        raise HarnessError("not-finished", f"the retry {name} has not finished", hint)
    return f"{first_id}-R{numbers[latest] + 1}"


def _is_under_way(key: str, remote_state: RemoteState) -> bool:
    if key in remote_state.unfinished:
        return True
    if key in remote_state.spent:
        return False
    waiting = Queue(remote_state).find(key)
    return waiting is not None and waiting.state in (TaskState.QUEUED, TaskState.HELD)


def _review(task_id: str, project: Project) -> str:
    if project.forge is None:
        return ""
    comments = project.forge.review_comments(paths.work_branch(task_id))
    return shorten("\n\n".join(comments), _REVIEW_CHARACTERS)


def _how_it_ended(task_id: str, remote_state: RemoteState) -> dict[str, str]:
    """Texts, by their captions."""
    key = task_key(task_id)
    evidence = remote_state.evidence(key)
    if evidence is None:
        return {f"How {task_id} ended": "It was cancelled or given up, and left no record."}
    record = evidence.record
    tree = remote_state.tree(evidence.commit)
    account = _engines_account(_read(tree, paths.outbox_copy_path(task_id)))
    log_lines = _read(tree, paths.log_path(task_id)).rstrip().split("\n")
    end_of_log = "\n".join(log_lines[-_LOG_LINES:])
    return {
        f"How {task_id} ended": f"{record.label}. {reason_line(record)}",
        "Its own account": account[:_ACCOUNT_CHARACTERS],
        "The end of its log": end_of_log[-_ACCOUNT_CHARACTERS:],
    }


def _engines_account(outbox: str) -> str:
    """An outbox ends with what the engine wrote, as block quotes."""
    _, _, last_part = outbox.rpartition(ACCOUNT_HEADING)
    lines = []
    for line in last_part.split("\n"):
        if line.startswith(">"):
            lines.append(line.removeprefix(">").removeprefix(" "))
    return "\n".join(lines)


def _read(tree: Tree, path: str) -> str:
    return clean_text(tree.read(path) or b"", errors="replace")


def _as_account(texts: dict[str, str], project: Project) -> str:
    """All of it is fenced, so that nothing an engine wrote can become a label or a command."""
    parts = []
    for caption, text in texts.items():
        if text.strip():
            parts.append(f"{caption}:\n\n{fenced(plain(text), 'text')}")
    account = project.secrets.redact_text("\n\n".join(parts))
    return CONFLICT_MARKER.sub(r" \g<0>", account)  # An indented marker is no conflict.
