"""Gives a verb the flags that the fields of `TaskRequest` declare."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import typer

from harness.contract.option import Option
from harness.contract.request import OPTIONS, TaskRequest
from harness.contract.values import Switch
from harness.engines import ENGINES
from harness.planning.spec import parse_request

Verb = Callable[..., None]
FlagValue = str | list[str] | bool | None


def with_task_flags(options: Iterable[Option], before: str) -> Callable[[Verb], Verb]:
    """Lists the options' flags before the verb's parameter of that name.

    Typer reads a verb's flags from its signature. The verb receives these in its `**flags`.
    """

    def add_flags(verb: Any) -> Any:
        signature = inspect.signature(verb)
        parameters = []
        for parameter in signature.parameters.values():
            if parameter.name == before:
                parameters += [_parameter(option) for option in options]
            if parameter.kind != inspect.Parameter.VAR_KEYWORD:
                parameters.append(parameter)
        verb.__signature__ = signature.replace(parameters=parameters)
        return verb

    return add_flags


def request_from(flags: Mapping[str, FlagValue]) -> TaskRequest:
    given = {}
    for option in OPTIONS.values():
        if option.flag:
            given[option.name] = flags.get(_parameter_name(option))
    return parse_request(given)


def _parameter(option: Option) -> inspect.Parameter:
    assert option.flag
    described = typer.Option(
        option.flag.name,
        help=option.flag.help.replace("{engines}", ", ".join(ENGINES)),
        metavar=option.flag.metavar,
        show_default=False,
    )
    annotation: Any = Annotated[str | None, described]
    if option.kind.repeatable:
        annotation = Annotated[list[str] | None, described]
    elif isinstance(option.kind, Switch):
        annotation = Annotated[bool | None, described]
    return inspect.Parameter(
        _parameter_name(option), inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parameter_name(option: Option) -> str:
    """`--runs-on` is `runs_on_flag`, which cannot collide with a parameter of the verb's own."""
    assert option.flag
    return option.flag.name.removeprefix("--").replace("-", "_") + "_flag"
