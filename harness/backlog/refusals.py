"""Remembers why this machine refused a task, which `status` could not tell from the remote."""

import json
from contextlib import suppress
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.state.history import Version
from harness.system.disk import write_atomically


def remember_refusal(state: Path, version: Version, why: HarnessError) -> None:
    with suppress(OSError):
        _path(state, version).parent.mkdir(exist_ok=True)
        data = json.dumps([why.code, why.message, why.hint]).encode()
        write_atomically(_path(state, version), data, durable=False)


def recall_refusal(state: Path, version: Version) -> HarnessError | None:
    try:
        return HarnessError(*json.loads(_path(state, version).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def forget_refusal(state: Path, version: Version) -> None:
    _path(state, version).unlink(missing_ok=True)


def _path(state: Path, version: Version) -> Path:
    return state / "refusals" / version.commit
