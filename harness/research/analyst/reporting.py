"""What a run says of itself: its report, and the set-up that it ran under."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import harness
from harness.contract.problems import HarnessError
from harness.repository.commands import Git
from harness.research.analyst import CAVEAT
from harness.research.analyst.tracing import Finding
from harness.system.escaping import as_markdown, plain
from harness.system.settings import PACKAGE_FOLDER, variable

_SOURCE_REMARKS = {True: "", False: " (never retrieved)", None: " (not checkable)"}


def describe_setup(
    prompt: str, api: str | None, tools: Mapping[str, str | None]
) -> dict[str, object]:
    revision = variable("HARNESS_DISPATCH_BASE_SHA")
    if revision is None and (PACKAGE_FOLDER.parent / ".git").exists():
        with suppress(HarnessError, OSError):
            revision = Git(PACKAGE_FOLDER).output("describe", "--always", "--dirty", "--abbrev=40")
    return {
        "api_host": urlsplit(api or "").hostname,
        "git_rev": revision,
        "harness": harness.__version__,
        "system_prompt": prompt,
        "tools": tools,
    }


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[as_markdown(str(cell)) for cell in row] for row in (header, *rows)]
    cells.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def shown_value(finding: Finding) -> str:
    value = finding["value"]
    return ", ".join(map(str, value if isinstance(value, list) else [value]))


def findings_table(findings: Sequence[Finding]) -> str:
    rows = [
        (
            f["name"],
            shown_value(f),
            f["unit"],
            f["status"],
            f["where"],
            f["source_url"] + _SOURCE_REMARKS[f["source_retrieved"]],
        )
        for f in findings
    ]
    return markdown_table(("Finding", "Value", "Unit", "Mark", "Where", "Source"), rows)


def tally(findings: Sequence[Finding]) -> str:
    marks = Counter(each["status"] for each in findings)
    return ", ".join(f"{count} {mark}" for mark, count in sorted(marks.items())) or "no findings"


def render_report(report: str, findings: Sequence[Finding]) -> str:
    traced = ["---", "## Findings, as the harness traced them", findings_table(findings), CAVEAT]
    return "\n\n".join([plain(report).strip(), *(traced if findings else ())]) + "\n"
