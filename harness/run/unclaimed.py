"""What runs with no claim share: a reproduction, and the rehearsal of `harness try`."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from harness.contract.task import Task
from harness.executors import LOCAL
from harness.run.journal import UNCLAIMED, Journal


@contextmanager
def temporary_journal(state_folder: Path, name: str) -> Iterator[Journal]:
    """One that recovery never looks at, and that is deleted afterwards."""
    _remove_abandoned(state_folder)
    with closing(Journal.begin(state_folder, name, UNCLAIMED)) as journal:
        try:
            yield journal
        finally:
            journal.retire(keep=False)


def for_this_machine(task: Task) -> Task:
    """With no cluster, a person's own machine will do. It must still have the GPUs."""
    if shutil.which("sbatch"):
        return task
    inbox = replace(task.inbox, cpus=None, memory_mb=None, partition=None)
    return replace(task, inbox=inbox, policy=replace(task.policy, executor=LOCAL))


def _remove_abandoned(state_folder: Path) -> None:
    """What earlier ones left, if they were killed."""
    for journal in Journal.all(state_folder, UNCLAIMED):
        if journal.take():
            with closing(journal):
                journal.retire(keep=False)
