"""The engine `script`: the inbox's Commands block, which stops at the first failure."""

from harness.contract.problems import HarnessError
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import SHELL, Launch, Request


def check_task(task: Task, tree: Tree) -> None:
    if task.inbox.commands is None:
        hint = 'add a ```sh block under "## Commands", or publish with --command'
        raise HarnessError("no-commands", 'the engine "script" has no commands to run', hint)


def launch(request: Request) -> Launch:
    return Launch([*SHELL, request.task.inbox.commands or ""])
