"""A file or folder of documents, read as passages."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from harness.contract.problems import HarnessError, shorten
from harness.toolkits.local.tables import read_table
from harness.toolkits.local.text import read_any_text, require_size

SCHEME = "local:"
TABLE_SUFFIXES = (".csv", ".tsv")
RECORD_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst", ".pdf", *TABLE_SUFFIXES, *RECORD_SUFFIXES)
MAX_FILES = 100_000
MAX_PASSAGE_CHARACTERS = 4_000

_ID_KEYS = ("id", "_id", "doc_id", "docid", "document_id")
_BODY_KEYS = ("text", "abstract", "content", "contents", "body", "summary")
# A virtual environment, and an analyst's earlier run, which must not become its own evidence.
_FOREIGN_FOLDER_SIGNS = {"pyvenv.cfg", "trace.json"}


class Passage(NamedTuple):
    id: str  # What a result is called. The passages of one record or file share it.
    place: str  # Within its file.
    title: str
    text: str


class Corpus:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        if not self.path.exists():
            raise HarnessError("no-corpus", f"there is nothing at {path}", "check the path")
        self.files: dict[str, Path] = {}
        for file in self._walk() if self.path.is_dir() else [self.path]:
            if file.suffix.lower() in SUFFIXES and file.is_file():
                name = file.name if file == self.path else file.relative_to(self.path).as_posix()
                self.files[name.encode(errors="backslashreplace").decode()] = file
            if len(self.files) > MAX_FILES:
                message = f"{path} holds over {MAX_FILES:,} documents"
                raise HarnessError(
                    "too-large", message, "search a part of it, or join them as JSONL"
                )
        if not self.files:
            hint = f"it reads {', '.join(SUFFIXES)}; save a spreadsheet as CSV"
            raise HarnessError("no-corpus", f"{path} has no file that can be searched", hint)

    def _walk(self) -> Iterator[Path]:
        for folder, folders, names in os.walk(self.path):
            folders[:] = sorted(f for f in folders if not f.startswith(".") and f != "node_modules")
            if _FOREIGN_FOLDER_SIGNS.intersection(names) and Path(folder) != self.path:
                folders.clear()
            else:
                yield from (Path(folder, n) for n in sorted(names) if not n.startswith((".", "~$")))


def read_passages(path: Path, name: str, warn: Callable[[str], None]) -> Iterator[Passage]:
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        table = read_table(path, name)
        for number, row in enumerate(table.rows, 1):
            record = dict(zip(table.header, row, strict=True))
            yield from _record_passages(record, name, f"row={number}", table.title or name)
    elif suffix in RECORD_SUFFIXES:
        for number, record in _records(read_any_text(path, name), name, warn):
            yield from _record_passages(record, name, f"line={number}", name)
    elif suffix == ".pdf":
        for number, page in enumerate(_pages(path, name), 1):
            yield from (Passage(name, f"page={number}", name, part) for _, part in _split(page))
    else:
        text = read_any_text(path, name)
        heading = re.search(r"(?m)^#{1,2} +(\S.*)", text[:1000])
        title = heading[1].strip() if heading else name
        yield from (Passage(name, f"line={line}", title, part) for line, part in _split(text))


def read_whole(path: Path, name: str) -> str:
    is_pdf = path.suffix.lower() == ".pdf"
    return "\n\n".join(_pages(path, name)) if is_pdf else read_any_text(path, name)


def _records(
    text: str, name: str, warn: Callable[[str], None]
) -> Iterator[tuple[int, dict[str, str]]]:
    broken = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield number, {key: _flat(value) for key, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            broken.append(number)
    if broken:
        more = f", nor are {len(broken) - 1:,} more" if broken[1:] else ""
        warn(f"{name}:{broken[0]}: this line is not one JSON object{more}; mend it to search it")


def _flat(value: object) -> str:
    if isinstance(value, dict | list):
        return " ".join(map(_flat, value.values() if isinstance(value, dict) else value))
    return "" if value is None else str(value).strip()


def _record_passages(
    record: Mapping[str, str], name: str, place: str, title: str
) -> Iterator[Passage]:
    keys = {key.strip().lower(): key for key in record}
    id_key = next((keys[key] for key in _ID_KEYS if key in keys), None)
    title_key = keys.get("title")
    bodies = [keys[key] for key in _BODY_KEYS if key in keys]
    others = (key for key in record if key not in (id_key, title_key, *bodies) and record[key])
    lines = [*(record[key] for key in bodies), "; ".join(f"{k}: {record[k]}" for k in others)]
    own_id = record[id_key] if id_key else ""
    title = shorten((record[title_key] if title_key else "") or title, 500)
    for _, part in _split("\n".join(lines).strip() or title):
        yield Passage(own_id or f"{name}#{place}", own_id or place, title, part)


def _pages(path: Path, name: str) -> list[str]:
    import pypdf

    require_size(path, name)
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pages = [page.extract_text() for page in pypdf.PdfReader(path).pages]
    except Exception as error:  # A damaged PDF can fail anywhere in the reader.
        message = f"{name} cannot be read as a PDF: {shorten(str(error))}"
        raise HarnessError("bad-file", message, "save it again, with no password") from None
    if not any(map(str.strip, pages)):
        raise HarnessError("bad-file", f"{name} has no text", "if it is a scan, run OCR on it")
    return pages


def _split(text: str) -> Iterator[tuple[int, str]]:
    """Each part with its first line, cut at the last paragraph, sentence or word that fits."""
    start, line = 0, 1
    while start < len(text):
        end = start + MAX_PASSAGE_CHARACTERS
        if end < len(text):
            middle = start + MAX_PASSAGE_CHARACTERS // 2
            cuts = ((text.rfind(mark, middle, end), mark) for mark in ("\n\n", ". ", "\n", " "))
            end = next((at + len(mark) for at, mark in cuts if at >= 0), end)
        if part := text[start:end].strip():
            yield line, part
        start, line = end, line + text.count("\n", start, end)
