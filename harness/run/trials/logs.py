"""`trials.log`: what every trial and its gate printed. Each line starts with its trial's number."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.contract.record import TrialRecord
from harness.contract.sweep import describe_trial
from harness.executors.log import read_log
from harness.run.trials.orders import GATE_JOB, TRIAL_JOB, TrialFolder
from harness.system.escaping import plain

MAX_BYTES = 20_000_000  # About. Each log gets an equal share, and keeps its start and its end.


def join_logs(trials: Sequence[TrialRecord], sweep_folder: Path) -> Iterator[str]:
    """One piece for each trial that this run started."""
    share = MAX_BYTES // (2 * len(trials))
    for number, trial in enumerate(trials, 1):
        place = TrialFolder(sweep_folder, number)
        if place.path.exists():
            heading = f"{number}: {describe_trial(trial.parameters, trial.seed)}: {trial.outcome}\n"
            lines = read_trial_log(place, share).splitlines()
            yield heading + "".join(f"{number}| {line}\n" for line in lines)


def read_trial_log(place: TrialFolder, most_characters: int = MAX_BYTES) -> str:
    parts = []
    for kind in (TRIAL_JOB, GATE_JOB):
        for folder in place.job_folders(kind):
            text = plain(read_log(folder).decode(errors="replace")).rstrip()
            if text:
                parts.append(f"=== {kind} ===\n{_start_and_end(text, most_characters)}\n")
    return "".join(parts)


def lines_of_trial(joined: str, number: int) -> str:
    """One trial's log, from the text of `trials.log`."""
    prefix = f"{number}| "
    lines = [line for line in joined.split("\n") if line.startswith(prefix)]
    return "".join(line.removeprefix(prefix) + "\n" for line in lines)


def _start_and_end(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    start = text[: most // 4]
    end = text[len(start) - most :]
    return f"{start}\n[... {len(text) - most:,} characters left out ...]\n{end}"
