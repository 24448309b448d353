from pathlib import Path
from typing import Annotated

import typer

from harness.cli import bundle_validator
from harness.cli.options import Json
from harness.cli.research import Corpus, MaxCost, Model, load_env_file, note, require_budget_for
from harness.cli.terminal import INTERRUPTED, say, say_json
from harness.models import is_paid
from harness.research import bundle as bundler
from harness.research.choices import Choices, choose_toolkit, clean_question
from harness.system.disk import make_ignored_folder
from harness.system.escaping import one_line, slug
from harness.toolkits import LOCAL


def bundle(
    topic: Annotated[str, typer.Argument(help="What to gather sources and claims on.")],
    sdk: Annotated[
        bool, typer.Option("--sdk", help="Let the Claude Agent SDK run the loop.")
    ] = False,
    corpus: Corpus = None,
    toolkit: Annotated[
        str | None, typer.Option(help="Default: local with a corpus, else brave.")
    ] = None,
    model: Model = None,
    max_iterations: Annotated[
        int | None,
        typer.Option(
            min=1, help=f"Default: {bundler.MAX_ITERATIONS}, or {bundler.MAX_SDK_TURNS} with --sdk."
        ),
    ] = None,
    max_cost: MaxCost = 2,
    as_json: Json = False,
) -> None:
    """Gather sources and claims on a topic, into output/ and traces/. Exits 1 if cut short."""
    load_env_file()
    model = bundler.choose_bundle_model(model, sdk)
    toolkit = choose_toolkit(toolkit, corpus, bundler.DEFAULT_TOOLKIT)
    choices = Choices(clean_question(topic), model, toolkit, corpus)
    bundler.check_ready(model, toolkit, sdk)
    if sdk or is_paid(model) or toolkit != LOCAL:
        require_budget_for("this run", max_cost)
    from harness.models.interrupts import run_interruptibly
    from harness.research.bundle.run import Options, Run
    from harness.research.bundle.summary import headline

    run = Run(choices, Options(sdk, max_cost, max_iterations), note)
    name = f"{slug(topic) or 'bundle'}-{run.id[:8]}"
    files = {"bundle": Path("output", f"{name}.json"), "trace": Path("traces", f"{name}.jsonl")}
    for path in files.values():
        make_ignored_folder(path.parent)
    ending = run_interruptibly(run.perform(**files))
    is_whole = ending.status == bundler.WRITTEN
    if as_json:
        say_json({"ok": is_whole, **vars(ending), **files, **run.meter.summary()})
    else:
        say(one_line(headline(run.notebook, ending)))
        say(f"Cost: {run.meter}.\nBundle: {files['bundle']}\nTrace: {files['trace']}")
    raise typer.Exit(INTERRUPTED if ending.status == "interrupted" else int(not is_whole))


def validate_bundle(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="A bundle, from any tool.")
    ],
    as_json: Json = False,
) -> None:
    """Check a bundle's structure, citations and quotes. Exits 1 if it is invalid."""
    raise typer.Exit(bundle_validator.report(files, as_json))
