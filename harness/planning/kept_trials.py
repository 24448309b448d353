"""Tells, at publishing, what a task that continues a sweep will keep and what it will run."""

from harness.contract.frozen import frozen
from harness.contract.inbox import Inbox
from harness.contract.problems import listed
from harness.contract.record import RunRecord
from harness.run.trials.planning import (
    count_kept,
    require_code,
    resumed_sweep,
    unmeasured_changes,
)
from harness.state.remote_state import RemoteState

_MOST_NAMED = 5


@frozen
class Kept:
    code_from: str | None = None  # The task whose code is measured. None if nothing is kept.
    trials: int = 0
    warnings: tuple[str, ...] = ()


def foresee_kept(inbox: Inbox, earlier: RunRecord, start: str, remote_state: RemoteState) -> Kept:
    """Raises if no trial is left to run. `start` is the base with the earlier work in it."""
    if earlier.commits.code is None:
        return Kept()
    name = earlier.task_id
    if resumed_sweep(inbox, remote_state) is None:
        warning = (
            f"no trial of {name} is kept, and all run anew: its engine, commands, trial, gate, "
            "inputs or sources are not known to be the same"
        )
        return Kept(warnings=(warning,))
    code_from = require_code(earlier, remote_state)
    kept = count_kept(inbox, earlier)
    changed = unmeasured_changes(earlier.commits.code, start, remote_state)
    if not changed:
        return Kept(code_from, kept)
    warning = (
        f"the trials run on the code of {code_from}, so the changes since to "
        f"{listed(changed, _MOST_NAMED)} will NOT be measured; to measure them, "
        f"run `harness retry {name}` without `--continue`"
    )
    return Kept(code_from, kept, (warning,))
