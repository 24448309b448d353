"""Finishes runs whose worker died. It never starts an engine, nor touches a live run."""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace

from harness.contract.ids import task_key
from harness.dispatch.claim import CONFIRMED_STEP
from harness.dispatch.pipeline import conclude, finish
from harness.dispatch.results import Result, undelivered
from harness.repository.remote import HEADS, Refs
from harness.run.journal import CLAIM_STEP, TRASH, Journal
from harness.run.plan import Claim
from harness.run.worker import Worker
from harness.state.remote_state import RemoteState
from harness.system.disk import remove_tree

# A dead worker's push may still be on its way. After this long, it is not.
IN_FLIGHT_SECONDS = 3600


def recover_runs(worker: Worker) -> Iterator[Result]:
    for journal in Journal.all(worker.project.state_folder, TRASH):
        remove_tree(journal.folder)
    for journal in Journal.all(worker.project.state_folder):
        if worker.interrupted or not (worker.minds(journal.task_id) and journal.take()):
            continue
        with closing(journal):
            try:
                result = _recover(journal, worker)
            except Exception as error:  # One damaged run must not block the others for ever.
                result = undelivered(journal.task_id, error, journal.clone)
        if result:
            yield result


def announce_pending(
    remote_state: RemoteState, worker: Worker, tried: Collection[str]
) -> Iterator[Result]:
    """Opens the pull requests that some worker, on any machine, failed to open."""
    pending = remote_state.snapshot.all(Refs.PENDING) if worker.project.forge else {}
    if pending:
        alive = {
            task_key(j.task_id) for j in Journal.all(worker.project.state_folder) if j.is_alive()
        }
        for key in filter(worker.minds, sorted(pending.keys() - alive - set(map(task_key, tried)))):
            try:
                if result := _announce(key, pending[key], remote_state, worker):
                    yield result
            except Exception as error:
                yield undelivered(remote_state.spelling(key), error)


def _announce(key: str, commit: str, remote_state: RemoteState, worker: Worker) -> Result | None:
    from harness.delivery.announce import clear_pending

    worker.project.remote.fetch([commit])
    evidence = remote_state.evidence_at(commit, key)
    has_branch = evidence and HEADS + evidence.record.work_branch in remote_state.snapshot.refs
    if (
        evidence is None or key in remote_state.merged or not has_branch
    ):  # A person has dealt with it.
        clear_pending(key, commit, worker.project)
        return None
    return conclude(evidence, worker)


def _recover(journal: Journal, worker: Worker) -> Result | None:
    claim = journal.read(CLAIM_STEP, Claim) if journal.has(CLAIM_STEP) else None
    if claim is None or not journal.has(CONFIRMED_STEP):
        winner = claim and worker.project.remote.read_ref(Refs.CLAIM.of(claim.plan.task_id))
        if claim is None or winner != claim.commit:
            if winner or journal.age_seconds > IN_FLIGHT_SECONDS:
                journal.retire(keep=False)
            return None
    worker.observer.note(f"{claim.plan.task_id}: finishing an interrupted run")
    secrets = claim.secrets.plus(worker.project.secrets)
    return finish(replace(claim, secrets=secrets), journal, worker)
