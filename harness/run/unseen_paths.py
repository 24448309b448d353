"""When a job fails on a path that this machine has and the job could not see, says what to add."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.contract import paths
from harness.contract.registries import ARTIFACTS, SOURCES, items_of
from harness.executors import Job
from harness.executors.log import read_log
from harness.executors.sandbox import Sandbox
from harness.run.plan import Plan
from harness.state.project import Project
from harness.system.escaping import plain

_MAX_HINTS = 3
_LAST_LINES = 60
_MAX_LINE = 1_000

_CANNOT_WRITE = re.compile(r"read-only file system", re.IGNORECASE)
_CANNOT_FIND = re.compile(
    r"no such file|not ?found|not exist|(cannot|can't|could not|couldn't|unable to|failed to) "
    r"(open|find|access|stat|read|load|create)",
    re.IGNORECASE,
)
_DENIED = "Permission denied"  # As a sealed file in a folder that is shown.
_QUOTED = re.compile(r"""(?<!\w)['"\u2018]([^'"\u2019]+)['"\u2019]""")
_BARE_PATH = re.compile(r"""[^\s:'",()]*[/.]\w[^\s:'",()]*""")  # A bare "data" is prose.
_NO_MODULE = re.compile(r"No module named '(\w+)")
# What a job prints is the job's own word, so it must not be able to ask for these.
_CREDENTIALS = re.compile(
    r"/\.(ssh|aws|azure|gnupg|kube|docker|config|netrc|git|git-credentials|claude|codex|env)\b"
    r"|/\.kaggle\b|(?<![a-z])(token|credentials?|secrets?|password)(?![a-z])[^/]*$"
)


def hints_for(job: Job, plan: Plan, project: Project) -> tuple[str, ...]:
    """Reads the end of a failed job's log."""
    lines = plain(read_log(job.folder).decode(errors="replace")).splitlines()[-_LAST_LINES:]
    adviser = _Adviser(job, plan, project)
    hints: list[str] = []
    for line in reversed(lines):
        with suppress(OSError):  # Such as a name that is too long. No hint is worth a run.
            hints += filter(None, adviser.about(line[:_MAX_LINE]))
    return tuple(dict.fromkeys(hints))[:_MAX_HINTS]


class _Adviser:
    def __init__(self, job: Job, plan: Plan, project: Project) -> None:
        self._clone = job.cwd
        self._sandbox = job.sandbox
        self._plan = plan
        self._root = project.checkout.root
        self._start = project.mirror.tree(plan.start.commit)
        self._sources = items_of(self._start, SOURCES)
        self._maker_of = {
            str(item.get("path")): item.get("task_id")
            for item in items_of(self._start, ARTIFACTS).values()
        }

    def about(self, line: str) -> Iterator[str | None]:
        module = _NO_MODULE.search(line)
        if module:
            yield self._about_module(module[1])
        is_write = bool(_CANNOT_WRITE.search(line))
        is_unseen = is_write or bool(_CANNOT_FIND.search(line))
        if not (is_unseen or _DENIED in line):
            return
        for named in _QUOTED.findall(line) + _BARE_PATH.findall(_QUOTED.sub(" ", line)):
            path = os.path.normpath(self._clone / named.rstrip("."))
            sealed = self._about_sealed(Path(path))
            if sealed:
                yield sealed
            elif is_unseen:
                yield self._about_path(Path(path), is_write)

    def _about_sealed(self, path: Path) -> str | None:
        name = str(path)
        hidden = [os.path.expanduser(each) for each in self._plan.policy.sealed]
        if path.is_relative_to(self._clone):
            name = path.relative_to(self._clone).as_posix()
            hidden += self._plan.start.sealed or ()
        if name in self._plan.start.copies:
            return f"{name} is hidden, since it has the same content as a sealed file"
        if paths.is_within(name, hidden):
            return f"{name} is sealed: only a gate can read it, if its task has `--unseal`"
        return None

    def _about_module(self, name: str) -> str | None:
        for folder in self._plan.own_code.off_record:
            has_it = Path(folder, name).exists() or Path(folder, "src", name).exists()
            if has_it and self._sandbox and not self._sandbox.shows(folder):
                return self._policy_line("read_paths", Path(folder))
        return None

    def _about_path(self, path: Path, is_write: bool) -> str | None:
        if path.is_relative_to(self._clone):
            inside = path.relative_to(self._clone).as_posix()
            if is_write and paths.is_within(inside, self._plan.supplied_paths):
                return self._about_source(inside)
            if is_write or os.path.lexists(path):
                return self._about_link(path)
            return self._not_in_clone(inside) or self._about_link(path)
        if self._sandbox is None:
            return None
        if path.is_relative_to(self._root) and os.path.exists(path):
            inside = path.relative_to(self._root).as_posix()
            return f"{path} is in your checkout, and a task has a clone of its own: write {inside}"
        return self._outside(path, is_write, self._sandbox)

    def _about_source(self, path: str) -> str:
        if path in self._plan.supplied_paths:
            return f"{path} is a source, which is read-only: to make it anew, add `--output {path}`"
        return f"{path} is in a source, which is read-only: write to an output that holds no source"

    def _about_link(self, path: Path) -> str | None:
        """A committed link may lead out of the clone."""
        target = Path(os.path.realpath(path))
        if self._sandbox is None or target.is_relative_to(self._clone):
            return None
        return self._outside(target, False, self._sandbox)

    def _not_in_clone(self, path: str) -> str | None:
        for name, item in self._sources.items():
            local_path = item.get("local_path")
            if local_path and _overlap(path, str(local_path)) and name not in self._plan.sources:
                return f"{path} belongs to the source {name}: add `--source {name}`"
        task_id = self._maker_of.get(path)
        if task_id:
            place = f"$HARNESS_INPUTS_DIR/{task_id}/{path}"
            return f"{path} is an artifact of {task_id}: add `--input {task_id}`, and read {place}"
        is_new = self._start.entry(path) is None
        if is_new and os.path.exists(self._root / path) and not _CREDENTIALS.search(f"/{path}"):
            return (
                f"{path} is in the worker's checkout, and not in git: commit it or, if it is data, "
                "register it with `harness source add` and name it with `--source`"
            )
        return None

    def _outside(self, path: Path, is_write: bool, sandbox: Sandbox) -> str | None:
        exists = os.path.exists(path)
        folder = path if os.path.isdir(path) else path.parent
        if not os.path.isdir(folder) or not _may_be_lent(path, sandbox):
            return None
        if Path.home().is_relative_to(folder):  # Never the whole home.
            if not exists or path == folder:
                return None
            folder = path
        if is_write:
            return self._policy_line("write_paths", folder)
        if sandbox.shows(str(path)):
            return None
        if exists:
            return self._policy_line("read_paths", folder)
        if not sandbox.shows(str(folder)) and folder != Path("/tmp"):
            return self._policy_line("write_paths", folder)  # It was to be made there.
        return None

    def _policy_line(self, key: str, folder: Path) -> str:
        policy = self._plan.policy
        listed = list(policy.write_paths)
        if key == "read_paths":
            listed = [path for path in policy.read_paths if path not in policy.write_paths]
        name = str(folder)
        if folder.is_relative_to(Path.home()):
            name = f"~/{folder.relative_to(Path.home())}"
        line = f"{key} = {json.dumps([*listed, name], ensure_ascii=False)}"
        lack = "hides" if key == "read_paths" else "lets nothing be written to"
        place = f"under [engine] in {paths.POLICY}"
        return f"the sandbox {lack} {name}: {place}, set {line}; then commit and push"


def _overlap(first: str, second: str) -> bool:
    return paths.is_within(first, [second]) or paths.is_within(second, [first])


def _may_be_lent(path: Path, sandbox: Sandbox) -> bool:
    if path.parent == Path.home() and path.name.startswith(".") and not path.is_dir():
        return False  # Such as ~/.pypirc. Many of these hold a login.
    return not (_CREDENTIALS.search(str(path)) or sandbox.withholds(str(path)))
