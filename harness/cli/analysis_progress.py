"""What `harness analyze` shows while it runs."""

import sys

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from harness.cli.current import has_terminal
from harness.cli.research import note
from harness.cli.terminal import count
from harness.research.analyst.results import AnalysisResult, PlannedRuns


class AnalysisProgress:
    """A line for each run that ends, and on a terminal a bar too. Close it afterwards."""

    def __init__(self, max_cost: float) -> None:
        self._max_cost = max_cost
        self._owed = 0
        self._ended = 0
        self._bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(file=sys.stderr),
            transient=True,
            disable=not has_terminal(),
        )
        self._task = self._bar.add_task("Runs")

    def begin(self, planned: PlannedRuns) -> None:
        self._owed = planned.owed
        to_do = f"{count(planned.owed, 'run')} to do, at up to ${self._max_cost:g} each"
        others = f"{planned.complete} complete"
        if planned.elsewhere:
            others += f", {planned.elsewhere} under way elsewhere"
        note(f"{to_do}; {others}.")
        self._bar.update(self._task, total=planned.owed)
        self._bar.start()

    def run_ended(self, run: AnalysisResult) -> None:
        self._ended += 1
        self._bar.advance(self._task)
        note(f"[{self._ended}/{self._owed}] {run.folder}: {run.status}")

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
