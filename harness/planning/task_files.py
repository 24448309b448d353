"""Reads a `TaskRequest` from an inbox and a trigger, and is the one place that writes them."""

from collections.abc import Mapping
from typing import Any

from harness.contract import paths
from harness.contract.documents import EXPERIMENT_VERSION, SCHEMA_VERSION, dump_json, parse_document
from harness.contract.inbox import lines_setting, parse_inbox, stated_options
from harness.contract.json_edits import with_members
from harness.contract.markdown import parse_sections
from harness.contract.option import Option
from harness.contract.problems import Findings, HarnessError
from harness.contract.request import INBOX_OPTIONS, TRIGGER_OPTIONS, TaskRequest
from harness.contract.text import clean_text, is_placeholder, read_text, says_nothing
from harness.contract.trees import Tree
from harness.contract.trigger import (
    MAX_TRIGGER_BYTES,
    Autonomy,
    DeliveryMode,
    Trigger,
    parse_trigger,
)
from harness.planning import inbox_edits
from harness.planning.spec import asks_for_experiment
from harness.state.receipts import RECEIPT_KEY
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
    version = trigger.version if trigger else SCHEMA_VERSION
    options = stated_options(inbox, version)
    if trigger:
        for name in TRIGGER_OPTIONS:
            options[name] = getattr(trigger, name)
    return TaskRequest(
        earlier_attempt=inbox_edits.section_text(inbox, _EARLIER_ATTEMPT),
        source_inbox=inbox,
        source_version=version,
        source_trigger=trigger,
        **options,
    )


def write_inbox(request: TaskRequest) -> str:
    """Raises unless what it wrote reads as the task that was asked for."""
    inbox = request.source_inbox or _NEW_INBOX
    inbox = _write_earlier_attempt(inbox, request)
    inbox = _write_sections(inbox, request)
    inbox = _write_labels(inbox, request)
    _read_back(inbox, request)
    return inbox


def write_trigger(
    request: TaskRequest, *, base_branch: str, issued_at: str, replaced: Trigger | None
) -> str:
    """Edits the request's own trigger. A new task has none, and takes the one that it replaces."""
    values = _NEW_TRIGGER | _trigger_options(request)
    values |= {"task_id": request.task_id, "base_branch": base_branch, "issued_at": issued_at}
    values["schema_version"] = _trigger_version(request)
    edited = request.source_trigger or replaced
    if edited is None:
        return dump_json(values).decode()
    if replaced:
        values |= _keys_carried_over(replaced, edited)
    data = edited.document.data
    changes = {key: value for key, value in values.items() if key not in data or data[key] != value}
    return with_members(edited.document.text.encode(), changes).decode()


def trigger_to_replace(tree: Tree) -> Trigger | None:
    """Raises if it cannot be read, since whatever someone wrote in it would be lost."""
    if tree.read(paths.TRIGGER, 0) is None:
        return None
    findings = Findings()
    text = read_text(tree, paths.TRIGGER, findings, MAX_TRIGGER_BYTES) or ""
    document = parse_document(text, paths.TRIGGER, "task", findings)
    if document is None:
        fault = findings.problems[0]
        hint = f"{fault.hint}; then push, and try again. Nothing was changed"
        raise HarnessError(fault.code, f"on the base branch, {fault}", hint)
    trigger = parse_trigger(text, Findings())
    if trigger or not document.data:
        return trigger
    # The harness's own keys are about to be set, so a bad value among them is no obstacle.
    blank = _NEW_TRIGGER | {"task_id": str(document.data.get("task_id") or "")}
    return parse_trigger(with_members(text.encode(), blank).decode(), Findings())


def added_keys(trigger: Trigger) -> dict[str, Any]:
    """Those that people put there, and the harness does not read."""
    data = trigger.document.data
    return {key: data[key] for key in data if key not in _NEW_TRIGGER and key != RECEIPT_KEY}


def _inbox_version(request: TaskRequest) -> int:
    """The version under which its inbox is edited and read back."""
    return EXPERIMENT_VERSION if asks_for_experiment(request) else request.source_version


def _trigger_version(request: TaskRequest) -> int:
    """The oldest that serves, so that an older worker can still run a plain task."""
    if _inbox_version(request) == SCHEMA_VERSION:
        return SCHEMA_VERSION
    written = parse_inbox(write_inbox(request), paths.INBOX, Findings(), EXPERIMENT_VERSION)
    return EXPERIMENT_VERSION if written.experiment_settings else SCHEMA_VERSION


def _keys_carried_over(replaced: Trigger, own: Trigger) -> dict[str, Any]:
    """What was added to the file since, unless that came with another task."""
    added = added_keys(replaced)
    if replaced.task_id in ("", own.task_id):
        return added
    return {key: value for key, value in added.items() if key == "$schema"}


def _read_back(inbox: str, request: TaskRequest) -> None:
    saved = inbox.encode(errors="replace")
    if saved.decode() != inbox:
        message = "the task's text holds a byte that is not UTF-8"
        raise HarnessError("encoding", message, "give it as UTF-8; nothing was changed")
    version = _inbox_version(request)
    stated = stated_options(clean_text(saved), version)
    before = stated_options(request.source_inbox, version)
    for name, option in INBOX_OPTIONS.items():
        if option.section and not option.section.languages:
            continue  # Prose sets nothing, and may read otherwise: it may be quoted.
        if not _is_changed(request, option, before[name]):
            reads_right = stated[name] == before[name]
        else:
            reads_right = _reads_as(_text_of(request, option), option, stated[name])
        if not reads_right:
            findings = Findings()
            parse_inbox(request.source_inbox, paths.INBOX, findings, version)
            findings.raise_errors()  # Such as an open code block, which is the likelier cause.
            message = f"{paths.INBOX} would not give {option.key} the value that you asked for"
            hint = "write it there by hand, then run `harness publish`; nothing was changed"
            raise HarnessError("unsafe-edit", message, hint)


def _reads_as(text: str | None, option: Option, stated: object) -> bool:
    if text is None:
        return bool(stated == option.kind.empty)
    if option.label:
        value = _on_one_line(text).replace("`", "").strip()
        if says_nothing(value) or (option.label.descriptive and is_placeholder(value)):
            return bool(stated == option.kind.empty)
        return bool(stated == option.kind.parse(value, []))
    return bool(stated == option.kind.parse(clean_text(text.rstrip().encode()), []))


def _write_sections(inbox: str, request: TaskRequest) -> str:
    version = _inbox_version(request)
    stated = stated_options(inbox, version)
    for option in INBOX_OPTIONS.values():
        if option.section is None or not _is_changed(request, option, stated[option.name]):
            continue
        text = _text_of(request, option)
        if option.section.languages:
            inbox = inbox_edits.set_block(inbox, option.section, text)
        else:
            inbox = inbox_edits.set_section(inbox, option.section.heading, _as_prose(text or ""))
        # Another option's section may have stood inside this one.
        stated = stated_options(inbox, version)
    return inbox


def _write_earlier_attempt(inbox: str, request: TaskRequest) -> str:
    if request.earlier_attempt == inbox_edits.section_text(inbox, _EARLIER_ATTEMPT):
        return inbox
    return inbox_edits.set_last_section(inbox, _EARLIER_ATTEMPT, request.earlier_attempt)


def _write_labels(inbox: str, request: TaskRequest) -> str:
    version = _inbox_version(request)
    stated = stated_options(inbox, version)
    if request.task_id != stated["task_id"]:
        inbox = inbox_edits.set_label(inbox, "Task ID", _on_one_line(request.task_id) or None)
    typed = [each for each in INBOX_OPTIONS.values() if each.name in request.as_typed]
    others = [each for each in INBOX_OPTIONS.values() if each.name not in request.as_typed]
    # Each new line goes right under the Task ID, so the one that is to stand last is added first.
    for option in reversed(typed + others):
        if option.label is None or option.name == "task_id":
            continue
        if _is_changed(request, option, stated[option.name]):
            text = _on_one_line(_text_of(request, option) or "")
            inbox = inbox_edits.set_label(inbox, option.label.name, text or None, version)
    return _repeat_trigger_options(inbox, request)


def _repeat_trigger_options(inbox: str, request: TaskRequest) -> str:
    """Only where the inbox has a line for one already."""
    in_trigger = _NEW_TRIGGER | _trigger_options(request)
    read = parse_inbox(inbox, paths.INBOX, Findings())
    for option in TRIGGER_OPTIONS.values():
        if option.label is None or not lines_setting(inbox, option.label.name):
            continue
        value = str(in_trigger[option.name])
        if option.kind.parse(read.value(option.label.name) or "", []) != value:
            inbox = inbox_edits.set_label(inbox, option.label.name, _on_one_line(value))
    return inbox


def _on_one_line(text: str) -> str:
    return " ".join(line.strip() for line in text.strip().splitlines())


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
