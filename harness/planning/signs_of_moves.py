"""What `publish` does so that a copy, or a rewritten history, is noticed later."""

from harness.backlog.doubts import Doubts
from harness.contract.json_edits import with_members
from harness.repository.remote import Refs, Update
from harness.state.proposals import AlsoPushed
from harness.state.receipts import RECEIPT_KEY
from harness.state.remote_state import RemoteState


def naming_receipt(trigger: str, receipt: str | None) -> str:
    if receipt is None and RECEIPT_KEY not in trigger:
        return trigger
    return with_members(trigger.encode(), {RECEIPT_KEY: receipt}).decode()


def receipt_refs(receipt: str, commit: str, remote_state: RemoteState) -> AlsoPushed:
    note = Doubts(remote_state).noting_the_move()
    return AlsoPushed(
        with_base=(Update(Refs.QUEUED.of(receipt), commit), *note),
        with_pull_request=(Update(Refs.PROPOSED.of(receipt), commit), *note),
    )


def check_doubt(task_id: str, is_again: bool, remote_state: RemoteState) -> list[str]:
    """A task that may have run is published only by name, with `--again`. Returns warnings."""
    doubt = Doubts(remote_state).about_task(task_id)
    if doubt and not is_again:
        raise doubt
    return [doubt.message] if doubt else []
