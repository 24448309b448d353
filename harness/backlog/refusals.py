"""Remembers why this machine refused a task, which `status` could not tell from the remote."""

import json
from contextlib import suppress
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.state.history import TriggerVersion
from harness.system.disk import write_atomically


def remember_refusal(state: Path, version: TriggerVersion, why: HarnessError) -> None:
    with suppress(OSError):
        _path(state, version).parent.mkdir(exist_ok=True)
        data = json.dumps([why.code, why.message, why.hint]).encode()
        write_atomically(_path(state, version), data, durable=False)


def recall_refusal(state: Path, version: TriggerVersion) -> HarnessError | None:
    try:
        return HarnessError(*json.loads(_path(state, version).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def forget_refusal(state: Path, version: TriggerVersion) -> None:
    _path(state, version).unlink(missing_ok=True)


def _path(state: Path, version: TriggerVersion) -> Path:
    return state / "refusals" / version.commit
