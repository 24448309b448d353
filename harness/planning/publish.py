"""Publishes a task: its inbox and its trigger, checked, in one commit on the base branch."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from harness.backlog.eligibility import check_eligible
from harness.backlog.queue import Queue
from harness.contract import paths
from harness.contract.documents import SCHEMA_VERSION, dump_json
from harness.contract.ids import next_task_id, task_key
from harness.contract.inbox import label_lines
from harness.contract.markdown import fenced
from harness.contract.problems import Findings, HarnessError
from harness.contract.task import Task, read_trigger, require_task
from harness.contract.text import as_term
from harness.contract.trees import DraftTree, Tree
from harness.contract.trigger import Autonomy, DeliveryMode
from harness.dispatch.check import check_scripts
from harness.engines import choose_engine, load_engine
from harness.forges import MAX_BODY_CHARACTERS
from harness.planning.spec import Draft, set_label
from harness.state.base_branch import Proposal, commit_on_tip, land
from harness.state.project import Project
from harness.state.remote_state import RemoteState
from harness.system.clock import timestamp
from harness.system.escaping import for_forge


@dataclass(frozen=True)
class Publication:
    task_id: str
    base_branch: str
    inbox: str
    trigger: str
    held: bool
    warnings: tuple[str, ...]
    commit: str | None = None  # None for a dry run.
    branch: str | None = None  # Set when it waits in a pull request.
    url: str | None = None

    @property
    def files(self) -> dict[str, bytes]:
        return {paths.INBOX: self.inbox.encode(), paths.TRIGGER: self.trigger.encode()}


def publish(
    project: Project,
    make_draft: Callable[[RemoteState], Draft],
    dry_run: bool = False,
    as_pr: bool = False,
) -> Publication:
    def propose(remote_state: RemoteState) -> Proposal[tuple[Draft, Publication]]:
        draft = make_draft(remote_state)
        composed = _compose(draft, remote_state)
        commit = (
            None
            if dry_run
            else commit_on_tip(remote_state, f"publish {composed.task_id}", composed.files)
        )
        inbox = fenced(for_forge(composed.inbox[: MAX_BODY_CHARACTERS // 8]), "markdown")
        body = f"Merging this publishes the task, and a worker may then run it.\n\n{inbox}"
        return Proposal(
            commit, composed.task_id, f"Publish {composed.task_id}", body, (draft, composed)
        )

    landed = land(project, propose, as_pr)
    draft, publication = landed.payload
    publication = replace(publication, commit=landed.commit, branch=landed.branch, url=landed.url)
    return _catch_up(draft, publication, project) if landed.on_base else publication


def _compose(draft: Draft, remote_state: RemoteState) -> Publication:
    _require_pushed(remote_state)
    task_id = draft.task_id or next_task_id(remote_state.taken_ids)
    _require_unspent(task_id, remote_state)
    trigger: dict[str, Any] = {
        "schema_version": SCHEMA_VERSION,
        "task_id": task_id,
        "status": "READY",
        "autonomy": Autonomy.AUTO_CONTINUE,
        "delivery_mode": DeliveryMode.PULL_REQUEST,
        "base_branch": remote_state.snapshot.base_branch,
        "depends_on": None,
        "issued_at": _fresh_time(task_id, remote_state),
        "failure_budget": 0,
        "inbox_path": paths.INBOX,
        "notes": "",
    } | dict(draft.trigger)
    inbox = set_label(draft.inbox, "Task ID", task_id)
    for key, label in (("autonomy", "Autonomy decision"), ("delivery_mode", "Delivery mode")):
        trigger[key] = as_term(str(trigger[key]))
        inbox = set_label(inbox, label, trigger[key]) if label_lines(inbox, label) else inbox
    current = read_trigger(remote_state.tip, Findings())
    trigger_text = dump_json((current.document.data if current else {}) | trigger).decode()
    held = trigger["autonomy"] == Autonomy.HUMAN_REVIEW_REQUIRED
    inbox = inbox.encode(errors="replace").decode()
    publication = Publication(
        task_id, remote_state.snapshot.base_branch, inbox, trigger_text, held, ()
    )
    return replace(publication, warnings=_check(publication, draft, remote_state))


def _check(publication: Publication, draft: Draft, remote_state: RemoteState) -> tuple[str, ...]:
    """Raises whatever a worker would refuse. Returns the warnings."""
    findings, tree = Findings(), DraftTree(remote_state.tip, publication.files)
    if remote_state.project.secrets.found_in(b"\n".join(publication.files.values())):
        hint = "take it out; an engine gets a secret through the policy's pass_env"
        raise HarnessError("secret", "the task's text holds what looks like a secret", hint)
    task = require_task(tree, findings)
    check_eligible(task, tree, remote_state)
    warnings = [str(problem) for problem in findings.problems]
    warnings += _engine_warnings(task, tree, remote_state.project)
    waiting = Queue(remote_state).find(task.id)
    if waiting and waiting.task and waiting.task.inbox.title != task.inbox.title:
        warnings.append(f'this replaces the waiting {task.id}, "{waiting.task.inbox.title}"')
    if task.policy.paused:
        warnings.append("the project is paused, so nothing runs until the policy says otherwise")
    if unseen := [
        p for p in remote_state.project.checkout.uncommitted() if p not in draft.edited_files
    ]:
        more = f" and {len(unseen) - 1} more" if unseen[1:] else ""
        warnings.append(f"the task will not see your uncommitted changes to {unseen[0]}{more}")
    return tuple(warnings)


def _engine_warnings(task: Task, tree: Tree, project: Project) -> list[str]:
    try:
        name = choose_engine(task.inbox, project.settings.command_json, task.policy)
        engine = load_engine(name, task.policy)
        engine.check_task(task, tree)
    except HarnessError as error:
        return [f"{error.message}, unless the worker has HARNESS_COMMAND_JSON"]
    if shutil.which("bash"):
        check_scripts(task, engine)
    return []


def _require_pushed(remote_state: RemoteState) -> None:
    """A task runs on what the remote has. Running it without its code would waste the ID."""
    checkout, base = remote_state.project.checkout, remote_state.snapshot.base_branch
    if checkout.branch == base and (head := checkout.head):
        tracked = f"refs/remotes/origin/{base}"
        is_pushed = remote_state.project.mirror.is_ancestor(head, remote_state.snapshot.tip)
        if not is_pushed and checkout.ask("merge-base", "--is-ancestor", head, tracked) is None:
            message = (
                f"your {base} has commits that origin lacks, and the task would run without them"
            )
            raise HarnessError("unpushed", message, "run `git pull --rebase` and `git push` first")


def _require_unspent(task_id: str, remote_state: RemoteState) -> None:
    key, following = task_key(task_id), next_task_id(remote_state.taken_ids)
    if key in remote_state.spent:
        hint = (
            f"for a new task, add `--id {following}`; for the same one, `harness retry {task_id}`"
        )
        raise HarnessError(
            "spent-id", f"the ID {remote_state.spelling(key)} is already spent", hint
        )
    for version in remote_state.versions:
        if (
            task_key(version.task_id) == key
            and version.task_id != task_id
            and not version.withdrawn
        ):
            message = f"{task_id} differs from {version.task_id} only in letter case"
            raise HarnessError("duplicate-id", message, f"use that spelling, or `--id {following}`")


def _fresh_time(task_id: str, remote_state: RemoteState) -> str:
    """A trigger that equals an earlier one, byte for byte, would be read as a revert."""
    now = time.time()
    read = remote_state.project.mirror.objects.read
    earlier = [
        read(version.blob) or b"" for version in remote_state.versions if version.task_id == task_id
    ]
    while any(timestamp(now).encode() in data for data in earlier):
        now += 1
    return timestamp(now)


def _catch_up(draft: Draft, publication: Publication, project: Project) -> Publication:
    adopted = {path: publication.files[path] for path in draft.edited_files}
    base, commit = publication.base_branch, publication.commit or ""
    if project.checkout.catch_up(project.mirror.folder, base, commit, adopted):
        return publication
    behind = f"your checkout was left as it is; `git pull` on {base} brings the task in"
    return replace(publication, warnings=(*publication.warnings, behind))
