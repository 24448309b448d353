"""What a task takes from earlier ones: artifacts through `Inputs`, and work through `Continues`."""

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.inbox import Inbox
from harness.contract.problems import Findings, HarnessError, nearest, shorten
from harness.contract.registries import ARTIFACTS, read_registry
from harness.contract.trees import Tree
from harness.dispatch.board import Board, Evidence
from harness.dispatch.merge import merge
from harness.provenance.store import Artifact, local_file
from harness.repository.remote import HEADS


def declared_inputs(inbox: Inbox, tree: Tree) -> tuple[Artifact, ...]:
    names = inbox.items("Inputs")
    registry = read_registry(tree, ARTIFACTS, Findings()) if names else None
    known = registry.by_id if registry else {}
    place = f"{inbox.path}:{inbox.line_of('Inputs')}"
    inputs = []
    for name in dict.fromkeys(names):
        if (item := known.get(name)) is None or paths.normalize(name) != name:
            guess = nearest(name, known)
            hint = f"did you mean {guess}?" if guess else "list ART- IDs whose evidence is merged"
            message = f'{place}: the input "{shorten(name)}" is not in {paths.ARTIFACTS}'
            raise HarnessError("unknown-input", message, hint)
        file = local_file(str(item.get("location")))
        if file is None or not isinstance(item.get("sha256"), str):
            message = f"{place}: the input {name} is not a file on a worker's disk with a checksum"
            hint = "give it a sha256, and a location that is a file:// URL or an absolute path"
            raise HarnessError("unusable-input", message, hint)
        size = item["size_bytes"] if isinstance(item.get("size_bytes"), int) else 0
        inputs.append(Artifact(name, f"{name}/{file.name}", item["sha256"], size, item["location"]))
    return tuple(inputs)


def continued_run(inbox: Inbox, board: Board) -> Evidence | None:
    if (earlier := inbox.value("Continues")) is None:
        return None
    if evidence := board.evidence([task_key(earlier)]).get(task_key(earlier)):
        return evidence
    message = f'it continues "{shorten(earlier)}", which has delivered no work'
    hint = "run `harness recover` on the machine that ran it, or start afresh without Continues"
    raise HarnessError("nothing-to-continue", message, hint)


def restored_artifacts(earlier: Evidence) -> tuple[Artifact, ...]:
    return tuple(
        Artifact(
            each["artifact_id"],
            each["path"],
            each["sha256"],
            each.get("size_bytes") or 0,
            each.get("location", ""),
        )
        for each in earlier.record.get("artifacts", ())
        if paths.normalize(each["path"]) == each["path"]
    )


def continue_from(earlier: Evidence, inbox: Inbox, task_commit: str, board: Board) -> str:
    """The commit that the engine starts from: the publishing commit with the earlier work in it."""
    task_id, mirror = earlier.record["task_id"], board.project.mirror
    if board.tree(task_commit).entry(paths.record_path(task_id)):
        return task_commit
    # A reviewer may have pushed corrections to the branch.
    work = board.snapshot.refs.get(HEADS + paths.work_branch(task_id), earlier.commit)
    if task_key(task_id) in board.merged:
        hint = "publish it again, so that it starts from the merged work"
        raise HarnessError(
            "continue-conflict", f"{task_id} was merged after this was published", hint
        )
    board.project.remote.fetch([work])
    message = f"harness: continue {task_id} as {inbox.task_id}"
    merged = merge(mirror, task_commit, work, message)
    hint = f"merge or mend the branch of {task_id} first, or retry without --continue"
    if merged.commit is None:
        conflict = f"{task_id} and the base branch both changed {merged.conflicts[0]}"
        raise HarnessError("continue-conflict", conflict, hint)
    protection = paths.Protection([inbox.path, *inbox.frozen])
    before = board.tree(task_commit)
    for path in board.tree(merged.commit).changed_since(before):
        is_new_record = paths.is_within(path, [paths.RUNS]) and before.entry(path) is None
        if (protection.covers(path) or protection.steers_checkout(path)) and not is_new_record:
            message = f"the branch of {task_id} changes {path}, which is protected for this task"
            raise HarnessError("continue-conflict", message, hint)
    return merged.commit
