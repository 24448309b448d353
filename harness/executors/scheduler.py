"""Slurm's commands."""

import math
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from harness.contract.problems import HarnessError, choice_hint, shorten
from harness.contract.resources import Resources
from harness.system.escaping import one_line
from harness.system.settings import read_settings

MARGIN_SECONDS = 30  # Our own limit comes first, so that the engine has its grace.

# A job inherits this and no more, so no credential of the worker's can reach it.
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER"),
    *("SBATCH_ACCOUNT", "SBATCH_QOS", "SBATCH_RESERVATION", "SBATCH_CONSTRAINT"),
)
_REJECTED = re.compile("(?i)invalid|not available|violates|denied|not satisfied|not permitted")


class Reply(NamedTuple):
    ok: bool
    output: str
    complaint: str

    @property
    def is_rejection(self) -> bool:
        """Any other failure may have come after the controller took the job."""
        return not self.ok and bool(_REJECTED.search(self.complaint))


class Listing(NamedTuple):
    id: str
    state: str
    reason: str


def ask(*argv: str, script: str = "") -> Reply:
    try:
        done = subprocess.run(
            argv,
            input=script,
            capture_output=True,
            text=True,
            errors="replace",
            env={name: os.environ[name] for name in _INHERITED if name in os.environ}
            | {"LC_ALL": "C"},
            timeout=read_settings().network_timeout_seconds,
            start_new_session=True,  # Ctrl-C must not cut a submission in two.
            check=False,
        )
    except (subprocess.TimeoutExpired, OSError) as error:
        return Reply(False, "", f"{argv[0]}: {getattr(error, 'strerror', 'no answer in time')}")
    return Reply(done.returncode == 0, done.stdout.strip(), shorten(one_line(done.stderr), 400))


def sbatch(resources: Resources, seconds: float, options: Sequence[str], script: str) -> Reply:
    wanted = {
        "time": _minutes(seconds),
        "cpus-per-task": resources.cpus,
        "mem": resources.memory_mb and f"{resources.memory_mb}M",
        "gres": resources.gpus and f"gpu:{resources.gpus}",
        "partition": resources.partition,
    }
    asked = [f"--{name}={value}" for name, value in wanted.items() if value]
    fixed = ("--no-requeue", "--nodes=1", "--ntasks=1", "--export=ALL")
    return ask("sbatch", *fixed, *asked, *options, script=f"#!/bin/sh\n{script}\n")


def find(name: str) -> list[Listing] | None:
    """None if the controller does not answer. It forgets a job some minutes after its end."""
    reply = ask(
        "squeue", "--all", "--noheader", "--states=all", f"--name={name}", "--format=%i|%T|%r"
    )
    rows = (line.split("|", 2) for line in reply.output.splitlines())
    return [Listing(*row) for row in rows if len(row) == 3] if reply.ok else None


def accounted_state(job_id: str) -> str | None:
    """Only a cluster with accounting remembers."""
    reply = ask(
        "sacct", "--noheader", "--allocations", "--parsable2", "--format=State", f"--jobs={job_id}"
    )
    return reply.output.split()[0] if reply.ok and reply.output else None


def check(resources: Resources, seconds: float) -> None:
    for program in ("sbatch", "squeue", "scancel", "sinfo"):
        if not shutil.which(program):
            hint = 'start the worker on a login node, or set executor = "local"'
            raise HarnessError(
                "no-slurm", f"the executor is Slurm, and {program} is not on PATH", hint
            )
    if not (listed := ask("sinfo", "--all", "--noheader", "--format=%P|%l")).ok:
        raise HarnessError(
            "no-slurm", f"Slurm does not answer: {listed.complaint}", "check `sinfo`"
        )
    limits = dict(line.split("|", 1) for line in listed.output.splitlines() if "|" in line)
    default = next((name.rstrip("*") for name in limits if name.endswith("*")), None)
    limits, name = (
        {each.rstrip("*"): limit for each, limit in limits.items()},
        resources.partition or default,
    )
    if resources.partition and name not in limits:
        message = f'the cluster has no partition "{name}"'
        raise HarnessError("bad-partition", message, choice_hint(resources.partition, limits))
    # Slurm would take such a job, and keep it waiting for ever.
    if _minutes(seconds) * 60 > _seconds(limit := limits.get(name or "", "")):
        message = f'the partition "{name}" allows {limit}, and the job may take {seconds:,g} s'
        hint = f"give it {MARGIN_SECONDS} Wall seconds fewer than that, or another Partition"
        raise HarnessError("bad-partition", message, hint)
    if not (tried := sbatch(resources, seconds, ["--test-only"], "true")).ok:
        hint = "correct what the task asks for; or set SBATCH_ACCOUNT or SBATCH_QOS"
        raise HarnessError(
            "slurm-refused", f"Slurm would not take the job: {tried.complaint}", hint
        )


def _minutes(seconds: float) -> int:
    return math.ceil((seconds + MARGIN_SECONDS) / 60)


def _seconds(limit: str) -> float:
    if (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", limit.strip())) is None:
        return math.inf
    return sum(
        int(part or 0) * unit
        for part, unit in zip(match.groups(), (86_400, 3600, 60, 1), strict=True)
    )
