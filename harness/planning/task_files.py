"""Reads a `TaskRequest` from an inbox and a trigger, and is the one place that writes them."""

from collections.abc import Mapping
from typing import Any

from harness.contract import paths
from harness.contract.documents import SCHEMA_VERSION, dump_json
from harness.contract.inbox import label_lines, stated_options
from harness.contract.markdown import parse_sections
from harness.contract.option import Option
from harness.contract.request import INBOX_OPTIONS, TRIGGER_OPTIONS, TaskRequest
from harness.contract.trigger import Autonomy, DeliveryMode, Trigger
from harness.planning import inbox_edits
from harness.system.escaping import quoted

_NEW_INBOX = "# HARNESS_INBOX\n\n**Task ID:**\n\n## Objective\n"
_EARLIER_ATTEMPT = "The earlier attempt"
_NEW_TRIGGER = {
    "schema_version": SCHEMA_VERSION,
    "task_id": None,
    "status": "READY",
    "autonomy": Autonomy.AUTO_CONTINUE,
    "delivery_mode": DeliveryMode.PULL_REQUEST,
    "base_branch": None,
    "depends_on": None,
    "issued_at": None,
    "failure_budget": 0,
    "inbox_path": paths.INBOX,
    "notes": "",
}


def read_request(inbox: str, trigger: Trigger | None) -> TaskRequest:
    """A value that cannot be read stays in the text, where the check before publishing finds it."""
    options = stated_options(inbox)
    if trigger:
        for name in TRIGGER_OPTIONS:
            options[name] = getattr(trigger, name)
    return TaskRequest(
        earlier_attempt=inbox_edits.section_text(inbox, _EARLIER_ATTEMPT),
        source_inbox=inbox,
        source_trigger=trigger,
        **options,
    )


def write_inbox(request: TaskRequest) -> str:
    inbox = request.source_inbox or _NEW_INBOX
    inbox = _write_sections(inbox, request)
    inbox = _write_earlier_attempt(inbox, request)
    inbox = _write_labels(inbox, request)
    return inbox.encode(errors="replace").decode()


def write_trigger(
    request: TaskRequest, *, base_branch: str, issued_at: str, replaced: Trigger | None
) -> str:
    """Keeps the unknown keys of the trigger that it replaces, and then the request's own."""
    data: dict[str, Any] = {}
    if replaced:
        data |= replaced.document.data
    data |= _NEW_TRIGGER
    data |= _trigger_options(request)
    data |= {"task_id": request.task_id, "base_branch": base_branch, "issued_at": issued_at}
    for key, value in _source_data(request).items():
        data.setdefault(key, value)
    return dump_json(data).decode()


def _write_sections(inbox: str, request: TaskRequest) -> str:
    stated = stated_options(inbox)
    for option in INBOX_OPTIONS.values():
        if option.section is None or not _is_changed(request, option, stated[option.name]):
            continue
        text = _text_of(request, option)
        if option.section.languages:
            inbox = inbox_edits.set_block(inbox, option.section, text)
        else:
            inbox = inbox_edits.set_section(inbox, option.section.heading, _as_prose(text or ""))
        stated = stated_options(inbox)  # Another option's section may have stood inside this one.
    return inbox


def _write_earlier_attempt(inbox: str, request: TaskRequest) -> str:
    if request.earlier_attempt == inbox_edits.section_text(inbox, _EARLIER_ATTEMPT):
        return inbox
    inbox = inbox_edits.without_section(inbox, _EARLIER_ATTEMPT)
    if request.earlier_attempt:
        inbox = inbox_edits.with_section(inbox, _EARLIER_ATTEMPT, request.earlier_attempt)
    return inbox


def _write_labels(inbox: str, request: TaskRequest) -> str:
    stated = stated_options(inbox)
    typed = [each for each in INBOX_OPTIONS.values() if each.name in request.as_typed]
    others = [each for each in INBOX_OPTIONS.values() if each.name not in request.as_typed]
    # Each new line goes right under the Task ID, so the one that is to stand last is added first.
    for option in reversed(typed + others):
        if option.label is None or option.name == "task_id":
            continue
        if _is_changed(request, option, stated[option.name]):
            text = _text_of(request, option)
            inbox = inbox_edits.set_label(
                inbox, option.label.name, "none" if text is None else text
            )
    inbox = inbox_edits.set_label(inbox, "Task ID", request.task_id)
    in_trigger = _NEW_TRIGGER | _trigger_options(request)
    for option in TRIGGER_OPTIONS.values():
        if option.label and label_lines(inbox, option.label.name):
            inbox = inbox_edits.set_label(inbox, option.label.name, str(in_trigger[option.name]))
    return inbox


def _trigger_options(request: TaskRequest) -> dict[str, Any]:
    """The JSON of each option that is given. One that has not changed keeps its form."""
    source = _source_data(request)
    options = {}
    for name, option in TRIGGER_OPTIONS.items():
        before = option.kind.empty
        if request.source_trigger:
            before = getattr(request.source_trigger, name)
        value = getattr(request, name)
        typed = _typed_text(request, option)
        if not _is_changed(request, option, before):
            if name in source:
                options[name] = source[name]
        elif value is not None:
            options[name] = value
        elif typed is not None:
            options[name] = typed  # It could not be read, and the trigger's schema will say why.
    return options


def _source_data(request: TaskRequest) -> Mapping[str, Any]:
    return request.source_trigger.document.data if request.source_trigger else {}


def _is_changed(request: TaskRequest, option: Option, before: object) -> bool:
    return getattr(request, option.name) != before or _typed_text(request, option) is not None


def _text_of(request: TaskRequest, option: Option) -> str | None:
    """None for an option that is not given."""
    typed = _typed_text(request, option)
    if typed is not None:
        return typed
    value = getattr(request, option.name)
    if value == option.kind.empty:
        return None
    return option.kind.format(value)


def _typed_text(request: TaskRequest, option: Option) -> str | None:
    """How the option was typed, unless its value has been replaced since."""
    text = request.as_typed.get(option.name)
    if text is None or option.kind.parse(text, []) != getattr(request, option.name):
        return None
    return text


def _as_prose(text: str) -> str:
    """Text that would add a section or set a label is quoted, so that it stays text."""
    as_read_back = text.strip().replace("\r", "\n")
    sections = parse_sections(as_read_back)
    has_structure = len(sections) > 1 or sections[0].unclosed_line
    if has_structure or any(label.bold for label in sections[0].labels):
        return quoted(text).replace("<!--", "<! --")
    return text.strip()
