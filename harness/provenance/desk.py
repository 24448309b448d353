"""Copies artifacts into a person's folder: all of them, verified, or none."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.provenance.content import OnProgress, measure
from harness.provenance.store import Artifact, place
from harness.system.disk import scratch_folder


def copy_to_desk(
    artifacts: Sequence[Artifact], folder: Path, force: bool, progress: OnProgress | None
) -> None:
    """With `force`, a file that differs is replaced. Any other file in the folder stays."""
    with scratch_folder(folder, ".harness-partial") as scratch:
        for artifact in artifacts:
            if not _is_there(artifact, folder):
                place(artifact, scratch, read_only=False, progress=progress)
        fetched = sorted(path.relative_to(scratch) for path in scratch.rglob("*"))
        _require_room(fetched, scratch, folder, force)
        for path in fetched:
            if (scratch / path).is_dir():
                (folder / path).mkdir(exist_ok=True)
            else:
                (folder / path).unlink(missing_ok=True)  # A link is replaced, not written through.
                shutil.move(scratch / path, folder / path)


def _is_there(artifact: Artifact, folder: Path) -> bool:
    target = folder / artifact.path
    programs = [target / name for name in artifact.executables]
    if artifact.executable:
        programs.append(target)
    if not all(os.access(program, os.X_OK) for program in programs):
        return False
    if not all((target / name).is_dir() for name in artifact.empty_folders):
        return False
    found = measure(str(target))
    return found is not None and found.sha256 == artifact.sha256


def _require_room(fetched: list[Path], scratch: Path, folder: Path, force: bool) -> None:
    differing = []
    for path in fetched:
        ours = scratch / path
        theirs = folder / path
        if not os.path.lexists(theirs) or (ours.is_dir() and theirs.is_dir()):
            continue
        if ours.is_dir() or theirs.is_dir():
            message = f"{theirs} is in the way: one is a file, and the other a folder"
            raise HarnessError("exists", message, "move it, or choose another --output")
        if not (theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False)):
            differing.append(theirs)
    if differing and not force:
        others = f", as do {len(differing) - 1:,} more" if len(differing) > 1 else ""
        message = f"{differing[0]} differs from what is stored{others}; nothing was changed"
        raise HarnessError("exists", message, "choose another --output, or replace it with --force")
