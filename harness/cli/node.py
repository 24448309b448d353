"""`slurm_job.py`: carries out a worker's orders on a cluster's node, even if that worker dies."""

import sys
from pathlib import Path

from harness.cli.terminal import say
from harness.run.node import carry_out_orders


def main() -> int:
    ending = carry_out_orders(Path(sys.argv[1]))
    if ending is None:
        say("Another job has run this, or it was withdrawn.")
        return 1
    return 0 if ending.succeeded else 1
