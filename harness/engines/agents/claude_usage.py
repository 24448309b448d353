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
        self._meter, self._settled_usd = meter, dict[str, float]()
        self._settled_tokens: dict[str, Tokens] = {}
        self._unsettled: dict[str, tuple[str, Tokens]] = {}

    def see(self, message_id: str | None, model: str, usage: Mapping[str, Any] | None) -> None:
        if usage and message_id and model != "<synthetic>":
            read, written = (
                usage.get(f"cache_{k}_input_tokens") or 0 for k in ("read", "creation")
            )
            taken = usage["input_tokens"] + read + written
            self._unsettled[message_id] = (
                model,
                Tokens(taken, usage["output_tokens"], read, written),
            )

    def settle(self, by_model: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        """By its own running totals or, if it was cut off before giving them, by what was seen."""
        for model, used in (by_model or {}).items():
            kinds = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
            total = Tokens(sum(used.get(kind, 0) for kind in kinds), used["outputTokens"])
            before = self._settled_tokens.get(model, Tokens())
            usd = max(0, used["costUSD"] - self._settled_usd.get(model, 0))
            self._meter.add(
                model, usd, Tokens(total.input - before.input, total.output - before.output)
            )
            self._settled_tokens[model], self._settled_usd[model] = total, used["costUSD"]
        if not by_model and self._unsettled:
            for model, tokens in self._unsettled.values():
                self._meter.add_at_list_price("anthropic", model, tokens)
            self._meter.add(model, None)  # A message is printed before its length is known.
        self._unsettled.clear()
