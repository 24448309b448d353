"""What a field of `TaskRequest` declares: how it is parsed, and how each interface spells it."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from harness.contract.values import T, ValueKind


class InboxLabel(NamedTuple):
    """A line such as `**Frozen:** eval/`."""

    name: str
    aliases: tuple[str, ...] = ()
    # It may be repeated or left as a placeholder, and a word that looks like it is no typo.
    descriptive: bool = False


class InboxSection(NamedTuple):
    """What stands under a heading: the code blocks in `languages`, or else the prose."""

    heading: str
    languages: tuple[str, ...] = ()


class Flag(NamedTuple):
    """An option of `harness publish`. In its help, `{engines}` stands for the engines' names."""

    name: str
    help: str
    metavar: str | None = None


class McpParameter(NamedTuple):
    """A parameter of the MCP tool `publish`. A model can set only an option that has one."""

    type: Any
    description: str | None = None
    default: Any = None
    required: bool = False
    minimum: int | None = None
    maximum: int | None = None


class Option(NamedTuple):
    name: str  # The field's.
    kind: ValueKind[Any]
    label: InboxLabel | None
    section: InboxSection | None
    flag: Flag | None
    mcp: McpParameter | None
    key: str  # In a spec and over MCP.
    key_aliases: tuple[str, ...]
    in_spec: bool
    version: int  # Under a trigger with an older `schema_version`, its label or section is prose.

    @property
    def inbox_name(self) -> str:
        """Its label, or its section's heading."""
        if self.section:
            return self.section.heading
        return self.label.name if self.label else ""


def option(
    kind: ValueKind[T],
    *,
    label: InboxLabel | None = None,
    section: InboxSection | None = None,
    flag: Flag | None = None,
    mcp: McpParameter | None = None,
    key: str = "",
    key_aliases: tuple[str, ...] = (),
    in_spec: bool = True,
    version: int = 1,
) -> T:
    """A dataclass field that is an option. Unless `key` is given, its key is the field's name."""
    declared = Option(
        name="",  # A field learns its name only when its class is complete.
        kind=kind,
        label=label,
        section=section,
        flag=flag,
        mcp=mcp,
        key=key,
        key_aliases=key_aliases,
        in_spec=in_spec,
        version=version,
    )
    return dataclasses.field(default=kind.empty, metadata={"option": declared})


def options_of(declaring: Any) -> dict[str, Option]:
    """The options of a dataclass, by their fields' names and in their order."""
    options = {}
    for field in dataclasses.fields(declaring):
        declared = field.metadata.get("option")
        if declared:
            options[field.name] = declared._replace(name=field.name, key=declared.key or field.name)
    return options


def reordered(options: Iterable[Option], after: Mapping[str, str]) -> list[Option]:
    """The same options, with each one that `after` names moved behind the one named with it."""
    by_name = {each.name: each for each in options}
    names = list(by_name)
    for name, predecessor in after.items():
        names.remove(name)
        names.insert(names.index(predecessor) + 1, name)
    return [by_name[name] for name in names]
