"""DIRECT delivery: the narrow case in which evidence lands on the base branch unreviewed."""

from harness.contract import paths
from harness.contract.outcome import Outcome
from harness.contract.registries import REGISTRIES
from harness.delivery.record import FinishedRun, describe
from harness.repository.remote import Refs
from harness.state.merge import merge
from harness.state.remote_state import Evidence, RemoteState
from harness.state.validation import new_errors


def objection_to_direct(run: FinishedRun, remote_state: RemoteState) -> str | None:
    plan, work, today = run.claim.plan, run.work, remote_state.policy
    if not (plan.policy.allow_direct and today and today.allow_direct):
        return "the policy does not allow it"
    if today.paused or remote_state.snapshot.get(Refs.STOP, plan.task_id):
        return "the project was paused, or the task was cancelled"
    if run.gate is None or describe(run).outcome != Outcome.PASS:
        return "that takes a PASS with a gate"
    if plan.start.commit != plan.task_commit:
        return "it continues work that nobody has reviewed"
    for path in [each.path for each in work.files] + [each.path for each in work.withheld]:
        if path in paths.CANONICAL_STATE or path in REGISTRIES:
            return f"the engine changed {path}, which always needs a review"
        if not paths.is_within(path, plan.outputs):
            return f"the engine changed {path}, which is outside its Outputs"
    return None


def landing_commit(evidence: Evidence, remote_state: RemoteState) -> tuple[str | None, str | None]:
    """The merge that would land the evidence, or why there is none."""
    message = f"harness: deliver {evidence.record.task_id} directly"
    merged = merge(remote_state.project.mirror, remote_state.snapshot.tip, evidence.commit, message)
    if merged.commit is None:
        return None, f"the base branch has since changed {merged.conflicts[0]} too"
    if errors := new_errors(remote_state.tip, remote_state.tree(merged.commit)):
        return None, f"it would leave the base branch invalid ({errors[0]})"
    return merged.commit, None
