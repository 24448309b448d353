"""Engines by name. Each is a module that turns a task into a command line."""

import importlib
from dataclasses import dataclass
from typing import Protocol, cast

from harness.contract.inbox import Inbox
from harness.contract.policy import Policy
from harness.contract.problems import HarnessError, choice_hint, shorten

ENGINES = {
    "command": "harness.engines.command",
    "script": "harness.engines.script",
}
SHELL = ("bash", "-eo", "pipefail", "-c")


@dataclass(frozen=True)
class Request:
    inbox: Inbox
    clone: str
    command_json: str | None


class Engine(Protocol):
    def check_task(self, inbox: Inbox) -> None:
        """Raises if the task lacks what this engine needs, on any machine."""

    def argv(self, request: Request) -> list[str]:
        """Raises if this machine lacks what the engine needs."""


def load_engine(name: str, policy: Policy) -> Engine:
    if name not in ENGINES:
        message = f'there is no engine named "{shorten(name)}"'
        raise HarnessError("unknown-engine", message, choice_hint(name, ENGINES))
    if policy.allowed is not None and name not in policy.allowed:
        hint = "choose an engine that it lists under `allowed`, or add this one there"
        raise HarnessError("engine-not-allowed", f'the policy does not allow "{name}"', hint)
    return cast(Engine, importlib.import_module(ENGINES[name]))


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
