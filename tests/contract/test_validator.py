import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from harness.contract.paths import CORE_FILES
from harness.contract.trees import DiskTree
from harness.contract.validator import validate
from tests.support.files import (
    INBOX,
    LEDGER,
    POLICY,
    TEMPLATE,
    TRIGGER,
    inbox_text,
    policy_text,
    trigger_text,
    write_files,
)
from tests.support.lab import PACKAGE

H, D, F, U = "HYPOTHESES.md", "DECISIONS.md", "FAILURES.md", "UNRESOLVED.md"
E, STATE = "CONTEXT_LEDGER.md", "PROJECT_STATE.md"
SOURCES, ARTIFACTS = "provenance/sources.json", "provenance/artifacts.json"
RECORD = "provenance/runs/T1/run.json"


def dumps(**data):
    return json.dumps({"schema_version": 1, **data}, indent=2)


def sources(*changes):
    base = {"source_id": "SRC-1", "kind": "data", "name": "n", "uri": "u", "revision": "v1"}
    return {SOURCES: dumps(sources=[base | each for each in changes])}


def artifacts(*changes):
    base = {
        "artifact_id": "ART-1",
        "task_id": "T1",
        "kind": "k",
        "description": "d",
        "location": "l",
    }
    ledger = {LEDGER: dumps(completed_task_ids=["T1"])}
    return ledger | {ARTIFACTS: dumps(artifacts=[base | each for each in changes])}


def record(**changes):
    base = {"task_id": "T1", "attempt_id": "a", "outcome": "PASS", "ended_by": "exit"}
    base |= {"engine": {"exit_code": 0}, "gate": {"passed": True, "metrics": {}}, "withheld": []}
    return {RECORD: dumps(**base | changes)}


def ready(task_id="T1", inbox=None, **fields):
    files = {TRIGGER: trigger_text(task_id, **fields), INBOX: inbox or inbox_text(task_id)}
    return files | {POLICY: policy_text()}


ERRORS = [
    *(("missing-file", path, 1, {path: None}) for path in CORE_FILES),
    ("conflict-marker", D, 2, {D: "# D\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n"}),
    ("encoding", F, 2, {F: b"# F\ncaf\xe9\n"}),
    ("too-large", TRIGGER, 1, {TRIGGER: " " * 100_001}),
    ("broken-json", TRIGGER, 3, {TRIGGER: '{\n"schema_version": 1,\nstatus: 1}'}),
    ("broken-json", TRIGGER, 3, {TRIGGER: '{\n"status": "IDLE",\n"status": "READY"}'}),
    ("broken-json", LEDGER, 1, {LEDGER: "[" * 100_000}),
    ("schema", TRIGGER, 5, {TRIGGER: trigger_text("T1", status="GO")}),
    ("schema", TRIGGER, 11, {TRIGGER: trigger_text("T1", failure_budget=-1)}),
    ("schema", LEDGER, 5, {LEDGER: dumps(completed_task_ids=["T1", 2])}),
    ("schema", LEDGER, 1, {LEDGER: "[]"}),
    ("schema", SOURCES, 5, sources({"source_id": "1"})),
    ("schema", ARTIFACTS, 9, artifacts({"location": " "})),
    ("schema", RECORD, 6, record(ended_by="magic")),
    ("newer-version", SOURCES, 2, {SOURCES: dumps(schema_version=2)}),
    ("policy", POLICY, 7, {POLICY: policy_text(wall_secs=1)}),
    ("policy", POLICY, 5, {POLICY: policy_text(wall_seconds=0)}),
    ("policy", POLICY, 6, {POLICY: policy_text().replace("= 5", "= nan")}),
    ("policy", POLICY, 6, {POLICY: policy_text().replace("= 5", "= $5")}),
    ("policy", POLICY, 1, {POLICY: "Only prose."}),
    ("duplicate-id", H, 3, {H: "## H3 — a\n\n## H-003: b\n"}),
    ("duplicate-id", E, 2, {E: "### E1 - a\n### E1 - b\n"}),
    ("duplicate-id", LEDGER, 5, {LEDGER: dumps(completed_task_ids=["T1", "t1"])}),
    ("duplicate-id", SOURCES, 12, sources({}, {})),
    ("duplicate-id", ARTIFACTS, 12, artifacts({}, {})),
    ("duplicate-id", TRIGGER, 4, ready("t1") | {LEDGER: dumps(completed_task_ids=["T1"])}),
    ("vocabulary", STATE, 3, {STATE: "# State\n\n**Status:** GREAT\n"}),
    ("vocabulary", STATE, 5, {STATE: "# State\n\n## Status\n\n**Status:** GREAT\n\nProse.\n"}),
    ("vocabulary", H, 2, {H: "## H1 — a\n**Status:** PROVEN\n"}),
    ("vocabulary", D, 2, {D: "## D1 — a\n- Status: OPEN\n"}),
    ("vocabulary", F, 2, {F: "## F1 — a\n**Status**: sad\n"}),
    ("vocabulary", U, 2, {U: "## U1 — a\n**Priority:** URGENT\n"}),
    ("vocabulary", E, 2, {E: "### E1 — a\n**Strength:** huge\n"}),
    *(
        ("dangling-link", D, 2, {D: f"## D1 — a\n{link}\n"})
        for link in (
            *("**Hypotheses:** H1", "- Evidence: E2", "**Decisions:** D1, D9", "**Tasks:** TASK-9"),
            *("**Experiments:** EXP-9", "- Experiments: experiments/none", "**Sources:** SRC-9"),
            *("**Artifacts:** `ART-9`", "**Pointer:** X1", "**Supersedes:** D-002"),
        )
    ),
    ("dangling-link", H, 3, {H: "## H1 — a\n### Evidence for\nThe plot in ART-9 shows it.\n"}),
    ("dangling-link", E, 2, {E: "### E1 — a\n**Finding:** as SRC-9 says\n"}),
    ("dangling-link", INBOX, 4, ready(inbox=inbox_text("T1", labels={"Hypotheses": "H1"}))),
    ("no-evidence", H, 2, {H: "## H1 — a\n**Status:** SUPPORTED\n### Evidence for\n- None yet.\n"}),
    ("no-evidence", H, 2, {H: "## H1 — a\n**Status:** rejected\n### Evidence for\nA good run.\n"}),
    ("bad-task-id", TRIGGER, 4, ready("a..b")),
    ("bad-path", TRIGGER, 12, ready(inbox_path="/etc/x")),
    ("wrong-inbox", INBOX, 3, ready(inbox=inbox_text("T0"))),
    (
        "inbox-disagrees",
        INBOX,
        4,
        ready(inbox=inbox_text("T1", labels={"Delivery mode": "DIRECT"})),
    ),
    ("inbox", INBOX, 3, ready(inbox="**Task ID:** T1\n## Gate\n```sh\nfalse\n")),
    ("inbox", INBOX, 3, ready(inbox="**Task ID:** T1\n**Engine:** a\n**Engine:** b\n")),
    ("unknown-dependency", TRIGGER, 9, ready(depends_on="T0")),
    ("unset-limit", POLICY, 6, ready() | {POLICY: policy_text(cost_usd="[SET_ME]")}),
    ("unknown-task", ARTIFACTS, 6, artifacts({"task_id": "T2"})),
    ("bad-checksum", SOURCES, 10, sources({"sha256": "abc"})),
    ("checksum-mismatch", SOURCES, 11, sources({"local_path": "README.md", "sha256": "0" * 64})),
    (
        "checksum-mismatch",
        ARTIFACTS,
        10,
        artifacts({"location": "./README.md", "sha256": "0" * 64}),
    ),
    *(
        ("moving-revision", SOURCES, 9, sources({"revision": revision}))
        for revision in ("main", " Latest", "HEAD", "refs/heads/v1", "image:latest")
    ),
    ("record", RECORD, 3, record(task_id="T2")),
    ("record", RECORD, 5, record(gate={"passed": False, "metrics": {}})),
    ("record", RECORD, 5, record(engine={"exit_code": 1})),
    ("record", RECORD, 5, record(ended_by="timeout")),
    ("record", RECORD, 5, record(outcome="BLOCKED", violations=[{"path": "p", "reason": "r"}])),
    ("missing-file", RECORD, 1, {"provenance/runs/T1/run.log": ""}),
]
WARNINGS = [
    ("placeholder", D, 2, {D: "# D\n[SET_ME]\n"}),
    (
        "placeholder",
        H,
        2,
        {H: "## H1 — a\n**Status:** OPEN | SUPPORTED | WEAKENED | REJECTED | SUPERSEDED"},
    ),
    ("placeholder", ARTIFACTS, 5, artifacts({"task_id": "[TASK]", "sha256": "[SHA256]"})),
    ("uncited-run", RECORD, 1, record()),
    ("long-snapshot", STATE, 1, {STATE: "A line.\n" * 200}),
    ("unclosed-block", D, 2, {D: "# D\n```\n## D1 — hidden\n"}),
    ("block-not-run", INBOX, 3, ready(inbox="**Task ID:** T1\n## Gate\n```\nfalse\n```\n")),
    ("direct-not-allowed", TRIGGER, 7, ready(delivery_mode="DIRECT")),
]
PROSE = """\
# Hypotheses
=======

We compared F1 on an H100 with D4 symmetry, vitamin E2, U235 and the X1 Carbon [CLS].

## H100 benchmarks

**Status:** still running

## H1 \u2013 ART-naive patients respond to SRC-family kinase inhibitors

**Status:** `Supported` (on the small cohort)
- Evidence: E1 and E-002.
- Tasks: classification, regression
- Sources: a talk, and H100 vendor notes

### Evidence for

F1 rose to 0.9 on the H100 in ART-naive patients, a state-of-the-ART-2 result; see T1 and SRC-1.

    **Hypotheses:** H77

~~~python
## H1 — again
**Status:** NONSENSE
~~~

Write `<!--` to open a comment. <!-- **Decisions:** D77
## H1 — and again -->

### Next discriminating experiment

Status: waiting for the cluster

## H2: Rejected through the ledger

**status:**   rejected
"""


@pytest.fixture
def root(tmp_path):
    shutil.copytree(TEMPLATE, tmp_path / "project")
    return tmp_path / "project"


def problems(root, files, severity):
    write_files(root, files)
    return [problem for problem in validate(DiskTree(root)) if problem.severity == severity]


def run_validator(*arguments, **variables):
    argv = [sys.executable, "-S", PACKAGE / "validate_repository.py", *arguments]
    return subprocess.run(argv, capture_output=True, text=True, env=variables, check=False)


@pytest.mark.parametrize(("code", "path", "line", "files"), ERRORS)
def test_a_planted_error_is_the_only_one_found(root, code, path, line, files):
    (found,) = problems(root, files, "error")

    assert (found.code, found.path, found.line) == (code, path, line)
    assert found.message and found.hint


@pytest.mark.parametrize(("code", "path", "line", "files"), WARNINGS)
def test_a_planted_warning_is_no_error(root, code, path, line, files):
    found = problems(root, files, "warning")

    assert (code, path, line) in [(each.code, each.path, each.line) for each in found]
    assert problems(root, {}, "error") == []


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")]
)
def test_ordinary_research_prose_is_valid(root, encoding, newline):
    ledger = "### E1: a\n**Pointer:** reports/f1.md, T1\n**Strength:** weak\n"
    ledger += "### E2 — b\n- Hypotheses: H2\n"
    failures = "## F1 — a\n**Status:** Ruled out\n**Experiments:** sweep, EXP-1\n"
    checksum = hashlib.sha256((root / "README.md").read_bytes()).hexdigest().upper()
    texts = {H: PROSE, E: ledger, F: failures, "experiments/sweep/run.py": ""}
    texts |= record() | artifacts({"experiment_id": "EXP-1"})
    texts |= sources({"local_path": "README.md", "sha256": checksum, "revision": "main@3f2a9c1"})
    files = {name: text.replace("\n", newline).encode(encoding) for name, text in texts.items()}

    assert problems(root, files, "error") == []
    assert {each.code for each in problems(root, {}, "warning")} == {"placeholder"}


def test_a_spent_task_is_not_judged_again(root):
    files = ready(inbox=inbox_text("T2")) | {LEDGER: dumps(completed_task_ids=["T1"])}

    assert problems(root, files, "error") == []


def test_a_link_is_never_followed_out_of_the_project(root):
    (root / D).unlink()
    (root / D).symlink_to(TEMPLATE / D)

    assert [each.code for each in problems(root, {}, "error")] == ["missing-file"]


def test_the_fresh_template_is_valid_with_no_site_packages(root):
    done = run_validator("--root", root, "--json")

    assert (done.returncode, json.loads(done.stdout)["ok"]) == (0, True)


def test_all_problems_come_in_one_pass(root):
    write_files(root, {TRIGGER: "{", H: "## H1 — a\n**Status:** x\n- Evidence: E1", D: None})

    done = run_validator("--root", root, "--json")

    report = json.loads(done.stdout)
    errors = [each for each in report["problems"] if each["severity"] == "error"]
    assert (done.returncode, report["ok"], len(errors)) == (1, False, 4)
    assert list(errors[0]) == ["code", "severity", "path", "line", "message", "hint"]


def test_under_actions_problems_are_annotations_and_text_stays_text(root):
    write_files(
        root, {H: "## H1 — a\n**Status:** 5%0A ##[error] \x1b[31m\n", "provenance/runs/::a,b/x": ""}
    )

    lines = run_validator("--root", root, GITHUB_ACTIONS="true").stdout.splitlines()

    assert (
        "::error file=HYPOTHESES.md,line=2,title=vocabulary::"
        '"5%250A ## [error] " is not a status in this file%0Ahint: '
    ) in "\n".join(lines)
    assert any(
        line.startswith("::error file=provenance/runs/%3A%3Aa%2Cb/run.json,") for line in lines
    )
    assert not any("##[" in line or "\x1b" in line for line in lines)


@pytest.mark.parametrize("arguments", [["--root", "/no/such"], ["--base", "nope"], ["--nonsense"]])
def test_misuse_is_exit_2(root, arguments):
    done = run_validator("--root", root, *arguments)

    assert (done.returncode, "Traceback" in done.stderr) == (2, False)


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        (E, "### E1 — a\n**Finding:** b\n**Tasks:** t1\n", [3]),
        (E, "### X1 — a\n**Pointer:** provenance/runs/T1/run.json\n", [2]),
        (E, "### E1 — a\n**Tasks:** T1\n### E2 — b\n**Supersedes:** E1\n", []),
        (H, "## H1 — a\n**Status:** OPEN\n**Tasks:** T1\n### Evidence for\nSee T1.\n", [5]),
        (H, "## H1 — a\n**Status:** SUPPORTED\n**Tasks:** T1\n### Next\n- Tasks: T1\n", [3]),
        (D, "## D1 — a\n**Evidence:** T1\n## D2 — b\nStatus: REVERSED\nEvidence: T1\n", [2]),
        (F, "## F1 — a\n**Tasks:** T1\n", []),
    ],
)
def test_support_from_a_rejected_run_is_a_warning(root, path, text, lines):
    def warned(files):
        found = problems(root, files, "warning")
        return [(each.path, each.line) for each in found if each.code == "rejected-evidence"]

    assert warned(record() | {path: text}) == []
    assert warned({"provenance/runs/T1/REJECTED.md": "No."}) == [(path, line) for line in lines]
