"""Starts a worker. It asks the remote for news while the rest of its code is still loading."""

from collections.abc import Iterator

from harness.dispatch.results import Result
from harness.run.journal import TRASH, Journal
from harness.run.worker import Worker
from harness.system.background import Background


def run_queue(worker: Worker) -> Iterator[Result]:
    project = worker.project
    # What an earlier worker left is dealt with first, and by then the answer would be old.
    leftovers = [*Journal.all(project.state_folder), *Journal.all(project.state_folder, TRASH)]
    asking = None if leftovers else Background(project.snapshot)
    from harness.executors.sandbox import bubblewrap_fault

    Background(bubblewrap_fault)  # It keeps its answer for the first task's check.
    from harness.dispatch.drain import drain

    yield from drain(worker, asking.result() if asking else None)
