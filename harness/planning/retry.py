"""A retry: the same task under a new, linked ID, told what became of the last attempt."""

import re
from dataclasses import replace

from harness.backlog.queue import Queue
from harness.backlog.states import TaskState
from harness.contract import paths
from harness.contract.ids import split_retry, task_key
from harness.contract.markdown import fenced, parse_sections, sections_named
from harness.contract.problems import HarnessError, shorten
from harness.contract.text import CONFLICT_MARKER, clean_text
from harness.delivery.outbox import ACCOUNT_HEADING, reason_line
from harness.planning.drafts import draft_at
from harness.planning.spec import Draft, set_label
from harness.state.remote_state import Evidence, RemoteState
from harness.system.escaping import plain

_HEADING = "The earlier attempt"
_ACCOUNT_CHARACTERS = 4_000
_REVIEW_CHARACTERS = 100_000
_LOG_LINES = 30


def draft_retry(task_id: str, remote_state: RemoteState, resume: bool, note: str | None) -> Draft:
    key = task_key(task_id)
    if (commit := remote_state.publishing_commit(task_id)) is None:
        raise remote_state.unknown_task(task_id)
    task_id = remote_state.spelling(key)
    if key not in remote_state.spent:
        hint = "see `harness status`; an unspent task needs no retry"
        raise HarnessError("not-finished", f"{task_id} has not run", hint)
    if key in remote_state.unfinished:
        hint = (
            f"run `harness recover` on its machine, or give it up with `harness cancel {task_id}`"
        )
        raise HarnessError("not-finished", f"{task_id} may still be running", hint)
    earlier = draft_at(commit, remote_state)
    inbox = set_label(_without_earlier_attempt(earlier.inbox), "Retry of", task_id)
    comments: list[str] = []
    if resume:
        forge = remote_state.project.forge
        comments = forge.review_comments(paths.work_branch(task_id)) if forge else []
        inbox = set_label(inbox, "Continues", task_id)
    notes = {
        "From the planner": note or "",
        "From the review of its pull request": shorten("\n\n".join(comments), _REVIEW_CHARACTERS),
    }
    evidence = remote_state.evidence([key]).get(key)
    inbox = f"{inbox.rstrip()}\n\n{_earlier_attempt(task_id, evidence, notes, remote_state)}\n"
    return replace(earlier, inbox=inbox, task_id=_next_retry_id(task_id, remote_state))


def _next_retry_id(task_id: str, remote_state: RemoteState) -> str:
    stem = split_retry(task_id)[0]
    family = {
        key: split_retry(key)[1]
        for key in remote_state.taken_ids
        if split_retry(key)[0] == task_key(stem)
    }
    latest = max(family, key=family.__getitem__)
    waiting = Queue(remote_state).find(latest) if latest not in remote_state.spent else None
    if latest in remote_state.unfinished or (
        waiting and waiting.state in (TaskState.QUEUED, TaskState.HELD)
    ):
        name = remote_state.spelling(latest)
        hint = f"wait for it, or run `harness cancel {name}`"
        raise HarnessError("not-finished", f"the retry {name} has not finished", hint)
    return f"{stem}-R{family[latest] + 1}"


def _without_earlier_attempt(inbox: str) -> str:
    sections, lines = parse_sections(inbox), inbox.split("\n")
    if old := sections_named(sections, _HEADING.lower()):
        following = next(
            (each.line for each in sections if each.line > old[-1].line), len(lines) + 1
        )
        del lines[old[0].line - 1 : following - 1]
    return "\n".join(lines)


def _earlier_attempt(
    task_id: str, evidence: Evidence | None, notes: dict[str, str], remote_state: RemoteState
) -> str:
    """All of it is fenced, so that nothing an engine wrote can become a label or a command."""
    texts = dict(notes)
    if evidence is None:
        texts[f"How {task_id} ended"] = "It was cancelled or given up, and left no record."
    else:
        tree, record = remote_state.tree(evidence.commit), evidence.record
        outbox = clean_text(tree.read(paths.outbox_copy_path(task_id)) or b"", errors="replace")
        account = re.findall(r"(?m)^> ?(.*)", outbox.rpartition(ACCOUNT_HEADING)[2])
        log = clean_text(tree.read(paths.log_path(task_id)) or b"", errors="replace").rstrip()
        texts[f"How {task_id} ended"] = f"{record.label}. {reason_line(record)}"
        texts["Its own account"] = "\n".join(account)[:_ACCOUNT_CHARACTERS]
        texts["The end of its log"] = "\n".join(log.split("\n")[-_LOG_LINES:])[
            -_ACCOUNT_CHARACTERS:
        ]
    parts = (
        f"{name}:\n\n{fenced(plain(text), 'text')}" for name, text in texts.items() if text.strip()
    )
    section = remote_state.project.secrets.redact_text("\n\n".join([f"## {_HEADING}", *parts]))
    return CONFLICT_MARKER.sub(r" \g<0>", section)
