"""`worker.py`, and what `harness run` and `harness recover` share with it."""

import argparse
import json
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.backlog.states import TaskState
from harness.cli.progress import Progress
from harness.cli.terminal import explain, keep_out, say_json
from harness.contract.problems import HarnessError
from harness.dispatch.drain import drain, recover, survey
from harness.dispatch.results import ExitCode, Result
from harness.run.journal import Journal
from harness.run.worker import Worker
from harness.state.project import open_project
from harness.state.remote_state import read_remote_state
from harness.system.errors import as_error
from harness.system.settings import variable

Steps = Callable[[Worker], Iterator[Result]]

_MAX_MATRIX_JOBS = 256


def main() -> int:
    parser = argparse.ArgumentParser(description="Run every queued task once, and deliver it.")
    parser.add_argument("--dry-run", action="store_true", help="say what waits, and claim nothing")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    parser.add_argument("--no-claim", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        return _work_for_watcher(recover if options.no_claim else drain, options.only, options.json)
    return run_worker(options.dry_run, options.json)


def run_worker(dry_run: bool, as_json: bool) -> int:
    if not dry_run:
        return work(drain, "Nothing to run.", as_json)[0]
    exit_code, results = work(
        lambda worker: survey(read_remote_state(worker.project)), "Nothing to run.", as_json
    )
    if path := variable("GITHUB_OUTPUT"):
        needed = sorted(
            {r.runs_on for r in results if r.state in (TaskState.QUEUED, TaskState.UNFINISHED)}
        )
        runners = [
            {"labels": ",".join(n), "runs_on": list(dict.fromkeys(["self-hosted", *n]))}
            for n in needed
        ]
        with open(path, "a", encoding="utf-8") as outputs:
            outputs.write(f"work={str(bool(needed)).lower()}\n")
            outputs.write(f"runners={json.dumps(runners[:_MAX_MATRIX_JOBS])}\n" if needed else "")
        if needed:
            return ExitCode.OK  # A red step would hold back the tasks that can run.
    return exit_code


def _work_for_watcher(steps: Steps, task_id: str, as_json: bool) -> int:
    progress, exit_code = Progress(aside=as_json, speaker=task_id), ExitCode.OK
    with open_project(Path.cwd()) as project:
        keep_out(project.secrets)
        worker = Worker(project, progress, only=task_id, leaves_jobs=True)

        def outlive() -> None:
            while os.read(0, 1):  # The watcher holds this pipe open while it lives.
                pass
            worker.is_orphaned = not worker.interrupted
            worker.interrupted = True

        threading.Thread(target=outlive, daemon=True).start()
        # systemd may signal us as well as the watcher, so a second signal means no more than one.
        with stopping_on_signals(worker, second_is_final=False):
            for result in steps(worker):
                progress.result(result, project.secrets)
                exit_code = max(exit_code, result.exit_code)
                if as_json:
                    say_json(result_json(result), indent=None)
    return exit_code


def work(steps: Steps, when_idle: str, as_json: bool) -> tuple[int, list[Result]]:
    progress, results, failure = Progress(aside=as_json), list[Result](), None
    with open_project(Path.cwd()) as project:
        keep_out(project.secrets)
        worker = Worker(project, progress)
        try:
            with stopping_on_signals(worker):
                for result in steps(worker):
                    results.append(result)
                    progress.result(result, project.secrets)
        except KeyboardInterrupt:
            failure = HarnessError("interrupted", "stopped at once", "run `harness recover`")
        except Exception as error:  # Exit code 1 would claim that something was delivered.
            failure = as_error(error)
        codes = [result.exit_code for result in results]
        if failure:
            explain("error", failure.message, failure)
            left = any(j.is_interrupted() for j in Journal.all(project.state_folder))
            codes.append(ExitCode.UNDELIVERED if left else ExitCode.REFUSED)
    if worker.interrupted:
        progress.note("Stopped on request. Any other queued task waits for the next worker.")
    elif not (results or failure):
        progress.note(when_idle)
    exit_code = max(codes, default=ExitCode.OK)
    if as_json:
        listed = [result_json(result) for result in results]
        say_json({"ok": not exit_code, "exit_code": exit_code, "results": listed, "error": failure})
    return exit_code, results


def result_json(result: Result) -> dict[str, object]:
    return {
        "task_id": result.task_id,
        "state": result.state,
        "outcome": result.record and result.record.outcome,
        "reason": result.why,
        "url": result.url,
        "workspace": result.workspace,
        "record": result.record,
    }


@contextmanager
def stopping_on_signals(worker: Worker, second_is_final: bool = True) -> Iterator[None]:
    """The first signal ends the engine and lets its work be delivered. The second stops at once."""

    def on_signal(number: int, _: object) -> None:
        # A dropped connection to a login node is no wish to cancel.
        worker.leaves_jobs |= number == getattr(signal, "SIGHUP", None)
        if worker.interrupted and second_is_final:
            raise KeyboardInterrupt
        worker.interrupted = True

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
