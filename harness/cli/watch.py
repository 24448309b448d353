import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from harness import api
from harness.cli.progress import Progress
from harness.cli.signals import stopping_on_signals
from harness.cli.terminal import keep_out, say_json
from harness.cli.worker import result_json
from harness.contract.problems import HarnessError
from harness.dispatch.check import require_worker_system
from harness.dispatch.results import Result
from harness.dispatch.watch import Backoff
from harness.forges import UNREACHABLE
from harness.run.worker import Worker
from harness.state.project import Project
from harness.system.settings import PACKAGE_FOLDER, read_settings


def watch(
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=1, max=256, help="Tasks at once.")] = 1,
    interval: Annotated[
        float | None,
        typer.Option(
            min=0.1,
            max=86_400,
            metavar="SECONDS",
            help="Between polls. Default: HARNESS_POLL_SECONDS.",
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a line of JSON for each result.")
    ] = False,
) -> None:
    """Keep running tasks as they are published, until stopped. It needs no Actions."""
    require_worker_system()
    progress = Progress(aside=as_json)
    with ExitStack() as stack:
        project = _open_when_reachable(stack, progress)
        keep_out(project.secrets)
        settings = replace(project.settings, poll_seconds=interval or project.settings.poll_seconds)
        worker = Worker(replace(project, settings=settings), progress)

        def report(result: Result) -> None:
            progress.result(result, project.secrets)
            if as_json:
                say_json(result_json(result), indent=None)

        plan = f"Watching origin every {settings.poll_seconds:g} s, for {jobs} at once"
        if settings.labels:
            plan += f", with the labels {', '.join(settings.labels)}"
        progress.note(f"{plan}.")
        argv = [sys.executable, str(PACKAGE_FOLDER / "worker.py")]
        if as_json:
            argv.append("--json")
        with stopping_on_signals(worker):
            api.watch(worker, argv, jobs=jobs, report=report)
    progress.note("Stopped. Any Slurm job goes on, and the next worker here attaches to it.")


def _open_when_reachable(stack: ExitStack, progress: Progress) -> Project:
    backoff = Backoff(read_settings().poll_seconds)
    while True:
        try:
            return stack.enter_context(api.open_project(Path.cwd()))
        except HarnessError as error:
            if error.code != UNREACHABLE:
                raise
            pause = backoff.fail()
            progress.note(f"warning: {error.message}. Next try in {pause:g} s.")
            time.sleep(pause)
