"""Runs one of the model's scripts, and notes the files that it reads. Started by `python.py`.

Its guard stops a script that strays by mistake. It is no wall: only bubblewrap is.
"""

import os
import resource
import runpy
import sys
import traceback
from contextlib import suppress
from typing import Any

_NETWORK = (
    "socket.connect",
    "socket.bind",
    "socket.sendto",
    "socket.sendmsg",
    "socket.getaddrinfo",
    "socket.gethostbyname",
)
_PROCESSES = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
_CHANGES = ("os.remove", "os.rename", "os.chmod", "os.truncate", "os.link", "shutil.rmtree")


def main(script: str, exchange: str, memory: str, file_bytes: str, guard: str) -> None:
    limits = {
        resource.RLIMIT_AS: int(memory),
        resource.RLIMIT_FSIZE: int(file_bytes),
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in limits.items():
        with suppress(ValueError, OSError):  # It is lower already, or this is macOS.
            resource.setrlimit(kind, (limit, limit))
    # Apart from the output, since a line number in a warning is not a result.
    os.dup2(os.open(os.path.join(exchange, "errors"), os.O_WRONLY | os.O_CREAT), 2)
    reads = os.open(os.path.join(exchange, "reads"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    workspace, seen = os.getcwd() + os.sep, set[str]()
    kept = (f"{workspace}retrieved", f"{workspace}scripts")

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _NETWORK or (guard and event in _PROCESSES):
            raise PermissionError(
                "run_python has no network and no other programs; use your retrieval tools"
            )
        if (event != "open" and event not in _CHANGES) or isinstance(arguments[0], int):
            return
        path = os.path.realpath(os.fsdecode(arguments[0]))
        changes = event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if changes and guard and any(path == k or path.startswith(k + os.sep) for k in kept):
            raise PermissionError(f"{os.path.relpath(path)} is read-only")
        if not changes and path.startswith(workspace) and path not in seen:
            seen.add(path)
            os.write(reads, os.fsencode(path.removeprefix(workspace)) + b"\0")

    sys.addaudithook(watch if guard else lambda e, a: watch(e, a) if e == "open" else None)
    sys.argv[:] = [script]
    sys.path.append(workspace)
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames, limit=3, chain=False)
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
