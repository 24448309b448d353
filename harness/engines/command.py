"""The engine `command`: the argv in `HARNESS_COMMAND_JSON`, run without a shell."""

import re

from harness.contract.documents import parse_json
from harness.contract.problems import HarnessError
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import Engine, Launch, Request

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
        return Launch(
            [re.sub(r"\{(task_id|inbox|repo)\}", lambda m: values[m[1]], w) for w in words]
        )


def parse_command(command_json: str | None) -> list[str]:
    if command_json is None:
        raise HarnessError("no-engine", 'the engine "command" has no command', _HINT)
    try:
        words = parse_json(command_json.lstrip("\ufeff"))
    except ValueError as error:
        raise HarnessError(
            "bad-setting", f"HARNESS_COMMAND_JSON is broken: {error}", _HINT
        ) from None
    is_text = isinstance(words, list) and all(isinstance(w, str) and "\0" not in w for w in words)
    if not (is_text and words and words[0]):
        raise HarnessError("bad-setting", "HARNESS_COMMAND_JSON is not a list of strings", _HINT)
    return list(words)


ENGINE = Command()
