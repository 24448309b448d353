"""What a run has gathered. Whatever a model offers, what gets in here makes a valid bundle."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from harness.contract.bundle import BUNDLE_VERSION, SUPPORTED, WEAK, Bundle, fold_typography
from harness.contract.documents import dump_json
from harness.contract.problems import shorten
from harness.system.clock import timestamp
from harness.system.disk import write_atomically
from harness.system.escaping import one_line
from harness.toolkits import Document

MAX_SOURCES, MAX_CLAIMS = 200, 500
MAX_SNIPPET_CHARACTERS = 5_000
MIN_QUOTE_CHARACTERS = 12  # "the" is in every source.


@dataclass(frozen=True)
class Source:
    id: int
    title: str
    url: str
    snippet: str
    search_provider: str


@dataclass(frozen=True)
class Quote:
    source_id: int
    text: str


@dataclass(frozen=True)
class Claim:
    text: str
    source_ids: Sequence[int]
    confidence: str
    quotes: Sequence[Quote]


class Notebook:
    def __init__(self, topic: str, run_id: str, path: Path) -> None:
        self.topic, self.run_id, self.path = topic, run_id, path
        self.sources: list[Source] = []
        self.claims: dict[str, Claim] = {}  # By their text, so that a later one replaces its twin.

    def add_sources(self, provider: str, documents: Iterable[Document]) -> list[Source]:
        """Only a search's results come in here. Returns them, new or known."""
        known = {(source.url, source.snippet): source for source in self.sources}
        found = []
        for document in documents:
            key = (document.url, document.text.strip()[:MAX_SNIPPET_CHARACTERS])
            if key[1] and key not in known and len(self.sources) < MAX_SOURCES:
                title = shorten(document.title or document.url, 500)
                known[key] = Source(len(self.sources), title, *key, provider)
                self.sources.append(known[key])
            found += [known[key]] if key in known else []
        return list(dict.fromkeys(found))

    def add_claim(self, offered: Claim) -> list[str]:
        """Keeps what the sources bear out. Returns each correction that this took."""
        text, real = one_line(offered.text), range(len(self.sources))
        named = dict.fromkeys([*offered.source_ids, *(q.source_id for q in offered.quotes)])
        quotes = [q for q in offered.quotes if q.source_id in real and self._is_there(q)]
        cited = [n for n in named if n in real]
        corrections = [f"there is no source {n}" for n in named if n not in real]
        corrections += [
            f'"{shorten(quote.text)}" is not in source {quote.source_id}, or is too short to count'
            for quote in offered.quotes
            if quote.source_id in real and quote not in quotes
        ]
        confidence = offered.confidence
        if not (text and cited) or len(self.claims) >= MAX_CLAIMS:
            corrections.append("dropped: it needs a text and a real source, and room in the bundle")
        else:
            if confidence == SUPPORTED and not quotes:
                confidence = WEAK
                corrections.append("lowered to weak, since it has no checked quote")
            self.claims[text.casefold()] = Claim(text, cited, confidence, quotes)
        return [f'"{shorten(text, 60)}": {each}' for each in corrections]

    def _is_there(self, quote: Quote) -> bool:
        words = fold_typography(quote.text)
        # So that "5 mg" is not found in "25 mg", nor "significant" in "insignificant".
        start = r"(?<![A-Za-z0-9])(?<!\d[.,])" if re.match("[A-Za-z0-9]", words) else ""
        snippet = fold_typography(self.sources[quote.source_id].snippet)
        return len(words) >= MIN_QUOTE_CHARACTERS and bool(
            re.search(start + re.escape(words), snippet)
        )

    def as_bundle(self) -> Bundle:
        return {
            "schema_version": BUNDLE_VERSION,
            "topic": self.topic,
            "run_id": self.run_id,
            "timestamp": timestamp(),
            "source_count": len(self.sources),
            "claim_count": len(self.claims),
            "sources": list(map(asdict, self.sources)),
            "claims": list(map(asdict, self.claims.values())),
        }

    def save(self) -> None:
        write_atomically(self.path, dump_json(self.as_bundle()))
