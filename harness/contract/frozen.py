"""`@frozen` is `@dataclass(frozen=True)`, at a quarter of the cost to import.

`dataclass` compiles six methods for each class, which for the worker's fifty classes was a third
of its time to start. Here it compiles only `__init__`, and all classes share the other methods.
"""

from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` works one out, slowly.
    dataclass(cls, repr=False, eq=False)
    for name, method in _SHARED_METHODS.items():
        setattr(cls, name, method)
    return cls


def _set_once(self: Any, name: str, value: object) -> None:
    members = self.__dict__
    if name in members or name not in self.__dataclass_fields__:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    members[name] = value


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
    "__setattr__": _set_once,
    "__eq__": _equals,
    "__hash__": _hash,
    "__repr__": _repr,
}
