"""One analysis: the agent and its tools."""

import functools
import inspect
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat
from pydantic_ai import (
    Agent,
    ModelMessage,
    ModelResponse,
    ModelSettings,
    Tool,
    UsageLimits,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel

from harness import toolkits
from harness.models import Stop
from harness.models.client import ask, connect, labelled_failures
from harness.models.interrupts import as_stop, in_background
from harness.research.analyst.record import RunRecord
from harness.research.analyst.reporting import describe_setup
from harness.research.analyst.tracing import Finding, trace_findings
from harness.toolkits import openai_web
from harness.toolkits.calls import RetrievalError, redacted, retrieve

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


class Run:
    def __init__(self, record: RunRecord, note: Callable[[str], None]) -> None:
        self._record, self._note = record, note
        self._is_hosted = record.choices.toolkit == toolkits.HOSTED

    async def perform(self) -> list[Finding]:
        """However it ends, its folder says how. If that holds a trace, it goes on from there."""
        record = self._record
        try:
            analysis = await self._analyse()
            stated = [each.model_dump() for each in analysis.key_findings]
            findings = trace_findings(
                stated,
                record.captured,
                record.python.calls,
                record.folder.workspace,
                not self._is_hosted,
            )
        except BaseException as error:
            record.python.cancelled.set()
            record.stop(as_stop(error))
            return []
        record.complete(analysis.report, findings)
        return findings

    async def _analyse(self) -> Analysis:
        record, chosen = self._record, self._record.choices
        record.begin()
        setup = toolkits.Setup(
            record.meter, chosen.corpus, record.options.cache, self._warn, whole_tables=True
        )
        retrieval = await in_background(lambda: toolkits.load_tools(chosen.toolkit, setup))
        tools: list[Tool[None]] = [
            *map(self._capturing, retrieval),
            Tool(self._run_python, name="run_python", sequential=True),
        ]
        model = _RecordedModel(record)
        record.meta |= describe_setup(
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
                None if record.messages else chosen.question,
                message_history=record.messages,
                usage_limits=UsageLimits(request_limit=None),  # Ours counts across a resumption.
            )
        record.messages = result.all_messages()
        return result.output

    def _capturing(self, tool: toolkits.Tool) -> Tool[None]:
        """The tool as the model has it: it returns text, never raises, and is captured."""

        @functools.wraps(tool)
        async def captured(**arguments: Any) -> str:
            self._record.meter.check()
            self._note(f"{tool.__name__}: {arguments}")
            began = time.monotonic()
            try:
                found = await in_background(lambda: retrieve(lambda: tool(**arguments)))
                told, failure = self._record.captured.add(tool.__name__, found), None
            except RetrievalError as error:
                told = failure = f"Error: {error}"
                self._warn(f"{tool.__name__}: {error}")
            self._record.called(tool.__name__, arguments, began, failure)
            return told

        captured.__signature__ = inspect.signature(tool).replace(return_annotation=str)  # type: ignore[attr-defined]
        return Tool(captured, takes_ctx=False)

    async def _run_python(self, code: str) -> str:
        """Run a Python script, with pandas and numpy to import, and get what it prints.

        Each call is a new process, with no network. Only files in the current folder carry over.
        """
        began = time.monotonic()
        call = await in_background(lambda: self._record.python.run(code))
        self._record.called("run_python", {"script": call.script}, began, call.failure or None)
        self._note(f"run_python: {call.script} {call.failure}")
        return call.told()

    def _warn(self, text: str) -> None:
        self._note(f"warning: {text}")


class _RecordedModel(WrapperModel):
    """Saves the run on both sides of each request, so that none is ever paid for twice."""

    def __init__(self, record: RunRecord) -> None:
        super().__init__(connect(record.choices.model))
        self._record = record

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        record, most = self._record, self._record.options.max_requests
        record.save_step(messages)
        if sum(isinstance(each, ModelResponse) for each in messages) >= most:
            raise Stop("iteration_cap", f"it had no answer after {most} requests")
        reply = await ask(
            self.wrapped, messages, model_request_parameters, record.meter, model_settings
        )
        record.meta["resolved_model"] = reply.model_name
        if record.choices.toolkit == toolkits.HOSTED:
            for action, found in openai_web.searches_in(reply):
                record.captured.add("web_search", redacted(found))
                record.called("web_search", action, None, None)
        record.save_step([*messages, reply])
        return reply
