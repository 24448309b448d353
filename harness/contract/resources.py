"""What a task asks of a machine or a cluster."""

import math
import re

from harness.contract.frozen import frozen

MAX_WORKER_LABELS = 10
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")  # Of a worker's label, or a partition.

_MEMORY = r"(?i)([0-9]{1,9}(?:\.[0-9]{1,9})?) *([MGT])i?B?"
_MEGABYTES_IN = {"M": 1, "G": 1024, "T": 1024 * 1024}


@frozen
class Resources:
    cpus: int | None = None
    memory_mb: int | None = None
    gpus: int = 0
    partition: str | None = None


def megabytes(text: str) -> int | None:
    """As Slurm counts: 1G is 1,024M. A bare number is refused, since it could be either."""
    match = re.fullmatch(_MEMORY, text.strip())
    if match is None:
        return None
    number, unit = match.groups()
    amount = math.ceil(float(number) * _MEGABYTES_IN[unit.upper()])
    return amount if amount > 0 else None
