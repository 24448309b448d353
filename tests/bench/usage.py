"""What a command uses, together with every process that descends from it. Linux only.

The kernel adds a process's CPU time to that of whoever waits for it, so `time` misses one that
detaches. Run as a script, this is a subreaper: each orphan becomes its child, and it waits until
it has no child left.
"""

import ctypes
import json
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

_PR_SET_CHILD_SUBREAPER = 36


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float  # User and system.
    peak_kilobytes: int  # Of the largest process.


def usage_of(argv, cwd, environment):
    os.sync()  # So that neither side pays for the other's writes.
    said = subprocess.check_output(
        [sys.executable, "-I", "-S", __file__, *argv],
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
    )
    return Usage(*json.loads(said))


def _measure(argv):
    assert ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    started = time.perf_counter()
    subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Usage(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss)


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1:])))
