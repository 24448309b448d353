"""What a task asks of a machine or a cluster."""

import math
import re
from dataclasses import dataclass

MAX_WORKER_LABELS = 10
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")  # Of a worker's label, or a partition.

_MEMORY = re.compile(r"(?i)([0-9]{1,9}(?:\.[0-9]{1,9})?) *([MGT])i?B?")


@dataclass(frozen=True)
class Resources:
    cpus: int | None = None
    memory_mb: int | None = None
    gpus: int = 0
    partition: str | None = None


def megabytes(text: str) -> int | None:
    """As Slurm counts: 1G is 1,024M. A bare number is refused, since it could be either."""
    if (match := _MEMORY.fullmatch(text.strip())) is None:
        return None
    return math.ceil(float(match[1]) * 1024 ** "MGT".index(match[2].upper())) or None
