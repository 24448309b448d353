"""Faults from outside the product: a flaky git, and a worker that is killed at a chosen point.

Run as a script, this is that worker: `faults.py N` dies at its Nth step boundary.
"""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

KILLED = -signal.SIGKILL
HEARTBEAT = 'while :; do echo beat >> "$OUTSIDE/heartbeat"; sleep 0.05; done'


def dying_worker(boundary):
    return [sys.executable, __file__, str(boundary)]


def flaky_git(lab, script):
    return flaky(lab, "git", script)


def flaky(lab, name, script):
    """Variables under which `script` runs before each call of a program. `$GIT` is the real git."""
    folder = lab.folder / "flaky"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(
        f"#!/bin/bash\n{name.upper()}={shutil.which(name, path=lab.environment['PATH'])}\n"
        f'once() {{ mkdir "{folder}/$1" 2>/dev/null; }}\n{script}\nexec "${name.upper()}" "$@"\n'
    )
    (folder / name).chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{lab.environment['PATH']}"}


def on_push(ref_kind, action):
    return f'if [[ " $* " == *" push "* && "$*" == *refs/harness/{ref_kind}/* ]]; then {action}; fi'


def has_flatlined(lab):

    path = lab.outside / "heartbeat"
    before = path.stat().st_size
    time.sleep(0.5)
    return path.stat().st_size == before


def _die_at(boundary):
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    from harness.cli import terminal
    from harness.executors import local
    from harness.forges.github import GitHub
    from harness.repository.commands import Git
    from harness.repository.remote import Remote
    from harness.run.journal import Journal

    passed = 0

    def cross():
        nonlocal passed
        passed += 1
        if passed == boundary:
            os.kill(os.getpid(), signal.SIGKILL)

    def watch(owner, name, before=True):
        original = getattr(owner, name)

        def watched(*arguments, **options):
            if before:
                cross()
            result = original(*arguments, **options)
            cross()
            return result

        setattr(owner, name, watched)

    watch(Journal, "write")
    watch(Journal, "retire")
    watch(Remote, "push", before=False)
    watch(Git, "_start", before=False)  # With git still at work.
    watch(local, "_start_supervisor", before=False)
    watch(local, "_send_orders")
    watch(GitHub, "open_pull_request")
    sys.exit(terminal.start("harness.cli.worker"))


if __name__ == "__main__":
    _die_at(int(sys.argv.pop(1)))
