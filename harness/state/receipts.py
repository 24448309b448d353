"""Receipts: the refs by which a remote shows that a waiting task was published on it.

Claims are refs too, and most ways to copy a repository leave all such refs behind. So `publish`
names a receipt in the trigger, which every copy has, and pushes the ref with it. The claim deletes
that ref in the push that creates its own. A task with neither has lost its refs.
"""

import os
import re

from harness.contract.ids import task_key
from harness.repository.remote import Refs, Snapshot, Update

RECEIPT_KEY = "harness_receipt"  # In the trigger.

_KINDS = (Refs.QUEUED, Refs.PROPOSED)
_NAMED = re.compile(rf'"{RECEIPT_KEY}"\s*:\s*"([^"]+-[0-9a-f]{{8}})"')


def new_receipt(task_id: str) -> str:
    """Each version of a task has its own, so that a new one never vouches for an old one."""
    return f"{task_key(task_id)}-{os.urandom(4).hex()}"


def key_of(receipt: str) -> str:
    return receipt.rpartition("-")[0]


def receipt_in(trigger: bytes, task_id: str) -> str:
    """Empty for a task published by hand, whose trigger may still name the last task's."""
    from harness.contract.text import clean_text

    named = _NAMED.search(clean_text(trigger, "replace"))
    receipt = named[1] if named else ""
    return receipt if key_of(receipt) == task_key(task_id) else ""


def has_receipt(receipt: str, snapshot: Snapshot) -> bool:
    return any(snapshot.get(kind, receipt) for kind in _KINDS)


def deleting_receipts(task_id: str, snapshot: Snapshot) -> list[Update]:
    updates = []
    for kind in _KINDS:
        for receipt, commit in snapshot.all(kind).items():
            if key_of(receipt) == task_key(task_id):
                updates.append(Update(kind.of(receipt), new="", old=commit))
    return updates
