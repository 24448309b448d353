"""A file without what changes each time that it is written: timestamps, and random IDs.

The result is only for comparing. What is not understood stays in it, so it counts as a difference.
"""

import base64
import bz2
import gzip
import hashlib
import io
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

MAX_BYTES = 200_000_000  # Of a file, and of all that is unpacked from it.

_MAX_DEPTH = 4  # Of archives within archives.
_DAMAGE = (
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    EOFError,
    OSError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_PNG = b"\x89PNG\r\n\x1a\n"
_PNG_DATE = re.compile(rb"tIME|(tEXt|iTXt|zTXt)(date:\w+|Creation Time)\0")
_MAT_DATE = re.compile(rb"\A(MATLAB 5\.0 MAT-file.{0,60}Created on: )[\w :]{24}")
_POSTSCRIPT_DATE = re.compile(rb"(?m)^%%CreationDate:.*")
_XML_DATE = re.compile(
    rb"<(dc:date|dcterms:(?:created|modified)|xmp:(?:Create|Modify|Metadata)Date"
    rb"|xmpMM:(?:Document|Instance)ID)(?: [^<>]*)?>[^<]*</\1>"
)
_MATPLOTLIB_ID = re.compile(rb'(id="|href="#|url\(#)((?:[hmp]|image|C\w+_)[0-9a-f]{10})\b')
_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-fA-F]{6,16}(?=>)")
_PAPERMILL_TIMES = ("start_time", "end_time", "duration")

_PDF_STREAM = re.compile(rb">>\s*stream\r?\n")
_PDF_DATE = re.compile(
    rb"/(?:CreationDate|ModDate|LastModified)\s*\([^()]{0,80}\)|/M\s*\(D:[^()]{0,80}\)"
    rb"|/ID\s*\[\s*(?:(?:<[0-9A-Fa-f]*>|\((?:\\.|[^\\)]){0,80}\))\s*){2}\]",
    re.DOTALL,
)
# A date of another length moves all that follows it.
_PDF_OFFSETS = re.compile(rb"\b\d{10} \d{5} n|startxref\s+\d+|/(?:Prev|XRefStm) \d+\b(?! \d+ R)")
_PDF_LENGTHS = re.compile(rb"/(?:Length|First) \d+\s*")


def without_timestamps(name: str, data: bytes) -> bytes:
    """The file as it is, if it is of no known kind, damaged, or too large once unpacked."""
    try:
        return _Reader().read(name, data, depth=0)
    except _DAMAGE:
        return data


class _Reader:
    def __init__(self) -> None:
        self._room = MAX_BYTES

    def read(self, name: str, data: bytes, depth: int) -> bytes:
        if depth > _MAX_DEPTH:
            return data
        for magic, open_compressed in _COMPRESSIONS.items():
            if data.startswith(magic):
                content = self._unpack(open_compressed(io.BytesIO(data)))
                return magic + self.read(_uncompressed_name(name), content, depth + 1)
        if data.startswith(b"PK\x03\x04"):
            return self._zip(data, depth + 1)
        if data[257:262] == b"ustar":
            return self._tar(data, depth + 1)
        if data.startswith(b"%PDF-"):
            return self._pdf(data)
        return _plain_file(name, data)

    def _unpack(self, file: IO[bytes]) -> bytes:
        with file:
            return self._counted(file.read(self._room + 1))

    def _counted(self, content: bytes) -> bytes:
        self._room -= len(content)
        if self._room < 0:
            raise ValueError("too large")
        return content

    def _zip(self, data: bytes, depth: int) -> bytes:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            lines = [repr(archive.comment)]
            for member in archive.infolist():
                content = self.read(member.filename, self._unpack(archive.open(member)), depth)
                lines.append(f"{member.filename!r} {member.external_attr:o} {_digest(content)}")
        return _as_listing(lines)

    def _tar(self, data: bytes, depth: int) -> bytes:
        lines = []
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", ignore_zeros=True) as archive:
            for member in archive:
                file = archive.extractfile(member) if member.isfile() else None
                content = self.read(member.name, self._unpack(file), depth) if file else b""
                kind = f"{member.type!r} {member.mode:o} {member.linkname!r}"
                lines.append(f"{member.name!r} {kind} {_digest(content)}")
        return _as_listing(lines)

    def _pdf(self, data: bytes) -> bytes:
        """What a page shows is in streams, and those are kept to the byte."""
        parts = []
        position = 0
        while begun := _PDF_STREAM.search(data, position):
            end = data.index(b"endstream", begun.end())
            before, keyword, header = data[position : begun.end()].rpartition(b" obj")
            parts.append(_pdf_objects(before + keyword))
            parts.append(self._pdf_stream(_pdf_objects(header), data[begun.end() : end]))
            position = end
        parts.append(_pdf_objects(data[position:]))
        return b"".join(parts)

    def _pdf_stream(self, header: bytes, content: bytes) -> bytes:
        kind = re.search(rb"/Type\s*/(XRef|ObjStm|Metadata)\b", header)
        if kind is None:
            return header + content
        if kind[1] == b"XRef":
            return _PDF_LENGTHS.sub(b"", header)  # It holds offsets alone.
        if b"/FlateDecode" in header:
            content = self._counted(zlib.decompressobj().decompress(content, self._room + 1))
        if kind[1] == b"Metadata":
            return _PDF_LENGTHS.sub(b"", header) + _XML_DATE.sub(b"", content)
        first = re.search(rb"/First (\d+)", header)
        start = int(first[1]) if first else 0
        numbers = content[:start].split()[::2]  # Each object's number is followed by its offset.
        objects = _PDF_DATE.sub(b"", content[start:])
        return b" ".join([_PDF_LENGTHS.sub(b"", header), *numbers, objects])


def _pdf_objects(text: bytes) -> bytes:
    return _PDF_OFFSETS.sub(b"", _PDF_DATE.sub(b"", text))


def _uncompressed_name(name: str) -> str:
    path = PurePosixPath(name)
    return f"{path.stem}.svg" if path.suffix.lower() == ".svgz" else path.stem


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _as_listing(lines: list[str]) -> bytes:
    return "\0".join(["", *lines]).encode()


def _plain_file(name: str, data: bytes) -> bytes:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix == ".ipynb":
        return _notebook(data)
    if suffix == ".svg":
        return _svg(data)
    if name == "docProps/core.xml":  # In a Word, Excel or PowerPoint file.
        return _XML_DATE.sub(b"", data)
    if data.startswith(_PNG):
        return _png(data)
    if data.startswith(b"%!PS"):
        return _POSTSCRIPT_DATE.sub(b"", data)
    return _MAT_DATE.sub(rb"\1", data) if suffix == ".mat" else data


def _png(data: bytes) -> bytes:
    kept = [_PNG]
    start = len(_PNG)
    while start < len(data):
        end = start + int.from_bytes(data[start : start + 4]) + 12  # Length, type and checksum.
        if not _PNG_DATE.match(data, start + 4):
            kept.append(data[start:end])
        start = end
    return b"".join(kept)


def _svg(data: bytes) -> bytes:
    """Random IDs are numbered in order, so what refers to what still counts."""
    numbers: dict[bytes, int] = {}

    def renumber(found: re.Match[bytes]) -> bytes:
        return b"%s%d" % (found[1], numbers.setdefault(found[2], len(numbers)))

    return _MATPLOTLIB_ID.sub(renumber, _XML_DATE.sub(b"", data))


def _notebook(data: bytes) -> bytes:
    notebook = json.loads(data)
    _drop_times(notebook.get("metadata", {}))
    for cell in notebook["cells"]:
        cell.pop("id", None)
        _drop_times(cell.get("metadata", {}))
        if "outputs" in cell:
            cell["outputs"] = _outputs(cell["outputs"])
    return json.dumps(notebook, indent=0, sort_keys=True).encode()


def _drop_times(metadata: dict[str, Any]) -> None:
    metadata.pop("execution", None)
    metadata.pop("ExecuteTime", None)
    for key in _PAPERMILL_TIMES:
        metadata.get("papermill", {}).pop(key, None)


def _outputs(outputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Timing alone decides how printed text is divided among outputs."""
    kept = []
    printed: dict[str, list[str]] = {}
    for output in outputs:
        if output["output_type"] == "stream":
            printed.setdefault(output["name"], []).extend(_as_lines(output["text"]))
            continue
        for kind, shown in output.get("data", {}).items():
            output["data"][kind] = _shown(kind, shown)
        kept.append(output)
    return [*kept, {name: "".join(lines).split("\n") for name, lines in printed.items()}]


def _shown(kind: str, shown: Any) -> Any:
    if kind == "text/plain":
        return _ADDRESS.sub("", "".join(shown)).split("\n")
    if kind == "image/svg+xml":
        return _svg("".join(shown).encode()).decode().split("\n")
    if kind == "image/png":
        return (
            f"an image with checksum {_digest(_plain_file('', base64.b64decode(''.join(shown))))}"
        )
    return shown


def _as_lines(text: str | list[str]) -> list[str]:
    return [text] if isinstance(text, str) else text
