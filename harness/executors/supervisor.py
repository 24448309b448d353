"""Runs one command, and ends its whole process tree. `local.py` starts it.

It is a process of its own so that the time limit holds whatever the worker is doing, and so that
the tree ends even when the worker is killed: the worker holds our standard input open, and
end-of-file there means that it is gone. As a subreaper we inherit every orphan, so a daemon
cannot slip away by forking twice.
"""

import marshal
import os
import select
import sys
import time

# It starts for every job, and `signal` or `typing` would each double the time that this takes.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

GRACE_SECONDS = 5
LENGTH_BYTES = 8
STATUS_BYTES = 128

_KILL_SECONDS = 20  # A process that is stuck in a driver cannot be killed at all.
_PR_SET_CHILD_SUBREAPER = 36


class ProcessTree:
    def __init__(self, argv: list[str], cwd: str, environment: dict[str, str]) -> None:
        self.exit_code: int | None = None
        self.root = os.fork()
        if self.root == 0:
            try:
                os.setsid()
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.dup2(1, 2)
                os.closerange(3, 1024)
                for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
                    signal.signal(number, signal.SIG_DFL)
                os.chdir(cwd)
                os.execvpe(argv[0], argv, environment)
            except OSError as error:
                os.write(1, os.fsencode(f"cannot start {argv[0]}: {error.strerror}\n"))
            finally:
                os._exit(127)

    def reap(self) -> bool:
        """Collects whatever has ended. True while anything is left."""
        try:
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if pid == 0:
                    return True
                if pid == self.root:
                    self.exit_code = os.waitstatus_to_exitcode(status)
        except ChildProcessError:
            # Without a subreaper, the process group is all that can be followed.
            return sys.platform != "linux" and send(-self.root, 0)

    def end(self, wrapper_depth: int) -> None:
        # A sandbox's own processes are spared at first: their end would cut the grace short.
        self._signal(signal.SIGTERM, wrapper_depth)
        self._signal(signal.SIGCONT, wrapper_depth)
        started = time.monotonic()
        while self.reap():
            waited = time.monotonic() - started
            if waited >= _KILL_SECONDS:
                return
            if waited > GRACE_SECONDS:
                self._signal(signal.SIGKILL, 0)
            time.sleep(min(0.001 + waited / 2, 0.05))

    def _signal(self, number: int, spared_depth: int) -> None:
        if not self.reap():
            return
        if sys.platform != "linux":
            send(-self.root, number)
            return
        children: dict[int, list[int]] = {}
        for pid, stat in process_files("stat").items():
            after_name = stat.rpartition(b")")[2]
            parent = int(after_name.split()[1])
            children.setdefault(parent, []).append(pid)
        generation = children.pop(os.getpid(), [])
        depth = 1
        while generation:
            if depth > spared_depth:
                for pid in generation:
                    send(pid, number)
            generation = [child for pid in generation for child in children.pop(pid, ())]
            depth += 1


def send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def process_files(name: str) -> dict[int, bytes]:
    """Each process's file of this name under /proc."""
    found: dict[int, bytes] = {}
    if sys.platform != "linux":
        return found
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/{name}", "rb") as file:
                content = file.read()
        except OSError:
            continue
        if content:
            found[int(pid)] = content
    return found


def wait_for_end(tree: ProcessTree, seconds: float, wakeups: int) -> str:
    deadline = time.monotonic() + seconds
    while tree.reap() and tree.exit_code is None:
        left = deadline - time.monotonic()
        if left <= 0:
            return "timeout"
        ready, _, _ = select.select([0, wakeups], [], [], min(left, 60))
        tree.reap()
        if tree.exit_code is not None:
            break
        if 0 in ready:
            return os.read(0, 64).decode().partition("\n")[0] or "crash"
        if ready and set(os.read(wakeups, 1024)) - {signal.SIGCHLD}:
            return "cancel"
    return "exit"


def read_exactly(size: int) -> bytes:
    """Unbuffered, so that a later order to stop is left for `select` to see."""
    data = b""
    while len(data) < size:
        chunk = os.read(0, size - len(data))
        if not chunk:
            sys.exit("the worker is gone")
        data += chunk
    return data


def supervise() -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    length = int.from_bytes(read_exactly(LENGTH_BYTES))
    orders = marshal.loads(read_exactly(length))
    argv, cwd, environment, seconds, wrapper_depth, status_path = orders
    wakeups, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    with open(status_path, "wb", buffering=0) as status:
        started = time.time()
        # Written now and overwritten later, so that a full disk cannot lose how the run ended.
        status.write(f"crash None {started} None".ljust(STATUS_BYTES).encode())
        tree = ProcessTree(argv, cwd, environment)
        ended_by = wait_for_end(tree, seconds, wakeups)
        ended = time.time()
        tree.end(wrapper_depth)
        status.seek(0)
        status.write(f"{ended_by} {tree.exit_code} {started} {ended}".ljust(STATUS_BYTES).encode())
        os.fsync(status.fileno())
    os._exit(0)  # The worker waits for this process, which has nothing to tidy.


def fork_on_request() -> None:
    """Standard input is a socket. Each message brings what one supervisor would have inherited."""
    import ctypes  # noqa: F401 - so that no supervisor has to load it
    import socket

    requests = socket.socket(fileno=0)
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, 1, maxfds=4)
        if not message:
            return
        pid = os.fork()
        if pid == 0:
            try:
                orders, job_output, *_ = descriptors
                os.setsid()
                os.dup2(orders, 0)
                os.dup2(job_output, 1)
                os.dup2(job_output, 2)
                supervise()
            except Exception as error:
                os.write(2, os.fsencode(f"the supervisor failed: {error}\n"))
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
        os.waitpid(pid, 0)
