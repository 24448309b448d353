"""What an engine reports that it spent: lines of JSON that it appends to `HARNESS_USAGE_PATH`."""

from pathlib import Path

from harness.contract.documents import parse_json
from harness.disk import CHUNK_BYTES, open_regular

MAX_REPORT_USD = 1e9
MAX_USAGE_BYTES = 100_000_000


class Spending:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.usd: float | None = None  # Nothing reported is not the same as nothing spent.
        self.unreadable_lines = 0
        self._offset = 0

    def update(self, final: bool = False) -> None:
        """Reads each line once, so rewriting the file takes nothing back."""
        if (file := open_regular(self.path)) is None:
            return
        with file:
            file.seek(self._offset)
            while self._offset < MAX_USAGE_BYTES and (line := file.readline(CHUNK_BYTES)):
                if not (line.endswith(b"\n") or final or len(line) == CHUNK_BYTES):
                    break  # Still being written.
                self._offset += len(line)
                if line.strip():
                    self._add(line)

    def exceeds(self, limit: float) -> bool:
        return self.usd is not None and self.usd > limit

    def _add(self, line: bytes) -> None:
        try:
            cost = parse_json(line.decode("utf-8-sig"))["cost_usd"]
        except (ValueError, KeyError, TypeError):
            cost = None
        if type(cost) in (int, float) and 0 <= cost <= MAX_REPORT_USD:
            self.usd = round((self.usd or 0) + cost, 9)
        else:
            self.unreadable_lines += 1
