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


@dataclass(frozen=True)
class CapturedDocument:
    file: str  # Of the payload that it is in.
    document: Document


class Captured:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self.payloads: dict[Payload, bytes] = {}
        (workspace / RETRIEVED_FOLDER).mkdir(parents=True, exist_ok=True)

    def add(self, tool: str, found: Retrieved) -> str:
        """Returns what the model is told."""
        share = MAX_SHOWN_CHARACTERS // max(1, len(found.documents))
        tables = [each for each in found.documents if each.is_csv]
        texts = [each for each in found.documents if not each.is_csv]
        parts = [self._add_table(tool, table, share) for table in tables]
        if texts or not tables:
            parts += self._add_texts(tool, texts, share)
        if found.note:
            parts.append(found.note)
        return "\n\n".join(parts)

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

    def documents(self) -> list[CapturedDocument]:
        found = []
        for payload, data in self.payloads.items():
            found += [CapturedDocument(payload.file, each) for each in payload.documents(data)]
        return found

    def _add_table(self, tool: str, table: Document, share: int) -> str:
        file = self._keep(tool, ".csv", table.text.encode(), url=table.url, title=table.title)
        shown = _preview(table, min(share, MAX_SHOWN_TABLE_CHARACTERS))
        return f"{shown}\n[Saved whole as {file}. Load it with pd.read_csv.]"

    def _add_texts(self, tool: str, texts: list[Document], share: int) -> list[str]:
        listed = [{"url": each.url, "title": each.title, "text": each.text} for each in texts]
        file = self._keep(tool, ".json", json.dumps(listed, indent=1, ensure_ascii=False).encode())
        shown = [_preview(each, share) for each in texts] or ["Nothing was found."]
        return [*shown, f"[Saved whole as {file}: a JSON list of url, title and text.]"]

    def _keep(self, tool: str, suffix: str, data: bytes, url: str = "", title: str = "") -> str:
        file = f"{RETRIEVED_FOLDER}/{len(self.payloads) + 1:03}_{tool}{suffix}"
        checksum = hashlib.sha256(data).hexdigest()
        self.place(Payload(file=file, tool=tool, sha256=checksum, url=url, title=title), data)
        return file


def _preview(document: Document, limit: int) -> str:
    text = document.text.strip()
    if len(text) > limit:
        head = text[: limit * 3 // 4]
        tail = text[len(text) - limit // 4 :]
        if document.is_csv:  # Whole rows, unless the first is too long.
            head = head.rpartition("\n")[0] or head
            tail = tail.partition("\n")[2]
        lines = text.count("\n") + 1
        text = f"{head}\n[... a preview of {len(text):,} characters in {lines:,} lines ...]\n{tail}"
    return f"Title: {document.title[:300]}\nSource: {document.url[:2000]}\n{text}"
