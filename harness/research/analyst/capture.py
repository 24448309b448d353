"""Keeps every payload that a retrieval tool returns, and shows the model where it is."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from harness.system.disk import read_regular, write_atomically
from harness.toolkits import Document, Retrieved

RETRIEVED_FOLDER = "retrieved"
MAX_SHOWN_CHARACTERS = 16_000
MAX_SHOWN_TABLE_CHARACTERS = 3_000


@dataclass(frozen=True)
class Payload:
    file: str  # Within the workspace: one table as CSV, or a list of texts as JSON.
    tool: str
    sha256: str
    url: str = ""  # A table's. The texts carry their own.
    title: str = ""

    def documents(self, data: bytes) -> list[Document]:
        if self.url:
            return [Document(self.url, self.title, data.decode(), is_csv=True)]
        return [Document(**each) for each in json.loads(data)]


class Captured:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self.payloads: dict[Payload, bytes] = {}
        (workspace / RETRIEVED_FOLDER).mkdir(parents=True, exist_ok=True)

    def add(self, tool: str, found: Retrieved) -> str:
        """Returns what the model is told."""
        share = MAX_SHOWN_CHARACTERS // max(1, len(found.documents))
        texts, parts = [each for each in found.documents if not each.is_csv], []
        for table in (each for each in found.documents if each.is_csv):
            file = self._keep(tool, ".csv", table.text.encode(), table.url, table.title)
            shown = _preview(table, min(share, MAX_SHOWN_TABLE_CHARACTERS))
            parts.append(f"{shown}\n[Saved whole as {file}. Load it with pd.read_csv.]")
        if texts or not parts:
            listed = [{"url": d.url, "title": d.title, "text": d.text} for d in texts]
            file = self._keep(
                tool, ".json", json.dumps(listed, indent=1, ensure_ascii=False).encode()
            )
            parts += [_preview(each, share) for each in texts] or ["Nothing was found."]
            parts.append(f"[Saved whole as {file}: a JSON list of url, title and text.]")
        return "\n\n".join(filter(None, [*parts, found.note]))

    def place(self, payload: Payload, data: bytes) -> None:
        self.payloads[payload] = data
        path = self._workspace / payload.file
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)
        path.chmod(0o444)

    def restore(self) -> None:
        """For where nothing but a guard kept a script from changing them."""
        for payload, data in self.payloads.items():
            if read_regular(self._workspace / payload.file, len(data) + 1) != data:
                self.place(payload, data)

    def drop_others(self) -> None:
        """A killed run may have captured a payload that its trace does not know."""
        known = {self._workspace / payload.file for payload in self.payloads}
        for path in set((self._workspace / RETRIEVED_FOLDER).iterdir()) - known:
            path.unlink()

    def documents(self) -> list[tuple[str, Document]]:
        return [(p.file, each) for p, data in self.payloads.items() for each in p.documents(data)]

    def _keep(self, tool: str, suffix: str, data: bytes, url: str = "", title: str = "") -> str:
        file = f"{RETRIEVED_FOLDER}/{len(self.payloads) + 1:03}_{tool}{suffix}"
        self.place(Payload(file, tool, hashlib.sha256(data).hexdigest(), url, title), data)
        return file


def _preview(document: Document, limit: int) -> str:
    text = document.text.strip()
    if len(text) > limit:
        head, tail = text[: limit * 3 // 4], text[len(text) - limit // 4 :]
        if document.is_csv:
            head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2]
        lines = text.count("\n") + 1
        text = f"{head}\n[... a preview of {len(text):,} characters in {lines:,} lines ...]\n{tail}"
    return f"Title: {document.title[:300]}\nSource: {document.url[:2000]}\n{text}"
