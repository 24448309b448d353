"""The runs that this machine began while the project's remote had another address.

A state folder is named after its remote's URL, so a renamed or moved remote gets a new one.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.repository.remote import Refs
from harness.run.journal import CLAIM_STEP, CONFIRMED_STEP, Journal
from harness.state.remote_state import RemoteState


def other_projects_journals(state_folder: Path) -> Iterator[Journal]:
    for folder in sorted(state_folder.parent.iterdir()):
        if folder != state_folder:
            with suppress(OSError):
                yield from Journal.all(folder)


def former_journals(remote_state: RemoteState) -> Iterator[Journal]:
    for journal in other_projects_journals(remote_state.project.state_folder):
        if _is_ours(journal, remote_state):
            yield journal


def _is_ours(journal: Journal, remote_state: RemoteState) -> bool:
    """Commits tell, since other projects use the same task IDs."""
    from harness.run.plan import Claim

    try:
        claim = journal.read(CLAIM_STEP, Claim)
    except (HarnessError, OSError):
        return False
    task_id = claim.plan.task_id
    claimed_here = remote_state.snapshot.get(Refs.CLAIM, task_id)
    if claimed_here:
        return claimed_here == claim.commit
    is_published_here = remote_state.publishing_commit(task_id) == claim.plan.task_commit
    return is_published_here and journal.has(CONFIRMED_STEP)
