"""Whether the copy of the harness that a project holds, and its workflow runs, knows version 2."""

import io
import json
import zipfile

from harness import launcher
from harness.contract.documents import EXPERIMENT_VERSION
from harness.contract.problems import HarnessError
from harness.contract.trees import Tree

_ARCHIVE = f"harness/{launcher.ARCHIVE}"
_TRIGGER_SCHEMA = "harness/contract/schemas/task.schema.json"


def require_copy_runs_experiments(base: Tree) -> None:
    newest = _newest_trigger_version(base)
    if newest is not None and newest < EXPERIMENT_VERSION:
        message = (
            "the project's own harness, in harness/ on the base branch, cannot run trials, "
            "decide predictions or unseal data"
        )
        hint = "run `harness upgrade`, commit and push; then publish again"
        raise HarnessError("old-harness", message, hint)


def _newest_trigger_version(base: Tree) -> int | None:
    """None if there is no copy, or none that says. Its worker refuses what it cannot read."""
    try:
        schema = json.loads(_trigger_schema(base) or b"")
        return int(schema["properties"]["schema_version"]["maximum"])
    except (ValueError, KeyError, TypeError, zipfile.BadZipFile):
        return None


def _trigger_schema(base: Tree) -> bytes | None:
    archive = base.read(_ARCHIVE)
    if archive is None:
        return base.read(_TRIGGER_SCHEMA)
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return opened.read(_TRIGGER_SCHEMA)
