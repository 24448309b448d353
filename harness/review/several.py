"""One verdict on several runs. All are rehearsed, in order, before any is given."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from harness.contract.frozen import frozen
from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.review.verdict_base import VerdictBase, read_verdict_base
from harness.state.project import Project
from harness.state.proposals import Proposal
from harness.state.remote_state import read_remote_state
from harness.state.ways_out import CONFLICT
from harness.system.errors import as_error

T = TypeVar("T")

NOT_TRIED = "not-tried"  # An error's code.


@frozen
class VerdictReport(Generic[T]):
    """It has either `done` or `error`."""

    task_id: str
    done: T | None = None
    error: HarnessError | None = None


def judge_each(
    project: Project,
    task_ids: Sequence[str],
    rehearse: Callable[[VerdictBase, str], Proposal[T]],
    give: Callable[[str], T] | None,
) -> list[VerdictReport[T]]:
    """Without `give`, it only rehearses. It gives no verdict after one that has failed."""
    distinct = list({task_key(task_id): task_id for task_id in task_ids}.values())
    if give and len(distinct) == 1:
        return [_give(distinct[0], give)]
    rehearsed = _rehearse_each(project, distinct, rehearse)
    if give is None:
        return rehearsed
    failed = next((each.task_id for each in rehearsed if each.error), None)
    reports: list[VerdictReport[T]] = []
    for rehearsal in rehearsed:
        task_id = rehearsal.task_id
        if failed:
            error = rehearsal.error or _not_tried(task_id, failed)
            reports.append(VerdictReport(task_id, error=error))
            continue
        reports.append(_give(task_id, give))
        if reports[-1].error:
            failed = task_id
    return reports


def _give(task_id: str, give: Callable[[str], T]) -> VerdictReport[T]:
    try:
        return VerdictReport(task_id, done=give(task_id))
    except (HarnessError, OSError) as error:  # The caller must still hear of those that landed.
        return VerdictReport(task_id, error=as_error(error))


def _rehearse_each(
    project: Project, task_ids: list[str], rehearse: Callable[[VerdictBase, str], Proposal[T]]
) -> list[VerdictReport[T]]:
    """Each on top of those before it, so that two runs that conflict are found out now."""
    base = read_verdict_base(read_remote_state(project))
    reports: list[VerdictReport[T]] = []
    for task_id in task_ids:
        try:
            proposal = rehearse(base, task_id)
        except HarnessError as error:
            earlier = [each.task_id for each in reports if each.done]
            reports.append(VerdictReport(task_id, error=_as_rehearsed_after(earlier, error)))
            continue
        reports.append(VerdictReport(proposal.task_id, done=proposal.payload))
        if proposal.commit:
            base = base.after(proposal.commit)
    return reports


def _as_rehearsed_after(earlier: list[str], error: HarnessError) -> HarnessError:
    """The base branch may not hold, yet, what a run conflicts with."""
    if error.code != CONFLICT or not earlier:
        return error
    names = ", ".join(earlier)
    return HarnessError(
        CONFLICT, f"after {names}, {error.message}", f"accept {names} first; then {error.hint}"
    )


def _not_tried(task_id: str, failed: str) -> HarnessError:
    hint = f"mend that or leave {failed} out, and repeat the command; nothing is done twice"
    return HarnessError(NOT_TRIED, f"{task_id} was left as it is, since {failed} failed", hint)
