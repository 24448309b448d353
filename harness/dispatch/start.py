"""Starts a worker. It asks the remote for news while the rest of its code is still loading."""

from collections.abc import Iterator

from harness.dispatch.results import Result
from harness.run.journal import Journal
from harness.run.worker import Worker
from harness.system.background import Background


def run_queue(worker: Worker) -> Iterator[Result]:
    project = worker.project
    # An interrupted run is finished first, whatever the remote says, and changes what it says.
    may_have_to_recover = any(Journal.all(project.state_folder))
    asking = None if may_have_to_recover else Background(project.snapshot)
    from harness.dispatch.drain import drain

    yield from drain(worker, asking.result() if asking else None)
