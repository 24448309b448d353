"""What a run says of itself: its report, and the set-up that it ran under."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import harness
from harness.contract.problems import HarnessError
from harness.repository.commands import Git
from harness.research.analyst import CAVEAT
from harness.research.analyst.findings import TracedFinding
from harness.research.analyst.meta import AgentSetup
from harness.system.escaping import as_markdown, plain
from harness.system.settings import COPY_FOLDER, variable

_SOURCE_REMARKS = {True: "", False: " (never retrieved)", None: " (not checkable)"}


def describe_setup(prompt: str, api: str | None, tools: Mapping[str, str | None]) -> AgentSetup:
    return AgentSetup(
        api_host=urlsplit(api or "").hostname,
        git_rev=_revision(),
        harness=harness.__version__,
        system_prompt=prompt,
        tools=tools,
    )


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [_table_line(header), "|" + " --- |" * len(header)]
    lines += [_table_line(row) for row in rows]
    return "\n".join(lines)


def findings_table(findings: Sequence[TracedFinding]) -> str:
    rows = [
        (
            finding.name,
            finding.shown_value,
            finding.unit,
            finding.status,
            finding.where,
            finding.source_url + _SOURCE_REMARKS[finding.source_retrieved],
        )
        for finding in findings
    ]
    return markdown_table(("Finding", "Value", "Unit", "Mark", "Where", "Source"), rows)


def tally(findings: Sequence[TracedFinding]) -> str:
    if not findings:
        return "no findings"
    marks = Counter(finding.status for finding in findings)
    return ", ".join(f"{count} {mark}" for mark, count in sorted(marks.items()))


def render_report(report: str, findings: Sequence[TracedFinding]) -> str:
    parts = [plain(report).strip()]
    if findings:
        parts += [
            "---",
            "## Findings, as the harness traced them",
            findings_table(findings),
            CAVEAT,
        ]
    return "\n\n".join(parts) + "\n"


def _table_line(cells: Sequence[object]) -> str:
    escaped = [as_markdown(str(cell)) for cell in cells]
    return f"| {' | '.join(escaped)} |"


def _revision() -> str | None:
    """The commit of the code that is running, if it has one."""
    revision = variable("HARNESS_DISPATCH_BASE_SHA")
    if revision is None and (COPY_FOLDER.parent / ".git").exists():
        with suppress(HarnessError, OSError):
            revision = Git(COPY_FOLDER).output("describe", "--always", "--dirty", "--abbrev=40")
    return revision
