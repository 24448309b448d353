from typing import Annotated

import typer

from harness.cli.options import Json, TaskId, current_project
from harness.cli.progress import Progress
from harness.cli.terminal import count, say, say_json
from harness.cli.worker import stopping_on_signals
from harness.review import reproduce as reproducing
from harness.review.run_in_review import load_run_in_review
from harness.run.worker import Worker
from harness.state.remote_state import read_remote_state
from harness.system.escaping import one_line


def reproduce(
    task_id: TaskId,
    tolerance: Annotated[
        float, typer.Option(min=0, help="How far a metric may move, relative to its size.")
    ] = reproducing.DEFAULT_TOLERANCE,
    as_json: Json = False,
) -> None:
    """Run a task's commands and gate again, and compare. Exits 1 on a difference."""
    with current_project() as project:
        worker = Worker(project, Progress(aside=as_json), obeys_stops=False)
        with stopping_on_signals(worker):
            done = reproducing.reproduce(
                load_run_in_review(task_id, read_remote_state(project)), tolerance, worker
            )
    if as_json:
        say_json({"ok": not done.differences, **vars(done)})
    else:
        lines = [f"differs: {one_line(each)}" for each in done.differences]
        lines += [f"environment: {one_line(each)}" for each in done.environment]
        if done.gate_only:
            lines.append(
                "Only the gate was repeated, on the delivered files: the engine may be an agent."
            )
        if done.replayed:
            lines.append("Its saved scripts ran again on its captured data. No model was asked.")
        what = f"The gate of {done.task_id}" if done.gate_only else done.task_id
        verdict = (
            f"does not reproduce: {count(len(done.differences), 'difference')}"
            if done.differences
            else "reproduces"
        )
        say(
            "\n".join(
                [*lines, f"{what} {verdict} (metrics within {tolerance:g}, files to the byte)."]
            )
        )
    raise typer.Exit(int(bool(done.differences)))
