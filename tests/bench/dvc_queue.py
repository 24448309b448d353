"""A trivial sweep in DVC's queue, in the way that costs DVC least."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from tests.bench.usage import usage_of
from tests.support.files import write_files
from tests.support.lab import clean_environment

REQUIREMENTS = Path(__file__).with_name("dvc-requirements.txt")
# The trial and its gate share one stage, and nothing goes into DVC's cache.
PIPELINE = """
stages:
  trial:
    cmd: >-
      echo '{"score": ${seed}}' > score.json && cp score.json metrics.json
    metrics:
      - metrics.json:
          cache: false
"""
# As dvc/analytics.py and dvc/updater.py read them.
OFFLINE = "[core]\nanalytics = false\ncheck_update = false\n"


def install_dvc(parent):
    """Returns the `bin` folder of an environment of its own, which is kept for the next run."""
    folder = parent / f"dvc-{hashlib.sha256(REQUIREMENTS.read_bytes()).hexdigest()[:12]}"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        pip = [folder / "bin/pip", "install", "-qq", "--disable-pip-version-check"]
        subprocess.run([*pip, "--requirement", REQUIREMENTS], check=True)
        (folder / "installed").touch()
    return folder / "bin"


def queue_and_run(programs, folder, runs):
    """One command queues every run. The usage ends when the last detached worker has."""
    root = folder / "project"
    root.mkdir(parents=True)
    environment = clean_environment(folder)
    environment |= {
        "PATH": f"{programs}{os.pathsep}{environment['PATH']}",
        "DVC_NO_ANALYTICS": "1",  # For `dvc init`, which has no configuration yet.
        "DVC_SITE_CACHE_DIR": str(folder / "site-cache"),
    }

    def shell(script):
        return subprocess.check_output(["sh", "-ec", script], cwd=root, env=environment, text=True)

    write_files(folder, {"home/.config/dvc/config": OFFLINE})
    write_files(root, {"dvc.yaml": PIPELINE, "params.yaml": "seed: -1\n"})
    shell("git init --quiet; dvc init --quiet; git add --all; git commit --quiet --message Start")
    assert shell("dvc config core.check_update; dvc config core.analytics").split() == ["false"] * 2
    script = f"dvc exp run --quiet --queue --set-param 'seed=range({runs})'; dvc queue start"
    usage = usage_of(["sh", "-ec", script], root, environment)
    assert shell("dvc queue status").count("Success") == runs
    return usage
