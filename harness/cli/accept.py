from typing import Annotated

import typer

from harness import api
from harness.cli.current import current_project, has_terminal
from harness.cli.options import DryRun, Json, TaskId
from harness.cli.terminal import say, say_json
from harness.review.landing import Landing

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
            hypotheses = api.tested_hypotheses(project, task_id)
            finding = _ask("What did it show, in a sentence?")
            verdict = _ask_verdicts(hypotheses)
        done = api.accept(
            project,
            task_id,
            verdicts=verdict or (),
            finding=finding,
            strength=strength,
            next_step=next_step,
            force=force,
            dry_run=dry_run,
        )
    if as_json:
        say_json({**_as_json(done.task_id, done.landing), "diff": done.diff})
        return
    if done.diff:
        say(done.diff)
    if dry_run:
        say("Nothing was changed.")
    elif done.landing.commit:
        say(f"Accepted {done.task_id}.")
    else:
        say(f"{done.task_id} is already accepted.")
    _say_what_is_left(done.landing)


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
        done = api.reject(project, task_id, reason, ruled_out=ruled_out)
    if as_json:
        say_json(_as_json(done.task_id, done.landing))
        return
    say(f"Rejected {done.task_id}. Its record is kept, and the reason is in FAILURES.md.")
    _say_what_is_left(done.landing)


def _ask(question: str) -> str:
    return str(typer.prompt(question, default="", show_default=False))


def _ask_verdicts(hypotheses: tuple[str, ...]) -> list[str]:
    verdicts = []
    for name in hypotheses:
        answer = _ask(f"Is {name} now SUPPORTED, WEAKENED or REJECTED? (Enter leaves it)")
        if answer.strip():
            verdicts.append(f"{name}={answer}")
    return verdicts


def _as_json(task_id: str, landing: Landing) -> dict[str, object]:
    return {
        "ok": True,
        "task_id": task_id,
        "commit": landing.commit,
        "branch": landing.branch,
        "url": landing.url,
    }


def _say_what_is_left(landing: Landing) -> None:
    if landing.branch:
        say(f"The base is protected: merge {landing.url or landing.branch} to finish.")
    elif landing.needs_pull:
        say(f"Your checkout was left as it is; `git pull` on {landing.base_branch} brings this in.")
