"""The engine `command`: the argv in `HARNESS_COMMAND_JSON`, run without a shell."""

import re

from harness.contract.documents import parse_json
from harness.contract.problems import HarnessError
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import Engine, Launch, Request

_PLACEHOLDER = re.compile(r"\{(task_id|inbox|repo)\}")
_HINT = 'set HARNESS_COMMAND_JSON to a JSON list such as ["my-agent", "--task", "{inbox}"]'


class Command(Engine):
    if_program_is_missing = "correct HARNESS_COMMAND_JSON"

    def check_task(self, task: Task, tree: Tree) -> None:
        """Any task will do: the command reads the inbox itself."""

    def program(self, command_json: str | None) -> str:
        return parse_command(command_json)[0]

    def launch(self, request: Request) -> Launch:
        values = {
            "task_id": request.task.inbox.task_id,
            "inbox": f"{request.clone}/{request.task.inbox.path}",
            "repo": request.clone,
        }
        words = parse_command(request.command_json)
        return Launch([_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in words])


def parse_command(command_json: str | None) -> list[str]:
    if command_json is None:
        raise HarnessError("no-engine", 'the engine "command" has no command', _HINT)
    try:
        words = parse_json(command_json.lstrip("\ufeff"))
    except ValueError as error:
        message = f"HARNESS_COMMAND_JSON is broken: {error}"
        raise HarnessError("bad-setting", message, _HINT) from None
    if not _is_argv(words):
        raise HarnessError("bad-setting", "HARNESS_COMMAND_JSON is not a list of strings", _HINT)
    return list(words)


def _is_argv(words: object) -> bool:
    if not isinstance(words, list) or not words or not words[0]:
        return False
    return all(isinstance(word, str) and "\0" not in word for word in words)


ENGINE = Command()
