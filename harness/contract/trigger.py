"""`.harness/task.json`: the one file whose change publishes a task."""

import re
from enum import StrEnum
from typing import Any

from harness.contract import paths
from harness.contract.documents import JsonDocument, parse_document
from harness.contract.frozen import frozen
from harness.contract.problems import Findings
from harness.contract.text import as_term, decode, says_nothing

MAX_TRIGGER_BYTES = 100_000


class Autonomy(StrEnum):
    AUTO_CONTINUE = "AUTO_CONTINUE"
    AUTO_REPAIR = "AUTO_REPAIR"
    HUMAN_REVIEW_REQUIRED = "HUMAN_REVIEW_REQUIRED"


class DeliveryMode(StrEnum):
    PULL_REQUEST = "PULL_REQUEST"
    DIRECT = "DIRECT"


@frozen
class Trigger:
    task_id: str
    ready: bool
    autonomy: Autonomy
    delivery_mode: DeliveryMode
    base_branch: str | None
    depends_on: tuple[str, ...]
    failure_budget: int
    notes: str | None
    inbox_path: str
    document: JsonDocument

    @property
    def version(self) -> int:
        """It decides which of the inbox's labels and sections are read."""
        return int(self.document.data["schema_version"])


def parse_trigger(text: str, findings: Findings) -> Trigger | None:
    errors_before = findings.error_count
    document = parse_document(text, paths.TRIGGER, "task", findings, _tidy)
    if document is None or findings.error_count > errors_before:
        return None
    data = document.data
    inbox_path = paths.normalize(data.get("inbox_path", paths.INBOX))
    if not inbox_path:
        message = "inbox_path must name a file inside the repository"
        line = document.line_of("inbox_path")
        findings.error("bad-path", paths.TRIGGER, line, message, f'write "{paths.INBOX}"')
        return None
    dependencies = data.get("depends_on") or []
    if isinstance(dependencies, str):
        dependencies = dependencies.split(",")
    return Trigger(
        task_id=data["task_id"] or "",
        ready=data["status"] == "READY",
        autonomy=Autonomy(data.get("autonomy", Autonomy.AUTO_CONTINUE)),
        delivery_mode=DeliveryMode(data.get("delivery_mode", DeliveryMode.PULL_REQUEST)),
        base_branch=data.get("base_branch") or None,
        depends_on=tuple(each.strip() for each in dependencies if not says_nothing(each)),
        failure_budget=int(data.get("failure_budget", 0)),
        notes=data.get("notes"),
        inbox_path=inbox_path,
        document=document,
    )


def skim_trigger(data: bytes) -> tuple[bool, str]:
    """Whether a version is IDLE, and whose it is. A broken file is read as far as it goes."""
    text = decode(data, paths.TRIGGER, Findings(), MAX_TRIGGER_BYTES) or ""
    trigger = parse_trigger(text, Findings())
    if trigger:
        return not trigger.ready, trigger.task_id
    named = re.search(r'"task_id"\s*:\s*"([^"\n]{0,200})"', text)
    task_id = named[1].strip() if named else ""
    is_idle = re.search(r'"status"\s*:\s*" *idle *"', text, re.IGNORECASE) is not None
    return is_idle, task_id


def _tidy(data: dict[str, Any]) -> None:
    for key in ("status", "autonomy", "delivery_mode"):
        if isinstance(data.get(key), str):
            data[key] = as_term(data[key])
    for key in ("task_id", "base_branch"):
        if isinstance(data.get(key), str):
            data[key] = data[key].strip()
