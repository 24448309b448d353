"""The engine `codex`: OpenAI's Codex, unattended."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from harness.contract.problems import shorten
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import Engine, Launch, Request
from harness.engines.agents import agent_launch, check_agent_task, prompt_for
from harness.engines.agents.codex_usage import CodexUsage
from harness.engines.agents.relay import Event, private_home, relay
from harness.engines.assignment import Assignment
from harness.models.meter import Meter
from harness.system.settings import variable

_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
_SETTINGS = ("OPENAI_BASE_URL", "CODEX_HOME")


class Codex(Engine):
    def check_task(self, task: Task, tree: Tree) -> None:
        check_agent_task(task, "codex")

    def launch(self, request: Request) -> Launch:
        return agent_launch("codex", _KEYS, _SETTINGS, _login())

    async def run(self, assignment: Assignment, note: Callable[[str], None]) -> int:
        key = next(filter(None, map(variable, _KEYS)), None)
        meter = Meter(assignment.cost_usd, notional=not (key or _is_key_login()))
        model = (assignment.inbox.value("Engine model") or "").removeprefix("openai:")
        argv = [
            "codex",
            "exec",
            "--json",
            "--skip-git-repo-check",
            *([f"--model={model}"] if model else ()),
        ]

        def on_event(event: Event) -> None:
            item = (
                event.get("item", {})
                if event["type"] == "item.completed"
                else event.get("error", event)
            )
            if "command" in item:
                note(f"command, exit code {item.get('exit_code')}: {shorten(item['command'], 500)}")
            elif said := item.get("text") or item.get("message") or item.get("changes"):
                note(str(said))

        with private_home(None if key else _login()) as home:
            settings = Path(__file__).with_name("codex.toml").read_text(encoding="utf-8")
            (home.folder / "config.toml").write_text(
                _provider(bool(key)) + settings, encoding="utf-8"
            )
            usage = CodexUsage(home.folder, meter)

            def on_tick() -> None:
                home.share_login()
                usage.update()
                meter.check()

            variables = {"CODEX_HOME": str(home.folder)} | ({"CODEX_API_KEY": key} if key else {})
            try:
                return await relay(
                    [*argv, prompt_for(assignment)], assignment.root, variables, on_event, on_tick
                )
            finally:
                usage.update()


def _provider(has_key: bool) -> str:
    """Codex ignores OPENAI_BASE_URL, and would expect WebSockets of a server named otherwise."""
    if (url := variable("OPENAI_BASE_URL")) is None:
        return ""
    login = 'env_key = "CODEX_API_KEY"' if has_key else "requires_openai_auth = true"
    provider = f'{{ name = "own", base_url = {json.dumps(url)}, {login} }}'
    return f'model_provider = "own"\nmodel_providers.own = {provider}\n'


def _login() -> Path:
    return Path(variable("CODEX_HOME") or Path.home() / ".codex", "auth.json")


def _is_key_login() -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return not json.loads(_login().read_bytes()).get("tokens")
    return False


ENGINE = Codex()
