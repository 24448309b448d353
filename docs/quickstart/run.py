"""`make quickstart`: takes one real experiment through a new project with a local remote."""

import itertools
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
NEXT = """
Open {report} in a browser. The evidence waits for your review:

  . {activate}
  cd {project}
  harness review TASK-001       # the six checks
  harness reproduce TASK-001    # does it give the same numbers again?
  harness accept TASK-001 --verdict H1=REJECTED --finding "lzma saves less than 10%"
  harness trace H1              # why do we believe that?
  harness report

For a project of your own, run `harness init DIR`."""


def main() -> None:
    parent = Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / "build"
    folders = (parent / f"quickstart-{number}" for number in itertools.count(1))
    folder = next(each for each in folders if not each.exists())
    project = folder / "project"
    folder.mkdir(parents=True)
    # Nothing that is set for your real projects may reach this one.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("HARNESS_", "GIT"))}
    environment |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HARNESS_STATE_DIR": str(folder / "state"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }

    def run(*argv: str, say: str | None = None) -> None:
        if say:
            print(f"\n# {say}\n$ {shlex.join(argv)}", flush=True)
        program = [sys.executable, str(ROOT / "harness")] if argv[0] == "harness" else argv[:1]
        done = subprocess.run(
            [*program, *argv[1:]],
            cwd=project if project.exists() else folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=None if say else subprocess.DEVNULL,
            check=False,
        )
        if done.returncode:
            sys.exit(f"error: `{shlex.join(argv)}` exited with code {done.returncode}")

    goal = "Choose a compressor for archives of source code."
    run("git", "init", "--quiet", "--bare", "--initial-branch=main", "remote.git")
    run("harness", "init", "project", "--goal", goal, "--wall-seconds", "300", "--cost-usd", "0")
    for name in ("experiments", "eval"):
        shutil.copytree(HERE / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(HERE / "task.yaml", project)
    with (project / "HYPOTHESES.md").open("ab") as hypotheses:
        hypotheses.write((HERE / "hypothesis.md").read_bytes())
    run("git", "config", "user.name", "Quickstart")
    run("git", "config", "user.email", "quickstart@noreply.invalid")
    run("git", "remote", "add", "origin", "../remote.git")
    run("git", "add", ".")
    run("git", "commit", "--quiet", "--message=Add a hypothesis, an experiment and its gate")
    run("git", "push", "--quiet", "--set-upstream", "origin", "main")
    print(f"Made a project and its remote in {os.path.relpath(folder)}.")
    print("H1: file by file, lzma makes Python source at least 10% smaller than zlib does.")

    run("harness", "publish", "--spec", "task.yaml", say="Publish a task that tests it.")
    run("harness", "run", say="A worker claims it, runs it, and checks it with the gate.")
    run("git", "fetch", "--quiet")
    report = "origin/harness/TASK-001:reports/compression.md"
    run("git", "--no-pager", "show", report, say="The evidence, from its branch.")
    run("harness", "run", say="The ID is spent, so a second worker runs nothing.")
    run("harness", "report", "--output", "../report.html", say="The whole project, on one page.")
    activate = Path(sys.executable).with_name("activate")
    places = {"activate": activate, "project": project, "report": folder / "report.html"}
    print(
        NEXT.format(**{name: shlex.quote(os.path.relpath(path)) for name, path in places.items()})
    )


if __name__ == "__main__":
    main()
