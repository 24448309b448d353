"""Where a task may run, and with what: workers' labels, the policy's ceilings, and GPUs."""

import glob
import os
from dataclasses import replace

from harness.contract import paths
from harness.contract.problems import HarnessError, choice_hint
from harness.contract.resources import Resources
from harness.contract.task import Task
from harness.executors import LOCAL
from harness.system.settings import Settings


def lacking_labels(task: Task, settings: Settings) -> list[str]:
    return [label for label in task.inbox.runs_on if label not in settings.labels]


def resources_of(task: Task) -> Resources:
    """Raises if the policy does not allow them."""
    asked, policy = task.inbox.resources, task.policy
    ceilings = (
        ("CPUs", asked.cpus, "cpus", policy.cpus),
        ("Memory", (asked.memory_mb or 0) / 1024, "memory_gb", policy.memory_gb),
        ("GPUs", asked.gpus, "gpus", policy.gpus),
    )
    for label, amount, key, most in ceilings:
        if amount and most is not None and amount > most:
            message = f"its {label}, {task.inbox.value(label)}, passes the policy's {key}, {most:g}"
            raise HarnessError(
                "over-limit", message, f"ask for less, or raise {key}; then publish again"
            )
    if policy.executor == LOCAL:
        if asked.partition:
            hint = f'remove that label, or set executor = "slurm" in {paths.POLICY}'
            raise HarnessError(
                "bad-partition", "it names a Partition, and the executor is local", hint
            )
        return asked
    if policy.partitions is None:
        return asked
    partition = asked.partition or next(iter(policy.partitions), "")
    if partition not in policy.partitions:
        message = f'the policy does not allow the partition "{partition}"'
        raise HarnessError("bad-partition", message, choice_hint(partition, policy.partitions))
    return replace(asked, partition=partition)


def visible_gpus() -> list[str]:
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [each.strip() for each in listed.split(",") if each.strip() not in ("", "-1")]
    return [str(index) for index in range(len(glob.glob("/dev/nvidia[0-9]*")))]


def choose_gpus(task: Task) -> tuple[str, ...] | None:
    """None when the task does not say, and may use any."""
    wanted = task.inbox.resources.gpus
    if task.policy.executor != LOCAL:
        return tuple(map(str, range(wanted)))  # Slurm chooses which.
    if task.inbox.value("GPUs") is None and 0 not in (task.policy.gpu_hours, task.policy.gpus):
        return None
    if len(visible := visible_gpus()) < wanted:
        message = f"it asks for {wanted} GPUs, and this machine shows {len(visible)}"
        hint = "start a worker on a machine that has them, or set CUDA_VISIBLE_DEVICES"
        raise HarnessError("no-gpus", message, hint)
    return tuple(visible[:wanted])
