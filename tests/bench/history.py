"""Gives a project a long past quickly, in the shape that real runs leave."""

import json
import subprocess
import time

from tests.support.files import INBOX, LEDGER, TRIGGER, inbox_text, trigger_text


def add_past_tasks(lab, count):
    """Each task has a publishing commit, a claim, a merged record, and its two refs."""
    gate = """echo '{"score": 0.5}' > "$HARNESS_METRICS_PATH" """
    record = lab.run_task("echo 1 > reports/first.txt", gate, task_id="FIRST")
    lab.merge("FIRST")
    names = [f"PAST-{number}" for number in range(count)]
    importer = subprocess.Popen(
        ["git", "fast-import", "--quiet"],
        cwd=lab.remote,
        env=lab.environment,
        stdin=subprocess.PIPE,
    )

    who = f"Test <test@noreply.invalid> {int(time.time())} +0000"

    def send(text):
        importer.stdin.write(text.encode())

    def commit(message, files, ref=None):
        send(f"commit refs/heads/main\nmark :1\ncommitter {who}\n")
        send(f"data {len(message)}\n{message}\n")
        for path, text in files.items():
            send(f"M 100644 inline {path}\ndata {len(text.encode())}\n{text}\n")
        send(f"\nreset {ref}\nfrom :1\n\n" if ref else "\n")

    send("reset refs/heads/main\nfrom refs/heads/main^0\n\n")
    ledger = '    "FIRST"'
    for name in names:
        commit(f"harness: publish {name}", {INBOX: inbox_text(name), TRIGGER: trigger_text(name)})
        ledger += f',\n    "{name}"'
        text = f'{{\n  "schema_version": 1,\n  "completed_task_ids": [\n{ledger}\n  ]\n}}\n'
        commit(f"harness: claim {name}", {LEDGER: text}, f"refs/harness/claims/{name.lower()}")
        files = {
            f"provenance/runs/{name}/run.json": json.dumps(record | {"task_id": name}, indent=2)
        }
        commit(f"harness: record {name} result", files, f"refs/harness/runs/{name.lower()}")
    importer.stdin.close()
    assert importer.wait() == 0
    lab.remote_git("pack-refs", "--all")
    lab.remote_git("repack", "-a", "-d", "-q", "-f", "--window=5")  # As a server would have.
    lab.push(_entries(names))


def _entries(names):
    evidence = (
        f"### E{n} — Finding\n\n**Tasks:** {name}\n**Hypotheses:** H{n}\n**Strength:** WEAK\n"
        for n, name in enumerate(names, 1)
    )
    hypotheses = (
        f"## H{n} — Claim\n\n**Status:** SUPPORTED\n\n### Evidence for\n\n- Evidence: E{n}\n"
        for n in range(1, len(names) + 1)
    )
    every = ", ".join(f"H{n}" for n in range(1, len(names) + 1))
    return {
        "CONTEXT_LEDGER.md": "\n".join(evidence),
        "HYPOTHESES.md": "\n".join(hypotheses),
        "DECISIONS.md": f"## D1 — Decision\n\n**Hypotheses:** {every}\n",
    }
