"""Pushes a run's evidence. However often this is repeated, one record ends up on the remote."""

from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.delivery.evidence import commit_evidence
from harness.delivery.record import FinishedRun
from harness.repository.remote import HEADS, Answer, Push, Refs, Update
from harness.run.journal import Journal
from harness.state.project import Project
from harness.state.remote_state import Evidence, RemoteState, read_remote_state


def push_for_review(
    run: FinishedRun, not_direct: str | None, journal: Journal, project: Project
) -> Evidence:
    evidence = commit_evidence(run, not_direct, journal, project)
    push = project.remote.push_until_known(*evidence_refs(evidence, project))
    if push.answer == Answer.ACCEPTED:
        return evidence
    remote_state = read_remote_state(project)
    earlier = already_pushed(run, remote_state)
    if earlier:
        return earlier
    # GitHub takes a branch that is behind on a workflow for a change to that workflow.
    if "workflow" in push.detail:
        merged = _merged_with_base(evidence, remote_state)
        if merged:
            push = project.remote.push_until_known(*evidence_refs(merged, project))
            if push.answer == Answer.ACCEPTED:
                return merged
    raise _failure(push, run.claim.plan.branch)


def evidence_refs(evidence: Evidence, project: Project) -> tuple[Update, ...]:
    record = evidence.record
    refs = [Refs.RUN.of(record.task_id), HEADS + record.work_branch]
    if project.forge:
        refs.append(Refs.PENDING.of(record.task_id))
    return tuple(Update(ref, evidence.commit) for ref in refs)


def already_pushed(run: FinishedRun, remote_state: RemoteState) -> Evidence | None:
    """An earlier push of this run, whose reply was lost, or whose worker died."""
    plan = run.claim.plan
    snapshot = remote_state.snapshot
    project = remote_state.project
    run_commit = snapshot.get(Refs.RUN, plan.task_id)
    commit = run_commit or snapshot.refs.get(HEADS + plan.branch)
    if commit is None:
        return None
    project.remote.fetch([commit])
    evidence = remote_state.evidence_at(commit, task_key(plan.task_id))
    if evidence is None or evidence.record.attempt_id != run.claim.attempt_id:
        message = f"someone else made the branch {plan.branch} while the task ran"
        raise HarnessError("branch-exists", message, "rename that branch on the remote")
    if run_commit is None:  # A server died half way through the push.
        lacking = [
            each for each in evidence_refs(evidence, project) if each.ref not in snapshot.refs
        ]
        push = project.remote.push_until_known(*lacking)
        if push.answer != Answer.ACCEPTED:
            raise _failure(push, plan.branch)
    return evidence


def _merged_with_base(evidence: Evidence, remote_state: RemoteState) -> Evidence | None:
    """None if it has all of the base already, or conflicts with it."""
    from harness.state.merge import merge

    mirror = remote_state.project.mirror
    tip = remote_state.snapshot.tip
    if mirror.is_ancestor(tip, evidence.commit):
        return None
    record = evidence.record
    message = f"harness: merge {record.base_branch} into {record.work_branch}"
    commit = merge(mirror, tip, evidence.commit, message).commit
    return Evidence(commit, record) if commit else None


def _failure(push: Push, branch: str) -> HarnessError:
    hint = "check the network, the token, and the remote's rules for branches and file sizes"
    if "workflow" in push.detail:
        hint = "recover on this machine with a login or token that may change workflows"
    return HarnessError("push", f"cannot push {branch}: {push.detail}", push.hint_or(hint))
