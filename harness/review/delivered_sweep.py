"""A sweep's record in its parts: the engine's work, the trials, and the runs that it continues."""

from dataclasses import replace

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.record import RunRecord, TrialRecord
from harness.contract.sweep import describe_trial
from harness.run.trials.planning import trial_folders
from harness.state.remote_state import RemoteState


def without_trial_files(record: RunRecord, remote_state: RemoteState) -> RunRecord:
    folders = trial_folders(record, remote_state)
    files = [each for each in record.files if not paths.is_within(each.path, folders)]
    artifacts = [each for each in record.artifacts if not paths.is_within(each.path, folders)]
    return replace(record, files=tuple(files), artifacts=tuple(artifacts))


def runs_on_the_code(record: RunRecord, remote_state: RemoteState) -> list[RunRecord]:
    """The run, and those that it continues, back to the one whose code they all measured."""
    runs = {record.task_id: record}
    while record.continues and record.sweep and record.sweep.code_from:
        earlier = remote_state.evidence(task_key(record.continues))
        if earlier is None or earlier.record.task_id in runs:
            break
        record = earlier.record
        runs[record.task_id] = record
    return list(runs.values())


def name_trial(number: int, trial: TrialRecord) -> str:
    return f"trial {number} ({describe_trial(trial.parameters, trial.seed)})"
