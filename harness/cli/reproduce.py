from typing import Annotated

import typer

from harness import api
from harness.cli.current import current_project
from harness.cli.options import Json, TaskId
from harness.cli.progress import Progress
from harness.cli.signals import stopping_on_signals
from harness.cli.terminal import count, say, say_json
from harness.review.reproduce import DEFAULT_TOLERANCE, Reproduction
from harness.system.escaping import one_line


def reproduce(
    task_id: TaskId,
    tolerance: Annotated[
        float, typer.Option(min=0, help="How far a metric may move, relative to its size.")
    ] = DEFAULT_TOLERANCE,
    as_json: Json = False,
) -> None:
    """Run a task's commands and gate again, and compare. Exits 1 on a difference."""
    with current_project() as project:
        worker = api.new_worker(project, Progress(aside=as_json))
        with stopping_on_signals(worker):
            done = api.reproduce(worker, task_id, tolerance=tolerance)
    if as_json:
        say_json({"ok": not done.differences, **vars(done)})
    else:
        _show(done)
    if done.differences:
        raise typer.Exit(1)


def _show(done: Reproduction) -> None:
    for difference in done.differences:
        say(f"differs: {one_line(difference)}")
    for difference in done.environment:
        say(f"environment: {one_line(difference)}")
    repeated = done.task_id
    if done.gate_only:
        repeated = f"The gate of {done.task_id}"
        say("Only the gate was repeated, on the delivered files: the engine may be an agent.")
    if done.replayed:
        say("Its saved scripts ran again on its captured data. No model was asked.")
    verdict = "reproduces"
    if done.differences:
        verdict = f"does not reproduce: {count(len(done.differences), 'difference')}"
    say(f"{repeated} {verdict} (metrics within {done.tolerance:g}, files to the byte).")
