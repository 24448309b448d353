"""Finishes runs whose worker died. It never starts an engine, nor touches a live run."""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace

from harness.backlog.former_journals import former_journals, other_projects_journals
from harness.contract.ids import task_key
from harness.dispatch.pipeline import conclude, finish
from harness.dispatch.results import Result, undelivered
from harness.repository.remote import HEADS, Refs, Update
from harness.run.journal import CLAIM_STEP, CONFIRMED_STEP, TRASH, Journal
from harness.run.plan import Claim
from harness.run.worker import Worker
from harness.state.project import open_project
from harness.state.remote_state import Evidence, RemoteState, read_remote_state
from harness.system.disk import remove_tree

# A dead worker's push may still be on its way. After this long, it is not.
IN_FLIGHT_SECONDS = 3600

_FROM_ANOTHER_ADDRESS = "it began under another address of the remote, which gets no record of it"


def recover_runs(worker: Worker) -> Iterator[Result]:
    for journal in Journal.all(worker.project.state_folder, TRASH):
        remove_tree(journal.folder)
    for journal in Journal.all(worker.project.state_folder):
        yield from _take_and_recover(journal, worker)


def recover_former_runs(worker: Worker) -> Iterator[Result]:
    """Those that began while the remote had another address.

    Only on request: the old remote may be in use still, and the run may be meant for it.
    """
    project = worker.project
    if not any(map(Journal.is_interrupted, other_projects_journals(project.state_folder))):
        return
    for journal in former_journals(read_remote_state(project)):
        # The commits of its work are in that folder's mirror.
        with open_project(project.checkout.root, state_folder=journal.state_folder) as former:
            worker.project = former  # The same worker, since signals reach only that one.
            try:
                results = list(_take_and_recover(journal, worker))
            finally:
                worker.project = project
        for result in results:
            worker.observer.note(f"{result.task_id}: {_FROM_ANOTHER_ADDRESS}")
            yield result


def _take_and_recover(journal: Journal, worker: Worker) -> Iterator[Result]:
    if worker.interrupted or not worker.handles(journal.task_id):
        return
    if not journal.take():  # A live worker has it.
        return
    with closing(journal):
        try:
            result = _recover(journal, worker)
        except Exception as error:  # One damaged run must not block the others for ever.
            result = undelivered(journal.task_id, error, journal.clone)
    if result:
        yield result


def clear_old_progress(remote_state: RemoteState) -> None:
    """Deletes the counts of sweeps that were given up, or whose own worker failed to."""
    old = [
        Update(Refs.PROGRESS.of(key), "", commit)
        for key, commit in remote_state.snapshot.all(Refs.PROGRESS).items()
        if key not in remote_state.unfinished
    ]
    if old:
        remote_state.project.remote.push(*old)


def announce_pending(
    remote_state: RemoteState, worker: Worker, tried: Collection[str]
) -> Iterator[Result]:
    """Opens the pull requests that some worker, on any machine, failed to open."""
    if worker.project.forge is None:
        return
    pending = remote_state.snapshot.all(Refs.PENDING)
    if not pending:
        return
    left_alone = {task_key(task_id) for task_id in tried}
    for journal in Journal.all(worker.project.state_folder):
        if journal.is_alive():
            left_alone.add(task_key(journal.task_id))
    for key in sorted(pending):
        if key in left_alone or not worker.handles(key):
            continue
        try:
            result = _announce(key, pending[key], remote_state, worker)
        except Exception as error:
            result = undelivered(remote_state.spelling(key), error)
        if result:
            yield result


def _announce(key: str, commit: str, remote_state: RemoteState, worker: Worker) -> Result | None:
    from harness.delivery.announce import clear_pending

    worker.project.remote.fetch([commit])
    evidence = remote_state.evidence_at(commit, key)
    if evidence and _awaits_review(key, evidence, remote_state):
        return conclude(evidence, worker)
    clear_pending(key, commit, worker.project)  # A person has dealt with it.
    return None


def _awaits_review(key: str, evidence: Evidence, remote_state: RemoteState) -> bool:
    has_branch = HEADS + evidence.record.work_branch in remote_state.snapshot.refs
    return has_branch and key not in remote_state.merged


def _recover(journal: Journal, worker: Worker) -> Result | None:
    claim = _won_claim(journal, worker)
    if claim is None:
        return None
    worker.observer.note(f"{claim.plan.task_id}: finishing an interrupted run")
    secrets = claim.secrets.plus(worker.project.secrets)
    return finish(replace(claim, secrets=secrets), journal, worker)


def _won_claim(journal: Journal, worker: Worker) -> Claim | None:
    """The journal's claim, if it landed. A journal whose claim can never land is retired."""
    winner = None
    if journal.has(CLAIM_STEP):
        claim = journal.read(CLAIM_STEP, Claim)
        if journal.has(CONFIRMED_STEP):
            return claim
        winner = worker.project.remote.read_ref(Refs.CLAIM.of(claim.plan.task_id))
        if winner == claim.commit:
            return claim
    if winner or journal.age_seconds > IN_FLIGHT_SECONDS:
        journal.retire(keep=False)
    return None
