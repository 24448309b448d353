"""The engine `claude`: Claude Code, unattended."""

import json
from collections.abc import Callable
from pathlib import Path

from harness.contract.problems import shorten
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import Engine, Launch, Request
from harness.engines.agents import agent_launch, check_agent_task, prompt_for
from harness.engines.agents.claude_usage import QUIET, ClaudeUsage
from harness.engines.agents.relay import Event, private_home, relay
from harness.engines.assignment import Assignment
from harness.models.meter import Meter
from harness.system.settings import variable

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_SETTINGS = ("ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "CLAUDE_CONFIG_DIR")


class Claude(Engine):
    def check_task(self, task: Task, tree: Tree) -> None:
        check_agent_task(task, "claude")

    def launch(self, request: Request) -> Launch:
        return agent_launch("claude", _KEYS, _SETTINGS, _login())

    async def run(self, assignment: Assignment, note: Callable[[str], None]) -> int:
        key = next(filter(variable, _KEYS), None)
        usage = ClaudeUsage(Meter(assignment.cost_usd, notional=key in (None, _KEYS[-1])))
        model = (assignment.inbox.value("Engine model") or "").removeprefix("anthropic:")
        argv = [
            *("claude", "--print", prompt_for(assignment), "--no-session-persistence"),
            *("--output-format", "stream-json", "--verbose"),
            # Not bypassPermissions, which refuses to run as root.
            *("--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,WebFetch,WebSearch"),
            *(
                "--max-budget-usd",
                f"{assignment.cost_usd:f}",
                *([f"--model={model}"] if model else ()),
            ),
        ]

        def on_event(event: Event) -> None:
            if event["type"] == "result":
                usage.settle(event.get("modelUsage"))
                note(
                    f"claude ended: {event['subtype']}"
                    + (f": {event.get('result')}" * event["is_error"])
                )
            elif event["type"] == "assistant":
                message = event["message"]
                usage.see(message.get("id"), message["model"], message.get("usage"))
                for block in message["content"]:
                    if block["type"] in ("text", "tool_use"):
                        note(
                            block.get("text")
                            or f"{block['name']}: {shorten(json.dumps(block['input']), 500)}"
                        )

        with private_home(None if key else _login()) as home:
            variables = QUIET | {
                "CLAUDE_CONFIG_DIR": str(home.folder),
                "BASH_MAX_TIMEOUT_MS": f"{assignment.wall_seconds * 1000:.0f}",
            }
            try:
                return await relay(argv, assignment.root, variables, on_event, home.share_login)
            finally:
                usage.settle()


def _login() -> Path:
    return Path(variable("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", ".credentials.json")


ENGINE = Claude()
