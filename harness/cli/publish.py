from pathlib import Path
from typing import Annotated, Any

import typer

from harness import api
from harness.cli import options
from harness.cli.current import current_project
from harness.cli.task_flags import FlagValue, request_from, with_task_flags
from harness.cli.terminal import say, say_json
from harness.contract import paths
from harness.contract.option import reordered
from harness.contract.problems import HarnessError
from harness.contract.request import OPTIONS
from harness.planning.publication import Publication
from harness.planning.spec import is_given

# The help lists the flags in the order of their fields, but for these.
_LISTED_AFTER = {"depends_on": "inputs", "wall_seconds": "runs_on", "cost_usd": "wall_seconds"}
_FLAGS = [option for option in reordered(OPTIONS.values(), _LISTED_AFTER) if option.flag]
_TEXT_FLAGS = [option for option in _FLAGS if option.section]
_OTHER_FLAGS = [option for option in _FLAGS if not option.section]


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


@with_task_flags(_TEXT_FLAGS, before="spec")
@with_task_flags(_OTHER_FLAGS, before="as_pr")
def publish(
    objective: Annotated[str | None, typer.Argument(help="What the task should find out.")] = None,
    *,
    spec: Annotated[Path | None, _option("A YAML file with the task.", metavar="FILE")] = None,
    inbox: Annotated[Path | None, _option("An inbox written elsewhere.", metavar="FILE")] = None,
    again: Annotated[
        str | None, _option("Publish an unspent task again, as it was.", metavar="ID")
    ] = None,
    as_pr: options.AsPullRequest = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
    **flags: FlagValue,
) -> None:
    """Publish a task: from flags, a YAML spec or, with neither, the inbox as you edited it."""
    if objective and not spec and _names_a_spec(objective):
        spec = Path(objective)
    elif objective:
        flags["objective_flag"] = objective
    request = request_from(flags)
    has_text = any(is_given(request, option.name) for option in _TEXT_FLAGS)
    ways = [way for way in (spec or has_text, inbox, again) if way]
    if len(ways) > 1:
        message = "the task's text is given in two ways"
        raise HarnessError("usage", message, "use one of: an objective or --spec, --inbox, --again")

    with current_project() as project:
        if spec:
            done = api.publish_spec(project, spec, request, dry_run=dry_run, as_pr=as_pr)
        elif has_text:
            done = api.publish(project, request, dry_run=dry_run, as_pr=as_pr)
        elif again:
            done = api.publish_again(project, again, request, dry_run=dry_run, as_pr=as_pr)
        else:
            done = api.publish_inbox(project, inbox, request, dry_run=dry_run, as_pr=as_pr)
    report_publication(done, dry_run=dry_run, as_json=as_json)


def report_publication(done: Publication, *, dry_run: bool, as_json: bool) -> None:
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
        awaited = "a worker: `harness run`"
        if done.held:
            awaited = f"`harness approve {done.task_id}`"
        say(f"Published {done.task_id} on {done.base_branch}. It waits for {awaited}.")


def _names_a_spec(argument: str) -> bool:
    return argument.endswith((".yaml", ".yml")) and " " not in argument
