"""The project's package is installed from the researcher's checkout, which they go on editing."""

import json
import os
import subprocess
import sys

import pytest

from harness.contract.trees import CommitTree
from harness.repository.checkout import Checkout
from harness.repository.mirror import Mirror
from harness.run.own_code import find_own_code
from tests.support.files import write_files

# What setuptools leaves for a project whose package lies at its root.
FINDER = """
import importlib.util, os, sys
from importlib.machinery import PathFinder
MAPPING = {mapping!r}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING and os.path.exists(MAPPING[name]):
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
        parent = name.rpartition(".")[0]
        return PathFinder.find_spec(name, [MAPPING[parent]]) if parent in MAPPING else None
sys.meta_path.append(Finder)
"""


class Environment:
    def __init__(self, folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        self.path = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        [self.site] = folder.glob("lib/python*/site-packages")

    def link(self, folder):
        write_files(self.site, {"__editable__.mylab.pth": f"{folder}\n"})

    def map(self, root, *names):
        mapping = {name: str(root / name) for name in names}
        finder = {"__editable___mylab_finder.py": FINDER.format(mapping=mapping)}
        write_files(self.site, finder | {"mylab.pth": "import __editable___mylab_finder\n"})
        self.note_origin(root, editable=True)

    def copy(self, root, files):
        record = "".join(f"{name},,\n" for name in files)
        write_files(self.site, files | {"mylab-1.dist-info/RECORD": record})
        self.note_origin(root)

    def note_origin(self, root, **details):
        origin = json.dumps({"url": root.as_uri(), "dir_info": details})
        write_files(self.site, {"mylab-1.dist-info/direct_url.json": origin})


class Desk:
    """A checkout, and a job's clone of its one commit, with no worker between them."""

    def __init__(self, folder, shell):
        self.root, self.clone, self._shell = folder / "desk", folder / "clone", shell
        self.python = Environment(self.root / ".venv")

    def commit(self, files):
        write_files(self.root, files | {".gitignore": ".venv\n"})
        self._shell("git init -q; git add -A; git commit -qm x; git clone -q . ../clone", self.root)

    def own_code(self):
        mirror = Mirror(self.root / ".git")
        try:
            start = CommitTree(mirror.objects, "HEAD")
            return find_own_code(Checkout(self.root), start, self.python.path)
        finally:
            mirror.close()

    def run(self, code):
        variables = {"PATH": self.python.path} | self.own_code().python_variables(self.clone, None)
        done = subprocess.run(
            ["python3", "-c", code], env=variables, capture_output=True, text=True, check=False
        )
        return (done.stdout + done.stderr).strip().splitlines()[-1]


@pytest.fixture
def desk(tmp_path, shell):
    return Desk(tmp_path, shell)


def test_a_task_and_its_gate_import_the_published_code(any_lab):
    lab = any_lab
    python = Environment(lab.root / ".venv")
    python.link(lab.root / "src")
    lab.push({".gitignore": ".venv\n", "src/mylab/__init__.py": "RATE = 1\n"})
    rate = "python3 -c 'import mylab; print(mylab.RATE)'"
    edit = "echo 'RATE = 22' > src/mylab/__init__.py"
    lab.publish("TASK-1", f"{rate} > reports/rate; {edit}", f'test "$({rate})" = 22')
    write_files(lab.root, {"src/mylab/__init__.py": "RATE = 'uncommitted'\n"})

    lab.run_worker(PATH=python.path)

    assert lab.delivered("reports/rate") == "1"
    assert lab.record()["gate"]["passed"]


def test_an_install_from_another_clone_counts_if_that_is_the_same_project(unsandboxed):
    lab = unsandboxed
    lab.push({"src/mylab/__init__.py": "RATE = 1\n"})
    other = lab.clone("desk")
    write_files(other, {"src/mylab/__init__.py": "RATE = 'uncommitted'\n"})
    python = Environment(lab.folder / "venv")
    python.link(other / "src")
    python.note_origin(lab.outside, editable=True)
    lab.publish("TASK-1", "python3 -c 'import mylab; print(mylab.RATE)' > reports/rate", "true")

    lab.run_worker(PATH=python.path)

    assert lab.delivered("reports/rate") == "1"
    assert lab.record()["environment"]["code_off_record"] == [str(lab.outside)]


def test_the_projects_own_programs_come_from_the_clone_and_hide_no_others(any_lab):
    lab = any_lab
    for name in ("measure", "wc"):
        write_files(lab.root, {f"bin/{name}": "#!/bin/sh\necho published\n"})
        (lab.root / "bin" / name).chmod(0o755)
    lab.publish("TASK-1", "measure > reports/out; echo a | wc -l >> reports/out", "true")
    write_files(lab.root, {"bin/measure": "#!/bin/sh\necho uncommitted\n"})

    lab.run_worker(PATH=f"{lab.root / 'bin'}{os.pathsep}{lab.environment['PATH']}")

    assert lab.delivered("reports/out") == "published\n1"


@pytest.mark.parametrize("marker", ["__init__.py", "README"], ids=["package", "namespace"])
def test_a_linked_folder_is_read_from_the_clone(desk, marker):
    desk.python.link(desk.root / "src")
    desk.commit({f"src/mylab/{marker}": "", "src/mylab/rates/base.py": "RATE = 'published'"})
    edits = {"src/mylab/rates/base.py": "RATE = 0", "src/new.py": "", "src/mylab/new.py": ""}
    write_files(desk.root, edits)

    assert desk.run("from mylab.rates.base import RATE; print(RATE)") == "published"
    assert desk.run("import new") == "ModuleNotFoundError: No module named 'new'"
    assert desk.run("import mylab.new") == "ModuleNotFoundError: No module named 'mylab.new'"


def test_an_installs_own_finder_finds_nothing_in_the_checkout(desk):
    desk.python.map(desk.root, "mylab", "drafts")
    desk.commit({"mylab/__init__.py": "RATE = 'published'"})
    write_files(desk.root, {"mylab/__init__.py": "", "mylab/new.py": "", "drafts/__init__.py": ""})

    assert desk.run("import mylab; print(mylab.RATE)") == "published"
    assert "No module named 'mylab.new'" in desk.run("import mylab.new")
    assert "No module named 'drafts'" in desk.run("import drafts")


def test_a_folder_of_the_project_hides_no_installed_library(desk):
    desk.python.map(desk.root, "mylab")
    write_files(desk.python.site, {"datasets.py": "print('the library')"})
    desk.commit({"mylab/__init__.py": "", "datasets/__init__.py": "print('the folder')"})

    assert desk.run("import datasets") == "the library"


def test_a_copy_that_was_installed_from_the_checkout_gives_way_to_the_clone(desk):
    desk.python.copy(desk.root, {"mylab/__init__.py": "RATE = 'as it once was'"})
    desk.commit({"src/mylab/__init__.py": "RATE = 'published'"})

    assert desk.run("import mylab; print(mylab.RATE)") == "published"


def test_a_compiled_copy_stays_and_is_named_as_off_the_record(desk):
    desk.python.copy(desk.root, {"mylab/__init__.py": "RATE = 'built'", "mylab/fast.so": ""})
    desk.commit({"src/mylab/__init__.py": "RATE = 'published'"})

    assert desk.run("import mylab; print(mylab.RATE)") == "built"
    assert desk.own_code().off_record == (str(desk.root),)


def test_the_workers_pythonpath_leads_to_the_clone(desk, monkeypatch):
    desk.commit({"lib/rates.py": "RATE = 'published'"})
    write_files(desk.root, {"lib/rates.py": "RATE = 0"})
    monkeypatch.setenv("PYTHONPATH", str(desk.root / "lib"))

    assert desk.run("import rates; print(rates.RATE)") == "published"


def test_a_module_that_an_engine_adds_is_not_found_by_name_alone(desk):
    desk.python.map(desk.root, "mylab")
    desk.commit({"mylab/__init__.py": ""})
    write_files(desk.clone, {"planted.py": ""})

    assert "No module named 'planted'" in desk.run("import planted")


def test_the_environments_own_sitecustomize_still_runs(desk):
    desk.python.link(desk.root / "src")
    write_files(desk.python.site, {"sitecustomize.py": "import sys; sys.ran = 'it ran'"})
    desk.commit({"src/mylab/__init__.py": ""})

    assert desk.run("import sys; print(sys.ran)") == "it ran"


def test_a_job_gets_no_pythonpath_when_nothing_is_installed_from_the_project(desk):
    desk.commit({"src/mylab/__init__.py": ""})

    assert desk.own_code().python_variables(desk.clone, None) == {}


def test_a_task_that_leads_back_into_the_checkout_is_warned_of_and_asked_about(unsandboxed):
    lab = unsandboxed
    python = Environment(lab.folder / "venv")
    python.link(lab.root / "src")
    lab.push({"src/mylab/__init__.py": "", "go.sh": "true\n"})
    command = f"PYTHONPATH=lib sh {lab.root}/go.sh"

    published = lab.harness("publish", "--command", command, "--gate", "true", PATH=python.path)
    ran = lab.run_worker(PATH=python.path)

    for said in (published.said, ran.said):
        assert "is your checkout, not the task's clone; write ./go.sh" in said
        assert "write PYTHONPATH=FOLDER:$PYTHONPATH" in said
    assert f"Did it use the code in {lab.root}," in lab.harness("review", "TASK-001").said
    assert "imports its own clone's copy" in lab.harness("doctor", PATH=python.path).said


def test_a_shell_script_that_replaces_pythonpath_is_warned_of(lab):
    python = Environment(lab.folder / "venv")
    python.link(lab.root / "src")
    scripts = {"bad.sh": "export PYTHONPATH=.\n", "good.sh": "# Not PYTHONPATH=.\n"}
    lab.push({"src/mylab/__init__.py": "", **scripts})

    def said(script):
        return lab.harness("try", "--command", f"sh {script}", "--dry-run", PATH=python.path).said

    assert "write PYTHONPATH=FOLDER:$PYTHONPATH" in said("bad.sh")
    assert "PYTHONPATH" not in said("good.sh")


@pytest.mark.parametrize("sign", [".git/HEAD", "pyproject.toml"])
def test_another_project_inside_the_checkout_stays_and_is_named_as_off_the_record(desk, sign):
    guest = desk.root / "third_party/lib"
    desk.python.link(desk.root / "src")
    write_files(desk.python.site, {"lib.pth": f"{guest}/src\n"})
    desk.commit({"src/mylab/__init__.py": "", "third_party/.gitignore": "lib\n"})
    write_files(guest, {sign: "", "src/lib.py": "print('the guest')"})

    assert desk.run("import mylab, lib") == "the guest"
    assert desk.own_code().off_record == (str(guest),)
