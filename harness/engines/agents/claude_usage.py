"""What Claude Code spent, whether it was started as a command or through its SDK."""

from collections.abc import Mapping
from typing import Any

from harness.models.meter import Meter, Tokens

QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # It would end before they do.
}


class ClaudeUsage:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._settled_usd: dict[str, float] = {}
        self._settled_tokens: dict[str, Tokens] = {}
        self._unsettled: dict[str, tuple[str, Tokens]] = {}

    def see(self, message_id: str | None, model: str, usage: Mapping[str, Any] | None) -> None:
        if not usage or not message_id or model == "<synthetic>":
            return
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        tokens = Tokens(
            input=usage["input_tokens"] + read + written,
            output=usage["output_tokens"],
            cache_read=read,
            cache_write=written,
        )
        self._unsettled[message_id] = (model, tokens)

    def settle(self, by_model: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        """By its own running totals or, if it was cut off before giving them, by what was seen."""
        if by_model:
            for model, totals in by_model.items():
                self._add_increase(model, totals)
        elif self._unsettled:
            for model, tokens in self._unsettled.values():
                self._meter.add_at_list_price("anthropic", model, tokens)
            self._meter.add(model, None)  # A message is printed before its length is known.
        self._unsettled.clear()

    def _add_increase(self, model: str, totals: Mapping[str, Any]) -> None:
        kinds = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        input_tokens = sum(totals.get(kind, 0) for kind in kinds)
        total = Tokens(input=input_tokens, output=totals["outputTokens"])
        before = self._settled_tokens.get(model, Tokens())
        increase = Tokens(input=total.input - before.input, output=total.output - before.output)
        usd = max(0, totals["costUSD"] - self._settled_usd.get(model, 0))
        self._meter.add(model, usd, increase)
        self._settled_tokens[model] = total
        self._settled_usd[model] = totals["costUSD"]
