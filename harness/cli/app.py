"""The `harness` command."""

import importlib
import sys
from typing import Annotated

import typer

import harness
from harness.cli.terminal import say

_HIDDEN = ""
# Each panel's verbs. A verb is in the module of its own name, or in the one before its colon.
_PANELS = {
    "Set up": "init doctor doctor:validate upgrade",
    "Plan": "publish status log approve cancel retry",
    "Run": "run watch run:recover clean",
    "Review": "review reproduce accept accept:reject refresh",
    "Remember": "memory:context memory:trace memory:report memory:mcp "
    "provenance:source provenance:artifact",
    "Research": "search bundle bundle:validate-bundle analyze",
    _HIDDEN: "engine",
}
_VERBS = {
    each.rpartition(":")[2]: (panel, each.partition(":")[0])
    for panel, listed in _PANELS.items()
    for each in listed.split()
}


def build_app(only: str | None = None) -> typer.Typer:
    """Given a verb, with that one alone, since loading them all doubles the time to start."""
    app = typer.Typer(
        help="A git repository as a research project's memory and dispatcher.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in [only] if only in _VERBS else _VERBS:
        panel, module_name = _VERBS[name]
        module = importlib.import_module(f"harness.cli.{module_name}")
        verb = getattr(module, name.replace("-", "_"))
        if isinstance(verb, typer.Typer):
            app.add_typer(verb, name=name, rich_help_panel=panel)
        else:
            settings = getattr(module, "PARSING", None)
            hidden = panel == _HIDDEN
            app.command(rich_help_panel=panel, hidden=hidden, context_settings=settings)(verb)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        say(f"harness {harness.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> int:
    build_app(next(iter(sys.argv[1:]), None))(prog_name="harness")
    return 0
