"""All that one analysis has done so far, kept in its folder."""

import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic_ai import ModelMessage, ModelMessagesTypeAdapter

from harness.models import INTERRUPTED, Stop
from harness.models.meter import Meter
from harness.research.analyst import COMPLETE, FINDINGS, META, REPORT, TRACE, ScriptLimits
from harness.research.analyst.capture import Captured
from harness.research.analyst.folder import RunFolder
from harness.research.analyst.python import PythonTool, isolation
from harness.research.analyst.reporting import render_report
from harness.research.analyst.tracing import Finding
from harness.research.choices import Choices
from harness.system.clock import timestamp
from harness.toolkits import LOCAL

WAITING, RUNNING = "waiting", "running"
UNFINISHED = (WAITING, RUNNING, INTERRUPTED)


@dataclass(frozen=True)
class Options:
    cost_usd: float
    max_requests: int = 50
    limits: ScriptLimits = field(default_factory=ScriptLimits)
    cache: Path | None = None


def identity(choices: Choices) -> dict[str, Any]:
    """Two runs are repeats of each other if they share this."""
    corpus = choices.corpus.name if choices.corpus and choices.toolkit == LOCAL else None
    return vars(choices) | {"corpus": corpus}


class RunRecord:
    def __init__(self, query: str, choices: Choices, options: Options, folder: RunFolder) -> None:
        self.choices, self.options, self.folder = choices, options, folder
        self.meter, self.captured = Meter(options.cost_usd), Captured(folder.workspace)
        self.python = PythonTool(folder.workspace, self.captured, options.limits)
        self.messages: list[ModelMessage] = []
        self.meta: dict[str, Any] = {"query": query, **identity(choices), "started": timestamp()}
        self._tool_calls: list[dict[str, Any]] = []
        self._began = time.monotonic()

    def begin(self) -> None:
        if (self.folder.path / TRACE).exists():
            self._resume()
        self._save_meta(RUNNING)

    def called(
        self, tool: str, arguments: object, began: float | None, failure: str | None
    ) -> None:
        seconds = began and round(time.monotonic() - began, 3)
        self._tool_calls.append(
            {"tool": tool, "arguments": arguments, "seconds": seconds, "failure": failure}
        )

    def save_step(self, messages: list[ModelMessage]) -> None:
        self.messages = list(messages)
        self._save_trace()
        self._save_meta(RUNNING)

    def complete(self, report: str, findings: list[Finding]) -> None:
        self._save_answer(report, findings)
        self._save_trace()
        self._save_meta(COMPLETE)

    def stop(self, why: Stop) -> None:
        self._save_answer(f"No answer. The run ended as {why.label}: {why.detail}", [])
        if why.label != INTERRUPTED:  # That one stays at its last whole step, to go on from.
            self._save_trace()
        self._save_meta(why.label, why.detail)

    def _save_answer(self, report: str, findings: list[Finding]) -> None:
        self.folder.write(FINDINGS, findings)
        self.folder.write(REPORT, render_report(report, findings))

    def _save_trace(self) -> None:
        trace = {
            "messages": ModelMessagesTypeAdapter.dump_python(self.messages, mode="json"),
            "tool_calls": self._tool_calls,
            "payloads": list(map(asdict, self.captured.payloads)),
            "python_calls": list(map(asdict, self.python.calls)),
        }
        self.folder.write(TRACE, trace)

    def _save_meta(self, status: str, detail: str = "") -> None:
        limits = {"cost_usd": self.meter.limit_usd, "requests": self.options.max_requests}
        self.meta |= {
            "status": status,
            "detail": detail,
            "wall_seconds": round(time.monotonic() - self._began, 3),
            **self.meter.summary(),
            "tool_calls": Counter(each["tool"] for each in self._tool_calls),
            "tool_seconds": [[each["tool"], each["seconds"]] for each in self._tool_calls],
            "isolation": isolation(),
            "limits": limits | asdict(self.options.limits),
        }
        self.folder.write(META, self.meta)

    def _resume(self) -> None:
        self.meta = self.folder.meta() | {"resumed": timestamp()}
        self.meter.resume(self.meta)
        self._began -= self.meta["wall_seconds"]
        saved = self.folder.load()
        self.messages = ModelMessagesTypeAdapter.validate_python(saved.trace["messages"])
        self._tool_calls, self.python.calls = saved.trace["tool_calls"], saved.calls
        self.captured.payloads = saved.payloads
        self.captured.drop_others()
