"""Builds a project's files from the scaffold."""

import json
import shutil

from tests.support.needs import ROOT

TEMPLATE = ROOT / "harness/scaffold/template"
TRIGGER, LEDGER = ".harness/task.json", ".harness/completed.json"
INBOX, OUTBOX, POLICY = "HARNESS_INBOX.md", "HARNESS_OUTBOX.md", "AUTONOMY_POLICY.md"

_TABLES = {
    "dispatch": ("claim", "allow_direct", "paused"),
    "engine": (
        *("default", "allowed", "pass_env", "setup", "read_paths", "write_paths"),
        *("isolation", "network", "executor", "partitions", "sealed"),
    ),
    "review": ("numbers",),
}


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def policy_text(**values):
    tables = {"limits": [], "dispatch": [], "engine": []}
    for key, value in ({"wall_seconds": 120, "cost_usd": 5} | values).items():
        table = next((name for name, keys in _TABLES.items() if key in keys), "limits")
        if value is not None:
            tables.setdefault(table, []).append(f"{key} = {_toml(value)}")
    body = "\n".join(line for name, lines in tables.items() for line in (f"[{name}]", *lines))
    return f"# AUTONOMY_POLICY\n\n```toml\n{body}\n```\n"


def _toml(value):
    return json.dumps(value, separators=(", ", " = "))


def trigger_text(task_id, **fields):
    pristine = json.loads((TEMPLATE / TRIGGER).read_text())
    return json.dumps(pristine | {"task_id": task_id, "status": "READY"} | fields, indent=2) + "\n"


def inbox_text(
    task_id,
    commands="true",
    gate=None,
    labels=None,
    objective="Find something out",
    trial=None,
    parameters=None,
    predictions=(),
):
    labels = {"Task ID": task_id, **(labels or {})}
    lines = ["# HARNESS_INBOX", "", *(f"**{name}:** {value}" for name, value in labels.items())]
    lines += ["", "## Objective", "", objective]
    if parameters:
        listed = [f"{name} = {json.dumps(values)}" for name, values in parameters.items()]
        lines += ["", "## Parameters", "", "```toml", *listed, "```"]
    for name, script in (("Commands", commands), ("Trial", trial), ("Gate", gate)):
        lines += ["", f"## {name}", "", "```sh", script, "```"] if script else []
    if predictions:
        lines += ["", "## Predictions", "", "```predict", *predictions, "```"]
    return "\n".join(lines) + "\n"


def copy_package(root):
    shutil.copytree(
        ROOT / "harness", root / "harness", ignore=shutil.ignore_patterns("__pycache__")
    )


def copy_as_template(root):
    """What "Use this template" gives, even if this checkout's own state files are filled in."""
    shutil.copytree(TEMPLATE, root, dirs_exist_ok=True)
    copy_package(root)
    product = (ROOT / "harness/scaffold/product-files.txt").read_text().split()
    write_files(root, {name: (ROOT / name).read_bytes() for name in [*product, "LICENSE"]})
