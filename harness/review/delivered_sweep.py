"""Tells apart what a sweep's record lists together: the engine's work, and the trials' files."""

from dataclasses import replace

from harness.contract import paths
from harness.contract.record import RunRecord, TrialRecord
from harness.contract.sweep import describe_trial
from harness.run.trials.planning import trial_folders
from harness.state.remote_state import RemoteState


def without_trial_files(record: RunRecord, remote_state: RemoteState) -> RunRecord:
    folders = trial_folders(record, remote_state)
    files = [each for each in record.files if not paths.is_within(each.path, folders)]
    artifacts = [each for each in record.artifacts if not paths.is_within(each.path, folders)]
    return replace(record, files=tuple(files), artifacts=tuple(artifacts))


def name_trial(number: int, trial: TrialRecord) -> str:
    return f"trial {number} ({describe_trial(trial.parameters, trial.seed)})"
