"""`trace`, `context`, `report` and `mcp`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import Json, current_project
from harness.cli.terminal import say, say_json
from harness.memory import trace as tracing
from harness.memory import trace_formats
from harness.memory.context import DEFAULT_BUDGET, build_context
from harness.memory.graph import read_graph
from harness.memory.recall import Memory
from harness.memory.report import render_report
from harness.repository.checkout import Checkout
from harness.state.remote_state import read_remote_state

Local = Annotated[bool, typer.Option("--local", help="Read the state files in your checkout.")]


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MERMAID = "mermaid"


def trace(
    name: Annotated[str, typer.Argument(metavar="ID", help="Such as D1, H2, TASK-003 or SRC-….")],
    form: Annotated[Format, typer.Option("--format")] = Format.TEXT,
    local: Local = False,
    as_json: Json = False,
) -> None:
    """Show why something is believed, and what falls with it."""
    with current_project() as project:
        traced = tracing.trace(name, read_graph(Memory(read_remote_state(project), local)))
    if as_json or form == Format.JSON:
        say_json(trace_formats.as_json(traced))
    else:
        say(
            trace_formats.as_mermaid(traced)
            if form == Format.MERMAID
            else trace_formats.as_text(traced)
        )


def context(
    budget: Annotated[
        int, typer.Option(metavar="TOKENS", help="The most to print.")
    ] = DEFAULT_BUDGET,
    local: Local = False,
    as_json: Json = False,
) -> None:
    """Print what a planner needs to know, most important first."""
    with current_project() as project:
        built = build_context(Memory(read_remote_state(project), local), budget)
    if as_json:
        say_json(built)
    else:
        say(built.text)


def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path(
        "build/report.html"
    ),
    local: Local = False,
    as_json: Json = False,
) -> None:
    """Write the whole project as one HTML page that works offline."""
    with current_project() as project:
        page = render_report(Memory(read_remote_state(project), local))
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(page, encoding="utf-8")
    if as_json:
        say_json({"ok": True, "output": output.resolve()})
    else:
        say(f"Wrote {output}. Open it in a browser.")


def mcp(
    project: Annotated[Path, typer.Option(metavar="DIR", help="A clone of the project.")] = Path(),
    read_only: Annotated[
        bool, typer.Option("--read-only", help="No publish, retry or cancel.")
    ] = False,
) -> None:
    """Serve a planner over the Model Context Protocol, on standard input and output."""
    from harness.mcp_server import serve

    serve(Checkout.find(project).root, read_only)
