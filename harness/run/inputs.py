"""What a task takes from earlier ones: artifacts through `Inputs`, and work through `Continues`."""

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.inbox import Inbox
from harness.contract.problems import HarnessError, nearest, shorten
from harness.contract.record import RunRecord
from harness.contract.registries import ARTIFACTS, RegistryItem, items_of
from harness.contract.trees import CommitTree, Tree
from harness.provenance.entries import from_entry, from_record, is_in_storage, under_its_id
from harness.provenance.store import Artifact
from harness.repository.remote import HEADS
from harness.state.remote_state import Evidence, RemoteState


def declared_inputs(inbox: Inbox, tree: Tree) -> tuple[Artifact, ...]:
    if not inbox.inputs:
        return ()
    known = items_of(tree, ARTIFACTS)
    place = f"{inbox.path}:{inbox.line_of('Inputs')}"
    return tuple(_declared_input(name, known, place) for name in dict.fromkeys(inbox.inputs))


def _declared_input(name: str, known: dict[str, RegistryItem], place: str) -> Artifact:
    if name not in known or paths.normalize(name) != name:  # It becomes a folder's name.
        guess = nearest(name, known)
        hint = f"did you mean {guess}?" if guess else "list ART- IDs whose evidence is merged"
        message = f'{place}: the input "{shorten(name)}" is not in {paths.ARTIFACTS}'
        raise HarnessError("unknown-input", message, hint)
    item = known[name]
    if not is_in_storage(item):
        message = f"{place}: the input {name} has no checksum, or is not in storage"
        hint = "register it with `harness artifact add`; a file in git needs no Inputs line"
        raise HarnessError("unusable-input", message, hint)
    return under_its_id(from_entry(item))


def continued_run(inbox: Inbox, remote_state: RemoteState) -> Evidence | None:
    if inbox.continues is None:
        return None
    evidence = remote_state.evidence(task_key(inbox.continues))
    if evidence:
        return evidence
    message = f'it continues "{shorten(inbox.continues)}", which has delivered no work'
    hint = "run `harness recover` on the machine that ran it, or start afresh without Continues"
    raise HarnessError("nothing-to-continue", message, hint)


def recorded_artifacts(record: RunRecord) -> tuple[Artifact, ...]:
    return tuple(from_record(each) for each in record.artifacts)


def continue_from(
    earlier: Evidence, inbox: Inbox, task_commit: str, remote_state: RemoteState
) -> str:
    """The commit that the engine starts from: the publishing commit with the earlier work in it."""
    from harness.state.merge import merge
    from harness.state.ways_out import cannot_continue

    task_id = earlier.record.task_id
    published = remote_state.tree(task_commit)
    if published.entry(paths.record_path(task_id)):
        return task_commit  # That work was merged by then.
    if task_key(task_id) in remote_state.merged:
        message = f"{task_id} was merged after this was published"
        hint = "publish it again, so that it starts from the merged work"
        raise HarnessError("continue-conflict", message, hint)
    # A reviewer may have pushed corrections to the branch.
    work = remote_state.snapshot.refs.get(HEADS + paths.work_branch(task_id), earlier.commit)
    remote_state.project.remote.fetch([work])
    subject = f"harness: continue {task_id} as {inbox.task_id}"
    merged = merge(remote_state.project.mirror, base=task_commit, evidence=work, message=subject)
    if merged.commit is None:
        raise cannot_continue(task_id, merged.conflicts)
    path = _protected_change(inbox, before=published, after=remote_state.tree(merged.commit))
    if path is not None:
        message = f"the branch of {task_id} changes {path}, which is protected for this task"
        hint = f"undo that on its branch, or start afresh with `harness retry {task_id}`"
        raise HarnessError("continue-conflict", message, hint)
    return merged.commit


def _protected_change(inbox: Inbox, before: CommitTree, after: CommitTree) -> str | None:
    """The first changed path that is protected for this task. Records may be added."""
    protection = paths.Protection([inbox.path, *inbox.frozen])
    for path in after.changed_since(before):
        is_protected = protection.covers(path) or protection.steers_checkout(path)
        is_new_record = paths.is_within(path, [paths.RUNS]) and before.entry(path) is None
        if is_protected and not is_new_record:
            return path
    return None
