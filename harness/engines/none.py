"""The engine `none`, of a task that only runs trials. Nothing is launched."""

from harness.contract.problems import HarnessError
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import SHELL, Engine, Launch, Request


class NoEngine(Engine):
    runs_commands = True  # There are none, so anyone can repeat all that it did.

    def check_task(self, task: Task, tree: Tree) -> None:
        if task.inbox.trial is None or task.inbox.commands:
            message = 'the engine "none" is for a task with a trial and no commands'
            raise HarnessError("no-engine", message, "name another engine")

    def launch(self, request: Request) -> Launch:
        return Launch([], program=SHELL[0])  # The trials need it.


ENGINE = NoEngine()
