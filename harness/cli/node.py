"""`slurm_job.py`: carries out a worker's orders on a cluster's node, even if that worker dies."""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

from harness.cli.terminal import say
from harness.contract.outcome import EndedBy
from harness.executors import Watch, local
from harness.executors.mailbox import Mailbox
from harness.run.spending import Spending

_DEVICES = (
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
)


def main() -> int:
    box = Mailbox(Path(sys.argv[1]))
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    if box.read("id") is None:
        box.write("id", os.environ["SLURM_JOB_ID"])
    if (orders := box.take_orders()) is None:
        say("Another job has run this, or it was withdrawn.")
        return 1
    box.write("id", os.environ["SLURM_JOB_ID"])
    box.write("node", os.environ.get("SLURMD_NODENAME", "unknown"))
    # The devices are those that Slurm gave this job, never the login node's.
    environment = {k: v for k, v in orders.job.environment.items() if k not in _DEVICES}
    environment |= {"CUDA_VISIBLE_DEVICES": ""}
    environment |= {k: v for k, v in os.environ.items() if k in _DEVICES or k.startswith("SLURM_")}
    spending = Spending(Path(environment.get("HARNESS_USAGE_PATH", os.devnull)))

    def should_stop() -> EndedBy | None:
        spending.update()
        if spending.exceeds(float(environment.get("HARNESS_COST_LIMIT_USD", "inf"))):
            return EndedBy.BUDGET
        return EndedBy.CANCEL if signals else box.stop

    ending = local.run_job(
        replace(orders.job, environment=environment), Watch(orders.secrets, should_stop)
    )
    box.write("ended", ending.ended_by)
    return int(not ending.succeeded)
