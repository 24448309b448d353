"""What `harness analyze` shows while it runs, and afterwards."""

import sys
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from harness.cli.options import has_terminal
from harness.cli.research import note
from harness.cli.terminal import INTERRUPTED, count, say, say_json
from harness.models.interrupts import run_interruptibly
from harness.research.analyst import CAVEAT, COMPLETE, DIFFERS, FINDINGS
from harness.research.analyst.folder import RunFolder
from harness.research.analyst.grid import Plan, run_all
from harness.research.analyst.record import UNFINISHED, Options
from harness.research.analyst.replay import replay
from harness.research.analyst.reporting import shown_value
from harness.system.escaping import one_line


def follow(plan: Plan, options: Options, jobs: int) -> None:
    owed = len(plan.owed)
    others = f", {plan.elsewhere} under way elsewhere" if plan.elsewhere else ""
    cost = f"at up to ${options.cost_usd:g} each"
    note(f"{count(owed, 'run')} to do, {cost}; {len(plan.complete)} complete{others}.")
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=Console(file=sys.stderr), transient=True, disable=not has_terminal()
    ) as bar:
        task = bar.add_task("Runs", total=owed)

        def done(folder: RunFolder) -> None:
            bar.advance(task)
            status = folder.meta().get("status")
            note(f"[{bar.tasks[0].completed:.0f}/{owed}] {folder.path}: {status}")

        def tell(text: str) -> None:
            if owed == 1 or text.startswith("warning"):
                note(text)

        run_interruptibly(run_all(plan, options, jobs, tell, done))


def show_results(plan: Plan, comparison: Path, as_json: bool) -> int:
    folders = sorted([*plan.complete, *(folder for _, folder in plan.owed)], key=lambda f: f.path)
    runs = list(map(_result, folders))
    statuses = {run["status"] for run in runs}
    if as_json:
        say_json({"ok": statuses <= {COMPLETE}, "runs": runs, "comparison": comparison})
    else:
        for run in runs:
            say(one_line(": ".join(str(run[k]) for k in ("folder", "status", "detail") if run[k])))
            for each in run["findings"]:
                source = ", source never retrieved" if each["source_retrieved"] is False else ""
                value = f"{shown_value(each)} {each['unit']}"
                say("  " + one_line(f"{each['name']}: {value} [{each['status']}{source}]"))
        say(f"{CAVEAT}\nEach folder has its report.md. All runs are compared in {comparison}.")
    if statuses.intersection(UNFINISHED):
        note("Stopped. The same command goes on from here.")
        return INTERRUPTED
    return int(not statuses <= {COMPLETE})


def _result(folder: RunFolder) -> dict[str, Any]:
    meta = folder.meta()
    findings = folder.read(FINDINGS) if meta.get("status") == COMPLETE else []
    facts = {key: meta.get(key) for key in ("query", "toolkit", "status", "detail", "cost_usd")}
    return {"folder": folder.path, **facts, "findings": findings}


def show_replay(folder: Path, as_json: bool) -> int:
    differences = list(replay(RunFolder(folder)))
    if as_json:
        say_json({"ok": not differences, "differences": differences})
    else:
        lines = [DIFFERS + one_line(each) for each in differences]
        say("\n".join(lines) or "Its scripts give the same results.")
    return int(bool(differences))
