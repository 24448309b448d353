"""What a review says of an analyst's findings."""

from harness.contract.documents import parse_json
from harness.contract.problems import shorten
from harness.contract.text import clean_text
from harness.contract.trees import Tree
from harness.engines import Assessment
from harness.engines.assignment import report_path
from harness.research.analyst import FINDINGS
from harness.research.analyst.findings import Mark, TracedFinding


def assess_findings(task_id: str, delivered: Tree) -> Assessment:
    path = f"{report_path(task_id)}/{FINDINGS}"
    assessment = Assessment()
    try:
        for stored in parse_json(clean_text(delivered.read(path) or b"")):
            _assess(TracedFinding.from_json(stored), assessment)
    except (ValueError, KeyError, TypeError):
        assessment.findings.append(f"{path} is missing, or cannot be read")
    return assessment


def _assess(finding: TracedFinding, assessment: Assessment) -> None:
    name = f'the finding "{shorten(finding.name)}", {shorten(str(finding.value))},'
    source = shorten(finding.source_url, 200)
    marked = f"{name} is {finding.status}: {shorten(finding.where, 200)}"
    if finding.status == Mark.NOT_CHECKABLE:
        assessment.questions.append(f"Does {source} bear out {name} which is not checkable?")
    elif finding.status == Mark.UNTRACED:
        assessment.findings.append(marked)
    else:
        assessment.settled.append(marked)
    if finding.source_retrieved is False:
        assessment.findings.append(f'{name} cites "{source}", which was never retrieved')
