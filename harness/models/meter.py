"""Counts what a run spends, tells the dispatcher, and says when the run must stop."""

import json
import threading
from collections.abc import Mapping
from typing import Any

from harness.contract.frozen import frozen
from harness.models import Stop
from harness.system.settings import variable

MAX_UNPRICED_TOKENS = 2_000_000  # What stops a model whose price nobody knows.


@frozen
class Tokens:
    input: int = 0  # With the cached ones.
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Meter:
    def __init__(self, limit_usd: float, notional: bool = False) -> None:
        self.limit_usd = limit_usd
        self.usd = 0.0
        self.input_tokens = 0
        self.output_tokens = 0
        self.unpriced: set[str] = set()
        self._notional = notional  # A subscription pays, so the dollars are only list prices.
        self._unpriced_tokens = 0
        self._has_price = False
        self._lock = threading.Lock()

    def add(self, name: str, usd: float | None, tokens: Tokens | None = None) -> None:
        """`name` is a model or a search provider. A cost of None is unknown, which is not zero."""
        tokens = tokens or Tokens()
        with self._lock:
            self.usd = round(self.usd + (usd or 0), 9)
            self.input_tokens += tokens.input
            self.output_tokens += tokens.output
            if usd is None:
                self.unpriced.add(name)
                self._unpriced_tokens += tokens.input - tokens.cache_read + tokens.output
            else:
                self._has_price = True
            self._report(name, usd, tokens)

    def _report(self, name: str, usd: float | None, tokens: Tokens) -> None:
        path = variable("HARNESS_USAGE_PATH")
        if path is None:
            return
        report = {
            "cost_usd": usd,
            "model": name,
            "notional": self._notional,
            "input_tokens": tokens.input,
            "output_tokens": tokens.output,
        }
        with open(path, "a", encoding="utf-8") as reports:
            reports.write(json.dumps(report) + "\n")

    def add_at_list_price(self, vendor: str, model: str, tokens: Tokens, searches: int = 0) -> None:
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            web_searches=searches,
        )
        try:
            usd = float(genai_prices.calc_price(usage, model, provider_id=vendor).total_price)
        except (LookupError, ValueError):
            usd = None
        self.add(model, usd, tokens)

    def resume(self, summary: Mapping[str, Any]) -> None:
        """Goes on from an earlier `summary`, which was reported then."""
        self.usd = summary["cost_usd"] or 0
        self.input_tokens = summary["input_tokens"]
        self.output_tokens = summary["output_tokens"]
        self.unpriced = set(summary["unpriced"])
        self._has_price = bool(summary["cost_usd"])
        self._unpriced_tokens = 0
        if not self._has_price:
            self._unpriced_tokens = self.input_tokens + self.output_tokens

    def check(self) -> None:
        """Call it before each thing that costs money."""
        if self.usd > 0 and self.usd >= self.limit_usd:
            raise Stop("cost_cap", f"it has spent ${self.usd:g} of ${self.limit_usd:g}")
        if self._unpriced_tokens >= MAX_UNPRICED_TOKENS:
            detail = f"it has used {self._unpriced_tokens:,} tokens that have no known price"
            raise Stop("cost_cap", detail)

    def __str__(self) -> str:
        text = f"${self.usd:.4f}"
        if self.unpriced:
            text += f", plus an unknown amount for {', '.join(sorted(self.unpriced))}"
        return text

    def summary(self) -> dict[str, object]:
        is_known = self._has_price or not self.unpriced
        return {
            "cost_usd": self.usd if is_known else None,
            "unpriced": sorted(self.unpriced),
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
        }
