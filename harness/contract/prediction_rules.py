"""What a task with predictions must have, so that they can be decided."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from harness.contract import paths
from harness.contract.deciding import place_of_arm
from harness.contract.inbox import Inbox
from harness.contract.prediction import MIN_SEEDS, Prediction, Relation
from harness.contract.problems import Findings, HarnessError, listed, shorten
from harness.contract.sweep import MAX_TRIALS, arms_of, chosen_seeds, count_arms

_HEADING = "Predictions"


class _PlannedArm(NamedTuple):
    task_id: str
    parameters: Mapping[str, str]


def check_predictions(inbox: Inbox, hypotheses: Collection[str], findings: Findings) -> None:
    """`hypotheses` are the IDs of those that the project has."""
    if _HEADING not in inbox.blocks:
        message = "the task has Exact, but no prediction"
        hint = "add one with --predict, or remove Exact"
        findings.error("prediction", inbox.path, inbox.line_of("Exact"), message, hint)
        return
    _check_design(inbox, findings)
    if count_arms(inbox.parameters) > MAX_TRIALS:
        return  # That is an error of its own.
    arms = [_PlannedArm("", each) for each in arms_of(inbox.parameters)]
    for prediction in inbox.predictions:
        try:
            _require_hypothesis(prediction, hypotheses)
            _require_arms(prediction, arms)
            _require_tolerance(prediction, inbox.exact)
        except HarnessError as fault:
            line = inbox.line_of(_HEADING) + prediction.line
            message = f'in "{shorten(prediction.text, 120)}", {fault.message}'
            findings.error("prediction", inbox.path, line, message, fault.hint)


def _check_design(inbox: Inbox, findings: Findings) -> None:
    def refuse(lack: str, hint: str) -> None:
        message = f"the task has a prediction, but {lack}"
        findings.error("prediction", inbox.path, inbox.line_of(_HEADING), message, hint)

    if not inbox.gate:
        refuse("no gate to measure it", "add a --gate that writes $HARNESS_METRICS_PATH")
    if chosen_seeds(inbox.parameters):
        hint = "leave the parameter seed out, and have fresh ones drawn with --seeds 5"
        refuse("it chooses its seeds, which may be lucky ones", hint)
    elif not inbox.exact and (inbox.seeds or 1) < MIN_SEEDS:
        to_add = "--seeds 5" if inbox.trial else "a --trial and --seeds 5"
        hint = f"give it {to_add}; or --exact, if nothing in it is random"
        refuse(f"fewer than {MIN_SEEDS} seeds to tell an effect from noise", hint)


def _require_hypothesis(prediction: Prediction, hypotheses: Collection[str]) -> None:
    if prediction.hypothesis in hypotheses:
        return
    hint = "write that hypothesis there, then commit and push"
    if hypotheses:
        hint = f"use one of {listed(list(hypotheses), most=10)}; or {hint}"
    raise HarnessError("prediction", f"{prediction.hypothesis} is not in {paths.HYPOTHESES}", hint)


def _require_arms(prediction: Prediction, arms: list[_PlannedArm]) -> None:
    sides = {(each.metric, place_of_arm(each, arms)) for each in prediction.quantities}
    if len(sides) < len(prediction.quantities):
        hint = "name another arm or metric on one side, or a number"
        raise HarnessError("prediction", "both sides are the same metric of the same arm", hint)


def _require_tolerance(prediction: Prediction, is_exact: bool) -> None:
    if prediction.relation == Relation.EQUAL and not prediction.tolerance and not is_exact:
        hint = "say how close counts as equal, as in +- 0.005"
        raise HarnessError("prediction", "noisy values can never be shown to be equal", hint)
