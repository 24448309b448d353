"""Dataclasses as JSON, for what must outlive a process."""

import dataclasses
import json
import os
import types
import typing
from typing import Any


def to_json(value: object) -> bytes:
    def plain(each: object) -> object:
        return os.fspath(each) if isinstance(each, os.PathLike) else vars(each)

    return json.dumps(value, default=plain).encode()


def revive(value: Any, kind: Any) -> Any:
    """Rebuilds dataclasses, enums and tuples from their JSON."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if value is None or kind in (str, int, float, bool, dict):
        return value
    if origin in (types.UnionType, typing.Union):
        return revive(value, arguments[0])
    if origin is tuple:
        kinds = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(revive(item, each) for item, each in zip(value, kinds, strict=True))
    if dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        members = {name: revive(value[name], hints[name]) for name in hints if name in value}
        return typing.cast(Any, kind)(**members)
    return value if origin else kind(value)
