"""What the worker reads from its environment. An empty variable counts as unset."""

import math
import os
import re
from pathlib import Path

import harness
from harness.contract.frozen import frozen
from harness.contract.problems import HarnessError, shorten

# The code that is running. For a packed copy, it is in the state folder.
PACKAGE_FOLDER = Path(__file__).resolve().parent.parent
# The folder whose entry point was started, such as a project's `harness/`.
COPY_FOLDER = Path(harness.started_from or PACKAGE_FOLDER)
TEMPLATE_FOLDER = PACKAGE_FOLDER / "scaffold" / "template"


@frozen
class Settings:
    state_dir: Path
    artifact_store: str  # A folder, or an fsspec URL.
    base_branch: str | None
    command_json: str | None
    timeout_seconds: float | None
    job_seconds: float | None
    network_timeout_seconds: float
    poll_seconds: float
    worker_name: str
    labels: tuple[str, ...]


def read_settings() -> Settings:
    # The launcher finds this folder by the same rule, before it can import anything.
    state_home = variable("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    state_dir = _folder("HARNESS_STATE_DIR", Path(state_home, "research-harness"))
    worker_name = variable("HARNESS_WORKER_NAME") or _host_name()
    labels = variable("HARNESS_LABELS") or ""
    return Settings(
        state_dir=state_dir,
        artifact_store=_store(state_dir),
        base_branch=variable("HARNESS_BASE_BRANCH"),
        command_json=variable("HARNESS_COMMAND_JSON"),
        timeout_seconds=_seconds("HARNESS_TIMEOUT_SECONDS"),
        job_seconds=_seconds("HARNESS_JOB_SECONDS"),
        network_timeout_seconds=_seconds("HARNESS_NETWORK_TIMEOUT_SECONDS") or 120,
        poll_seconds=_seconds("HARNESS_POLL_SECONDS") or 15,
        worker_name=" ".join(worker_name.split()),
        labels=tuple(re.findall(r"[\w.-]+", labels.lower())),
    )


def request_seconds(default: float) -> float:
    """How long a model or a search provider may take to answer."""
    return _seconds("HARNESS_REQUEST_SECONDS") or default


def cache_folder() -> Path:
    return Path(variable("XDG_CACHE_HOME") or Path.home() / ".cache", "research-harness")


def variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def under_actions() -> bool:
    return variable("GITHUB_ACTIONS") == "true"


def _host_name() -> str:
    if hasattr(os, "uname"):
        return os.uname().nodename
    return variable("COMPUTERNAME") or "unknown"


def _store(state_dir: Path) -> str:
    chosen = (variable("HARNESS_ARTIFACT_STORE") or "").removeprefix("file://")
    if "://" in chosen:
        return chosen.rstrip("/")
    return str(Path(chosen or state_dir / "artifacts").expanduser().resolve())


def _folder(name: str, default: Path) -> Path:
    return Path(variable(name) or default).expanduser().resolve()


def _seconds(name: str) -> float | None:
    text = variable(name)
    if text is None:
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        message = f'{name} is "{shorten(text)}", but must be a positive number of seconds'
        raise HarnessError("bad-setting", message, f"correct or unset {name}")
    return seconds
