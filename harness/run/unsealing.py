"""A gate that may read sealed data. It is shown that, and nothing but its metrics leaves it."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.contract import paths
from harness.contract.problems import HarnessError
from harness.contract.record import UnsealedPath
from harness.contract.sealing import is_outside
from harness.executors import Job
from harness.provenance.content import combined_checksum, list_content, measure, read_members
from harness.provenance.listing import Member
from harness.repository.clone import fetch_content, make_clone
from harness.repository.commands import split
from harness.run.gate_log import add_note
from harness.run.guard.inventory import is_litter
from harness.run.journal import Journal
from harness.run.metrics import BadMetrics, read_metrics
from harness.run.plan import Plan, UnsealedOrigin
from harness.run.supply import look_at
from harness.state.project import Project
from harness.system.disk import remove_tree, scratch_folder

MAX_FILES_LISTED = 200
# Tighter than other gates' limits, so that a gate cannot pass a score for each example by mistake.
MAX_METRICS = 100
MAX_METRIC_NAME = 64

_COPIES = "unsealed"  # In the journal.


def with_unsealed(plan: Plan, named: Sequence[str], journal: Journal, project: Project) -> Plan:
    """Finds each path's content, and takes its checksum. Raises if this machine lacks one."""
    origins = []
    with scratch_folder(journal.folder, "whole") as scratch:
        whole = scratch / "clone"
        if not all(map(is_outside, named)):
            content = fetch_content(project.remote, plan.start.commit)
            make_clone(project.mirror, content, plan.branch, whole)
        for number, path in enumerate(named):
            origin = _origin_of(path, whole, journal.folder / _COPIES / str(number), project)
            origins.append(UnsealedOrigin(path, origin, look_at(origin).stamp))
    unsealed = tuple(_describe(each.path, each.origin) for each in origins)
    return replace(plan, unsealed=unsealed, unsealed_origins=tuple(origins))


def drop_unsealed_copies(journal: Journal) -> None:
    remove_tree(journal.folder / _COPIES)


def unsealing(job: Job, plan: Plan) -> Job:
    assert job.sandbox is not None  # Nothing is sealed without one.
    lent = [os.path.expanduser(path) for path in plan.policy.write_paths]
    shown = {}
    for each in sorted(plan.unsealed_origins, key=lambda each: len(each.path)):
        shown[os.path.join(job.cwd, os.path.expanduser(each.path))] = str(each.origin)
    sandbox = replace(
        job.sandbox,
        network=False,
        writable=[path for path in job.sandbox.writable if path not in lent],
        readable=[*job.sandbox.readable, *(path for path in job.sandbox.writable if path in lent)],
        unsealed=shown,
    )
    return replace(job, sandbox=sandbox, output_is_sealed=True)


def read_sealed_metrics(file: Path, folder: Path, plan: Plan) -> dict[str, float]:
    """No fault quotes what the gate wrote. `folder` is its job's."""
    for origin, unsealed in zip(plan.unsealed_origins, plan.unsealed, strict=True):
        if _has_changed(origin, unsealed.sha256):
            raise BadMetrics(f"do not count: {origin.path} changed on the worker during the run")
    try:
        metrics = read_metrics(file)
    except BadMetrics as fault:
        add_note(folder, f"Its metrics {fault}")
        raise BadMetrics("cannot be used; the gate's log, on the worker, says why") from None
    if len(metrics) > MAX_METRICS or any(len(name) > MAX_METRIC_NAME for name in metrics):
        limit = f"{MAX_METRICS} names of {MAX_METRIC_NAME} characters"
        raise BadMetrics(f"pass the limit of a gate that reads sealed data, which is {limit}")
    return metrics


def _has_changed(unsealed: UnsealedOrigin, sha256: str) -> bool:
    if look_at(unsealed.origin).stamp == unsealed.stamp:
        return False
    found = measure(str(unsealed.origin))
    return found is None or found.sha256 != sha256


def _origin_of(path: str, whole: Path, copy: Path, project: Project) -> Path:
    """`whole` is a checkout with nothing hidden. What cannot be mounted as it is goes to `copy`."""
    on_disk = project.checkout.root / os.path.expanduser(path)
    in_git = whole / path
    if not is_outside(path) and in_git.exists():
        if in_git.resolve().is_relative_to(whole):
            _copy([*_ignored_files(path, project), *list_content(str(in_git)).members], copy)
            return _require_files(path, copy)
        on_disk = in_git  # A committed link leads to it.
    origin = _require_files(path, on_disk.resolve())
    if any(file.resolve() != file for file in look_at(origin).files):  # The gate could follow none.
        _copy(list_content(str(origin)).members, copy)
        return copy
    return origin


def _ignored_files(folder: str, project: Project) -> list[Member]:
    """Git may hold only a folder's README, and the checkout its data."""
    git = project.checkout.git.using(GIT_LITERAL_PATHSPECS="1")
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", folder)
    found = split(os.fsdecode(git.attempt(*ignored).stdout))
    if not found:
        return []
    names = {path.removeprefix(f"{folder}/") for path in found if not is_litter(path)}
    members = list_content(str(project.checkout.root / folder)).members
    return [each for each in members if each.name in names or each.linked_folder in names]


def _copy(members: Sequence[Member], target: Path) -> None:
    for member in members:
        file = target / member.name
        file.parent.mkdir(parents=True, exist_ok=True)
        with member.open() as content, file.open("wb") as copy:
            shutil.copyfileobj(content, copy)
        if member.executable:
            file.chmod(0o755)


def _require_files(path: str, origin: Path) -> Path:
    if list_content(str(origin)).members:
        return origin
    where = "on this machine" if is_outside(path) else "in git, nor in this worker's checkout"
    message = f"Unseal lists {path}, and no such file is {where}"
    hint = f"correct it in {paths.INBOX}, or start a worker on a machine that has it"
    raise HarnessError("unseal-missing", message, hint)


def _describe(path: str, origin: Path) -> UnsealedPath:
    listing = list_content(str(origin))
    checksums = {}
    for member in listing.members:
        checksums[member.name] = read_members([member._replace(name="")]).sha256
    files = None
    if listing.is_folder:
        largest = sorted(listing.members, key=lambda member: -member.size)[:MAX_FILES_LISTED]
        files = tuple(dict.fromkeys(checksums[each.name] for each in largest if each.size))
    return UnsealedPath(path=path, sha256=combined_checksum(checksums), files=files)
