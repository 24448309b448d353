"""What to say of a result that conflicts with the base branch, and what can be done about it."""

from collections.abc import Sequence

from harness.contract import paths
from harness.contract.name_clashes import NameClash
from harness.contract.problems import HarnessError
from harness.contract.registries import REGISTRIES
from harness.state.merge import BothChanged, Conflict

CONFLICT = "conflict"  # An error's code.

_MOST_NAMED = 3


def conflict_error(task_id: str, conflicts: Sequence[Conflict]) -> HarnessError:
    message = f"{task_id} conflicts with the base branch: {describe(conflicts)}"
    return HarnessError(CONFLICT, message, ways_out(task_id, conflicts))


def describe(conflicts: Sequence[Conflict]) -> str:
    named = "; ".join(str(conflict) for conflict in conflicts[:_MOST_NAMED])
    if len(conflicts) > _MOST_NAMED:
        return f"{named}; and {len(conflicts) - _MOST_NAMED} more"
    return named


def ways_out(task_id: str, conflicts: Sequence[Conflict]) -> str:
    accept = f"`harness accept {task_id}`"
    if not can_overwrite(conflicts):
        # What a person changes on the branch is not what the run recorded.
        accept = f"`harness accept {task_id} --force`"
    mend = _how_to_mend(task_id, conflicts)
    afresh = _how_to_start_afresh(task_id, conflicts)
    return f"{mend}, then {accept}; or {afresh}; or `harness reject {task_id} --reason ...`"


def cannot_continue(task_id: str, conflicts: Sequence[Conflict]) -> HarnessError:
    message = f"{task_id} conflicts with the base branch: {describe(conflicts)}"
    mend = _how_to_mend(task_id, conflicts)
    hint = f"{mend}, then publish this again; or {_how_to_start_afresh(task_id, conflicts)}"
    return HarnessError("continue-conflict", message, hint)


def _how_to_mend(task_id: str, conflicts: Sequence[Conflict]) -> str:
    branch = paths.work_branch(task_id)
    if can_overwrite(conflicts):
        return f"let its version replace the base's with `harness refresh {task_id} --overwrite`"
    if _has_name_clash(conflicts):
        return f"rename that on {branch} and push"
    return f"merge the base into {branch} (keeping its {paths.OUTBOX}) by hand and push"


def _how_to_start_afresh(task_id: str, conflicts: Sequence[Conflict]) -> str:
    if _has_name_clash(conflicts):
        return "publish a new task that writes another name"  # A retry would write the same.
    return f"run it again on today's base with `harness retry {task_id}`"


def _has_name_clash(conflicts: Sequence[Conflict]) -> bool:
    return any(isinstance(conflict, NameClash) for conflict in conflicts)


def can_overwrite(conflicts: Sequence[Conflict]) -> bool:
    """Not a name that is taken, and not the project's memory, which may only grow."""
    memory = (*paths.CANONICAL_STATE, *REGISTRIES)
    return all(isinstance(each, BothChanged) and each.path not in memory for each in conflicts)
