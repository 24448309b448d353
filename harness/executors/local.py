"""Runs a job on this machine, under a supervisor."""

import marshal
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from harness.contract.outcome import EndedBy
from harness.contract.problems import HarnessError
from harness.contract.resources import Resources
from harness.executors import SEALED_LOG, Ending, Job, Watch, supervisor
from harness.executors.log import BoundedLog, TerminalLog, sign_of_full_disk
from harness.executors.sandbox import WRAPPER_DEPTH
from harness.system.disk import Lock
from harness.system.redaction import StreamRedactor

OUTLIVES_WORKER = False
SUPERVISOR_LOCK = "supervisor.flock"

_TICK_SECONDS = 0.1
_READ_BYTES = 1 << 16
_SUPERVISOR_SECONDS = 30


def check(resources: Resources, seconds: float) -> None:
    """CPUs and memory are not enforced, but a machine that lacks them must not take the task."""
    memory_mb = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20
    _require("CPUs", resources.cpus, there=os.cpu_count() or 1)
    _require("MB", resources.memory_mb, there=memory_mb)


def _require(unit: str, wanted: int | None, there: int) -> None:
    if wanted and wanted > there:
        message = f"it asks for {wanted:,} {unit}, and this machine has {there:,}"
        raise HarnessError("too-small", message, "start a worker on a larger one, or ask for less")


class Process(Protocol):
    stdin: IO[bytes] | None

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


class Descriptors(NamedTuple):
    """What a supervisor is given, besides the pipe that its orders come by."""

    job_output: int
    lock: int  # So it is held until the tree has ended.
    output: int  # The pipe's other end, so an engine that prints as it saves outlives the worker.


Launch = Callable[[Path, Descriptors], Process]  # Starts the supervisor of the job in a folder.


class _Supervisor(NamedTuple):
    process: Process
    output: int  # The pipe that the job prints to.


_standing_by: dict[Path, _Supervisor] = {}  # By the folder of the job that each waits for.


@contextmanager
def standing_by(folder: Path) -> Iterator[None]:
    """Lets a job's supervisor start up while its clone is made. It runs nothing without orders."""
    _standing_by[folder] = _start_supervisor(folder)
    try:
        yield
    finally:
        unused = _standing_by.pop(folder, None)
        if unused:
            assert unused.process.stdin is not None
            unused.process.stdin.close()
            unused.process.wait()
            os.close(unused.output)


def run_job(job: Job, watch: Watch, launch: Launch | None = None) -> Ending:
    log = _open_log(job, watch)
    redactor = StreamRedactor(watch.secrets)

    def emit(data: bytes) -> None:
        log.write(data)
        if not job.output_is_sealed:
            watch.show(data)

    waiting = _standing_by.pop(job.folder, None)
    process, output = waiting or _start_supervisor(job.folder, launch)
    assert process.stdin is not None
    try:
        with process.stdin:  # Closing it, for whatever reason, ends the job.
            _send_orders(job, process.stdin)
            for chunk in _follow(process, output, job.folder, watch):
                emit(redactor.feed(chunk))
        process.wait()
        emit(redactor.finish())
    finally:
        os.close(output)
        log.close()
    return attach(job.folder, watch)


def _open_log(job: Job, watch: Watch) -> BoundedLog | TerminalLog:
    folder = job.folder
    if job.output_is_sealed:
        folder = job.folder / SEALED_LOG
        folder.mkdir(parents=True, exist_ok=True)
    return BoundedLog(folder) if job.output_is_data else TerminalLog(folder, watch.secrets)


def _follow(process: Process, output: int, folder: Path, watch: Watch) -> Iterator[bytes]:
    """The job's output, to its end, with an empty piece for each pause.

    Meanwhile, an order to stop is passed to the supervisor.
    """
    assert process.stdin is not None
    was_told = False
    next_check = 0.0
    while True:
        if _is_readable(output, _TICK_SECONDS):
            chunk = os.read(output, _READ_BYTES)
            if not chunk:
                return
            yield chunk
        else:
            yield b""
        if time.monotonic() < next_check:
            continue
        next_check = time.monotonic() + _TICK_SECONDS
        exit_code = process.poll()
        if exit_code is not None:
            if exit_code != 0:
                _end_strays(folder)
            if not _is_readable(output, 0):
                return
        reason = None if was_told else watch.should_stop()
        if reason:
            was_told = True
            with suppress(BrokenPipeError):
                process.stdin.write(f"{reason}\n".encode())


def _is_readable(descriptor: int, seconds: float) -> bool:
    readable, _, _ = select.select([descriptor], [], [], seconds)
    return bool(readable)


def attach(folder: Path, watch: Watch) -> Ending:
    """A job ends with its worker, so this only waits until nothing of it is left."""
    if not folder.is_dir():
        return Ending(EndedBy.CRASH)
    with closing(Lock(folder / SUPERVISOR_LOCK)) as lock:
        if not lock.acquire(_SUPERVISOR_SECONDS):
            message = "the engine's processes have not all ended yet"
            raise HarnessError("still-running", message, "run `harness recover` again in a minute")
    status = folder / "status"
    fields = status.read_text().split() if status.exists() else []
    if len(fields) != 4:
        return Ending(EndedBy.CRASH)
    ended_by, exit_code, started, ended = fields
    if ended == "None":
        _end_strays(folder)
    return Ending(
        ended_by=EndedBy(ended_by),
        exit_code=None if exit_code == "None" else int(exit_code),
        started=float(started),
        ended=None if ended == "None" else float(ended),
        full_disk=None if exit_code == "0" else sign_of_full_disk(folder),
    )


def _start_supervisor(folder: Path, launch: Launch | None = None) -> _Supervisor:
    folder.mkdir(parents=True, exist_ok=True)
    output, job_output = os.pipe()
    try:
        with closing(Lock(folder / SUPERVISOR_LOCK)) as lock:
            lock.acquire(_SUPERVISOR_SECONDS)
            given = Descriptors(job_output, lock.descriptor, output)
            process = (launch or _launch_anew)(folder, given)
    except OSError:
        os.close(output)
        raise
    finally:
        os.close(job_output)
    return _Supervisor(process, output)


def _launch_anew(_folder: Path, given: Descriptors) -> Process:
    return start_python("supervise", subprocess.PIPE, given.job_output, (given.lock, given.output))


def start_python(
    function: str, stdin: int, output: int, inherited: tuple[int, ...] = ()
) -> subprocess.Popen[bytes]:
    """Runs a function of `supervisor.py`. As a script, that file would be compiled each time."""
    find = "import os, sys; sys.path.append(os.path.dirname(sys.argv[1]))"
    code = f"{find}; import supervisor; supervisor.{function}()"
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", code, supervisor.__file__],
        stdin=stdin,
        stdout=output,
        stderr=output,
        bufsize=0,
        pass_fds=inherited,
        env={k: v for k, v in os.environ.items() if k == "LD_LIBRARY_PATH"},
        start_new_session=True,
    )


def _send_orders(job: Job, pipe: IO[bytes]) -> None:
    argv = job.sandbox.wrap(job.argv, job.cwd) if job.sandbox else list(job.argv)
    environment = {**job.environment, "HARNESS_JOB_MARK": _mark(job.folder)}
    depth = WRAPPER_DEPTH if job.sandbox else 0
    status = str(job.folder / "status")
    orders = marshal.dumps((argv, str(job.cwd), environment, job.seconds, depth, status))
    unsent = len(orders).to_bytes(supervisor.LENGTH_BYTES) + orders
    while unsent:
        unsent = unsent[pipe.write(unsent) :]


def _mark(folder: Path) -> str:
    return f"{folder.parent.name}/{folder.name}"  # One of the two names has a random part.


def _end_strays(folder: Path) -> None:
    """For when the supervisor itself was killed: a job's processes inherit its own random mark."""
    mark = os.fsencode(f"\0HARNESS_JOB_MARK={_mark(folder)}\0")
    for _ in range(100):
        environments = supervisor.process_files("environ")
        strays = [pid for pid, environment in environments.items() if mark in b"\0" + environment]
        if not [pid for pid in strays if supervisor.send(pid, signal.SIGKILL)]:
            return
        time.sleep(0.05)
