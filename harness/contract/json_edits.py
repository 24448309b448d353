"""Changes values in a JSON object's file. Every other byte stays as it was saved."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness.contract.text import encoding_of

_KEY = re.compile(r'\s*,?(\s*)("(?:[^"\\]|\\.)*+")\s*:\s*')
_SPACE = " \t\r\n"


class _KeyValue(NamedTuple):
    margin: str  # The line break and the indent before its key.
    start: int  # Of its value.
    end: int
    value: object


def with_members(saved: bytes, values: Mapping[str, object]) -> bytes:
    """Sets these keys of a valid object that has at least one. A new key goes last."""
    encoding = encoding_of(saved)
    text = saved.decode(encoding)
    for key, value in values.items():
        members = _members(text)
        member = members.get(key)
        if member is None:
            last = list(members.values())[-1]
            added = f",{last.margin or ' '}{_as_json(key)}: {_as_json(value)}"
            text = text[: last.end] + added + text[last.end :]
        elif _as_json(member.value) != _as_json(value):
            text = text[: member.start] + _as_json(value) + text[member.end :]
    return text.encode(encoding, errors="backslashreplace")


def with_items(saved: bytes, key: str, items: Sequence[object]) -> bytes:
    """Adds to the list under this key, laid out like the list's first."""
    if not items:
        return saved
    encoding = encoding_of(saved)
    text = saved.decode(encoding)
    member = _members(text)[key]
    inside = text[member.start + 1 : member.end - 1]
    indent = member.margin.rpartition("\n")[2].lstrip("\r")
    if member.value:
        margin = inside[: len(inside) - len(inside.lstrip(_SPACE))]
        position = member.start + 1 + len(inside.rstrip(_SPACE))
        added = "".join(f",{margin or ' '}{_laid_out(item, margin, indent)}" for item in items)
    else:
        margin = member.margin + indent
        position = member.start + 1
        added = ",".join(margin + _laid_out(item, margin, indent) for item in items)
        if not inside:
            added += member.margin
    return (text[:position] + added + text[position:]).encode(encoding, errors="backslashreplace")


def _laid_out(item: object, margin: str, indent: str) -> str:
    """On lines of its own, unless the list is on one line."""
    if "\n" not in margin:
        return _as_json(item)
    return json.dumps(item, indent=indent, ensure_ascii=False, allow_nan=False).replace(
        "\n", margin
    )


def _members(text: str) -> dict[str, _KeyValue]:
    members = {}
    decoder = json.JSONDecoder()
    match = _KEY.match(text, text.index("{") + 1)
    while match:
        value, end = decoder.raw_decode(text, match.end())
        members[json.loads(match[2])] = _KeyValue(match[1], match.end(), end, value)
        match = _KEY.match(text, end)
    return members


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
