"""The `harness` command."""

from typing import Annotated

import typer

import harness
from harness.cli import approve, cancel, clean, doctor, init, log, publish, retry, run, status
from harness.cli.terminal import say

app = typer.Typer(
    help="A git repository as a research project's memory and dispatcher.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for verb in (
    *(init.init, doctor.doctor, doctor.validate, publish.publish, run.run, status.status, log.log),
    *(approve.approve, cancel.cancel, retry.retry, run.recover, clean.clean),
):
    app.command()(verb)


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
