"""The engine `script`: the inbox's Commands block, which stops at the first failure."""

from harness.contract.inbox import Inbox
from harness.contract.problems import HarnessError
from harness.engines import SHELL, Request


def check_task(inbox: Inbox) -> None:
    if inbox.commands is None:
        hint = 'add a ```sh block under "## Commands", or publish with --command'
        raise HarnessError("no-commands", 'the engine "script" has no commands to run', hint)


def argv(request: Request) -> list[str]:
    return [*SHELL, request.inbox.commands or ""]
