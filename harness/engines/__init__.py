"""Engines by name. Each turns a task into a command line."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

from harness.contract.inbox import Inbox
from harness.contract.policy import Policy
from harness.contract.problems import HarnessError, choice_hint, shorten
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.system.settings import PACKAGE_FOLDER

ENGINES = {
    "script": "harness.engines.script:ENGINE",
    "command": "harness.engines.command:ENGINE",
    "claude": "harness.engines.agents.claude:ENGINE",
    "codex": "harness.engines.agents.codex:ENGINE",
    "bundle": "harness.research.bundle.engine:RAW",
    "bundle-sdk": "harness.research.bundle.engine:SDK",
    "analyst": "harness.research.analyst.engine:ENGINE",
}
SHELL = ("bash", "-eo", "pipefail", "-c")
# Always the worker's copy, never the one in an engine's clone.
OWN_COMMAND = (sys.executable, "-I", str(PACKAGE_FOLDER / "__main__.py"))


@dataclass(frozen=True)
class Request:
    task: Task
    clone: str
    command_json: str | None


@dataclass(frozen=True)
class Access:
    """What an engine gets of the worker's, and its gate does not."""

    variables: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()  # Folders and files that it reads.
    logins: tuple[str, ...] = ()  # Files that it may renew. What they hold is secret.
    nests: bool = False  # It makes a sandbox inside the one that it is in.


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    access: Access = field(default_factory=Access)
    program: str | None = None  # What must be on PATH, if not the first word of `argv`.


@dataclass
class Assessment:
    """What an engine makes of its own delivered files, for a review."""

    settled: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Replay:
    """A command that repeats an engine's computations on its delivered files, with no model."""

    argv: list[str]
    access: Access
    difference_prefix: str  # Starts each printed line that names a difference.
    check_machine: Callable[[], None]  # Raises if this machine cannot run it.


class Engine(Protocol):
    """Subclass it, and write `check_task` and `launch`. The rest has defaults."""

    runs_commands: bool = False  # It runs the task's Commands block, which anyone can run again.
    if_program_is_missing: str = "install it"

    def check_task(self, task: Task, tree: Tree) -> None:
        """Raises if the task lacks what this engine needs, on any machine."""

    def launch(self, request: Request) -> Launch:
        """Raises if this machine lacks what the engine needs."""

    def program(self, command_json: str | None) -> str | None:
        """The program that it starts, if that is known without a task."""
        return None

    def assess(self, task_id: str, delivered: Tree) -> Assessment:
        """Reads the delivered files, and runs nothing."""
        return Assessment()

    def replay(self, task_id: str) -> Replay | None:
        return None


class _Uninstalled(Engine):
    """Stands for the engine of a recorded run, when this machine does not have it."""

    def check_task(self, task: Task, tree: Tree) -> None:
        raise NotImplementedError

    def launch(self, request: Request) -> Launch:
        raise NotImplementedError


def own_argv(engine: str) -> list[str]:
    """For an engine that also has `async run(assignment, note)`, which this command calls."""
    return [*OWN_COMMAND, "engine", engine]


def require_budget(task: Task, what: str) -> None:
    if task.cost_usd == 0:
        hint = "raise cost_usd in the policy, and the task's Cost USD; then publish again"
        raise HarnessError("paid-engine", f"{what} is paid for, and the cost limit is 0", hint)


def require_network(task: Task) -> None:
    if not task.policy.network:
        message = "the engine must reach its model, and the policy sets network = false"
        raise HarnessError("no-network", message, "set network = true, and publish again")


def load_engine(name: str, policy: Policy) -> Engine:
    if name not in ENGINES:
        message = f'there is no engine named "{shorten(name)}"'
        raise HarnessError("unknown-engine", message, choice_hint(name, ENGINES))
    if policy.allowed is not None and name not in policy.allowed:
        hint = "choose an engine that it lists under `allowed`, or add this one there"
        raise HarnessError("engine-not-allowed", f'the policy does not allow "{name}"', hint)
    return cast(Engine, import_engine(name))


def recorded_engine(name: str) -> Engine:
    """The engine that a record names. It may be asked about that run, whatever the policy says."""
    if name not in ENGINES:
        return _Uninstalled()
    return cast(Engine, import_engine(name))


def import_engine(name: str) -> Any:
    module, _, member = ENGINES[name].partition(":")
    found = importlib.import_module(module)
    return getattr(found, member) if member else found


def labelled_engine(inbox: Inbox) -> str | None:
    return (inbox.value("Engine") or "").strip("*").lower() or None


def choose_engine(inbox: Inbox, command_json: str | None, policy: Policy) -> str:
    if name := labelled_engine(inbox) or ("command" if command_json else policy.default):
        return name
    hint = (
        "add **Engine:** script to the inbox, set HARNESS_COMMAND_JSON, or set the policy's default"
    )
    raise HarnessError("no-engine", "the task has no engine", hint)


def after_setup(setup: str, argv: list[str]) -> list[str]:
    """The command as it runs after the policy's `setup` lines. Its arguments stay arguments."""
    return [*SHELL, f'{setup}\nexec -- "$@"', "setup", *argv] if setup.strip() else argv
