"""Checks a value against the published JSON Schemas, which are the formats' one definition.

Only the keywords that those schemas use are read. A test holds this to `jsonschema`.
"""

import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harness.contract.problems import choice_hint, shorten

Pointer = tuple[str | int, ...]
Schema = dict[str, Any]

SCHEMA_FOLDER = Path(__file__).with_name("schemas")

_KINDS: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}
_KIND_NAMES = {
    "object": "an object",
    "array": "a list",
    "string": "text in quotes",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
}


class Fault(NamedTuple):
    pointer: Pointer
    message: str
    hint: str


@functools.cache
def load_schema(name: str) -> Schema:
    schema: Schema = json.loads((SCHEMA_FOLDER / f"{name}.schema.json").read_bytes())
    return schema


def find_faults(value: object, schema: Schema, pointer: Pointer = ()) -> Iterator[Fault]:
    requirement = _unmet_requirement(value, schema)
    if requirement:
        shown = shorten(json.dumps(value, ensure_ascii=False, default=str))
        hint = schema.get("description", "correct the value")
        if "enum" in schema:
            hint = choice_hint(str(value), schema["enum"])
        yield Fault(pointer, f"{_name(pointer)} is {shown}, but must be {requirement}", hint)
    elif isinstance(value, dict):
        yield from _member_faults(value, schema, pointer)
    elif isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from find_faults(item, schema["items"], (*pointer, index))


def _unmet_requirement(value: Any, schema: Schema) -> str | None:
    """What the value itself must be and is not, in words. Its members are not looked at."""
    kinds = schema.get("type", ())
    if isinstance(kinds, str):
        kinds = (kinds,)
    kind = _kind_of(value)
    if kinds and kind not in kinds:
        counts_as_number = kind == "integer" and "number" in kinds
        if not counts_as_number:
            return " or ".join(_KIND_NAMES[each] for each in kinds)
    if "enum" in schema and value not in schema["enum"]:
        return "one of " + ", ".join(schema["enum"])
    if isinstance(value, str) and "pattern" in schema:
        # Python's "$" also matches before a final newline; JSON Schema's does not.
        pattern = schema["pattern"].replace("$", r"\Z")
        if not re.search(pattern, value):
            return str(schema["title"])
    if kind in ("integer", "number"):
        # Written so that NaN fails.
        if "minimum" in schema and not value >= schema["minimum"]:
            return f"at least {schema['minimum']:,}"
        if "maximum" in schema and not value <= schema["maximum"]:
            return f"at most {schema['maximum']:,}"
    return None


def _member_faults(value: dict[str, Any], schema: Schema, pointer: Pointer) -> Iterator[Fault]:
    known = schema.get("properties", {})
    others = schema.get("additionalProperties", True)
    for key in schema.get("required", ()):
        if key not in value:
            hint = known[key].get("description", f"add {key}")
            yield Fault(pointer, f"{_name((*pointer, key))} is missing", hint)
    for key, member in value.items():
        rule = known.get(key, others)  # A schema; or True for anything, and False for nothing.
        if rule is False:
            message = f"{_name((*pointer, key))} is not a known key"
            yield Fault((*pointer, key), message, choice_hint(key, list(known)))
        elif rule is not True:
            yield from find_faults(member, rule, (*pointer, key))


def _kind_of(value: object) -> str | None:
    if type(value) is float and value.is_integer():
        return "integer"
    return _KINDS.get(type(value))


def _name(pointer: Pointer) -> str:
    """As in `sources[2].uri`."""
    name = ""
    for step in pointer:
        if isinstance(step, int):
            name += f"[{step}]"
        else:
            name += f".{step}"
    return shorten(name.removeprefix(".")) or "the file's content"
