"""A list that is cut short says so."""

import json

from harness.contract.problems import choice_hint, listed


def test_a_cut_list_counts_the_rest():
    names = [f"file{number}" for number in range(45)]

    assert listed(names[:2], most=2) == "file0, file1"
    assert listed(names, most=2) == "file0, file1 and 43 more"
    assert choice_hint("other", names).endswith("file39 and 5 more")
    assert choice_hint("File44", names) == "did you mean file44?"


def test_metrics_doubts_and_the_goal_are_not_cut_in_silence(lab):
    metrics = json.dumps({f"m{number}": number for number in range(12)})
    lab.run_task("true", f"echo '{metrics}' > \"$HARNESS_METRICS_PATH\"")
    for name in "ABC":
        lab.publish(name)
    ledger = "### E1 — Seen\n**Tasks:** TASK-1, A, B, C\n"
    lab.push({"CONTEXT_LEDGER.md": ledger, "PROJECT_STATE.md": "## Goal\n" + "é" * 3000})

    context = lab.harness("context").stdout
    traced = lab.harness("trace", "E1", "--json").stdout

    assert "  m9 = 9\n  and 2 more metrics\n" in lab.said
    assert "m5=5 and 6 more\n" in context and "é…\n" in context
    assert "m7 = 7 and 4 more" in traced
    [flag] = json.loads(traced)["flags"]
    assert flag.count(";") == 3 and flag.endswith("; and others")
