"""The claim: one atomic push that spends a task's ID, and that only one worker can win."""

import os
import time
from contextlib import suppress

from harness.contract import paths
from harness.contract.problems import HarnessError
from harness.repository.remote import HEADS, Answer, Refs, Update, attempts
from harness.run.journal import CLAIM_STEP, Journal
from harness.run.machine import describe_machine
from harness.run.plan import CheckedTask, Claim
from harness.state.remote_state import ClaimNote, RemoteState
from harness.system.clock import timestamp
from harness.system.redaction import Secrets

CLAIM_UNKNOWN = "claim-unknown"
CONFIRMED_STEP = "claimed"

_SENDS = 5


def claim_task(task: CheckedTask, remote_state: RemoteState, journal: Journal) -> Claim | None:
    """None if another worker won, or the base moved and the queue must be read again."""
    plan, project, now = task.plan, remote_state.project, time.time()
    deadline = timestamp(now + plan.longest_seconds + plan.longest_wait_seconds)
    note = new_note(plan.task_id, plan.task_commit, remote_state, deadline, plan.cost_usd)
    commit = claim_commit(note, remote_state)
    secrets = project.secrets.plus(Secrets.in_logins(plan.access.logins))
    claim = Claim(plan, secrets, note.attempt_id, commit, note.worker, now, describe_machine(plan))
    journal.write(CLAIM_STEP, claim)  # First, so that a crash during the push leaves a trace.
    try:
        won = send_claim(note, commit, remote_state)
    except HarnessError as error:
        if error.code != CLAIM_UNKNOWN:
            journal.retire(keep=False)
        raise
    if not won:
        journal.retire(keep=False)
        return None
    journal.write(CONFIRMED_STEP, True)
    return claim


def new_note(
    task_id: str, commit: str, remote_state: RemoteState, deadline: str, cost_usd: float
) -> ClaimNote:
    # Two workers in the same second would build the same commit, and git would accept both pushes.
    attempt_id = os.urandom(16).hex()
    worker = remote_state.project.settings.worker_name
    return ClaimNote(task_id, attempt_id, commit, worker, deadline, cost_usd)


def claim_commit(note: ClaimNote, remote_state: RemoteState) -> str:
    edits = (
        {paths.LEDGER: remote_state.require_ledger().with_task(note.task_id)}
        if _uses_ledger(remote_state)
        else {}
    )
    return remote_state.project.mirror.commit(note.message(), [remote_state.snapshot.tip], edits)


def send_claim(note: ClaimNote, commit: str, remote_state: RemoteState, *also: Update) -> bool:
    remote, snapshot = remote_state.project.remote, remote_state.snapshot
    claim_ref, base_ref = Refs.CLAIM.of(note.task_id), HEADS + snapshot.base_branch
    updates = [Update(claim_ref, commit), *also]
    if _uses_ledger(remote_state):
        updates.append(Update(base_ref, commit, snapshot.tip))
    in_doubt = False
    for _ in attempts(_SENDS):
        push = remote.push(*updates)
        if push.answer == Answer.ACCEPTED:
            return True
        in_doubt |= push.answer == Answer.UNCLEAR
        # Servers word a lost race in many ways, so the refs decide, whatever the answer was.
        with suppress(HarnessError):
            refs = remote.read_refs(claim_ref, base_ref)
            if claim_ref in refs:
                return refs[claim_ref] == commit
            # Once the base has moved, not even a push that is still in flight can land.
            moved = _uses_ledger(remote_state) and refs.get(base_ref) not in (snapshot.tip, commit)
            if moved and push.answer != Answer.UNCLEAR:
                return False
        if push.answer == Answer.DECLINED and not in_doubt:
            break
    if in_doubt:
        message = f"the remote did not say whether the claim landed: {push.detail}"
        raise HarnessError(CLAIM_UNKNOWN, message, "check the network; the engine was not started")
    hint = "check that your git login or token may push to this repository"
    if push.hit_protection and _uses_ledger(remote_state):
        hint = f'if {snapshot.base_branch} is protected, set claim = "ref" in {paths.POLICY}'
    raise HarnessError("claim-refused", f"the remote refused the claim: {push.detail}", hint)


def _uses_ledger(remote_state: RemoteState) -> bool:
    return remote_state.policy is None or remote_state.policy.claim == "ledger"
