from harness.cli.progress import result_lines
from harness.contract.evidence import finding_of
from harness.contract.links import find_links
from harness.contract.markdown import parse_sections
from harness.contract.state import find_entries
from harness.contract.sweep_line import sweep_line
from harness.contract.trees import DiskTree
from harness.delivery.outbox import render_outbox
from harness.delivery.pull_request import evidence_request
from harness.review.findings import Judgement, record_finding
from harness.run.engine_report import EngineReport
from tests.support.files import TEMPLATE
from tests.support.records import FAILED, sweep_record

ARMS = {"linear": [0.50, 0.61, 0.42], "@rbf": [0.60, 0.72, FAILED]}


def test_the_table_leads_the_outbox_the_pull_request_and_the_workers_last_words():
    record = sweep_record(ARMS)

    outbox = render_outbox(record, EngineReport())
    body = evidence_request(record, outbox, "https://forge.invalid", []).body

    assert outbox.index("| linear") < outbox.index("seed=2: it diverged") < outbox.index("## Gate")
    assert body.index("| linear") < body.index("### Gate") and "@rbf" not in body
    assert result_lines(record)[1].split()[:3] == ["model", "n", "accuracy"]


def test_no_value_can_change_how_the_ledger_is_read():
    values = ["<!--", "\n## E9 — x", "```", "ART-1 SRC-2", "**Strength:** STRONG"]
    record = sweep_record({value: [1, 2, FAILED] for value in values}, metric="Finding: x")

    files = record_finding(DiskTree(TEMPLATE), record, Judgement(), None)

    sections = parse_sections(files["CONTEXT_LEDGER.md"].decode())
    (entry,) = find_entries("CONTEXT_LEDGER.md", sections)
    assert entry.sections[0].prose[0].text.startswith("| model")
    assert (entry.value("strength"), finding_of(entry)) == ("WEAK", "")
    assert entry.value("finding").startswith("PARTIAL: 10 of 15 trials passed")
    links = find_links(entry.sections, set(), all_evidence=True)
    assert {link.text for link in links} == {"TASK-1"}


def test_a_sweep_in_one_line():
    assert sweep_line(sweep_record(ARMS)) == (
        "5 of 6 trials passed, 1 failed; "
        "mean accuracy from 0.51 (model=linear) to 0.66 (model=@rbf)"
    )
    assert sweep_line(sweep_record({"a": [1, 2]})) == "2 of 2 trials passed; mean accuracy 1.5"
    assert sweep_line(sweep_record({"a": [1], "b": [FAILED]})).endswith("accuracy 1 (model=a)")
