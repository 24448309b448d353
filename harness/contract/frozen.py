"""`@frozen` is `@dataclass(frozen=True)`, at a small part of the cost to import.

`dataclass` compiles six methods for each class, which for the worker's fifty classes was a third
of its time to start. Here it compiles none, and all classes share their methods.
"""

import functools
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` works one out, slowly.
    dataclass(cls, init=False, repr=False, eq=False)
    for name, method in _SHARED_METHODS.items():
        setattr(cls, name, method)
    return cls


def _initialize(self: Any, /, *positional: object, **given: object) -> None:
    cls: Any = type(self)
    declared, by_position = _fields_of(cls)
    kind = cls.__name__
    if len(positional) > len(by_position):
        raise TypeError(f"{kind} takes {len(by_position)} positional arguments at most")
    for name, value in zip(by_position, positional, strict=False):
        if name in given:
            raise TypeError(f"{kind} got {name!r} twice")
        given[name] = value
    members = self.__dict__
    for each in declared:
        if each.name in given:
            members[each.name] = given.pop(each.name)
        elif each.default is not MISSING:
            members[each.name] = each.default
        elif each.default_factory is not MISSING:
            members[each.name] = each.default_factory()
        else:
            raise TypeError(f"{kind} lacks {each.name!r}")
    if given:
        raise TypeError(f"{kind} has no field {min(given)!r}")


@functools.cache
def _fields_of(cls: Any) -> tuple[tuple[Field[Any], ...], list[str]]:
    """All of them, and the names of those that may be given by position."""
    declared = fields(cls)
    return declared, [each.name for each in declared if not each.kw_only]


def _refuse(self: Any, name: str, value: object) -> None:
    raise FrozenInstanceError(f"cannot assign to field {name!r}")


def _values(self: Any) -> tuple[object, ...]:
    return tuple(getattr(self, each.name) for each in fields(self) if each.compare)


def _equals(self: Any, other: Any) -> bool:
    return type(self) is type(other) and _values(self) == _values(other)


def _hash(self: Any) -> int:
    return hash(_values(self))


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__name__}({', '.join(shown)})"


_SHARED_METHODS = {
    "__init__": _initialize,
    "__setattr__": _refuse,
    "__eq__": _equals,
    "__hash__": _hash,
    "__repr__": _repr,
}
