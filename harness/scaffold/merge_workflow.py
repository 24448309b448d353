"""Merges a workflow by its keys, for when edits on neighbouring lines defeat git."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

_ABSENT = object()


def merge_workflow(old: str, theirs: str, new: str) -> tuple[str | None, list[str]]:
    """The user's file with our changes, or else the keys that both sides changed."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    conflicts: list[str] = []
    try:
        merged = _merge(yaml.load(old), yaml.load(theirs), yaml.load(new), "", conflicts)
    except (YAMLError, RecursionError):
        return None, ["its YAML, which cannot be read"]
    yaml.dump(merged, text := io.StringIO())
    return None if conflicts else text.getvalue(), conflicts


def _merge(old: Any, theirs: Any, new: Any, place: str, conflicts: list[str]) -> Any:
    if new in (old, theirs):
        return theirs
    if all(isinstance(each, dict) for each in (old, theirs, new)):
        _merge_keys(old, theirs, new, place, conflicts)
        return theirs
    if all(isinstance(each, list) for each in (old, theirs, new)) and _merge_steps(
        old, theirs, new, place, conflicts
    ):
        return theirs
    if theirs != old:
        conflicts.append(place.lstrip(".") or "the whole file")
    return new


def _merge_keys(old: Any, theirs: Any, new: Any, place: str, conflicts: list[str]) -> None:
    position = 0
    for key in [*new, *(each for each in old if each not in new)]:
        before, own, after = (side.get(key, _ABSENT) for side in (old, theirs, new))
        value = _merge(before, own, after, f"{place}.{key}", conflicts)
        if value is _ABSENT:
            theirs.pop(key, None)
            continue
        if key not in theirs:
            theirs.insert(position, key, value)
            if key in new.ca.items:
                theirs.ca.items[key] = new.ca.items[key]
        elif value is not theirs[key]:
            theirs[key] = value
        position = list(theirs).index(key) + 1


def _merge_steps(old: Any, theirs: Any, new: Any, place: str, conflicts: list[str]) -> bool:
    """Steps are matched by name. False unless we kept ours in order, and they kept all of them."""
    before, own, after = ([_name(step) for step in side] for side in (old, theirs, new))
    if None in before or before != after or any(own.count(name) != 1 for name in before):
        return False
    for index, name in enumerate(before):
        at = own.index(name)
        theirs[at] = _merge(old[index], theirs[at], new[index], f"{place}[{name}]", conflicts)
    return True


def _name(step: object) -> str | None:
    if not isinstance(step, dict):
        return None
    return str(step.get("name") or step.get("uses", "")).partition("@")[0] or None
