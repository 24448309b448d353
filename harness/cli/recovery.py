"""`record_state.py`, and `harness recover`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

from harness.backlog.states import TaskState
from harness.cli.worker import work
from harness.dispatch.drain import recover
from harness.dispatch.results import ExitCode, Result
from harness.run.worker import Worker


def main() -> int:
    parser = argparse.ArgumentParser(description="Deliver interrupted runs. Starts no engine.")
    parser.add_argument("--json", action="store_true", help="print JSON")
    return run_recovery(parser.parse_args().json)


def run_recovery(as_json: bool) -> int:
    def steps(worker: Worker) -> Iterator[Result]:
        worker.leaves_jobs = True  # It did not start them.
        # Recovery has succeeded once a run is delivered, whatever its outcome.
        for result in recover(worker):
            yield (
                replace(result, exit_code=ExitCode.OK)
                if result.state == TaskState.DELIVERED
                else result
            )

    return work(steps, "Nothing to recover.", as_json)[0]
