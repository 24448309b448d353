"""One analysis: the agent, its tools, and the record that is saved around each request."""

import functools
import inspect
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat
from pydantic_ai import (
    Agent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
    ModelSettings,
    Tool,
    UsageLimits,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel

from harness import toolkits
from harness.clock import timestamp
from harness.engines.analyst import COMPLETE, FINDINGS, META, REPORT, TRACE
from harness.engines.analyst.capture import Captured
from harness.engines.analyst.folder import RunFolder
from harness.engines.analyst.python import Limits, Python, isolation
from harness.engines.analyst.reporting import describe_setup, render_report
from harness.engines.analyst.tracing import Finding, trace_findings
from harness.engines.research import Choices
from harness.models import Stop
from harness.models.client import ask, connect, labelled_failures
from harness.models.interrupts import as_stop, in_background
from harness.models.meter import Meter
from harness.toolkits import openai_web
from harness.toolkits.calls import RetrievalError, redacted, retrieve

RUNNING = "running"
PROMPT = Path(__file__).with_name("prompt.md").read_text(encoding="utf-8")

Value = int | FiniteFloat | str


class KeyFinding(BaseModel):
    name: str
    value: Value | list[Value] = Field(description="A number wherever it is one.")
    unit: str = ""
    source_url: str = ""


class Analysis(BaseModel):
    """Your answer, which ends the work."""

    report: str = Field(description="In Markdown.")
    key_findings: list[KeyFinding] = Field(max_length=200)


@dataclass(frozen=True)
class Options:
    cost_usd: float
    max_requests: int = 50
    limits: Limits = field(default_factory=Limits)
    cache: Path | None = None


class Run:
    def __init__(
        self,
        query: str,
        choices: Choices,
        options: Options,
        folder: RunFolder,
        note: Callable[[str], None],
    ) -> None:
        self._choices, self._options, self._folder, self._note = choices, options, folder, note
        self.meter, self.captured = Meter(options.cost_usd), Captured(folder.workspace)
        self._python = Python(folder.workspace, self.captured, options.limits)
        self._messages: list[ModelMessage] = []
        self._tool_calls: list[dict[str, Any]] = []
        self._is_hosted, self._began = choices.toolkit == toolkits.HOSTED, time.monotonic()
        self.findings: list[Finding] = []
        self.meta: dict[str, Any] = {"query": query, **identity(choices), "started": timestamp()}

    async def perform(self) -> None:
        """It ends with all four files, however it ends. If the folder holds a trace, it goes on."""
        try:
            analysis = await self._analyse()
            stated = [each.model_dump() for each in analysis.key_findings]
            self.findings = trace_findings(
                stated,
                self.captured,
                self._python.calls,
                self._folder.workspace,
                not self._is_hosted,
            )
            status, detail, report = COMPLETE, "", analysis.report
        except BaseException as error:
            self._python.cancelled.set()
            stop = as_stop(error)
            status, detail, report = (
                stop.label,
                stop.detail,
                f"No answer. The run ended as {stop.label}: {stop.detail}",
            )
        self._folder.write(FINDINGS, self.findings)
        self._folder.write(REPORT, render_report(report, self.findings))
        if status == "interrupted":
            self._save_meta(
                status, detail
            )  # The trace stays at its last whole step, to go on from.
        else:
            self._save(status, detail)

    async def _analyse(self) -> Analysis:
        if (self._folder.path / TRACE).exists():
            self._resume()
        self._save_meta(RUNNING)
        chosen, warn = self._choices, lambda text: self._note(f"warning: {text}")
        setup = toolkits.Setup(
            self.meter, chosen.corpus, self._options.cache, warn, whole_tables=True
        )
        retrieval = await in_background(lambda: toolkits.load_tools(chosen.toolkit, setup))
        tools: list[Tool[None]] = [
            *map(self._capturing, retrieval),
            Tool(self._run_python, name="run_python", sequential=True),
        ]
        model = _Observed(self)
        self.meta |= describe_setup(
            PROMPT, model.wrapped.base_url, {t.name: t.description for t in tools}
        )
        agent = Agent(
            model,
            output_type=Analysis,
            instructions=PROMPT,
            tools=tools,
            retries=3,
            model_settings=openai_web.SETTINGS if self._is_hosted else None,
            capabilities=[openai_web.CAPABILITY] if self._is_hosted else [],
        )
        with labelled_failures():
            result = await agent.run(
                None if self._messages else chosen.question,
                message_history=self._messages,
                usage_limits=UsageLimits(request_limit=None),  # Ours counts across a resumption.
            )
        self._messages = result.all_messages()
        return result.output

    def _capturing(self, tool: toolkits.Tool) -> Tool[None]:
        @functools.wraps(tool)
        async def captured(**arguments: Any) -> str:
            self.meter.check()
            began = time.monotonic()
            try:
                found = await in_background(lambda: retrieve(lambda: tool(**arguments)))
                told, failure = self.captured.add(tool.__name__, found), None
            except RetrievalError as error:
                told = failure = f"Error: {error}"
            self._called(tool.__name__, arguments, began, failure)
            return told

        captured.__signature__ = inspect.signature(tool).replace(return_annotation=str)  # type: ignore[attr-defined]
        return Tool(captured, takes_ctx=False)

    async def _run_python(self, code: str) -> str:
        """Run a Python script, with pandas and numpy to import, and get what it prints.

        Each call is a new process, with no network. Only files in the current folder carry over.
        """
        began = time.monotonic()
        call = await in_background(lambda: self._python.run(code))
        self._called("run_python", {"script": call.script}, began, call.failure or None)
        return call.told()

    def _called(
        self, tool: str, arguments: object, began: float | None, failure: str | None
    ) -> None:
        seconds = began and round(time.monotonic() - began, 3)
        self._tool_calls.append(
            {"tool": tool, "arguments": arguments, "seconds": seconds, "failure": failure}
        )
        self._note(f"{tool}: {arguments}")

    def before_request(self, messages: list[ModelMessage]) -> None:
        self._messages = list(messages)
        self._save(RUNNING)
        if sum(isinstance(each, ModelResponse) for each in messages) >= self._options.max_requests:
            raise Stop(
                "iteration_cap", f"it had no answer after {self._options.max_requests} requests"
            )

    def after_request(self, reply: ModelResponse) -> None:
        self._messages.append(reply)
        self.meta["resolved_model"] = reply.model_name
        for action, found in openai_web.searches_in(reply) if self._is_hosted else ():
            self.captured.add("web_search", redacted(found))
            self._called("web_search", action, None, None)
        self._save(RUNNING)

    def _save(self, status: str, detail: str = "") -> None:
        self._folder.write(
            TRACE,
            {
                "messages": ModelMessagesTypeAdapter.dump_python(self._messages, mode="json"),
                "tool_calls": self._tool_calls,
                "payloads": list(map(asdict, self.captured.payloads)),
                "python_calls": list(map(asdict, self._python.calls)),
            },
        )
        self._save_meta(status, detail)

    def _save_meta(self, status: str, detail: str = "") -> None:
        self.meta |= {
            "status": status,
            "detail": detail,
            "wall_seconds": round(time.monotonic() - self._began, 3),
            **self.meter.summary(),
            "tool_calls": Counter(each["tool"] for each in self._tool_calls),
            "tool_seconds": [[each["tool"], each["seconds"]] for each in self._tool_calls],
            "isolation": isolation(),
            "limits": {
                "cost_usd": self.meter.limit_usd,
                "requests": self._options.max_requests,
                **asdict(self._options.limits),
            },
        }
        self._folder.write(META, self.meta)

    def _resume(self) -> None:
        self.meta = self._folder.meta() | {"resumed": timestamp()}
        self.meter.resume(self.meta)
        self._began -= self.meta["wall_seconds"]
        saved = self._folder.load()
        self._messages = ModelMessagesTypeAdapter.validate_python(saved.trace["messages"])
        self._tool_calls, self._python.calls = saved.trace["tool_calls"], saved.calls
        self.captured.payloads = saved.payloads
        self.captured.drop_others()


def identity(choices: Choices) -> dict[str, Any]:
    """Two runs are repeats of each other if they share this."""
    corpus = choices.corpus.name if choices.corpus and choices.toolkit == toolkits.LOCAL else None
    return {
        "question": choices.question,
        "toolkit": choices.toolkit,
        "model": choices.model,
        "corpus": corpus,
    }


class _Observed(WrapperModel):
    def __init__(self, run: Run) -> None:
        super().__init__(connect(run.meta["model"]))
        self._run = run

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        self._run.before_request(messages)
        reply = await ask(
            self.wrapped, messages, model_request_parameters, self._run.meter, model_settings
        )
        self._run.after_request(reply)
        return reply
