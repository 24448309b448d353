"""A project that version 0.2.0 made and used, restored from `project.tar.gz` into any folder.

The archive leaves out the released source, which this repository's history supplies.
"""

import json
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.support.needs import ROOT

RELEASE = "b64957835ce73417d7f92d2b6e779c7406903798"
ARCHIVE = Path(__file__).with_name("project.tar.gz")
PRINTED = Path(__file__).with_name("printed")

# The state folder is named after this URL, so it stays, and git is told where it leads.
URL = "https://git.example.invalid/lab/study.git"
FOLDER = "{FOLDER}"  # Stands for the folder that the project is restored into.
FROM_HISTORY = "from-history.json"  # Each file that was left out, and its object's ID.

# What `printed/` holds the release's answers to.
QUESTIONS = {
    "status": ["status", "--json"],
    "log": ["log", "--json"],
    "log-of-one-run": ["log", "TASK-001", "--json"],
    "context": ["context", "--json"],
    "trace-of-a-hypothesis": ["trace", "H1", "--json"],
    "trace-of-a-retry": ["trace", "TASK-002-R1", "--json"],
    "review": ["review", "TASK-002-R1", "--json"],
    "publish": ["publish", "Next", "--command=true", "--gate=true", "--dry-run", "--json"],
}


class ReleasedProject:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "study"
        self.remote = folder / "remote.git"
        self.state = folder / "state"
        self.home = folder / "home"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "HARNESS_STATE_DIR": str(self.state),
            "HARNESS_WORKER_NAME": "workstation",
            "HARNESS_POLL_SECONDS": "0.2",
        }

    def run(self, *argv, code=0, cwd=None):
        done = subprocess.run(
            argv,
            cwd=cwd or self.root,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def git(self, *arguments, cwd=None):
        return self.run("git", *arguments, cwd=cwd).removesuffix("\n")

    def harness(self, *arguments, code=0):
        """The project's own copy."""
        return self.run(sys.executable, "harness", *arguments, code=code)

    def answer(self, package, question):
        printed = self.run(sys.executable, package, *QUESTIONS[question])
        if question == "publish":  # The one answer that holds the time of asking.
            printed = re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "{NOW}", printed)
        return json.loads(printed.replace(str(self.folder), FOLDER))

    @property
    def launches(self):
        """Each task's commands begin by noting its ID here."""
        return (self.home / "shared/launches").read_text().split()

    @property
    def object_folders(self):
        [mirror] = self.state.glob("projects/*/mirror.git")
        return [self.remote / "objects", self.root / ".git/objects", mirror / "objects"]


def history(*arguments, stdin=b""):
    command = ["git", "-c", "safe.directory=*", "-C", ROOT, *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def released_objects():
    listing = history("rev-list", "--objects", "--no-object-names", f"{RELEASE}:harness")
    return listing.decode().split()


def restore(folder):
    project = ReleasedProject(folder)
    with tarfile.open(ARCHIVE) as archive:
        for member in archive:
            path = folder / member.name
            if member.isdir():
                path.mkdir(parents=True)
            else:
                data = archive.extractfile(member).read()
                path.write_bytes(replace_in_text(data, FOLDER, str(folder)))
            path.chmod(member.mode)
    _add_released_source(project)
    _renew_baseline(project)
    return project


def replace_in_text(data, old, new):
    is_binary = b"\0" in data
    if is_binary:
        return data
    return data.replace(old.encode(), new.encode())


def _add_released_source(project):
    objects = released_objects()
    pack = history("pack-objects", "--quiet", "--stdout", stdin="\n".join([*objects, ""]).encode())
    for folder in project.object_folders:
        command = ["git", f"--git-dir={folder.parent}", "index-pack", "--stdin"]
        subprocess.run(command, input=pack, capture_output=True, check=True)
    left_out = json.loads((project.folder / FROM_HISTORY).read_text())
    replies = history("cat-file", "--batch", stdin="\n".join(left_out.values()).encode())
    start = 0
    for name in left_out:
        header_end = replies.index(b"\n", start)
        size = int(replies[start:header_end].split()[2])
        (project.folder / name).write_bytes(replies[header_end + 1 : header_end + 1 + size])
        start = header_end + size + 2


def _renew_baseline(project):
    """The journal notes when each of the clone's files last changed, which no copy can keep.

    The interrupted engine added one file, and changed none.
    """
    [path] = project.state.glob("projects/*/runs/*/baseline.json")
    baseline = json.loads(path.read_text())
    stamps = baseline["value"]["files"]
    for name in stamps:
        facts = (path.parent / "clone" / name).stat()
        stamps[name] = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
    path.write_text(json.dumps(baseline))
