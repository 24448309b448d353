"""`worker.py`, and what `harness run` and `harness recover` share with it."""

import argparse
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.cli.progress import Progress
from harness.cli.terminal import explain, keep_out, say_json
from harness.contract.problems import HarnessError
from harness.dispatch.board import Board
from harness.dispatch.drain import drain, survey
from harness.dispatch.journal import Journal
from harness.dispatch.queue import Standing
from harness.dispatch.results import UNFINISHED, ExitCode, Result
from harness.dispatch.worker import Worker
from harness.errors import as_error
from harness.project import open_project
from harness.settings import variable

Steps = Callable[[Worker], Iterator[Result]]


def main() -> int:
    parser = argparse.ArgumentParser(description="Run every queued task once, and deliver it.")
    parser.add_argument("--dry-run", action="store_true", help="say what waits, and claim nothing")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args()
    return run_worker(options.dry_run, options.json)


def run_worker(dry_run: bool, as_json: bool) -> int:
    if not dry_run:
        return work(drain, "Nothing to run.", as_json)[0]
    exit_code, results = work(
        lambda worker: survey(Board(worker.project)), "Nothing to run.", as_json
    )
    if path := variable("GITHUB_OUTPUT"):
        has_work = any(result.state in (Standing.QUEUED, UNFINISHED) for result in results)
        with open(path, "a", encoding="utf-8") as outputs:
            outputs.write(f"work={str(has_work).lower()}\n")
        if has_work:
            return ExitCode.OK  # A red step would hold back the tasks that can run.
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
            left = any(j.is_interrupted() for j in Journal.all(project.state))
            codes.append(ExitCode.UNDELIVERED if left else ExitCode.REFUSED)
    if worker.interrupted:
        progress.note("Stopped on request. Any other queued task waits for the next worker.")
    elif not (results or failure):
        progress.note(when_idle)
    exit_code = max(codes, default=ExitCode.OK)
    if as_json:
        listed = [_as_json(result) for result in results]
        say_json({"ok": not exit_code, "exit_code": exit_code, "results": listed, "error": failure})
    return exit_code, results


def _as_json(result: Result) -> dict[str, object]:
    return {
        "task_id": result.task_id,
        "state": result.state,
        "outcome": result.record and result.record["outcome"],
        "reason": result.why,
        "url": result.url,
        "workspace": result.workspace,
        "record": result.record,
    }


@contextmanager
def stopping_on_signals(worker: Worker) -> Iterator[None]:
    """The first signal ends the engine and lets its work be delivered. The second stops at once."""

    def on_signal(*_: object) -> None:
        if worker.interrupted:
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
