"""Runs a job on a Slurm cluster. On its node, it runs under the same supervisor as a local one."""

import os
import re
import shlex
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.contract.outcome import EndedBy
from harness.contract.problems import shorten
from harness.contract.record import BatchJob
from harness.executors import Ending, Job, Watch, local, scheduler
from harness.executors.mailbox import Mailbox, Orders, Ticket
from harness.executors.scheduler import Listing, check
from harness.system.disk import read_regular
from harness.system.escaping import one_line
from harness.system.settings import PACKAGE_FOLDER, read_settings

__all__ = ["OUTLIVES_WORKER", "attach", "check", "run_job"]

OUTLIVES_WORKER = True

_TICK_SECONDS = 0.2
_PATIENCE_SECONDS = 30  # For a job to obey a stop, and for Slurm to notice that it has ended.
_OUT_OF_MEMORY = "OUT_OF_MEMORY"
# Each state in which the cluster ended a job: what that is to us, and what Slurm prints for it.
_TROUBLES = {
    _OUT_OF_MEMORY: (
        EndedBy.BUDGET,
        "ran out of memory",
        "(?i)exceeded job memory limit|oom.kill event",
    ),
    "TIMEOUT": (EndedBy.TIMEOUT, "reached Slurm's time limit", "DUE TO TIME LIMIT"),
    "NODE_FAIL": (EndedBy.CRASH, "lost its node", "DUE TO NODE FAILURE"),
    "PREEMPTED": (EndedBy.CRASH, "was preempted", "DUE TO PREEMPTION"),
    "CANCELLED": (EndedBy.CANCEL, "was cancelled", r"\*\*\* JOB \d+ ON \S+ CANCELLED"),
}
_FINAL = (*_TROUBLES, "COMPLETED", "FAILED", "BOOT_FAIL", "DEADLINE", "REVOKED")


def run_job(job: Job, watch: Watch) -> Ending:
    box, task = Mailbox(job.folder), job.environment.get("HARNESS_TASK_ID", "job")
    ticket = Ticket(f"harness-{task}-{os.urandom(6).hex()}", time.time(), job.queue_seconds)
    box.post(Orders(job, watch.secrets), ticket)
    entry = [sys.executable, "-I", str(PACKAGE_FOLDER / "slurm_job.py"), str(job.folder)]
    options = [
        "--parsable",
        f"--job-name={ticket.name}",
        f"--chdir={job.folder}",
        f"--output={box.output.name}",
    ]
    # Sent once. Whatever the answer, from here on the job is only looked for.
    reply = scheduler.sbatch(job.resources, job.seconds, options, f"exec {shlex.join(entry)}")
    if reply.ok and (number := re.search(r"(?m)^(\d+)(;.*)?$", reply.output)):
        box.write("id", number[1])
    elif reply.is_rejection and box.take_orders():
        box.write("withdrawn", f"was refused: {reply.complaint}")
    return attach(job.folder, watch)


def attach(folder: Path, watch: Watch) -> Ending:
    box = Mailbox(folder)
    if (ticket := box.ticket) is None:
        return Ending(EndedBy.CRASH)
    return _conclude(box, ticket, _Follower(box, ticket, watch).wait(), watch)


class _Follower:
    def __init__(self, box: Mailbox, ticket: Ticket, watch: Watch) -> None:
        self._box, self._ticket, self._watch, self._settings = box, ticket, watch, read_settings()
        self._listing: Listing | None = None
        self._shown, self._asked = 0, 0.0
        self._winding_up: float | None = None  # Since it ended, or was told to.

    def wait(self) -> Listing | None:
        """Files are watched closely, and the controller, which everyone shares, seldom."""
        while not self._box.read("withdrawn"):
            if not self._box.stop and (reason := self._watch.should_stop()):
                self._box.write("stop", reason)
            if self._box.stop:
                self._withdraw("was cancelled before it started")
            if self._box.stop or self._box.read("ended"):
                self._winding_up = self._winding_up or time.time()
            pause = min(self._settings.poll_seconds, 1 if self._winding_up else 3600)
            if time.time() - self._asked >= pause and self._is_over():
                break
            time.sleep(_TICK_SECONDS)
            self._show_output()
        self._show_output()
        if self._box.read("withdrawn"):
            scheduler.ask("scancel", f"--name={self._ticket.name}")
            return None
        return self._listing

    def _is_over(self) -> bool:
        found, self._asked = scheduler.find(self._ticket.name), time.time()
        waited = self._asked - self._ticket.submitted
        if found:
            if found[0][:2] != (self._listing or ())[:2] and found[0].state in (
                "PENDING",
                "RUNNING",
            ):
                self._watch.note(f"Slurm job {found[0].id} is {found[0].state.lower()}")
            self._listing = found[0]
            if not self._box.read("id"):
                self._box.write("id", found[0].id)
            if all(each.state in _FINAL for each in found):
                return True
        elif found is not None:
            if self._box.read("id"):
                self._listing = None
                return True
            if waited > self._settings.network_timeout_seconds:
                return not self._withdraw("never reached the queue") and not self._box.read("id")
        if waited > self._ticket.queue_seconds:
            why = f" ({self._listing.reason})" if self._listing else ""
            self._withdraw(f"waited over queue_seconds, {self._ticket.queue_seconds:,g}{why}")
        if self._winding_up and self._asked - self._winding_up > _PATIENCE_SECONDS:
            if self._box.read("ended"):
                return True
            scheduler.ask("scancel", f"--name={self._ticket.name}")
        return False

    def _withdraw(self, why: str) -> bool:
        """Only a job that has not taken its orders. It is then harmless, even if it starts."""
        if withdrawn := self._box.take_orders() is not None:
            self._box.write("withdrawn", why)
        return withdrawn

    def _show_output(self) -> None:
        with suppress(FileNotFoundError), (self._box.folder / "log.0").open("rb") as head:
            head.seek(self._shown)
            self._watch.show(data := head.read())
            self._shown += len(data)


def _conclude(box: Mailbox, ticket: Ticket, listing: Listing | None, watch: Watch) -> Ending:
    box.take_orders()  # If it never ran, it never will.
    job = BatchJob(box.read("id"), node=box.read("node"))
    if why := box.read("withdrawn"):
        return Ending(box.stop or EndedBy.CRASH, job=replace(job, trouble=why))
    ending = local.attach(box.folder, watch)
    said = (read_regular(box.output, 1_000_000) or b"").decode(errors="replace")
    state = listing.state if listing else job.id and scheduler.accounted_state(job.id)
    printed = next((name for name, (*_, sign) in _TROUBLES.items() if re.search(sign, said)), None)
    if printed == _OUT_OF_MEMORY or state not in _FINAL:
        state = printed or None
    job = replace(
        job,
        state=state,
        queued_seconds=ending.started and round(ending.started - ticket.submitted, 3),
    )
    if box.stop and state in (None, "CANCELLED") and ending.ended_by == EndedBy.CRASH:
        return replace(ending, ended_by=box.stop, job=job)
    if state in _TROUBLES:  # Slurm signals the engine itself, so its exit code would mislead.
        ended_by, trouble, _ = _TROUBLES[state]
        return replace(ending, ended_by=ended_by, job=replace(job, trouble=trouble))
    if ending.ended_by == EndedBy.CRASH:
        trouble = (
            "ended without a word"
            if job.node
            else "never started; its node must see the state folder"
        )
        job = replace(job, trouble=f"{trouble}{said and ': '}{shorten(one_line(said[-300:]), 300)}")
    return replace(ending, job=job)
