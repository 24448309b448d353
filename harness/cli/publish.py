from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from harness.cli import options
from harness.cli.terminal import say, say_json
from harness.contract import paths
from harness.contract.problems import HarnessError
from harness.engines import ENGINES
from harness.planning import publish as planning
from harness.planning.drafts import draft_again, draft_from_inbox
from harness.planning.spec import (
    BODY_KEYS,
    Draft,
    amended,
    draft_from_spec,
    make_spec,
    read_spec,
)
from harness.state.remote_state import RemoteState

Text = str | None
Texts = list[str] | None


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def publish(
    objective: Annotated[Text, typer.Argument(help="What the task should find out.")] = None,
    objective_flag: Annotated[Text, _option("The same, as an option.", "--objective")] = None,
    command: Annotated[Texts, _option("A shell line for the engine `script`. Repeatable.")] = None,
    gate: Annotated[Texts, _option("A shell line that checks the result. Repeatable.")] = None,
    spec: Annotated[Path | None, _option("A YAML file with the task.", metavar="FILE")] = None,
    inbox: Annotated[Path | None, _option("An inbox written elsewhere.", metavar="FILE")] = None,
    again: Annotated[
        Text, _option("Publish an unspent task again, as it was.", metavar="ID")
    ] = None,
    task_id: Annotated[Text, _option("Default: the next TASK-nnn.", "--id", metavar="ID")] = None,
    engine: Annotated[Text, _option(f"One of {', '.join(ENGINES)}.")] = None,
    model: Annotated[Text, _option("The model that the engine uses.")] = None,
    toolkit: Annotated[Text, _option("Where a research engine searches.")] = None,
    corpus: Annotated[Text, _option("What the toolkit `local` searches.", metavar="PATH")] = None,
    hypothesis: Annotated[Texts, _option("A hypothesis that it tests.", metavar="ID")] = None,
    source: Annotated[Texts, _option("A registered source that it uses.", metavar="ID")] = None,
    output: Annotated[Texts, _option("Where new files are delivered from.", metavar="PATH")] = None,
    frozen: Annotated[
        Texts, _option("A path that the engine may not change.", metavar="PATH")
    ] = None,
    inputs: Annotated[Texts, _option("An artifact that it reads.", "--input", metavar="ID")] = None,
    depends_on: Annotated[Texts, _option("A task that must be merged.", metavar="ID")] = None,
    gpus: Annotated[Text, _option("How many GPUs it uses.", metavar="N")] = None,
    cpus: Annotated[Text, _option("How many CPUs it needs.", metavar="N")] = None,
    memory: Annotated[Text, _option("How much memory it needs, as in 16G.", metavar="SIZE")] = None,
    partition: Annotated[Text, _option("Its Slurm partition.", metavar="NAME")] = None,
    runs_on: Annotated[
        Texts, _option("A label that its worker must have.", metavar="LABEL")
    ] = None,
    wall_seconds: options.WallSeconds = None,
    cost_usd: options.CostUsd = None,
    autonomy: options.Autonomy = None,
    delivery: Annotated[Text, _option("PULL_REQUEST or DIRECT.")] = None,
    failure_budget: Annotated[
        Text, _option("AUTO_REPAIR retries that may follow.", metavar="N")
    ] = None,
    notes: Annotated[Text, _option("A note in task.json.")] = None,
    as_pr: options.AsPullRequest = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Publish a task: from flags, a YAML spec or, with neither, the inbox as you edited it."""
    if objective and not spec and objective.endswith((".yaml", ".yml")) and " " not in objective:
        spec, objective = Path(objective), None
    flags = make_spec(
        objective=objective or objective_flag,
        commands=command,
        gate=gate,
        task_id=task_id,
        engine=engine,
        model=model,
        toolkit=toolkit,
        corpus=corpus,
        hypotheses=hypothesis,
        sources=source,
        outputs=output,
        frozen=frozen,
        inputs=inputs,
        depends_on=depends_on,
        gpus=gpus,
        cpus=cpus,
        memory=memory,
        partition=partition,
        runs_on=runs_on,
        wall_seconds=wall_seconds,
        cost_usd=cost_usd,
        autonomy=autonomy,
        delivery_mode=delivery,
        failure_budget=failure_budget,
        notes=notes,
    )
    is_written_here = bool(spec or flags.keys() & BODY_KEYS)
    if sum(map(bool, (is_written_here, inbox, again))) > 1:
        message = "the task's text is given in two ways"
        raise HarnessError("usage", message, "use one of: an objective or --spec, --inbox, --again")

    def make_draft(remote_state: RemoteState) -> Draft:
        if is_written_here:
            return draft_from_spec({**(read_spec(spec) if spec else {}), **flags})
        return amended(
            draft_again(again, remote_state) if again else draft_from_inbox(inbox, remote_state),
            flags,
        )

    publish_and_report(make_draft, as_pr, dry_run, as_json)


def publish_and_report(
    make_draft: Callable[[RemoteState], Draft], as_pr: bool, dry_run: bool, as_json: bool
) -> None:
    with options.current_project() as project:
        done = planning.publish(project, make_draft, dry_run, as_pr)
    if as_json:
        say_json({"ok": True, "dry_run": dry_run, **vars(done)})
        return
    for warning in done.warnings:
        say(f"warning: {warning}", aside=True)
    if dry_run:
        say(f"--- {paths.INBOX}\n{done.inbox}\n--- {paths.TRIGGER}\n{done.trigger}")
        say(f"{done.task_id} is valid. Nothing was pushed.")
    elif done.branch:
        where = done.url or f"the branch {done.branch}"
        say(f"Proposed {done.task_id} in {where}. Merging it into {done.base_branch} publishes it.")
    else:
        following = f"`harness approve {done.task_id}`" if done.held else "a worker: `harness run`"
        say(f"Published {done.task_id} on {done.base_branch}. It waits for {following}.")
