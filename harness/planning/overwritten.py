"""Publishing writes over the base's inbox and trigger. This says what goes with them."""

from harness.contract import paths
from harness.contract.documents import EXPERIMENT_VERSION
from harness.contract.inbox import MAX_INBOX_BYTES, parse_inbox
from harness.contract.problems import Findings
from harness.contract.task import read_trigger
from harness.contract.text import read_text
from harness.contract.trees import Tree
from harness.planning.drafts import Draft
from harness.planning.task_files import added_keys
from harness.state.remote_state import RemoteState


def overwriting_warnings(draft: Draft, new: Tree, remote_state: RemoteState) -> list[str]:
    warnings = _key_warnings(new, remote_state)
    if paths.INBOX in draft.on_disk:
        edited_from = remote_state.project.checkout.ask("rev-parse", f"HEAD:{paths.INBOX}")
        if edited_from == remote_state.tip.object_id(paths.INBOX):
            return warnings
    return warnings + _draft_warnings(new, remote_state)


def _draft_warnings(new: Tree, remote_state: RemoteState) -> list[str]:
    """For text that someone pushed to the inbox, and that no trigger has published."""
    tip = remote_state.tip
    text = _inbox_text(tip)
    read = parse_inbox(text, paths.INBOX, Findings(), EXPERIMENT_VERSION)
    if not (read.title or read.commands or read.trial):
        return []
    kept = [new, *(remote_state.tree(each.commit) for each in remote_state.versions[-1:])]
    if any(_inbox_text(tree) == text for tree in kept):
        return []
    mirror = remote_state.project.mirror
    published = mirror.blobs_at(paths.INBOX, [each.commit for each in remote_state.versions])
    if tip.object_id(paths.INBOX) in published.values():  # A revert brought it back.
        return []
    return [
        f'this replaces text in {paths.INBOX} that was never published, "{read.title}"; '
        f"`git show {tip.commit[:10]}:{paths.INBOX}` has it"
    ]


def _key_warnings(new: Tree, remote_state: RemoteState) -> list[str]:
    before = read_trigger(remote_state.tip, Findings())
    after = read_trigger(new, Findings())
    if before is None or after is None:
        return []
    left = ", ".join(f'"{key}"' for key in added_keys(before) if key not in after.document.data)
    if not left:
        return []
    commit = remote_state.snapshot.tip[:10]
    return [
        f"{after.task_id} has a trigger of its own, without {left}; "
        f"`git show {commit}:{paths.TRIGGER}` has the one before"
    ]


def _inbox_text(tree: Tree) -> str:
    return read_text(tree, paths.INBOX, Findings(), MAX_INBOX_BYTES) or ""
