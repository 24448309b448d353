"""The one way to change the base branch: decide, push, and decide again if the race was lost."""

from collections.abc import Callable
from typing import Generic, TypeVar

from harness.contract.frozen import frozen
from harness.repository.remote import HEADS, SENDS, Answer, Push, Update, attempts
from harness.state.project import Project
from harness.state.remote_state import RemoteState, read_remote_state

T = TypeVar("T")

_DECISIONS = 12


@frozen
class Decision(Generic[T]):
    """What to push, given one state of the remote. With no commit and no refs, nothing is."""

    result: T  # The caller's own. It comes back with the decision that stood.
    commit: str | None = None  # The base branch's new tip.
    refs: tuple[
        Update, ...
    ] = ()  # They change with it, or not at all. The first tells if it landed.


@frozen
class BaseChange(Generic[T]):
    decision: Decision[T]  # The last one made.
    base_branch: str
    failed_push: Push | None = None  # None if it landed, or had nothing to push.


def change_base(
    project: Project, decide: Callable[[RemoteState], Decision[T]], decisions: int = _DECISIONS
) -> BaseChange[T]:
    """`decide` must make every check itself: what was true before a lost race may not be now."""
    sent: list[Decision[T]] = []
    for _ in attempts(decisions):
        remote_state = read_remote_state(project)
        base_branch = remote_state.snapshot.base_branch
        for earlier in sent:
            # Its reply may have been lost, and other commits may have landed on top of it.
            if earlier.commit and project.mirror.is_ancestor(
                earlier.commit, remote_state.tip.commit
            ):
                return BaseChange(earlier, base_branch)
        decision = decide(remote_state)
        push = push_decision(decision, remote_state, sends=1)
        if push.answer == Answer.ACCEPTED:
            return BaseChange(decision, base_branch)
        if push.answer == Answer.DECLINED:
            break
        sent.append(decision)
    return BaseChange(decision, base_branch, push)


def push_decision(decision: Decision[T], remote_state: RemoteState, sends: int = SENDS) -> Push:
    """One round of `change_base`. A worker calls it directly, since it reads its queue anew."""
    snapshot = remote_state.snapshot
    updates = list(decision.refs)
    if decision.commit:
        updates.append(Update(HEADS + snapshot.base_branch, decision.commit, snapshot.tip))
    if not updates:
        return Push(Answer.ACCEPTED, "")
    return remote_state.project.remote.push_until_known(*updates, sends=sends)
