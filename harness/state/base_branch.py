"""Puts a commit on the base branch, or in a pull request if it is protected."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from harness.contract import paths
from harness.contract.problems import HarnessError
from harness.forges import PullRequest
from harness.repository.mirror import Edit
from harness.repository.remote import HEADS, Answer, Update, attempts
from harness.state.project import Project
from harness.state.remote_state import RemoteState

T = TypeVar("T")

_PUSHES = 12


@dataclass(frozen=True)
class Proposal(Generic[T]):
    commit: str | None  # None when there is nothing to push.
    task_id: str
    title: str
    body: str
    payload: T


@dataclass(frozen=True)
class Landed(Generic[T]):
    payload: T
    base: str
    commit: str | None
    branch: str | None = None  # Set when it waits in a pull request.
    url: str | None = None

    @property
    def on_base(self) -> bool:
        return bool(self.commit) and not self.branch


def commit_on_tip(
    remote_state: RemoteState, subject: str, edits: Mapping[str, Edit], parent: str | None = None
) -> str:
    # Without the random line, the same change made twice in one second would be one commit.
    message = f"harness: {subject}\n\nChange-ID: {os.urandom(8).hex()}"
    project = remote_state.project
    return project.mirror.commit(
        message, [parent or remote_state.snapshot.tip], edits, project.checkout.identity
    )


def land(
    project: Project, propose: Callable[[RemoteState], Proposal[T]], as_pr: bool = False
) -> Landed[T]:
    """Asks for a new proposal each time the base has moved."""
    sent: list[Proposal[T]] = []
    for _ in attempts(_PUSHES):
        remote_state = RemoteState(project)
        base, tip = remote_state.snapshot.base_branch, remote_state.snapshot.tip
        for earlier in sent:  # Its reply may have been lost.
            if project.mirror.is_ancestor(earlier.commit or "", tip):
                return Landed(earlier.payload, base, earlier.commit)
        proposal = propose(remote_state)
        if proposal.commit is None:
            return Landed(proposal.payload, base, None)
        if as_pr:
            return _as_pull_request(proposal, proposal.commit, base, project)
        push = project.remote.push(Update(HEADS + base, proposal.commit, tip))
        if push.answer == Answer.ACCEPTED:
            return Landed(proposal.payload, base, proposal.commit)
        if push.answer == Answer.DECLINED:
            if push.hit_protection:
                return _as_pull_request(proposal, proposal.commit, base, project)
            break
        sent.append(proposal)
    hint = "check that `git push` works here, and look at `harness status` before you try again"
    raise HarnessError("push", f'cannot push "{proposal.title}": {push.detail}', hint)


def _as_pull_request(proposal: Proposal[T], commit: str, base: str, project: Project) -> Landed[T]:
    branch = f"{paths.PROPOSAL_BRANCH_PREFIX}{proposal.task_id}-{commit[:7]}"
    for _ in attempts():
        push = project.remote.push(Update(HEADS + branch, commit))
        if push.answer in (Answer.ACCEPTED, Answer.DECLINED):
            break
    if push.answer != Answer.ACCEPTED:
        raise HarnessError("push", f"cannot push {branch}: {push.detail}", "check your access")
    request = PullRequest(branch, base, proposal.title, proposal.body)
    url = project.forge.open_pull_request(request) if project.forge else None
    return Landed(proposal.payload, base, commit, branch, url)
