"""Where a reviewer's verdict went, and whether the reviewer's checkout has it."""

from typing import TypeVar

from harness.contract.frozen import frozen
from harness.state.project import Project
from harness.state.proposals import Landed

T = TypeVar("T")


@frozen
class Landing:
    base_branch: str
    commit: str | None = None  # None if there was nothing to push.
    branch: str | None = None  # Set if the base is protected: the commit waits there.
    url: str | None = None  # Of that branch's pull request.
    needs_pull: bool = False  # The commit is on the base, and the checkout could not follow.


def catch_up_checkout(landed: Landed[T], project: Project) -> Landing:
    needs_pull = False
    if landed.commit and not landed.branch:
        caught_up = project.checkout.catch_up(project.mirror.folder, landed.base, landed.commit, {})
        needs_pull = not caught_up
    return Landing(
        base_branch=landed.base,
        commit=landed.commit,
        branch=landed.branch,
        url=landed.url,
        needs_pull=needs_pull,
    )
