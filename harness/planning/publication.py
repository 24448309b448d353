"""Puts a draft on the base branch: its inbox and its trigger, checked, in one commit."""

import shutil
import time
from collections.abc import Callable
from dataclasses import replace

from harness.backlog.eligibility import check_eligible
from harness.backlog.queue import Queue
from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.ids import next_task_id, task_key
from harness.contract.markdown import fenced
from harness.contract.problems import Findings, HarnessError
from harness.contract.task import Task, read_trigger, require_task
from harness.contract.trees import DraftTree, Tree
from harness.contract.trigger import Autonomy
from harness.dispatch.check import check_scripts
from harness.engines import choose_engine, load_engine
from harness.forges import MAX_BODY_CHARACTERS
from harness.planning.drafts import Draft
from harness.planning.receipt import doubt_warnings, naming_receipt, receipt_refs
from harness.planning.task_files import write_inbox, write_trigger
from harness.planning.unpushed import check_other_branch, require_base_pushed, uncommitted_warnings
from harness.run.inputs import continue_from, continued_run
from harness.state.project import Project
from harness.state.proposals import AlsoPushed, Proposal, commit_on_tip, land
from harness.state.receipts import new_receipt
from harness.state.remote_state import RemoteState
from harness.system.clock import timestamp
from harness.system.escaping import for_forge


@frozen
class Publication:
    task_id: str
    base_branch: str
    inbox: str
    trigger: str
    held: bool
    warnings: tuple[str, ...] = ()
    commit: str | None = None  # None for a dry run.
    branch: str | None = None  # Set when it waits in a pull request.
    url: str | None = None

    @property
    def files(self) -> dict[str, bytes]:
        return {paths.INBOX: self.inbox.encode(), paths.TRIGGER: self.trigger.encode()}


def publish_draft(
    project: Project,
    make_draft: Callable[[RemoteState], Draft],
    *,
    dry_run: bool = False,
    as_pr: bool = False,
) -> Publication:
    """The draft is made anew after each lost race, since what it rests on may have changed."""

    def propose(remote_state: RemoteState) -> Proposal[tuple[Draft, Publication]]:
        draft = make_draft(remote_state)
        composed = _compose(draft, remote_state)
        # A dry run names no receipt, since its files may be committed by hand.
        receipt = None if dry_run else new_receipt(composed.task_id)
        composed = replace(composed, trigger=naming_receipt(composed.trigger, receipt))
        commit = None
        refs = AlsoPushed()
        if receipt:
            commit = commit_on_tip(remote_state, f"publish {composed.task_id}", composed.files)
            refs = receipt_refs(receipt, commit, remote_state)
        return Proposal(
            commit=commit,
            task_id=composed.task_id,
            title=f"Publish {composed.task_id}",
            body=_pull_request_body(composed),
            payload=(draft, composed),
            refs=refs,
        )

    landed = land(project, propose, as_pr)
    draft, publication = landed.payload
    publication = replace(publication, commit=landed.commit, branch=landed.branch, url=landed.url)
    if landed.on_base:
        return _catch_up(draft, publication, project)
    return publication


def _compose(draft: Draft, remote_state: RemoteState) -> Publication:
    require_base_pushed(remote_state)
    task_id = draft.request.task_id or next_task_id(remote_state.taken_ids)
    _require_unspent(task_id, remote_state)
    doubts = doubt_warnings(task_id, draft.is_again, remote_state)
    request = replace(draft.request, task_id=task_id)
    base_branch = remote_state.snapshot.base_branch
    trigger = write_trigger(
        request,
        base_branch=base_branch,
        issued_at=_fresh_time(task_id, remote_state),
        replaced=read_trigger(remote_state.tip, Findings()),
    )
    publication = Publication(
        task_id=task_id,
        base_branch=base_branch,
        inbox=write_inbox(request),
        trigger=trigger,
        held=request.autonomy == Autonomy.HUMAN_REVIEW_REQUIRED,
    )
    warnings = _check(publication, remote_state)
    warnings += uncommitted_warnings(list(draft.edited_files), remote_state)
    return replace(publication, warnings=(*doubts, *warnings))


def _check(publication: Publication, remote_state: RemoteState) -> list[str]:
    """Raises whatever a worker would refuse. Returns the warnings."""
    if remote_state.project.secrets.found_in(b"\n".join(publication.files.values())):
        hint = "take it out; an engine gets a secret through the policy's pass_env"
        raise HarnessError("secret", "the task's text holds what looks like a secret", hint)
    findings = Findings()
    tree = DraftTree(remote_state.tip, publication.files)
    task = require_task(tree, findings)
    check_eligible(task, tree, remote_state)
    start = remote_state.snapshot.tip
    earlier = continued_run(task.inbox, remote_state)
    if earlier:
        start = continue_from(earlier, task.inbox, start, remote_state)
    warnings = [str(problem) for problem in findings.problems]
    warnings += _engine_warnings(task, tree, remote_state.project)
    warnings += check_other_branch(task.inbox, start, remote_state)
    waiting = Queue(remote_state).find(task.id)
    if waiting and waiting.task and waiting.task.inbox.title != task.inbox.title:
        warnings.append(f'this replaces the waiting {task.id}, "{waiting.task.inbox.title}"')
    if task.policy.paused:
        warnings.append("the project is paused, so nothing runs until the policy says otherwise")
    return warnings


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


def _require_unspent(task_id: str, remote_state: RemoteState) -> None:
    key = task_key(task_id)
    next_id = next_task_id(remote_state.taken_ids)
    if key in remote_state.spent:
        message = f"the ID {remote_state.spelling(key)} is already spent"
        hint = f"for a new task, add `--id {next_id}`; for the same one, `harness retry {task_id}`"
        raise HarnessError("spent-id", message, hint)
    for version in remote_state.versions:
        differs_in_case = task_key(version.task_id) == key and version.task_id != task_id
        if differs_in_case and not version.withdrawn:
            message = f"{task_id} differs from {version.task_id} only in letter case"
            raise HarnessError("duplicate-id", message, f"use that spelling, or `--id {next_id}`")


def _fresh_time(task_id: str, remote_state: RemoteState) -> str:
    """A trigger that equals an earlier one, byte for byte, would be read as a revert."""
    earlier_triggers = []
    for version in remote_state.versions:
        if version.task_id == task_id:
            earlier_triggers.append(remote_state.project.mirror.objects.read(version.blob) or b"")
    now = time.time()
    while any(timestamp(now).encode() in data for data in earlier_triggers):
        now += 1
    return timestamp(now)


def _pull_request_body(publication: Publication) -> str:
    inbox = fenced(for_forge(publication.inbox[: MAX_BODY_CHARACTERS // 8]), "markdown")
    return f"Merging this publishes the task, and a worker may then run it.\n\n{inbox}"


def _catch_up(draft: Draft, publication: Publication, project: Project) -> Publication:
    """Brings the user's checkout to the new commit, or warns that it stays behind."""
    adopted = {path: publication.files[path] for path in draft.edited_files}
    base = publication.base_branch
    if project.checkout.catch_up(project.mirror.folder, base, publication.commit or "", adopted):
        return publication
    behind = f"your checkout was left as it is; `git pull` on {base} brings the task in"
    return replace(publication, warnings=(*publication.warnings, behind))
