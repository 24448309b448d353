"""`make quickstart`: tests two predictions in a new project with a local remote."""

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
  harness accept TASK-001       # writes the verdicts into HYPOTHESES.md
  harness trace H1              # why do we believe that?
  harness report

For a project of your own, run `harness init DIR`."""


def main() -> None:
    parent = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "build"
    folder = new_folder(parent)
    project = folder / "project"
    make_project(folder)
    print(f"Made a project and its remote in {os.path.relpath(folder)}.")
    print("H1: lzma packs Python source tighter than zlib. H2: it leaves less than a tenth.")

    show(
        folder, "Predict both: three compressors, five samples.", "harness publish --spec task.yaml"
    )
    show(folder, "A worker claims the task, and runs and gates each trial.", "harness run")
    show(folder, "The ID is spent, so a second worker runs nothing.", "harness run")
    show(folder, "The whole project, on one page.", "harness report --output ../report.html")
    compare = "harness compare TASK-001 --baseline compressor=lzma --minimize percent_left"
    show(folder, "How do the others compare with lzma?", compare)
    show(folder, "What became of H1?", "harness trace H1")

    next_steps = NEXT.format(
        report=for_shell(folder / "report.html"),
        activate=for_shell(Path(sys.executable).with_name("activate")),
        project=for_shell(project),
    )
    print(next_steps)


def new_folder(parent: Path) -> Path:
    number = 1
    while (parent / f"quickstart-{number}").exists():
        number += 1
    folder = parent / f"quickstart-{number}"
    folder.mkdir(parents=True)
    return folder


def make_project(folder: Path) -> None:
    """A project with hypotheses, an experiment and its gate, pushed to a remote beside it."""
    goal = "Choose a compressor for archives of source code."
    run(folder, "git init --quiet --bare --initial-branch=main remote.git")
    run(folder, f"harness init project --goal '{goal}' --wall-seconds 300 --cost-usd 0")

    project = folder / "project"
    for name in ("experiments", "eval"):
        shutil.copytree(HERE / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(HERE / "task.yaml", project)
    with (project / "HYPOTHESES.md").open("ab") as hypotheses:
        hypotheses.write((HERE / "hypothesis.md").read_bytes())

    run(folder, "git config user.name Quickstart")
    run(folder, "git config user.email quickstart@noreply.invalid")
    run(folder, "git remote add origin ../remote.git")
    run(folder, "git add .")
    run(folder, "git commit --quiet '--message=Add hypotheses, an experiment and its gate'")
    run(folder, "git push --quiet --set-upstream origin main")


def show(folder: Path, purpose: str, command: str) -> None:
    print(f"\n# {purpose}\n$ {command}", flush=True)
    run(folder, command, quiet=False)


def run(folder: Path, command: str, quiet: bool = True) -> None:
    """Runs a command in the project or, until there is one, in the folder that will hold it."""
    argv = shlex.split(command)
    if argv[0] == "harness":
        argv = [sys.executable, str(ROOT / "harness"), *argv[1:]]
    project = folder / "project"
    done = subprocess.run(
        argv,
        cwd=project if project.exists() else folder,
        env=environment(folder),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL if quiet else None,
        check=False,
    )
    if done.returncode:
        sys.exit(f"error: `{command}` exited with code {done.returncode}")


def environment(folder: Path) -> dict[str, str]:
    # Nothing that is set for your real projects may reach this one.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HARNESS_", "GIT"))
    }
    return inherited | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HARNESS_STATE_DIR": str(folder / "state"),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }


def for_shell(path: Path) -> str:
    return shlex.quote(os.path.relpath(path))


if __name__ == "__main__":
    main()
