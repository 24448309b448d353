"""The states in which a Slurm job has ended, and what each means for a run."""

import re
from typing import NamedTuple

from harness.contract.outcome import EndedBy


class Trouble(NamedTuple):
    """A state in which the cluster, and not the command, ended a job."""

    ended_by: EndedBy
    description: str
    printed: str  # A pattern for what Slurm writes into the job's output.


OUT_OF_MEMORY = "OUT_OF_MEMORY"
TROUBLES = {
    OUT_OF_MEMORY: Trouble(
        ended_by=EndedBy.BUDGET,
        description="ran out of memory",
        printed="(?i)exceeded job memory limit|oom.kill event",
    ),
    "TIMEOUT": Trouble(
        ended_by=EndedBy.TIMEOUT,
        description="reached Slurm's time limit",
        printed="DUE TO TIME LIMIT",
    ),
    "NODE_FAIL": Trouble(
        ended_by=EndedBy.CRASH,
        description="lost its node",
        printed="DUE TO NODE FAILURE",
    ),
    "PREEMPTED": Trouble(
        ended_by=EndedBy.CRASH,
        description="was preempted",
        printed="DUE TO PREEMPTION",
    ),
    "CANCELLED": Trouble(
        ended_by=EndedBy.CANCEL,
        description="was cancelled",
        printed=r"\*\*\* JOB \d+ ON \S+ CANCELLED",
    ),
}
FINAL = (*TROUBLES, "COMPLETED", "FAILED", "BOOT_FAIL", "DEADLINE", "REVOKED")


def printed_state(output: str) -> str | None:
    for state, trouble in TROUBLES.items():
        if re.search(trouble.printed, output):
            return state
    return None
