"""Tells a full disk from other failures, and says which disk it is."""

import errno
import os
import re
import shutil
from pathlib import Path

from harness.contract.problems import HarnessError, shorten
from harness.system.settings import read_settings, variable

DISK = "disk"  # An error's code.
REMOTE_IS_FULL = "the remote's disk is full"
FREE_THE_REMOTE = "free space on the machine that holds the remote, or raise its quota; then repeat"

# As the C library, git, SQLite, Node, Windows and object stores say it.
_SAYS_SO = (
    "(?i)no space left on device|dis[kc] quota exceeded|out of diskspace|disk is full|ENOSPC|EDQUOT"
    "|not enough space on the disk|StorageFull|insufficient storage"
)
_LAST_BYTES = 65_536  # A write can fail with this much still shown as free.


def line_that_says_so(text: str) -> str | None:
    lines = [line.strip() for line in text.splitlines() if re.search(_SAYS_SO, line)]
    return shorten(lines[-1], 200) if lines else None


def is_from_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_full(path: Path) -> bool:
    """A quota does not show here."""
    existing = _nearest_existing(path)
    return shutil.disk_usage(existing).free < _LAST_BYTES or lacks_inodes(existing, 1)


def lacks_inodes(path: Path, needed: int) -> bool:
    if not hasattr(os, "statvfs"):
        return False
    facts = os.statvfs(path)
    return facts.f_files > 0 and facts.f_favail < needed  # Some file systems count none.


def from_os_error(error: OSError) -> HarnessError:
    written = error.filename2 or error.filename
    if isinstance(written, str | os.PathLike):
        return full_disk_error(Path(written), error.strerror or "")
    usual = [read_settings().state_dir, Path.cwd(), Path(variable("TMPDIR") or "/tmp")]
    for folder in usual:
        if is_full(folder):
            return full_disk_error(folder, error.strerror or "")
    hint = f"see which with `df -h` and `quota`, for {', '.join(map(str, usual))}"
    return HarnessError(DISK, f"a disk on this machine is full: {error.strerror}", hint)


def git_found_full(folder: Path, stderr: bytes) -> HarnessError | None:
    """For a git command that failed in this folder. Git does not always say why."""
    said = line_that_says_so(stderr.decode(errors="replace"))
    if said and said.startswith("remote:"):
        return HarnessError(DISK, f"{REMOTE_IS_FULL}: {said}", FREE_THE_REMOTE)
    if said or is_full(folder):
        return full_disk_error(folder, said or "git could not write")
    return None


def full_disk_error(path: Path, said: str) -> HarnessError:
    """`path` is what could not be written, on this machine."""
    existing = _nearest_existing(path)
    mount = next(each for each in (existing, *existing.parents) if os.path.ismount(each))
    settings = read_settings()
    place = path.absolute()
    holds = str(place)
    hint = "free space there, then repeat"
    if place.is_relative_to(settings.artifact_store):
        holds = f"the artifact store {settings.artifact_store}"
        hint = "free space there, or set HARNESS_ARTIFACT_STORE to another disk; then repeat"
    elif place.is_relative_to(settings.state_dir):
        holds = f"the state folder {settings.state_dir}"
        # Another HARNESS_STATE_DIR would hide a run that is not delivered yet.
        hint = "free space there (`harness clean` deletes delivered workspaces), then repeat"
    fault = "is full"
    if "quota" in said.lower():
        fault = "is full for you, as your quota is used up"
    elif lacks_inodes(existing, 1):
        fault = "is full, as it has no inodes left for more files"
    message = f"this machine's disk {fault}: {mount}, which holds {holds} ({said})"
    return HarnessError(DISK, message, hint)


def _nearest_existing(path: Path) -> Path:
    path = Path(os.path.realpath(path))
    return next(each for each in (path, *path.parents) if os.path.exists(each))
