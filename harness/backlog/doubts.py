"""Notices that a remote has lost its refs, as a copy does, and tells which tasks may have run.

The signs are tasks that must have a ref and have none: one whose trigger names a receipt, one with
a record, and the one that a witness branch names. A task published by hand has no receipt, so it
is judged by the others.
"""

import functools

from harness.backlog.states import Move
from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.policy import read_policy
from harness.contract.problems import Findings, HarnessError
from harness.repository.remote import Refs, Update
from harness.state.history import TriggerVersion
from harness.state.receipts import has_receipt
from harness.state.remote_state import RemoteState

DOUBTFUL = "doubtful"  # An error's code.
BRING_THE_REFS = (
    "stop the old remote's workers, and in a `git clone --mirror` of it run "
    "`git push NEW_URL 'refs/harness/*' 'refs/heads/harness/*'`"
)

_IF_IT_IS_GONE = (
    "if that remote is gone, `harness cancel ID` sets a doubtful task aside, and "
    '"Moving a project" in the manual\'s WORKERS.md has the rest'
)
_MEND = f"{BRING_THE_REFS}; {_IF_IT_IS_GONE}"
_NOTE_FILE = "tasks.txt"
_NAMES_SHOWN = 3


class Doubts:
    def __init__(self, remote_state: RemoteState) -> None:
        self._remote_state = remote_state
        self._snapshot = remote_state.snapshot

    @property
    def move(self) -> Move | None:
        """None once somebody has published or cancelled here, and so has chosen to go on."""
        if not self._news:
            return None
        names = [self._remote_state.spelling(key) for key in sorted(self._news)[:_NAMES_SHOWN]]
        listed = ", ".join(names)
        if len(self._news) > len(names):
            listed += f" and {len(self._news) - len(names)} more"
        message = (
            f"this project was moved or copied without its refs/harness/*, or they were deleted: "
            f"origin has none for {listed}"
        )
        return Move(message, _MEND)

    def about(self, version: TriggerVersion) -> HarnessError | None:
        """Why an unspent version must not run, if it may have been claimed somewhere else."""
        if not self._is_doubtful(version):
            return None
        hint = _MEND
        if not version.receipt and task_key(version.task_id) in self._noted:
            # Nothing tells that the refs have come, so the doubt outlasts them.
            hint = (
                f"{BRING_THE_REFS}; a task that is doubtful even then was not claimed there, "
                f"and can be published again; {_IF_IT_IS_GONE}"
            )
        return HarnessError(DOUBTFUL, may_have_run("it"), hint)

    def about_task(self, task_id: str) -> HarnessError | None:
        """The same for a task's latest version, or for an ID that only the ledger shows spent."""
        remote_state = self._remote_state
        key = task_key(task_id)
        message = may_have_run(remote_state.spelling(key))
        if key in remote_state.spent:
            if key in self._without_refs and key not in remote_state.runs:
                return HarnessError(DOUBTFUL, message, _MEND)
            return None
        versions = [each for each in remote_state.versions if task_key(each.task_id) == key]
        standing = [each for each in versions if not each.withdrawn] or versions
        doubt = self.about(standing[-1]) if standing else None
        return HarnessError(DOUBTFUL, message, doubt.hint) if doubt else None

    def noting_the_move(self) -> tuple[Update, ...]:
        """To push with a change that may wipe out the signs. It lists the tasks from before.

        Those stay doubtful, and a task that is published by hand from then on is not.
        """
        if not self._news:
            return ()
        keys = set(self._news)
        for version in self._remote_state.versions:
            key = task_key(version.task_id)
            if key and key not in self._remote_state.spent and self._is_doubtful(version):
                keys.add(key)
        listing = "\n".join(sorted(keys)).encode(errors="replace")
        mirror = self._remote_state.project.mirror
        commit = mirror.commit("harness: note a move", [], {_NOTE_FILE: listing})
        return (Update(Refs.MOVE.of(commit[:12]), commit),)

    def _is_doubtful(self, version: TriggerVersion) -> bool:
        if self._snapshot.get(Refs.CLAIM, version.task_id):  # That claim took its receipt away.
            return False
        if version.receipt:
            return not has_receipt(version.receipt, self._snapshot)
        key = task_key(version.task_id)
        if key in self._without_refs or key in self._noted:
            return True
        return bool(key and self._news) and self._is_claimed_by_ref_alone(version)

    def _is_claimed_by_ref_alone(self, version: TriggerVersion) -> bool:
        """Otherwise its claim would be in the ledger, which every copy has."""
        published = self._remote_state.tree(version.commit)
        policies = (self._remote_state.files.policy, read_policy(published, Findings()))
        return any(policy and policy.claim == "ref" for policy in policies)

    @functools.cached_property
    def _without_refs(self) -> set[str]:
        remote_state = self._remote_state
        claimed = self._snapshot.all(Refs.CLAIM)
        keys = {*remote_state.merged, *remote_state.results_without_refs}
        keys.update(self._snapshot.branches(paths.WITNESS_BRANCH_PREFIX))
        for version in remote_state.versions:
            key = task_key(version.task_id)
            is_waited_for = version.receipt and key not in claimed
            if is_waited_for and not has_receipt(version.receipt, self._snapshot):
                keys.add(key)
        keys = keys.difference(claimed, self._snapshot.all(Refs.RUN))
        # A folder with no record in it is somebody's notes.
        return {key for key in keys if key not in remote_state.merged or key in remote_state.runs}

    @functools.cached_property
    def _noted(self) -> set[str]:
        notes = self._snapshot.all(Refs.MOVE).values()
        self._remote_state.project.remote.fetch(notes)
        keys: set[str] = set()
        for commit in notes:
            listing = self._remote_state.tree(commit).read(_NOTE_FILE) or b""
            keys.update(listing.decode(errors="replace").splitlines())
        return keys

    @functools.cached_property
    def _news(self) -> set[str]:
        """The signs that no note lists yet."""
        return self._without_refs - self._noted


def may_have_run(subject: str) -> str:
    return (
        f"{subject} may have run, or been cancelled, before the project was moved or copied: "
        "origin lacks the refs/harness/* that would tell"
    )
