"""The one ref that orders verdicts, and says which of them the base branch does not show yet.

The base's own tip cannot order them: a forge merges without asking where it is, and a protected
base does not move at all. So every verdict moves this ref too, from where its reviewer saw it.
"""

import os

from harness.contract.frozen import frozen
from harness.repository.remote import Update
from harness.state.project import Project
from harness.state.remote_state import RemoteState

VERDICTS_REF = "refs/harness/verdicts"

_SEPARATOR = ", "


@frozen
class VerdictNote:
    commit: str = ""  # Where the ref was seen. Empty before the first verdict.
    branch: str = ""  # Where verdicts wait that a protected base refused.
    proposed: tuple[str, ...] = ()  # Their titles, such as "Accept TASK-001".
    merging: tuple[str, ...] = ()  # A mark for each `accept` that has asked a forge to merge.

    def update(self, project: Project) -> Update:
        """Moves the ref to this note, unless another verdict has moved it since it was seen."""
        trailers = {
            "Change-ID": os.urandom(8).hex(),
            "Branch": self.branch,
            "Proposed": _SEPARATOR.join(self.proposed),
            "Merging": _SEPARATOR.join(self.merging),
        }
        lines = (f"{key}: {value}" for key, value in trailers.items() if value)
        message = "harness: verdicts under way\n\n" + "\n".join(lines)
        parents = [self.commit] if self.commit else []
        commit = project.mirror.commit(message, parents, {}, project.checkout.identity)
        return Update(VERDICTS_REF, commit, self.commit)


def read_note(remote_state: RemoteState) -> VerdictNote:
    commit = remote_state.snapshot.refs.get(VERDICTS_REF)
    if commit is None:
        return VerdictNote()
    project = remote_state.project
    project.remote.fetch([commit])
    trailers = project.mirror.trailers(commit)
    marks = _split(trailers.get("Merging"))
    return VerdictNote(
        commit=commit,
        branch=trailers.get("Branch", ""),
        proposed=_split(trailers.get("Proposed")),
        merging=tuple(mark for mark in marks if marked_key(mark) not in remote_state.merged),
    )


def new_mark(key: str) -> str:
    return f"{key}/{os.urandom(4).hex()}"


def marked_key(mark: str) -> str:
    return mark.partition("/")[0]


def _split(value: str | None) -> tuple[str, ...]:
    return tuple(value.split(_SEPARATOR)) if value else ()
