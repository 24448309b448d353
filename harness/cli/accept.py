import difflib
from typing import Annotated, Any

import typer

from harness.cli.options import DryRun, Json, TaskId, current_project, has_terminal
from harness.cli.terminal import say, say_json
from harness.contract.text import clean_text
from harness.review import accept as accepting
from harness.review import reject as rejecting
from harness.review.findings import Judgement, parse_verdicts
from harness.review.run_in_review import load_run_in_review
from harness.state.project import Project
from harness.state.proposals import Landed
from harness.state.remote_state import read_remote_state

Text = str | None


def accept(
    task_id: TaskId,
    verdict: Annotated[
        list[str] | None, typer.Option(metavar="H1=STATUS", help="Your verdict on a hypothesis.")
    ] = None,
    finding: Annotated[Text, typer.Option(help="What it showed, in a sentence.")] = None,
    strength: Annotated[Text, typer.Option(help="STRONG, MODERATE or WEAK.")] = None,
    next_step: Annotated[Text, typer.Option("--next", help="The snapshot's next step.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Despite the review's findings.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Merge a run's evidence, and write what it showed into canonical state."""
    with current_project() as project:
        if has_terminal() and not (verdict or finding or as_json or dry_run):
            finding, verdict = _ask(task_id, project)
        judgement = Judgement(parse_verdicts(verdict or []), finding, strength, next_step)
        landed = accepting.accept(task_id, project, judgement, force, dry_run)
        drafted = landed.payload
        lines: list[str] = []
        for path, data in drafted.after.items():
            old, new = (
                clean_text(each, "replace").split("\n") for each in (drafted.before[path], data)
            )
            lines += difflib.unified_diff(old, new, path, path, lineterm="", n=1)
        if dry_run:
            outcome = "Nothing was changed."
        else:
            outcome = (
                f"Accepted {drafted.task_id}."
                if landed.commit
                else f"{drafted.task_id} is already accepted."
            )
        _report(landed, drafted.task_id, [*lines, outcome], project, as_json, diff="\n".join(lines))


def reject(
    task_id: TaskId,
    reason: Annotated[str, typer.Option(help="Why; it goes into FAILURES.md.")] = "",
    ruled_out: Annotated[
        bool, typer.Option("--ruled-out", help="The whole approach, too.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Keep a run's record and your reason on the base branch, without its work."""
    if has_terminal() and not (reason or as_json):
        reason = typer.prompt("Why is it rejected?")
    with current_project() as project:
        landed = rejecting.reject(task_id, reason, ruled_out, project)
        line = f"Rejected {landed.payload}. Its record is kept, and the reason is in FAILURES.md."
        _report(landed, landed.payload, [line], project, as_json)


def _ask(task_id: str, project: Project) -> tuple[str, list[str]]:
    record = load_run_in_review(task_id, read_remote_state(project)).record
    finding = typer.prompt("What did it show, in a sentence?", "", show_default=False)
    question = "Is {} now SUPPORTED, WEAKENED or REJECTED? (Enter leaves it)"
    answers = {
        h: typer.prompt(question.format(h), "", show_default=False) for h in record.hypotheses
    }
    return finding, [f"{name}={answer}" for name, answer in answers.items() if answer.strip()]


def _report(
    landed: Landed[Any],
    task_id: str,
    lines: list[str],
    project: Project,
    as_json: bool,
    **more: str,
) -> None:
    if landed.branch:
        lines.append(f"The base is protected: merge {landed.url or landed.branch} to finish.")
    elif landed.commit and not project.checkout.catch_up(
        project.mirror.folder, landed.base, landed.commit, {}
    ):
        lines.append(
            f"Your checkout was left as it is; `git pull` on {landed.base} brings this in."
        )
    if as_json:
        places = {"commit": landed.commit, "branch": landed.branch, "url": landed.url}
        say_json({"ok": True, "task_id": task_id, **places, **more})
    else:
        say("\n".join(lines))
