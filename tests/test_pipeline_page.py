"""Follows the manual's pipeline page in a repository like a lab's, with a real editable install."""

import sys

from tests.support import manual
from tests.support.files import write_files
from tests.support.needs import need_bubblewrap, need_wheels

REPOSITORY = {
    ".gitignore": ".venv/\ndata/\nmodels/\n",
    "data/raw/points.csv": "1,2\n\n2,4\n",
    "pyproject.toml": """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "mylab"
version = "1"
description = "Fits a line"
""",
    "src/mylab/__init__.py": """
import sys
from pathlib import Path
first, second = map(Path, sys.argv[1:])
def points():
    return [list(map(float, row.split(","))) for row in (first / "points.csv").read_text().split()]
def save(name, text):
    second.mkdir(parents=True, exist_ok=True)
    (second / name).write_text(text)
""",
    "src/mylab/prepare.py": """
from mylab import points, save
save("points.csv", "".join(f"{x},{y}\\n" for x, y in points()))
""",
    "src/mylab/train.py": """
from mylab import points, save
save("line.json", str(sum(x * y for x, y in points()) / sum(x * x for x, _ in points())))
""",
    "src/mylab/evaluate.py": """
import json
from mylab import points, second
slope = float((second / "line.json").read_text())
print(json.dumps({"error": sum(abs(y - slope * x) for x, y in points())}))
""",
}


def test_a_labs_repository_goes_through_three_tasks_and_wastes_no_id(lab):
    need_bubblewrap()
    desk = lab.folder / "desk"
    lab.remote = lab.folder / "desk.git"
    lab.git("init", "--quiet", "--bare", str(lab.remote))
    lab.git("clone", "--quiet", str(lab.remote), str(desk))
    write_files(desk, REPOSITORY)
    lab.commit({}, cwd=desk)
    lab.git("push", "--quiet", cwd=desk)
    lab.expect([sys.executable, "-m", "venv", "--without-pip", desk / ".venv"], 0)
    pip = [sys.executable, "-m", "pip", "--python", desk / ".venv/bin/python"]
    lab.expect([*pip, "install", "--no-index", "--find-links", need_wheels(), "-e", desk], 0)
    activate = manual.Step(". .venv/bin/activate")

    manual.follow(lab, [activate, *manual.steps("docs/PIPELINE.md")], may_fail=True, cwd=desk)

    assert lab.ledger == ["PREPARE", "TRAIN", "EVALUATE"]
    assert lab.status(cwd=desk) == dict.fromkeys(lab.ledger, "merged")
    assert (desk / "artifacts/TRAIN/models/line.json").read_text() == "2.0"
