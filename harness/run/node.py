"""Runs a job on a cluster's node, from the orders that its worker left."""

import os
import signal
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from harness.contract.outcome import EndedBy
from harness.executors import Ending, Watch, local
from harness.executors.log import BoundedLog
from harness.executors.mailbox import Mailbox
from harness.run.spending import Spending

_DEVICES = (
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
)


def carry_out_orders(folder: Path) -> Ending | None:
    """None if another job has taken them, or they were withdrawn."""
    mailbox = Mailbox(folder)
    signalled = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: signalled.set())
    if mailbox.read("id") is None:
        mailbox.write("id", os.environ["SLURM_JOB_ID"])
    orders = mailbox.take_orders()
    if orders is None:
        return None
    mailbox.write("id", os.environ["SLURM_JOB_ID"])
    mailbox.write("node", os.environ.get("SLURMD_NODENAME", "unknown"))

    def should_stop() -> EndedBy | None:
        return EndedBy.CANCEL if signalled.is_set() else mailbox.stop

    job = replace(orders.job, environment=_on_this_node(orders.job.environment))
    mailbox.live.mkdir(exist_ok=True)
    live = BoundedLog(mailbox.live)
    watch = Spending.of_job(job).enforced_on(Watch(orders.secrets, should_stop, live.write))
    ending = local.run_job(job, watch)
    mailbox.write("ended", ending.ended_by)
    return ending


def _on_this_node(ordered: Mapping[str, str]) -> dict[str, str]:
    """The devices are those that Slurm gave this job, never the login node's."""
    environment = {name: value for name, value in ordered.items() if name not in _DEVICES}
    environment["CUDA_VISIBLE_DEVICES"] = ""
    for name, value in os.environ.items():
        if name in _DEVICES or name.startswith("SLURM_"):
            environment[name] = value
    return environment
