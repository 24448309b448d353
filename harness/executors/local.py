"""Runs a job on this machine, under a supervisor."""

import marshal
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from harness.contract.outcome import EndedBy
from harness.contract.problems import HarnessError
from harness.contract.resources import Resources
from harness.executors import Ending, Job, Watch, supervisor
from harness.executors.log import BoundedLog
from harness.executors.sandbox import WRAPPER_DEPTH
from harness.system.disk import Lock
from harness.system.redaction import StreamRedactor

OUTLIVES_WORKER = False

_TICK_SECONDS = 0.1
_READ_BYTES = 1 << 16
_SUPERVISOR_SECONDS = 30


def check(resources: Resources, seconds: float) -> None:
    """CPUs and memory are not enforced, but a machine that lacks them must not take the task."""
    memory_mb = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20
    for name, wanted, there in (
        ("CPUs", resources.cpus, os.cpu_count() or 1),
        ("MB", resources.memory_mb, memory_mb),
    ):
        if (wanted or 0) > there:
            message = f"it asks for {wanted:,} {name}, and this machine has {there:,}"
            raise HarnessError(
                "too-small", message, "start a worker on a larger one, or ask for less"
            )


def run_job(job: Job, watch: Watch) -> Ending:
    job.folder.mkdir(parents=True, exist_ok=True)
    log, redactor = BoundedLog(job.folder), StreamRedactor(watch.secrets)

    def emit(data: bytes) -> None:
        log.write(data)
        watch.show(data)

    output, job_output = os.pipe()
    try:
        process = _start_supervisor(job, output, job_output)
        assert process.stdin is not None
        with process.stdin as orders:  # Closing it, for whatever reason, ends the job.
            told, next_check = False, 0.0
            while True:
                if select.select([output], [], [], _TICK_SECONDS)[0]:
                    if not (chunk := os.read(output, _READ_BYTES)):
                        break
                    emit(redactor.feed(chunk))
                if time.monotonic() >= next_check:
                    next_check = time.monotonic() + _TICK_SECONDS
                    if process.poll() is not None and process.returncode != 0:
                        _end_strays(job.folder)
                    if process.poll() is not None and not select.select([output], [], [], 0)[0]:
                        break
                    if not told and (reason := watch.should_stop()):
                        told = True
                        with suppress(BrokenPipeError):
                            orders.write(f"{reason}\n".encode())
        process.wait()
    finally:
        os.close(output)
    emit(redactor.finish())
    return attach(job.folder, watch)


def attach(folder: Path, watch: Watch) -> Ending:
    """A job ends with its worker, so this only waits until nothing of it is left."""
    if not folder.is_dir():
        return Ending(EndedBy.CRASH)
    with closing(Lock(folder / "supervisor.flock")) as lock:
        if not lock.acquire(_SUPERVISOR_SECONDS):
            message = "the engine's processes have not all ended yet"
            raise HarnessError("still-running", message, "run `harness recover` again in a minute")
    status = folder / "status"
    fields = status.read_text().split() if status.exists() else []
    if len(fields) != 4:
        return Ending(EndedBy.CRASH)
    exit_code, started, ended = (None if each == "None" else float(each) for each in fields[1:])
    if ended is None:
        _end_strays(folder)
    return Ending(EndedBy(fields[0]), None if exit_code is None else int(exit_code), started, ended)


def _start_supervisor(job: Job, output: int, job_output: int) -> subprocess.Popen[bytes]:
    argv = job.sandbox.wrap(job.argv, job.cwd) if job.sandbox else list(job.argv)
    environment = {**job.environment, "HARNESS_JOB_MARK": _mark(job.folder)}
    depth = WRAPPER_DEPTH if job.sandbox else 0
    orders = (argv, str(job.cwd), environment, job.seconds, depth, str(job.folder / "status"))
    try:
        with closing(Lock(job.folder / "supervisor.flock")) as lock:
            lock.acquire(_SUPERVISOR_SECONDS)
            # It inherits the lock, which is so held until the tree has ended. It also holds the
            # pipe's other end, so an engine that prints while saving its state outlives the worker.
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", supervisor.__file__],
                stdin=subprocess.PIPE,
                stdout=job_output,
                stderr=job_output,
                bufsize=0,
                pass_fds=(lock.descriptor, output),
                env={k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"},
                start_new_session=True,
            )
    finally:
        os.close(job_output)
    assert process.stdin is not None
    unsent = marshal.dumps(orders)
    unsent = len(unsent).to_bytes(supervisor.LENGTH_BYTES) + unsent
    while unsent:
        unsent = unsent[process.stdin.write(unsent) :]
    return process


def _mark(folder: Path) -> str:
    return f"{folder.parent.name}/{folder.name}"  # One of the two names has a random part.


def _end_strays(folder: Path) -> None:
    """For when the supervisor itself was killed: a job's processes inherit its own random mark."""
    mark = os.fsencode(f"\0HARNESS_JOB_MARK={_mark(folder)}\0")
    for _ in range(100):
        strays = [pid for pid, env in supervisor.process_files("environ") if mark in b"\0" + env]
        if not [pid for pid in strays if supervisor.send(pid, signal.SIGKILL)]:
            return
        time.sleep(0.05)
