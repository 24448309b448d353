"""A reproduction that never got as far as a result. That says nothing about the record."""

import re
from pathlib import Path

from harness.contract.outcome import EndedBy
from harness.contract.problems import HarnessError
from harness.executors import SEALED_LOG, Ending
from harness.executors.log import end_of_log
from harness.system.escaping import plain

COULD_NOT_RUN = "could-not-run"  # An error's code.

_CANNOT_EXECUTE = (126, 127)  # The shell's exit codes.
_LAST_LINES = 5
_SOMETHING_IS_MISSING = re.compile(
    "ModuleNotFoundError|ImportError|No module named|command not found|there is no package called"
    "|error while loading shared libraries|no NVIDIA driver|[Nn]o CUDA[- ](GPUs|capable)"
)


class BrokeOff(HarnessError):
    """The commands, the gate, a trial or the replay could not do their work here."""

    def __init__(self, what: str, ending: Ending, folder: Path) -> None:
        how = f"exited with code {ending.exit_code}"
        hint = "read the end of the log, and give this machine what the run had; then repeat"
        if ending.ended_by == EndedBy.TIMEOUT:
            how = "reached the time limit"
            hint = "repeat it on a machine as fast as the run's, with no lower time limit"
        elif ending.ended_by != EndedBy.EXIT:
            trouble = ending.job.describe_trouble() if ending.job else None
            how = f"ended early ({trouble or ending.ended_by})"
        if ending.full_disk:
            how += f"; {ending.full_disk}"
            hint = "free space, then repeat"
        super().__init__(COULD_NOT_RUN, f"{what} {how}", hint)
        self.log = [plain(line) for line in end_of_log(folder)]


def lacked_something(ending: Ending, folder: Path) -> bool:
    """For a job whose failure may be a result, such as a gate. True if it is the machine's."""
    if ending.succeeded:
        return False
    if ending.ended_by != EndedBy.EXIT or ending.exit_code in _CANNOT_EXECUTE or ending.full_disk:
        return True
    lines = end_of_log(folder) or end_of_log(folder / SEALED_LOG)
    return any(map(_SOMETHING_IS_MISSING.search, lines[-_LAST_LINES:]))
