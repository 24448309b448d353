"""What a review says of an analyst's findings."""

from harness.contract.documents import parse_json
from harness.contract.problems import shorten
from harness.contract.text import clean_text
from harness.contract.trees import Tree
from harness.engines import Assessment
from harness.engines.assignment import report_path
from harness.research.analyst import FINDINGS, NOT_CHECKABLE, UNTRACED


def assess_findings(task_id: str, delivered: Tree) -> Assessment:
    path = f"{report_path(task_id)}/{FINDINGS}"
    assessment = Assessment()
    try:
        for each in parse_json(clean_text(delivered.read(path) or b"")):
            name = f'the finding "{shorten(each["name"])}", {shorten(str(each["value"]))},'
            source = shorten(each["source_url"], 200)
            if each["status"] == NOT_CHECKABLE:
                question = f"Does {source} bear out {name} which is not checkable?"
                assessment.questions.append(question)
            elif each["status"] == UNTRACED:
                assessment.findings.append(f"{name} is {UNTRACED}: {shorten(each['where'], 200)}")
            else:
                mark = f"{each['status']}: {shorten(each['where'], 200)}"
                assessment.settled.append(f"{name} is {mark}")
            if each["source_retrieved"] is False:
                assessment.findings.append(f'{name} cites "{source}", which was never retrieved')
    except (ValueError, KeyError, TypeError):
        assessment.findings.append(f"{path} is missing, or cannot be read")
    return assessment
