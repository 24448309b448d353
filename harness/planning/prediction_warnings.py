"""Warns of a prediction that is valid, but would probably use up an attempt for nothing."""

import re
from collections.abc import Iterator

from harness.contract.hypotheses import read_hypotheses, text_of_hypothesis
from harness.contract.inbox import Inbox
from harness.contract.problems import nearest, shorten
from harness.contract.sweep import SEED
from harness.contract.trees import Tree
from harness.planning.trial_warnings import reads_variable
from harness.run.sources import text_of_task
from harness.state.remote_state import RemoteState


def doubts_about_predictions(inbox: Inbox, start: Tree, remote_state: RemoteState) -> Iterator[str]:
    yield from _unknown_metrics(inbox, start, remote_state)
    if inbox.exact and inbox.trial and reads_variable(SEED, inbox.trial, start):
        yield "the task is marked exact, but its trial uses $seed; if it is random, drop --exact"
    entries = read_hypotheses(remote_state.tip)
    for name in dict.fromkeys(prediction.hypothesis for prediction in inbox.predictions):
        if not text_of_hypothesis(entries[name]).falsification:
            yield (
                f"{name} has no falsification condition; one that is written after publishing "
                "counts as a change to it"
            )


def _unknown_metrics(inbox: Inbox, start: Tree, remote_state: RemoteState) -> Iterator[str]:
    """Only a run can tell what its gate writes, so this is no refusal."""
    text = text_of_task(inbox, start)
    measured = {name for run in remote_state.runs.values() for name in run.means}
    quantities = [each for prediction in inbox.predictions for each in prediction.quantities]
    for metric in dict.fromkeys(each.metric for each in quantities):
        if metric in measured or re.search(
            rf"(?<![\w-]){re.escape(metric)}(?![\w-])", text, re.IGNORECASE
        ):
            continue
        guess = nearest(metric, measured) or nearest(metric, set(re.findall(r"[\w/@-]+", text)))
        advice = f"did you mean {guess}?" if guess else "`harness try` shows what the gate writes."
        yield (
            f'no run has measured "{shorten(metric)}", and the task\'s scripts do not mention it; '
            f"{advice} A missing metric is inconclusive, and still counts as a test"
        )
