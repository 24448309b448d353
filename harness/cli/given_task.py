"""The arguments by which `publish` and `try` are given a task."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from harness.cli.task_flags import FlagValue, Verb, request_from, with_task_flags
from harness.contract.frozen import frozen
from harness.contract.option import reordered
from harness.contract.problems import HarnessError
from harness.contract.request import OPTIONS, TaskRequest
from harness.planning.spec import has_text

# The help lists the flags in the order of their fields, but for these.
_LISTED_AFTER = {"depends_on": "inputs", "wall_seconds": "runs_on", "cost_usd": "wall_seconds"}
_FLAGS = [option for option in reordered(OPTIONS.values(), _LISTED_AFTER) if option.flag]
_TEXT_FLAGS = [option for option in _FLAGS if option.section]
_OTHER_FLAGS = [option for option in _FLAGS if not option.section]


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


Objective = Annotated[str | None, typer.Argument(help="What the task should find out.")]
SpecFile = Annotated[Path | None, _option("A YAML file with the task.", metavar="FILE")]
InboxFile = Annotated[Path | None, _option("An inbox written elsewhere.", metavar="FILE")]
Again = Annotated[str | None, _option("An unspent task, as it was published.", metavar="ID")]


@frozen
class GivenTask:
    request: TaskRequest  # What the flags say.
    spec: Path | None
    has_text: bool  # The flags hold an objective, commands, a trial or a gate.


def with_all_flags(before: str) -> Callable[[Verb], Verb]:
    """Lists the flags that give the task's text first, and the others before that parameter."""

    def add_flags(verb: Verb) -> Verb:
        verb = with_task_flags(_OTHER_FLAGS, before=before)(verb)
        return with_task_flags(_TEXT_FLAGS, before="spec")(verb)

    return add_flags


def given_task(
    objective: str | None,
    spec: Path | None,
    inbox: Path | None,
    again: str | None,
    flags: Mapping[str, FlagValue],
) -> GivenTask:
    if objective and not spec and _names_a_spec(objective):
        spec = Path(objective)
    elif objective:
        flags = {**flags, "objective_flag": objective}
    request = request_from(flags)
    ways = [way for way in (spec or has_text(request), inbox, again) if way]
    if len(ways) > 1:
        message = "the task's text is given in two ways"
        raise HarnessError("usage", message, "use one of: an objective or --spec, --inbox, --again")
    return GivenTask(request, spec, has_text(request))


def _names_a_spec(argument: str) -> bool:
    return argument.endswith((".yaml", ".yml")) and " " not in argument
