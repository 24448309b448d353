"""The `harness` command."""

from collections.abc import Callable
from typing import Annotated

import typer

import harness
from harness.cli import (
    accept,
    analyze,
    approve,
    bundle,
    cancel,
    clean,
    doctor,
    engine,
    init,
    log,
    memory,
    provenance,
    publish,
    refresh,
    reproduce,
    retry,
    review,
    run,
    search,
    status,
    upgrade,
    watch,
)
from harness.cli.terminal import say

app = typer.Typer(
    help="A git repository as a research project's memory and dispatcher.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Set up": (init.init, doctor.doctor, doctor.validate, upgrade.upgrade),
    "Plan": (publish.publish, status.status, log.log, approve.approve, cancel.cancel, retry.retry),
    "Run": (run.run, watch.watch, run.recover, clean.clean),
    "Review": (review.review, reproduce.reproduce, accept.accept, accept.reject, refresh.refresh),
    "Remember": (memory.context, memory.trace, memory.report, memory.mcp),
    "Research": (search.search, bundle.bundle, bundle.validate_bundle, analyze.analyze),
}
for panel, verbs in _PANELS.items():
    for verb in verbs:
        app.command(rich_help_panel=panel)(verb)
app.command(hidden=True)(engine.engine)
app.add_typer(provenance.source, name="source", rich_help_panel="Remember")
app.add_typer(provenance.artifact, name="artifact", rich_help_panel="Remember")


def _show_version(asked: bool) -> None:
    if asked:
        say(f"harness {harness.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> int:
    app(prog_name="harness")
    return 0
