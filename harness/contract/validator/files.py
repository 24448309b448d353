"""Rules for the core files as a whole, and for the task that waits in them."""

import re

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.ledger import IDS_KEY
from harness.contract.problems import Findings
from harness.contract.project_files import ProjectFiles
from harness.contract.task import check_task
from harness.contract.text import check_conflict_markers

MAX_SNAPSHOT_LINES = 150
MAX_SNAPSHOT_CHARACTERS = 12_000

_PLACEHOLDER = re.compile(r"\[(?:SET_ME|PROJECT[ _]|TASK-ID)[^][\n]{0,200}\]")


def check_files(project: ProjectFiles, findings: Findings) -> None:
    for path, text in project.texts.items():
        check_conflict_markers(text, path, findings)
        if path != paths.OUTBOX:
            _check_placeholders(text, path, findings)
    _check_snapshot_length(project, findings)
    _check_ledger(project, findings)


def check_waiting_task(project: ProjectFiles, findings: Findings) -> None:
    trigger = project.trigger
    if trigger is None or not trigger.ready:
        return
    spellings = [each for each in project.spent if task_key(each) == task_key(trigger.task_id)]
    if not spellings:
        check_task(project.tree, trigger, project.policy, findings)
    elif trigger.task_id not in spellings:
        message = f"{trigger.task_id} differs from the spent ID {spellings[0]} only in letter case"
        line = trigger.document.line_of("task_id")
        findings.error("duplicate-id", paths.TRIGGER, line, message, "give the task a new ID")


def _check_placeholders(text: str, path: str, findings: Findings) -> None:
    placeholders = list(_PLACEHOLDER.finditer(text))
    if not placeholders:
        return
    first, *others = placeholders
    line = text.count("\n", 0, first.start()) + 1
    message = f"a placeholder is left in: {first[0]}"
    if others:
        message += f", and {len(others)} more"
    findings.warning("placeholder", path, line, message, "replace it with your own text")


def _check_snapshot_length(project: ProjectFiles, findings: Findings) -> None:
    snapshot = project.texts.get(paths.PROJECT_STATE, "")
    if snapshot.count("\n") > MAX_SNAPSHOT_LINES or len(snapshot) > MAX_SNAPSHOT_CHARACTERS:
        message = (
            f"over {MAX_SNAPSHOT_LINES} lines or {MAX_SNAPSHOT_CHARACTERS:,} characters "
            "is too long for a snapshot"
        )
        hint = f"keep what is true today, and move the reasoning to {paths.CONTEXT_LEDGER}"
        findings.warning("long-snapshot", paths.PROJECT_STATE, 1, message, hint)


def _check_ledger(project: ProjectFiles, findings: Findings) -> None:
    ledger = project.ledger
    if ledger is None:
        return
    seen: set[str] = set()
    for index, task_id in enumerate(ledger.task_ids):
        key = task_key(task_id)
        if key in seen:
            line = ledger.document.line_of(IDS_KEY, index)
            message = f"{task_id} is listed twice"
            findings.error("duplicate-id", paths.LEDGER, line, message, "keep the first of the two")
        seen.add(key)
