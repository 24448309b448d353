"""`trials.log`: what every trial and its gate printed. Each line starts with its trial's number."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.contract.record import TrialRecord
from harness.contract.sweep import describe_trial
from harness.executors import SEALED_LOG
from harness.executors.log import STAYS_ON_THE_WORKER, read_log
from harness.run.trials.orders import GATE_JOB, TRIAL_JOB, TrialFolder
from harness.system.escaping import plain

MAX_BYTES = 20_000_000  # About. Each log gets an equal share, and keeps its start and its end.


def join_logs(trials: Sequence[TrialRecord], sweep_folder: Path) -> Iterator[str]:
    """One piece for each trial that this run started."""
    share = MAX_BYTES // len(trials)
    for number, trial in enumerate(trials, 1):
        place = TrialFolder(sweep_folder, number)
        if place.path.exists():
            heading = f"{number}: {describe_trial(trial.parameters, trial.seed)}: {trial.outcome}\n"
            logs = list(_logs_of(place))
            parts = [_numbered(log, f"{number}| ", share // len(logs)) for log in logs]
            yield heading + "".join(parts)


def read_trial_log(place: TrialFolder) -> str:
    return "".join(_logs_of(place))


def lines_of_trial(joined: str, number: int) -> str:
    """One trial's log, from the text of `trials.log`."""
    prefix = f"{number}| "
    lines = [line for line in joined.split("\n") if line.startswith(prefix)]
    return "".join(line.removeprefix(prefix) + "\n" for line in lines)


def _logs_of(place: TrialFolder) -> Iterator[str]:
    for kind in (TRIAL_JOB, GATE_JOB):
        for folder in place.job_folders(kind):
            text = plain(read_log(folder).decode(errors="replace")).rstrip()
            if text:
                yield f"=== {kind} ===\n{text}\n"
            elif (folder / SEALED_LOG).exists():
                yield f"=== {kind} ===\n{STAYS_ON_THE_WORKER}\n"


def _numbered(log: str, prefix: str, most_bytes: int) -> str:
    """Cut after the prefixes are added, since short lines are mostly prefix."""
    data = "".join(f"{prefix}{line}\n" for line in log.splitlines()).encode()
    if len(data) <= most_bytes:
        return data.decode()
    start = data[: most_bytes // 4].decode(errors="ignore")
    end = data[most_bytes // 4 - most_bytes :].decode(errors="ignore")
    first_line, _, rest = end.partition("\n")
    if not rest:  # One long line, such as a progress bar's.
        rest = f"{prefix}{first_line}\n"
    last_line_begun = start.rpartition("\n")[2]
    if len(last_line_begun) <= len(prefix):
        start = start.removesuffix(last_line_begun)
    return f"{start.rstrip()}\n{prefix}[... {len(data) - most_bytes:,} bytes left out ...]\n{rest}"
