"""Task IDs, and the short IDs of entries in canonical state."""

import re
from collections.abc import Iterable

TASK_ID_HINT = "use up to 80 letters, digits, dots, dashes and underscores, as in TASK-012"

_TASK_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")
_RETRY = re.compile(r"(.+)-R([0-9]{1,6})", re.IGNORECASE)
_NUMBERED = re.compile(r"TASK-([0-9]{1,9})(?:-R[0-9]+)?", re.IGNORECASE)
_ENTRY_ID = re.compile(r"([HDFUEX])[-\u2010-\u2013]?([0-9]{1,9})", re.IGNORECASE)


def task_key(task_id: str) -> str:
    """What makes two IDs the same task, and names its refs."""
    return task_id.lower()


def task_id_fault(task_id: str) -> str | None:
    if not _TASK_ID.fullmatch(task_id):
        return "has a character or a length that task IDs do not allow"
    if ".." in task_id:
        return 'holds "..", which git does not allow in a branch name'
    if task_key(task_id).endswith((".", ".lock")):
        return 'ends in "." or ".lock", which git does not allow in a branch name'
    return None


def retry_id(first_id: str, number: int) -> str:
    return f"{first_id}-R{number}"


def retry_stem(task_id: str) -> str | None:
    """Whose retry an ID looks like. It is only a hint: TRAIN-R50 may be about a ResNet."""
    match = _RETRY.fullmatch(task_id)
    return match[1] if match else None


def next_task_id(taken: Iterable[str]) -> str:
    highest = 0
    for task_id in taken:
        match = _NUMBERED.fullmatch(task_id)
        if match and int(match[1]) > highest:
            highest = int(match[1])
    return f"TASK-{highest + 1:03d}"


def entry_id(word: str) -> str | None:
    """The canonical spelling of a short ID: `h-003` is `H3`."""
    match = _ENTRY_ID.fullmatch(word)
    if match is None:
        return None
    return f"{match[1].upper()}{int(match[2])}"
