"""What Codex has spent so far.

It has no budget of its own, and prints its tokens only when it ends. Its session files have them
after every request, so those are followed.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.models.meter import Meter, Tokens


@dataclass
class _Session:
    offset: int = 0
    model: str = "codex"
    has_records: bool = False
    total: object = None


class CodexUsage:
    def __init__(self, home: Path, meter: Meter) -> None:
        self._home, self._meter = home, meter
        self._sessions: dict[Path, _Session] = {}
        self._responses: set[str] = set()

    def update(self) -> None:
        for path in self._home.glob("sessions/**/*.jsonl"):
            session = self._sessions.setdefault(path, _Session())
            with suppress(OSError), path.open("rb") as file:
                file.seek(session.offset)
                for line in (each for each in file if each.endswith(b"\n")):
                    session.offset += len(line)
                    with suppress(ValueError, LookupError, TypeError, AttributeError):
                        self._read(json.loads(line), session)

    def _read(self, entry: dict[str, Any], session: _Session) -> None:
        payload = entry["payload"]
        if entry["type"] == "turn_context":
            session.model = payload["model"]
        elif entry["type"] == "token_usage_record":
            session.has_records = True
            if payload["response_id"] not in self._responses:  # A sub-agent's file repeats some.
                self._responses.add(payload["response_id"])
                self._add(payload.get("model") or session.model, payload["usage"])
        elif payload.get("type") == "token_count" and not session.has_records:  # Older versions.
            before, session.total = session.total, payload["info"]["total_token_usage"]
            if session.total != before:
                self._add(session.model, payload["info"]["last_token_usage"])

    def _add(self, model: str, used: dict[str, int]) -> None:
        cached = (used.get(f"{kind}_input_tokens", 0) for kind in ("cached", "cache_write"))
        tokens = Tokens(used["input_tokens"], used["output_tokens"], *cached)
        self._meter.add_at_list_price("openai", model, tokens)
