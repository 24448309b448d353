import json
import re

import pytest

from tests.support.lab import passing


def believing(task_id):
    return {
        "CONTEXT_LEDGER.md": f"### E1 — Seen\n**Tasks:** {task_id}\n**Hypotheses:** H1\n",
        "HYPOTHESES.md": '## H1 — A "claim"] \x1b[31m<b>\n**Status:** SUPPORTED\n',
        "DECISIONS.md": "## D1 — Old\n**Status:** REVERSED\n- Hypotheses: H1\n"
        "## D2 — New\n**Status:** ACTIVE\n- Hypotheses: H1\n- Supersedes: D1\n",
        "FAILURES.md": f"## F1 — Noted\n**Tasks:** {task_id}\n",
    }


def trace(lab, *arguments):
    return json.loads(lab.harness("trace", *arguments, "--json").stdout)


@pytest.mark.parametrize(
    ("task", "verdict", "doubt"),
    [
        (passing(), "merge", None),
        (passing(), None, "is not merged"),
        (passing(), "reject", "was rejected"),
        ({"commands": "false"}, "merge", "failed (FAIL)"),
        (
            {"commands": "echo Status: PASS > HARNESS_OUTBOX.md"},
            "merge",
            "is unverified: no gate ran",
        ),
    ],
)
def test_a_conclusion_on_a_doubtful_run_is_flagged(lab, task, verdict, doubt):
    lab.run_task(**task, code=None)
    if verdict == "merge":
        lab.merge("TASK-1")
    elif verdict:
        lab.harness("reject", "TASK-1", "--reason", "No.")
    lab.push(believing("TASK-1"))

    down, up = trace(lab, "d-002"), trace(lab, "task-1")

    assert down["rests_on"] == ["H1", "E1", "TASK-1"]
    assert sorted(up["falls_with_it"]) == ["D1", "D2", "E1", "F1", "H1"]
    flags = [f"{name} rests on a doubtful run: TASK-1 {doubt}" for name in ("D2", "E1", "H1")]
    assert sorted(up["flags"]) == (flags if doubt else [])


def test_a_failure_that_a_passing_run_continued_raises_no_doubt(lab):
    lab.run_task("echo half > reports/a; cat rest.txt > reports/b", "test -s reports/b", code=1)
    lab.push({"rest.txt": "the other half"})
    lab.harness("retry", "TASK-1", "--continue")
    lab.run_worker()
    lab.harness("accept", "TASK-1-R1", "--finding", "It is whole.")

    why = lab.harness("trace", "E1").stdout

    assert "(continues) TASK-1 task [FAIL, merged]" in why and "FLAG" not in why


def test_a_wrong_source_takes_down_what_used_it_through_artifacts(lab):
    lab.push(
        {
            "data/in.csv": "1",
            "data/other.csv": "2",
            "run.sh": "cp data/in.csv reports/m.pt",
            ".gitignore": "*.pt",
        }
    )
    lab.harness("source", "add", "data/in.csv", "--id", "SRC-IN")
    lab.harness("source", "add", "data/other.csv", "--id", "SRC-OTHER")
    lab.push({})
    name = lab.run_task(**passing("sh run.sh"))["artifacts"][0]["artifact_id"]
    lab.merge("TASK-1")
    lab.run_task(**passing(), labels={"Inputs": name}, task_id="TASK-2")
    lab.merge("TASK-2")
    lab.commit(believing("TASK-2"))

    assert trace(lab, "SRC-IN")["falls_with_it"] == ["TASK-1", name, "TASK-2"]
    assert "D2" in trace(lab, "SRC-IN", "--local")["falls_with_it"]
    assert trace(lab, "SRC-OTHER")["falls_with_it"] == []


def test_cycles_long_chains_and_odd_text_are_safe_in_every_format(lab):
    chain = "".join(f"### E{n} — Link\n**Evidence:** E{n % 3000 + 1}\n" for n in range(1, 3001))
    lab.push(believing("none") | {"CONTEXT_LEDGER.md": chain + "- Hypotheses: H1\n"})

    assert len(trace(lab, "H1")["rests_on"]) == 3000
    assert "\x1b" not in lab.harness("trace", "H1").stdout
    for line in lab.harness("trace", "H1", "--format", "mermaid").stdout.splitlines()[1:-1]:
        assert re.fullmatch(r'  n\d+(\["[^"<>\]]*"\]| -\.?->\|[a-z ]+\| n\d+)', line)


def test_context_keeps_to_any_budget_and_accounts_for_every_id(lab):
    hypotheses = "".join(f"## H{n} — Claim é {n}\n**Status:** OPEN\n" for n in range(1, 401))
    questions = "## U1 — Vital\n**Priority:** HIGH\n"
    questions += "## U2 — Idle\n**Priority:** LOW\n## U3 — Done\n**Status:** RESOLVED"
    lab.push({"HYPOTHESES.md": hypotheses, "UNRESOLVED.md": questions})
    lab.run_task(**passing())
    everything = {"TASK-1", "U1", "U2", *(f"H{n}" for n in range(1, 401))}

    for budget in (100, 137, 400, 2000, 100_000):
        built = json.loads(lab.harness("context", "--budget", budget, "--json").stdout)
        assert len(built["text"].encode()) < 3 * budget and built["text"].startswith("## Goal")
        assert sorted(built["included"] + built["omitted"]) == sorted(everything)
        assert bool(built["omitted"]) == ("## Left out" in built["text"]) == (budget < 100_000)

    text = lab.harness("context", "--budget", "400").stdout
    assert (
        text
        == lab.harness("context", "--budget", "400", HARNESS_STATE_DIR=str(lab.folder / "s")).stdout
    )
    assert "## Pending reviews\n- TASK-1" in text and "wall_seconds 120" in text
    assert text.index("U1 [HIGH]") < text.index("U2 [LOW]") and "## Left out\nH1..H3" in text
    assert "too small" in lab.harness("context", "--budget", "5", code=2).said
