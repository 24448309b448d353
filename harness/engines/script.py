"""The engine `script`: the inbox's Commands block, which stops at the first failure."""

from harness.contract.problems import HarnessError
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import SHELL, Engine, Launch, Request


class Script(Engine):
    runs_commands = True

    def check_task(self, task: Task, tree: Tree) -> None:
        if task.inbox.commands is None:
            hint = 'add a ```sh block under "## Commands", or publish with --command'
            raise HarnessError("no-commands", 'the engine "script" has no commands to run', hint)

    def program(self, command_json: str | None) -> str:
        return SHELL[0]

    def launch(self, request: Request) -> Launch:
        return Launch([*SHELL, request.task.inbox.commands or ""])


ENGINE = Script()
