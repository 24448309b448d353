"""Tells the worker's observer how far a sweep is."""

import math
import time
from pathlib import Path

from harness.contract.sweep import describe_trial
from harness.executors.log import end_of_log
from harness.run.trials.orders import GATE_JOB, TRIAL_JOB, Trial, TrialFolder
from harness.run.trials.tally import Tally, Totals
from harness.run.worker import Observer, TrialCounts

_LOG_LINES = 10


def read_counts(sweep_folder: Path) -> TrialCounts:
    totals = Tally(sweep_folder).read()
    return TrialCounts(
        total=totals.kept + totals.to_run,
        done=totals.kept + totals.passed + totals.failed,
        failed=totals.failed,
        seconds_left=_seconds_left(totals),
    )


def _seconds_left(totals: Totals) -> int | None:
    """At the pace so far. It counts down between two results, by one trial's time at most."""
    done = totals.passed + totals.failed
    if not done or totals.stop:
        return None
    pace = (totals.last_done - totals.began) / done
    since = min(time.time() - totals.last_done, pace)
    seconds = math.ceil(pace * (totals.to_run - done) - since)
    return seconds if seconds > 0 else None


class Reporter:
    def __init__(self, task_id: str, folder: Path, trials: list[Trial], observer: Observer) -> None:
        self._task_id = task_id
        self._folder = folder
        self._trials = trials
        self._observer = observer
        self._has_shown_a_failure = False

    def report(self, has_ended: bool = False) -> TrialCounts:
        counts = read_counts(self._folder)._replace(has_ended=has_ended)
        # At the end, the result tells it. And the reporter that ran the trials has shown it.
        if counts.failed and not (has_ended or self._has_shown_a_failure):
            self._has_shown_a_failure = True
            self._show_first_failure()
        self._observer.trials(self._task_id, counts)
        return counts

    def _show_first_failure(self) -> None:
        """At once: it often tells that the rest will fail too."""
        number = Tally(self._folder).read().first_failure or 1
        trial = self._trials[number - 1]
        place = TrialFolder(self._folder, number)
        result = place.read_result()
        if result is None:
            return
        name = describe_trial(trial.parameters, trial.seed)
        self._observer.note(f"{self._task_id}: trial {number} ({name}) failed: {result.reason}")
        for folder in place.job_folders(GATE_JOB if result.gate else TRIAL_JOB):
            lines = end_of_log(folder)[-_LOG_LINES:]
            if len(lines) > 1:  # The reason ends in the last one.
                self._observer.output("\n".join([*lines, ""]).encode())
