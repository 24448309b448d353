"""A task, or changes to one, as flags, a model or a YAML spec give it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.contract.markdown import fold_name
from harness.contract.option import Option
from harness.contract.problems import choice_hint, shorten
from harness.contract.request import OPTIONS, TRIAL_OPTIONS, TaskRequest
from harness.system.user_files import YamlFile

NO_CHANGES = TaskRequest()
SPEC_OPTIONS = [option for option in OPTIONS.values() if option.in_spec]

_MAX_NESTING = 2
_SHAPE = "give each key a text, or a list of texts"


def parse_request(given: Mapping[str, str | float | list[str] | None]) -> TaskRequest:
    """From what was typed for each field. A bad value is kept, and refused at publishing."""
    as_typed = {}
    values: dict[str, Any] = {}
    for name, value in given.items():
        if value in (None, "", []):
            continue
        kind = OPTIONS[name].kind
        text = kind.text_from(value if isinstance(value, list) else [str(value)])
        as_typed[name] = text
        values[name] = kind.parse(text, [])
    return TaskRequest(as_typed=as_typed, **values)


def is_given(request: TaskRequest, name: str) -> bool:
    return name in request.as_typed or getattr(request, name) != OPTIONS[name].kind.empty


def has_text(request: TaskRequest) -> bool:
    """Whether it is a task of its own, and not a change to the settings of another."""
    return any(is_given(request, name) for name in ("objective", "commands", "trial", "gate"))


def asks_for_trials(request: TaskRequest) -> bool:
    return any(is_given(request, name) for name in TRIAL_OPTIONS)


def with_changes(request: TaskRequest, changes: TaskRequest) -> TaskRequest:
    """A copy of the request, with every option that `changes` gives."""
    values = {name: getattr(changes, name) for name in OPTIONS if is_given(changes, name)}
    values["task_id"] = changes.task_id or request.task_id  # A blank ID makes no new task.
    return replace(request, as_typed={**request.as_typed, **changes.as_typed}, **values)


def read_spec(path: Path) -> TaskRequest:
    import yaml

    file = YamlFile(path, "bad-spec", _SHAPE)
    root = file.compose(_MAX_NESTING)
    if not isinstance(root, yaml.MappingNode):
        hint = "start with `objective: ...`"
        raise file.fault(None, "a spec is a list of keys and values", hint)
    texts: dict[str, str] = {}
    for key_node, node in root.value:
        option = _option_named(key_node, file)
        if option.name in texts or isinstance(node, yaml.MappingNode):
            message = f"{option.key} is given twice, or has keys of its own"
            raise file.fault(key_node.start_mark, message, _SHAPE)
        if isinstance(node, yaml.SequenceNode):
            texts[option.name] = option.kind.separator.join(item.value for item in node.value)
        elif node.value in ("~", "null"):
            texts[option.name] = ""
        else:
            texts[option.name] = node.value
    return parse_request({name: text for name, text in texts.items() if text.strip()})


def _option_named(key_node: Any, file: YamlFile) -> Option:
    key = fold_name(str(key_node.value)).replace(" ", "_")
    for option in SPEC_OPTIONS:
        if key == option.key or key in option.key_aliases:
            return option
    hint = choice_hint(key, [option.key for option in SPEC_OPTIONS])
    raise file.fault(key_node.start_mark, f'"{shorten(key)}" is not a key', hint)
