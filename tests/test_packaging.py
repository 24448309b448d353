"""Installed outside the checkout, with no network."""

import shutil
import sys

import pytest

from harness.scaffold.manifest import code_files, fingerprint
from harness.scaffold.packing import pack, source_in
from tests.support.files import copy_package
from tests.support.lab import PACKAGE
from tests.support.needs import ROOT, need_newest_python, need_wheels

# Nothing that only Linux has: no /proc tricks through ctypes, no bubblewrap, no resource limits.
ELSEWHERE = """
import runpy, sys, sysconfig, urllib.request
sysconfig.get_config_vars()
sys.platform = "darwin"
sys.modules.update(ctypes=None, resource=None)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def source(lab):
    copy_package(lab.outside)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, lab.outside)
    return lab.outside


def install(lab, python, what):
    lab.expect([python, "-m", "venv", lab.folder / "venv"], 0)
    pip = [lab.folder / "venv/bin/pip", "install"]
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": need_wheels()}
    lab.expect([*pip, "--no-compile", what], 0, cwd=lab.folder, **offline)
    return lab.folder / "venv/bin/harness"


def assert_makes_a_working_project(lab, harness):
    study = lab.folder / "study"
    lab.expect(
        [harness, "init", study, "--goal=Learn", "--wall-seconds=60", "--cost-usd=0"],
        0,
        cwd=lab.folder,
    )
    lab.git("push", "--quiet", "--force", lab.remote, "main", cwd=study)
    lab.git("remote", "add", "origin", lab.remote, cwd=study)
    task = [
        "publish",
        "Count",
        "--command",
        "harness --version > reports/v",
        "--gate",
        "test -s reports/v",
    ]
    for arguments in (
        task,
        ["run"],
        ["accept", "TASK-001", "--finding=It ran."],
        ["report"],
        ["validate"],
    ):
        lab.expect([harness, *arguments], 0, cwd=study)
    ours = {path.relative_to(ROOT).as_posix() for path in PACKAGE.rglob("*") if path.is_file()}
    ours = {name for name in ours if "__pycache__" not in name}
    assert ours <= source_in((study / "harness/source.zip").read_bytes()).keys()
    # Whichever Python packed it, and whatever times and modes the installer gave the files.
    for name, data in pack(code_files(PACKAGE)).items():
        assert lab.git("rev-parse", f"HEAD:{name}", cwd=study) == fingerprint(data), name


def test_the_wheel_built_from_the_sdist_works_on_the_newest_python(lab, source):
    python = need_newest_python()
    lab.expect([sys.executable, "-m", "build", "--no-isolation", source], 0)
    [wheel], [_] = source.glob("dist/*.whl"), source.glob("dist/*.tar.gz")

    harness = install(lab, python, wheel)

    assert_makes_a_working_project(lab, harness)
    assert wheel.name.split("-")[1] in lab.expect([harness, "--version"], 0).stdout
    typed = {"_HARNESS_COMPLETE": "complete_bash", "COMP_WORDS": "harness upg", "COMP_CWORD": "1"}
    assert lab.expect([harness], 0, **typed).stdout.split() == ["upgrade"]
    assert (
        "--extra" not in (said := lab.expect([harness, "bundle", "x"], 2).said)
        and ".[research]" in said
    )


def test_an_install_from_a_git_url_works(lab, source):
    lab.git("init", "--quiet", cwd=source)
    lab.commit({}, cwd=source)

    assert_makes_a_working_project(lab, install(lab, sys.executable, f"git+{source.as_uri()}"))


def test_planning_and_validating_need_nothing_of_linuxs(lab):
    lab.run_task("true", "true")

    for arguments in (
        ["publish", "Next", "--engine", "bundle", "--corpus", "docs"],
        ["status"],
        ["context"],
        ["review", "TASK-1"],
        ["accept", "TASK-1", "--finding=Fine."],
        ["validate"],
    ):
        lab.expect([sys.executable, "-c", ELSEWHERE, PACKAGE / "__main__.py", *arguments], 0)
