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
# Of a task with trials, predictions or sealed data, so that an older worker refuses it.
EXPERIMENT_VERSION = 2
MAX_NESTING = 64

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_TOKEN = _STRING + r'|[\[\]{},\n]|[^\s\[\]{},:"]+'
_STRING_OR_BRACKET = _STRING + r"|[\[\]{}]"
_SYNTAX_HINT = "correct the JSON: double quotes, no comments, no comma after the last item"


class JsonDocument:
    """A parsed JSON file, which can say on what line each of its values stands."""

    def __init__(self, path: str, text: str, data: Any) -> None:
        self.path = path
        self.data = data
        self.text = text

    def line_of(self, *pointer: str | int) -> int:
        """The line of a value or, if it is absent, of the nearest value that would hold it."""
        while pointer and pointer not in self._lines:
            pointer = pointer[:-1]
        return self._lines.get(pointer, 1)

    @functools.cached_property
    def _lines(self) -> dict[Pointer, int]:
        lines: dict[Pointer, int] = {}
        pointer: list[str | int] = []  # The keys and indexes that lead to the current token.
        line = 1
        expects_key = False
        for match in re.finditer(_TOKEN, self.text):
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
                if token == "[":
                    pointer.append(0)
                elif token == "{":
                    pointer.append("")  # Until its first key is read.
        return lines


def parse_json(text: str) -> Any:
    """Strict JSON: no repeated key, no NaN, no runaway nesting. Raises `ValueError`."""
    _check_nesting(text)

    def unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members:
                position = _position_of(json.dumps(key), text, skip=1)
                message = f'the key "{shorten(key)}" appears twice'
                raise json.JSONDecodeError(message, text, position)
            members[key] = value
        return members

    def finite_number(token: str) -> float:
        number = float(token)
        if not math.isfinite(number):
            message = f"{shorten(token)} is not a finite number"
            raise json.JSONDecodeError(message, text, _position_of(token, text))
        return number

    def finite_integer(token: str) -> int:
        finite_number(token)
        return int(token)

    return json.loads(
        text,
        object_pairs_hook=unique_members,
        parse_float=finite_number,
        parse_constant=finite_number,
        parse_int=finite_integer,
    )


def parse_document(
    text: str,
    path: str,
    schema: str,
    findings: Findings,
    tidy: Callable[[dict[str, Any]], None] | None = None,
) -> JsonDocument | None:
    """The document, even if it is off its schema; None if it is no object that we can read."""
    try:
        data = parse_json(text)
    except json.JSONDecodeError as error:
        message = f"broken JSON: {error.msg} (column {error.colno})"
        findings.error("broken-json", path, error.lineno, message, _SYNTAX_HINT)
        return None
    document = JsonDocument(path, text, data)
    if isinstance(data, dict):
        version = data.get("schema_version")
        newest = EXPERIMENT_VERSION if schema == "task" else SCHEMA_VERSION
        if isinstance(version, int) and version > newest:
            message = f"schema_version {version} is newer than this harness reads"
            line = document.line_of("schema_version")
            findings.error("newer-version", path, line, message, "upgrade the harness")
            return None
        if tidy:
            tidy(data)
    for fault in find_faults(data, load_schema(schema)):
        is_checksum = fault.pointer[-1:] == ("sha256",)
        code = "bad-checksum" if is_checksum else "schema"
        findings.error(code, path, document.line_of(*fault.pointer), fault.message, fault.hint)
    if not isinstance(data, dict):
        return None
    return document


def dump_json(data: object) -> bytes:
    text = json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace") + b"\n"


def _position_of(token: str, text: str, skip: int = 0) -> int:
    """Where a token starts, passing over its first `skip` occurrences. 0 if it is not found."""
    starts = [match.start() for match in re.finditer(_TOKEN, text) if match[0] == token]
    if skip < len(starts):
        return starts[skip]
    return 0


def _check_nesting(text: str) -> None:
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return
    depth = 0
    for match in re.finditer(_STRING_OR_BRACKET, text):
        token = match[0]
        if token in ("[", "{"):
            depth += 1
            if depth > MAX_NESTING:
                raise json.JSONDecodeError(f"nested over {MAX_NESTING} deep", text, match.start())
        elif token in ("]", "}"):
            depth -= 1
