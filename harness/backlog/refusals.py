"""Remembers why this machine refused a task, which `status` could not tell from the remote."""

import json
from contextlib import suppress
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.state.history import TriggerVersion
from harness.system.disk import write_atomically


def remember_refusal(state_folder: Path, version: TriggerVersion, why: HarnessError) -> None:
    path = _path(state_folder, version)
    data = json.dumps([why.code, why.message, why.hint]).encode()
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data, durable=False)


def recall_refusal(state_folder: Path, version: TriggerVersion) -> HarnessError | None:
    try:
        code, message, hint = json.loads(_path(state_folder, version).read_bytes())
    except (OSError, ValueError, TypeError):
        return None
    return HarnessError(code, message, hint)


def forget_refusal(state_folder: Path, version: TriggerVersion) -> None:
    _path(state_folder, version).unlink(missing_ok=True)


def _path(state_folder: Path, version: TriggerVersion) -> Path:
    return state_folder / "refusals" / version.commit
