"""What a task takes from earlier ones: artifacts through `Inputs`, and work through `Continues`."""

import re

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.inbox import Inbox
from harness.contract.problems import HarnessError, nearest, shorten, unknown_id
from harness.contract.record import RunRecord
from harness.contract.registries import ARTIFACTS, SOURCES, items_of
from harness.contract.trees import Tree
from harness.provenance.content import base_name, is_stored
from harness.provenance.store import Artifact
from harness.repository.remote import HEADS
from harness.state.merge import merge
from harness.state.remote_state import Evidence, RemoteState

_MAX_SCRIPT_BYTES = 200_000


def declared_inputs(inbox: Inbox, tree: Tree) -> tuple[Artifact, ...]:
    names = inbox.items("Inputs")
    known = items_of(tree, ARTIFACTS) if names else {}
    place = f"{inbox.path}:{inbox.line_of('Inputs')}"
    inputs = []
    for name in dict.fromkeys(names):
        if (item := known.get(name)) is None or paths.normalize(name) != name:
            guess = nearest(name, known)
            hint = f"did you mean {guess}?" if guess else "list ART- IDs whose evidence is merged"
            message = f'{place}: the input "{shorten(name)}" is not in {paths.ARTIFACTS}'
            raise HarnessError("unknown-input", message, hint)
        location = str(item.get("location"))
        if not (is_stored(location) and isinstance(item.get("sha256"), str)):
            message = f"{place}: the input {name} has no checksum, or is not in storage"
            hint = "register it with `harness artifact add`; a file in git needs no Inputs line"
            raise HarnessError("unusable-input", message, hint)
        size = item["size_bytes"] if isinstance(item.get("size_bytes"), int) else 0
        inputs.append(
            Artifact(name, f"{name}/{base_name(location)}", item["sha256"], size, item["location"])
        )
    return tuple(inputs)


def used_sources(inbox: Inbox, tree: Tree) -> tuple[str, ...]:
    """Those that the task declares, and those whose file its commands or their scripts name."""
    known = items_of(tree, SOURCES)
    declared = [name for name in inbox.items("Sources") if name.startswith("SRC-")]
    for name in (each for each in declared if each not in known):
        raise unknown_id(
            "registered source", name, known, "add it with `harness source add`, and push"
        )
    files = {key: path for key, item in known.items() if (path := item.get("local_path"))}
    text = f"{inbox.commands or ''}\n{inbox.gate or ''}"
    words = dict.fromkeys(re.findall(r"[\w./-]+\.\w+", text) if files else ())
    scripts = (
        tree.read(path, _MAX_SCRIPT_BYTES) for path in filter(None, map(paths.normalize, words))
    )
    text += "\n".join(script.decode(errors="replace") for script in scripts if script)
    named = (
        key
        for key, path in files.items()
        if re.search(rf"(?<![\w-]){re.escape(str(path))}(?![\w-])", text)
    )
    return tuple(dict.fromkeys([*declared, *named]))


def continued_run(inbox: Inbox, remote_state: RemoteState) -> Evidence | None:
    if (earlier := inbox.value("Continues")) is None:
        return None
    if evidence := remote_state.evidence(task_key(earlier)):
        return evidence
    message = f'it continues "{shorten(earlier)}", which has delivered no work'
    hint = "run `harness recover` on the machine that ran it, or start afresh without Continues"
    raise HarnessError("nothing-to-continue", message, hint)


def recorded_artifacts(record: RunRecord) -> tuple[Artifact, ...]:
    return tuple(
        Artifact(
            artifact_id=each.artifact_id,
            path=each.path,
            sha256=each.sha256 or "",
            size_bytes=each.size_bytes or 0,
            location=each.location,
        )
        for each in record.artifacts
        if paths.normalize(each.path) == each.path
    )


def continue_from(
    earlier: Evidence, inbox: Inbox, task_commit: str, remote_state: RemoteState
) -> str:
    """The commit that the engine starts from: the publishing commit with the earlier work in it."""
    task_id, mirror = earlier.record.task_id, remote_state.project.mirror
    if remote_state.tree(task_commit).entry(paths.record_path(task_id)):
        return task_commit
    # A reviewer may have pushed corrections to the branch.
    work = remote_state.snapshot.refs.get(HEADS + paths.work_branch(task_id), earlier.commit)
    if task_key(task_id) in remote_state.merged:
        hint = "publish it again, so that it starts from the merged work"
        raise HarnessError(
            "continue-conflict", f"{task_id} was merged after this was published", hint
        )
    remote_state.project.remote.fetch([work])
    message = f"harness: continue {task_id} as {inbox.task_id}"
    merged = merge(mirror, task_commit, work, message)
    hint = f"merge or mend the branch of {task_id} first, or retry without --continue"
    if merged.commit is None:
        conflict = f"{task_id} and the base branch both changed {merged.conflicts[0]}"
        raise HarnessError("continue-conflict", conflict, hint)
    protection = paths.Protection([inbox.path, *inbox.frozen])
    before = remote_state.tree(task_commit)
    for path in remote_state.tree(merged.commit).changed_since(before):
        is_new_record = paths.is_within(path, [paths.RUNS]) and before.entry(path) is None
        if (protection.covers(path) or protection.steers_checkout(path)) and not is_new_record:
            message = f"the branch of {task_id} changes {path}, which is protected for this task"
            raise HarnessError("continue-conflict", message, hint)
    return merged.commit
