"""Versioned JSON files: read with line numbers, checked against a schema, written one way."""

import functools
import json
import math
import re
from collections.abc import Callable
from typing import Any

from harness.contract.problems import Findings, shorten
from harness.contract.schema import Pointer, find_faults, load_schema

SCHEMA_VERSION = 1
MAX_NESTING = 64

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_TOKEN = re.compile(_STRING + r'|[\[\]{},\n]|[^\s\[\]{},:"]+')
_STRING_OR_BRACKET = re.compile(_STRING + r"|[\[\]{}]")
_SYNTAX_HINT = "correct the JSON: double quotes, no comments, no comma after the last item"


class Document:
    def __init__(self, path: str, text: str, data: Any) -> None:
        self.path, self.data = path, data
        self._text = text

    def line_of(self, *pointer: str | int) -> int:
        while pointer and pointer not in self._lines:
            pointer = pointer[:-1]
        return self._lines.get(pointer, 1)

    @functools.cached_property
    def _lines(self) -> dict[Pointer, int]:
        lines: dict[Pointer, int] = {}
        pointer: list[str | int] = []
        line, expects_key = 1, False
        for match in _TOKEN.finditer(self._text):
            token = match[0]
            if token == "\n":
                line += 1
            elif token in ("]", "}"):
                pointer.pop()
                expects_key = False
            elif token == ",":
                if isinstance(pointer[-1], int):
                    pointer[-1] += 1
                else:
                    expects_key = True
            else:
                if expects_key:
                    pointer[-1] = json.loads(token)
                lines.setdefault(tuple(pointer), line)
                expects_key = token == "{"
                if token in ("[", "{"):
                    pointer.append(0 if token == "[" else "")
        return lines


def parse_json(text: str) -> Any:
    """Strict JSON: no repeated key, no NaN, no runaway nesting. Raises `ValueError`."""
    _check_nesting(text)

    def fail(message: str, token: str, occurrence: int = 0) -> json.JSONDecodeError:
        starts = [match.start() for match in _TOKEN.finditer(text) if match[0] == token]
        return json.JSONDecodeError(message, text, (starts[occurrence:] or [0])[0])

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members:
                raise fail(f'the key "{shorten(key)}" appears twice', json.dumps(key), 1)
            members[key] = value
        return members

    def finite(token: str) -> float:
        if not math.isfinite(number := float(token)):
            raise fail(f"{shorten(token)} is not a finite number", token)
        return number

    def whole(token: str) -> int:
        finite(token)
        return int(token)

    return json.loads(
        text, object_pairs_hook=unique, parse_float=finite, parse_constant=finite, parse_int=whole
    )


def parse_document(
    text: str,
    path: str,
    schema: str,
    findings: Findings,
    tidy: Callable[[dict[str, Any]], None] | None = None,
) -> Document | None:
    """The document, even if it is off its schema; None if it is no object that we can read."""
    try:
        data = parse_json(text)
    except json.JSONDecodeError as error:
        message = f"broken JSON: {error.msg} (column {error.colno})"
        findings.error("broken-json", path, error.lineno, message, _SYNTAX_HINT)
        return None
    document = Document(path, text, data)
    if isinstance(data, dict):
        version = data.get("schema_version")
        if isinstance(version, int) and version > SCHEMA_VERSION:
            message = f"schema_version {version} is newer than this harness reads"
            line = document.line_of("schema_version")
            findings.error("newer-version", path, line, message, "upgrade the harness")
            return None
        if tidy:
            tidy(data)
    for fault in find_faults(data, load_schema(schema)):
        code = "bad-checksum" if fault.pointer[-1:] == ("sha256",) else "schema"
        findings.error(code, path, document.line_of(*fault.pointer), fault.message, fault.hint)
    return document if isinstance(data, dict) else None


def dump_json(data: object) -> bytes:
    text = json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace") + b"\n"


def _check_nesting(text: str) -> None:
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(text):
        depth += (match[0] in ("[", "{")) - (match[0] in ("]", "}"))
        if depth > MAX_NESTING:
            raise json.JSONDecodeError(f"nested over {MAX_NESTING} deep", text, match.start())
