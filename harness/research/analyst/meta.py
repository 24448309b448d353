"""`meta.json`: what a run was asked, how far it is, and what it has cost."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from harness.research.analyst import ScriptLimits
from harness.research.choices import Choices
from harness.research.cost import MeteredCost
from harness.toolkits import LOCAL


@dataclass(frozen=True)
class AnalysisIdentity:
    """Two runs are repeats of each other if they share this."""

    question: str
    model: str
    toolkit: str
    corpus: str | None  # Its name alone, which is the same on every machine.

    @classmethod
    def of(cls, choices: Choices) -> Self:
        corpus = None
        if choices.corpus and choices.toolkit == LOCAL:
            corpus = choices.corpus.name
        return cls(
            question=choices.question, model=choices.model, toolkit=choices.toolkit, corpus=corpus
        )

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            question=stored["question"],
            model=stored["model"],
            toolkit=stored["toolkit"],
            corpus=stored["corpus"],
        )


@dataclass(frozen=True)
class AnalysisLimits:
    cost_usd: float
    requests: int
    script: ScriptLimits

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            cost_usd=stored["cost_usd"],
            requests=stored["requests"],
            script=ScriptLimits(seconds=stored["seconds"], memory_mb=stored["memory_mb"]),
        )

    def to_json(self) -> dict[str, object]:
        return {"cost_usd": self.cost_usd, "requests": self.requests, **asdict(self.script)}


@dataclass(frozen=True)
class AnalysisEffort:
    """What a run has used, and what it was allowed."""

    wall_seconds: float
    cost: MeteredCost
    tool_calls: Mapping[str, int]  # How often each tool was called.
    tool_seconds: list[tuple[str, float | None]]  # Each call's tool and duration, in order.
    isolation: str
    limits: AnalysisLimits

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            wall_seconds=stored["wall_seconds"],
            cost=MeteredCost.from_json(stored),
            tool_calls=stored["tool_calls"],
            tool_seconds=[(tool, seconds) for tool, seconds in stored["tool_seconds"]],
            isolation=stored["isolation"],
            limits=AnalysisLimits.from_json(stored["limits"]),
        )

    def to_json(self) -> dict[str, object]:
        return {
            "wall_seconds": self.wall_seconds,
            **asdict(self.cost),
            "tool_calls": self.tool_calls,
            "tool_seconds": self.tool_seconds,
            "isolation": self.isolation,
            "limits": self.limits.to_json(),
        }


@dataclass(frozen=True)
class AgentSetup:
    """What the model was given, and by which code."""

    api_host: str | None
    git_rev: str | None
    harness: str  # Its version.
    system_prompt: str
    tools: Mapping[str, str | None]  # The description of each.

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            api_host=stored["api_host"],
            git_rev=stored["git_rev"],
            harness=stored["harness"],
            system_prompt=stored["system_prompt"],
            tools=stored["tools"],
        )


@dataclass(frozen=True)
class AnalysisMeta:
    """A run that waits has only the first three. The file has no key for what is None."""

    query: str
    identity: AnalysisIdentity
    status: str  # WAITING, RUNNING, COMPLETE, or the label of the `Stop` that ended it.
    started: str | None = None
    detail: str | None = None
    effort: AnalysisEffort | None = None
    setup: AgentSetup | None = None
    resumed: str | None = None
    resolved_model: str | None = None  # As the provider names it in its replies.
    # The file as it was read, so that saving it again keeps its order and its unknown keys.
    stored: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Raises `KeyError`, `TypeError` or `ValueError` if no run wrote it."""
        return cls(
            query=stored["query"],
            identity=AnalysisIdentity.from_json(stored),
            status=stored["status"],
            started=stored.get("started"),
            detail=stored.get("detail"),
            effort=AnalysisEffort.from_json(stored) if "wall_seconds" in stored else None,
            setup=AgentSetup.from_json(stored) if "system_prompt" in stored else None,
            resumed=stored.get("resumed"),
            resolved_model=stored.get("resolved_model"),
            stored=stored,
        )

    def to_json(self) -> dict[str, object]:
        content: dict[str, object] = {**self.stored, "query": self.query, **asdict(self.identity)}
        if self.started is not None:
            content["started"] = self.started
        content["status"] = self.status
        if self.detail is not None:
            content["detail"] = self.detail
        if self.effort is not None:
            content |= self.effort.to_json()
        if self.setup is not None:
            content |= asdict(self.setup)
        if self.resumed is not None:
            content["resumed"] = self.resumed
        if self.resolved_model is not None:
            content["resolved_model"] = self.resolved_model
        return content
