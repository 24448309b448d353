"""One run, on either path: its notebook, its trace, its meter, and how it ended."""

import json
import os
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from harness.models import Stop
from harness.models.interrupts import as_stop, in_background
from harness.models.meter import Meter
from harness.research.bundle import MAX_ITERATIONS, MAX_SDK_TURNS, WRITTEN
from harness.research.bundle.notebook import Notebook, Source
from harness.research.choices import Choices
from harness.system.clock import timestamp
from harness.system.redaction import Secrets
from harness.toolkits import Setup
from harness.toolkits.calls import RetrievalError
from harness.toolkits.search import Search

MAX_FAILED_SEARCHES = 3


@dataclass(frozen=True)
class Options:
    sdk: bool
    cost_usd: float
    max_iterations: int | None = None
    cache: Path | None = None


@dataclass(frozen=True)
class Ending:
    status: str
    detail: str


class Run:
    """Making one spends nothing and writes nothing, and raises if the corpus cannot be read."""

    def __init__(self, choices: Choices, options: Options, note: Callable[[str], None]) -> None:
        self.choices, self.sdk, self.note = choices, options.sdk, note
        self.max_iterations = options.max_iterations or (
            MAX_SDK_TURNS if self.sdk else MAX_ITERATIONS
        )
        self.id, self.meter = str(uuid.uuid4()), Meter(options.cost_usd)
        setup = Setup(
            self.meter, choices.corpus, options.cache, lambda text: note(f"warning: {text}")
        )
        self._search, self._failed_searches = Search(choices.toolkit, setup), 0
        self._secrets = Secrets.known(os.environ)

    async def perform(self, bundle: Path, trace: Path) -> Ending:
        self.notebook, self._trace = Notebook(self.choices.question, self.id, bundle), trace
        self.record(
            "start",
            run_id=self.id,
            topic=self.choices.question,
            path="sdk" if self.sdk else "raw",
            model=self.choices.model,
            toolkit=self.choices.toolkit,
            max_iterations=self.max_iterations,
            max_cost_usd=self.meter.limit_usd,
        )
        try:
            await self._path()(self)
            ending = Ending(WRITTEN, "the bundle is complete")
        except BaseException as error:
            stop = as_stop(error)
            ending = Ending(stop.label, self._secrets.redact_text(stop.detail))
        self.notebook.save()
        counts = {"sources": len(self.notebook.sources), "claims": len(self.notebook.claims)}
        self.record("end", **vars(ending), **counts, **self.meter.summary())
        return ending

    def _path(self) -> Callable[["Run"], Awaitable[None]]:
        if self.sdk:
            from harness.research.bundle.sdk import delegate

            return delegate
        from harness.research.bundle.loop import loop

        return loop

    def record(self, event: str, **facts: object) -> None:
        line = self._secrets.redact_json({"event": event, "time": timestamp(), **facts})
        with self._trace.open("a", encoding="utf-8") as trace:
            trace.write(json.dumps(line) + "\n")

    async def search(self, query: str) -> list[Source]:
        """Raises `RetrievalError`, or `Stop` when it is no use going on."""
        self.meter.check()
        self.note(f"search: {query}")
        try:
            provider, documents = await in_background(lambda: self._search(query))
        except RetrievalError as error:
            self._failed_searches += 1
            if self._failed_searches >= MAX_FAILED_SEARCHES:
                raise Stop("search_error", str(error)) from None
            raise
        self._failed_searches = 0
        sources = self.notebook.add_sources(provider, documents)
        self.notebook.save()
        return sources
