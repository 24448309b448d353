"""How the files beside this one were made: `python -m tests.released.make`. It needs bubblewrap.

They stand for what people have stored, so never make them again to get a test to pass.
"""

import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.released.project import (
    ARCHIVE,
    FOLDER,
    FROM_HISTORY,
    PRINTED,
    QUESTIONS,
    RELEASE,
    URL,
    ReleasedProject,
    history,
    released_objects,
    replace_in_text,
    restore,
)
from tests.support.files import write_files
from tests.support.lab import wait_until

# An artifact's location is committed, and cannot be replaced later. So the path is a neutral one.
MADE_IN = Path("/tmp/released-project")

HYPOTHESIS = """
## H1 — The mean of the samples is above 10

**Status:** OPEN

### Falsification condition

The mean is 10 or less.
"""
MEAN = "awk '{ sum += $1 } END { print sum / NR }' data/samples.txt > reports/mean.txt"
SCORE = """echo "{\\"mean\\": $(cat reports/mean.txt)}" > "$HARNESS_METRICS_PATH" """


def use_neutral_path(project):
    """The journal keeps the worker's PATH."""
    tools = project.folder / "tools"
    tools.mkdir()
    (tools / "bwrap").symlink_to(shutil.which("bwrap"))
    project.environment["PATH"] = f"/usr/bin:/bin:{tools}"


def start(project, package):
    config = (
        "[user]\nname = Researcher\nemail = researcher@example.invalid\n"
        "[maintenance]\nauto = false\n"
        f'[url "{project.remote}"]\ninsteadOf = {URL}\n'
    )
    write_files(project.home, {".gitconfig": config, "shared/launches": ""})
    bare = ["--bare", "--template=", "--initial-branch=main"]
    project.git("init", *bare, project.remote, cwd=project.folder)
    answers = ["--goal=Find the samples' mean.", "--wall-seconds=300", "--cost-usd=0"]
    project.run(sys.executable, package, "init", project.root, *answers, cwd=project.folder)

    policy = (project.root / "AUTONOMY_POLICY.md").read_text()
    # The queued task must not expire, however late the tests run.
    policy = policy.replace("# task_age_days = 7 ", "task_age_days = 100_000 ")
    policy = policy.replace(
        '# write_paths = ["~/.cache/huggingface"]', 'write_paths = ["~/shared"]'
    )
    files = {
        "AUTONOMY_POLICY.md": policy,
        "HYPOTHESES.md": (project.root / "HYPOTHESES.md").read_text() + HYPOTHESIS,
        "data/samples.txt": "9\n12\n15\n",
        ".gitignore": (project.root / ".gitignore").read_text() + "*.ckpt\n",
    }
    write_files(project.root, files)
    project.harness("source", "add", "data/samples.txt", "--id=SRC-samples", "--name=Samples")
    project.git("remote", "add", "origin", URL)
    project.git("add", "--all")
    project.git("commit", "--message=Add the samples and a hypothesis")
    project.git("push", "--set-upstream", "origin", "main")


def publish(project, objective, command, *options):
    noted = "--command=echo $HARNESS_TASK_ID >> ~/shared/launches"
    project.harness("publish", objective, noted, f"--command={command}", *options)


def use(project):
    links = ["--hypothesis=H1", "--source=SRC-samples"]
    with_artifact = f"{MEAN}; echo weights > reports/model.ckpt"
    publish(project, "Find the mean", with_artifact, f"--gate={SCORE}", *links)
    project.harness("run")
    project.harness("accept", "TASK-001", "--finding=The mean is 12.", "--verdict=H1=SUPPORTED")

    all_but_once = (
        "test $HARNESS_TASK_ID != TASK-002; sort -n data/samples.txt > reports/sorted.txt"
    )
    publish(project, "Sort the samples", all_but_once, "--gate=test -s reports/sorted.txt", *links)
    project.harness("run", code=1)
    project.harness("reject", "TASK-002", "--reason=It stopped before it sorted anything.")

    publish(project, "Plot the samples", "true", "--gate=true")
    project.harness("cancel", "TASK-003")

    project.harness("retry", "TASK-002", "--note=Try once more.")  # It stays in review.
    project.harness("run")

    cut_off = "echo 15 > reports/largest.txt; touch ~/shared/ready; sleep 900"
    publish(project, "Find the largest", cut_off, "--gate=test -s reports/largest.txt")
    kill_worker_during_run(project)

    publish(project, "Count", "wc -l < data/samples.txt > reports/count.txt", "--gate=true")


def kill_worker_during_run(project):
    argv = [sys.executable, "harness/worker.py"]
    worker = subprocess.Popen(argv, cwd=project.root, env=project.environment)
    wait_until((project.home / "shared/ready").exists)
    worker.kill()
    worker.wait()
    [lock] = project.state.glob("projects/*/runs/*/engine/supervisor.flock")
    project.run("flock", lock, "true")  # It is held until the engine has ended.


def drop_released_objects(project):
    released = set(released_objects())
    for folder in project.object_folders:
        git = ["git", f"--git-dir={folder.parent}"]
        listing = project.run(
            *git, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)"
        )
        own = "".join(f"{name}\n" for name in listing.split() if name not in released)
        new_pack = project.folder / "pack"
        new_pack.mkdir()
        packing = [*git, "pack-objects", new_pack / "pack"]
        subprocess.run(packing, input=own.encode(), capture_output=True, check=True)
        for old in [folder / "pack", *folder.glob("??")]:
            shutil.rmtree(old)
        new_pack.rename(folder / "pack")


def store(project):
    drop_released_objects(project)
    released = set(released_objects())
    left_out = {}
    with tarfile.open(ARCHIVE, "w:gz") as archive:
        for path in sorted(project.folder.rglob("*")):
            name = path.relative_to(project.folder).as_posix()
            if "__pycache__" in path.parts or path.is_symlink():
                continue
            if path.is_dir():
                add(archive, name, path.stat().st_mode, data=None)
                continue
            data = path.read_bytes()
            blob = hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()
            if blob in released:
                left_out[name] = blob
                continue
            if "provenance" not in path.parts:  # Those files must stay as they were committed.
                data = replace_in_text(data, str(project.folder), FOLDER)
            data = replace_in_text(data, sys.executable, "/usr/bin/python3")
            add(archive, name, path.stat().st_mode, data)
        add(archive, FROM_HISTORY, 0o644, json.dumps(left_out, indent=2).encode())


def add(archive, name, mode, data):
    member = tarfile.TarInfo(name)
    member.mode = mode & 0o777
    if data is None:
        member.type = tarfile.DIRTYPE
    member.size = len(data or b"")
    archive.addfile(member, io.BytesIO(data or b""))


def record_answers(project, package):
    PRINTED.mkdir(exist_ok=True)
    for question in QUESTIONS:
        answer = json.dumps(project.answer(package, question), indent=2, ensure_ascii=False)
        (PRINTED / f"{question}.json").write_text(f"{answer}\n")


def main():
    with tempfile.TemporaryDirectory() as temporary:
        source = history("archive", RELEASE, "harness")
        subprocess.run(["tar", "-x", "-C", temporary], input=source, check=True)
        package = Path(temporary, "harness")
        MADE_IN.mkdir()
        try:
            project = ReleasedProject(MADE_IN)
            use_neutral_path(project)
            start(project, package)
            use(project)
            store(project)
        finally:
            shutil.rmtree(MADE_IN)
        record_answers(restore(Path(temporary, "restored")), package)


if __name__ == "__main__":
    main()
