"""Which files of a delivered run's commit no planner may be shown."""

from typing import TYPE_CHECKING

from harness.contract import paths
from harness.state.remote_state import RemoteState

if TYPE_CHECKING:
    from harness.contract.record import RunRecord
    from harness.state.sealed_data import SealedData


def sealed_in(record: "RunRecord", commit: str, remote_state: RemoteState) -> "SealedData | None":
    """What is sealed today, or was then. None if nothing is."""
    policy = remote_state.files.policy
    if policy is None and b"sealed" in (remote_state.tip.read(paths.POLICY) or b""):
        remote_state.require_policy()  # A slip in the policy must not unseal anything.
    sealed = [*(policy.sealed if policy else ()), *(record.sealed or ())]
    if not sealed:
        return None
    from harness.state.sealed_data import SealedData

    return SealedData(sealed, [remote_state.snapshot.tip, commit], remote_state.project)
