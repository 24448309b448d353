"""Pushes a run's evidence. However often this is repeated, one record ends up on the remote."""

from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.contract.trigger import DeliveryMode
from harness.delivery.evidence import commit_evidence
from harness.delivery.record import FinishedRun
from harness.repository.remote import HEADS, Answer, Push, Refs, Update, attempts
from harness.run.journal import Journal
from harness.state.merge import merge
from harness.state.project import Project
from harness.state.remote_state import Evidence, RemoteState

_PUSHES = 5
_DIRECT_PUSHES = 3


def deliver(run: FinishedRun, journal: Journal, project: Project) -> Evidence:
    plan = run.claim.plan
    project.remote.push_lfs(run.work.lfs_objects)
    not_direct = None
    if plan.delivery_mode == DeliveryMode.DIRECT:
        landed = _deliver_directly(run, journal, project)
        if isinstance(landed, Evidence):
            return landed
        not_direct = landed
    evidence = commit_evidence(run, not_direct, journal, project)
    for _ in attempts(_PUSHES):
        push = project.remote.push(*_updates(evidence, project))
        if push.answer == Answer.ACCEPTED:
            return evidence
        remote_state = RemoteState(project)
        if earlier := _already_pushed(run, remote_state):
            return earlier
        if push.answer != Answer.DECLINED:
            continue
        # GitHub takes a branch that is behind on a workflow for a change to that workflow.
        is_behind = not project.mirror.is_ancestor(remote_state.snapshot.tip, evidence.commit)
        if "workflow" not in push.detail or not is_behind:
            break
        message = f"harness: merge {plan.base_branch} into {plan.branch}"
        if (
            merged := merge(
                project.mirror, remote_state.snapshot.tip, evidence.commit, message
            ).commit
        ) is None:
            break
        evidence = Evidence(merged, evidence.record)
    raise _failure(push, plan.branch)


def _deliver_directly(run: FinishedRun, journal: Journal, project: Project) -> Evidence | str:
    """The evidence once it has landed, or why it must come for review."""
    from harness.delivery.direct import landing_commit, objection_to_direct

    for _ in attempts(_DIRECT_PUSHES):
        remote_state = RemoteState(project)
        if earlier := _already_pushed(run, remote_state):
            return earlier
        if objection := objection_to_direct(run, remote_state):
            return objection
        evidence = commit_evidence(run, None, journal, project)
        landing, objection = landing_commit(evidence, remote_state)
        if landing is None:
            return objection or ""
        base = Update(HEADS + remote_state.snapshot.base_branch, landing, remote_state.snapshot.tip)
        answer = project.remote.push(base, *_updates(evidence, project)).answer
        if answer == Answer.ACCEPTED:
            return evidence
        if answer == Answer.DECLINED:
            break
    return "the base branch did not take the push"


def _updates(evidence: Evidence, project: Project) -> list[Update]:
    record = evidence.record
    refs = [HEADS + record.work_branch, Refs.RUN.of(record.task_id)]
    if project.forge:
        refs.append(Refs.PENDING.of(record.task_id))
    return [Update(ref, evidence.commit) for ref in refs]


def _already_pushed(run: FinishedRun, remote_state: RemoteState) -> Evidence | None:
    """An earlier push of this run, whose reply was lost, or whose worker died."""
    plan, refs, remote = run.claim.plan, remote_state.snapshot.refs, remote_state.project.remote
    commit = remote_state.snapshot.get(Refs.RUN, plan.task_id) or refs.get(HEADS + plan.branch)
    if commit is None:
        return None
    remote.fetch([commit])
    evidence = remote_state.evidence_at(commit, task_key(plan.task_id))
    if evidence is None or evidence.record.attempt_id != run.claim.attempt_id:
        message = f"someone else made the branch {plan.branch} while the task ran"
        raise HarnessError("branch-exists", message, "rename or delete that branch on the remote")
    if not remote_state.snapshot.get(
        Refs.RUN, plan.task_id
    ):  # A server died half way through the push.
        push = remote.push(
            *(u for u in _updates(evidence, remote_state.project) if u.ref not in refs)
        )
        if push.answer != Answer.ACCEPTED:
            raise _failure(push, plan.branch)
    return evidence


def _failure(push: Push, branch: str) -> HarnessError:
    hint = "check the network, the token, and the remote's rules for branches and file sizes"
    if "workflow" in push.detail:
        hint = "recover on this machine with a login or token that may change workflows"
    return HarnessError("push", f"cannot push {branch}: {push.detail}", hint)
