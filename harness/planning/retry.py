"""A retry: the same task under a new, linked ID, told what became of the last attempt."""

import re
from dataclasses import replace

from harness.backlog.queue import Queue, Standing
from harness.contract import paths
from harness.contract.ids import split_retry, task_key
from harness.contract.markdown import fenced, parse_sections, sections_named
from harness.contract.problems import HarnessError, shorten
from harness.contract.record import outcome_label
from harness.contract.text import CONFLICT_MARKER, clean_text
from harness.delivery.outbox import ACCOUNT_HEADING, reason_line
from harness.planning.drafts import draft_at, unknown_task
from harness.planning.publish import taken_ids
from harness.planning.spec import Draft, set_label
from harness.state.remote_state import Board, Evidence
from harness.system.escaping import plain

_HEADING = "The earlier attempt"
_ACCOUNT_CHARACTERS = 4_000
_REVIEW_CHARACTERS = 100_000
_LOG_LINES = 30


def draft_retry(task_id: str, board: Board, resume: bool, note: str | None) -> Draft:
    key = task_key(task_id)
    if (commit := board.publishing_commit(task_id)) is None:
        raise unknown_task(task_id, board)
    task_id = board.spelling(key)
    if key not in board.spent:
        hint = "see `harness status`; an unspent task needs no retry"
        raise HarnessError("not-finished", f"{task_id} has not run", hint)
    if key in board.unfinished:
        hint = (
            f"run `harness recover` on its machine, or give it up with `harness cancel {task_id}`"
        )
        raise HarnessError("not-finished", f"{task_id} may still be running", hint)
    earlier = draft_at(commit, board)
    inbox = set_label(_without_earlier_attempt(earlier.inbox), "Retry of", task_id)
    comments: list[str] = []
    if resume:
        forge = board.project.forge
        comments = forge.review_comments(paths.work_branch(task_id)) if forge else []
        inbox = set_label(inbox, "Continues", task_id)
    notes = {
        "From the planner": note or "",
        "From the review of its pull request": shorten("\n\n".join(comments), _REVIEW_CHARACTERS),
    }
    evidence = board.evidence([key]).get(key)
    inbox = f"{inbox.rstrip()}\n\n{_earlier_attempt(task_id, evidence, notes, board)}\n"
    return replace(earlier, inbox=inbox, task_id=_next_retry_id(task_id, board))


def _next_retry_id(task_id: str, board: Board) -> str:
    stem = split_retry(task_id)[0]
    family = {
        key: split_retry(key)[1]
        for key in taken_ids(board)
        if split_retry(key)[0] == task_key(stem)
    }
    latest = max(family, key=family.__getitem__)
    waiting = Queue(board).find(latest) if latest not in board.spent else None
    if latest in board.unfinished or (
        waiting and waiting.standing in (Standing.QUEUED, Standing.HELD)
    ):
        name = board.spelling(latest)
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
    task_id: str, evidence: Evidence | None, notes: dict[str, str], board: Board
) -> str:
    """All of it is fenced, so that nothing an engine wrote can become a label or a command."""
    texts = dict(notes)
    if evidence is None:
        texts[f"How {task_id} ended"] = "It was cancelled or given up, and left no record."
    else:
        tree, record = board.tree(evidence.commit), evidence.record
        outbox = clean_text(tree.read(paths.outbox_copy_path(task_id)) or b"", errors="replace")
        account = re.findall(r"(?m)^> ?(.*)", outbox.rpartition(ACCOUNT_HEADING)[2])
        log = clean_text(tree.read(paths.log_path(task_id)) or b"", errors="replace").rstrip()
        texts[f"How {task_id} ended"] = f"{outcome_label(record)}. {reason_line(record)}"
        texts["Its own account"] = "\n".join(account)[:_ACCOUNT_CHARACTERS]
        texts["The end of its log"] = "\n".join(log.split("\n")[-_LOG_LINES:])[
            -_ACCOUNT_CHARACTERS:
        ]
    parts = (
        f"{name}:\n\n{fenced(plain(text), 'text')}" for name, text in texts.items() if text.strip()
    )
    section = board.project.secrets.redact_text("\n\n".join([f"## {_HEADING}", *parts]))
    return CONFLICT_MARKER.sub(r" \g<0>", section)
