"""The command that tests again what a run had too few seeds to decide."""

import shlex

from harness.contract.deciding import verdicts_by_hypothesis
from harness.contract.outcome import Verdict
from harness.contract.record import RunRecord
from harness.contract.sweep import MAX_TRIALS

_MORE_SEEDS = 4  # Times as many halve an interval.


def command_to_test_again(record: RunRecord) -> str | None:
    """None unless an interval was too wide. More seeds mend nothing else."""
    predictions = record.predictions or ()
    verdicts = verdicts_by_hypothesis(predictions)
    still_open = [each for each in predictions if verdicts[each.hypothesis] == Verdict.INCONCLUSIVE]
    if not record.trials or not still_open or any(each.reason for each in still_open):
        return None
    before = still_open[0].seeds or 1
    arms = len(record.trials) // before
    seeds = min(_MORE_SEEDS * before, MAX_TRIALS // arms)
    if seeds <= before:
        return None
    words = ["harness", "retry", record.task_id, "--continue", "--seeds", str(seeds)]
    if len(still_open) < len(predictions):  # The others must not use up another attempt.
        for each in still_open:
            words += ["--predict", each.text]
    return shlex.join(words)
