"""What a folder's checksum covers, and how it says what it does not."""

import hashlib
import os
import shutil

import pytest

from harness.contract.problems import HarnessError
from harness.contract.registries import SOURCES
from harness.provenance.audit import audit
from harness.provenance.content import list_content, local_file
from harness.provenance.register import add_source, register_artifact
from harness.provenance.store import Artifact, place
from tests.support.files import TEMPLATE, write_files

# What version 0.2.0 recorded for the data set below.
WITHOUT_LINKS = hashlib.sha256(f"{hashlib.sha256(b'a,1').hexdigest()}  labels.csv\n".encode())


@pytest.fixture
def root(tmp_path):
    shutil.copytree(TEMPLATE / "provenance", tmp_path / "project/provenance")
    return tmp_path / "project"


@pytest.fixture
def data(tmp_path):
    write_files(tmp_path, {"big-disk/train/a.txt": "first", "set/labels.csv": "a,1"})
    (tmp_path / "set/train").symlink_to(tmp_path / "big-disk/train")
    return tmp_path / "set"


def test_a_change_behind_a_linked_folder_is_noticed(root, data):
    item = add_source(root, str(data)).item
    assert audit(item, SOURCES, root, "here").state == "intact"

    (data / "train/a.txt").write_text("second")

    assert audit(item, SOURCES, root, "here").state == "changed"


def test_a_folder_that_is_linked_in_later_is_a_change(root, data):
    item = add_source(root, str(data / "train")).item

    (data / "train/more").symlink_to(root)

    assert audit(item, SOURCES, root, "here").state == "changed"


def test_a_linked_folder_is_stored_as_a_copy(root, data):
    [added] = register_artifact(root, str(data), task_id="TASK-1")

    shutil.rmtree(data.parent / "big-disk")

    assert (local_file(added.location) / "train/a.txt").read_text() == "first"


def test_a_released_checksum_says_what_it_never_covered(root, data):
    item = {"source_id": "SRC-1", "local_path": str(data), "sha256": WITHOUT_LINKS.hexdigest()}

    found = audit(item, SOURCES, root, "here")
    place(Artifact("ART-1", "set", item["sha256"], 3, str(data)), root, read_only=True)

    assert found.state == "intact" and "left out train: it is a linked folder" in found.detail
    assert os.listdir(root / "set") == ["labels.csv"]
    (data / "labels.csv").write_text("a,2")
    assert audit(item, SOURCES, root, "here").state == "changed"


def test_what_cannot_be_covered_is_named(root, data, monkeypatch):
    write_files(data, {"private/x": "1", ".git/config": ""})
    links = {"gone": "nowhere", "loop": "loop", "above": "..", "train/back": data}
    for name, target in links.items():
        (data / name).symlink_to(target)
    os.mkfifo(data / "pipe")
    monkeypatch.setattr(os, "access", lambda path, _: "private" not in str(path))  # Also as root.

    added = add_source(root, str(data), kind="dataset")

    assert [each.name for each in list_content(str(data)).members] == ["labels.csv", "train/a.txt"]
    assert added.left_out == (
        ".git: it is git's own data",
        "above: it is a link to a folder that holds it",
        "gone: it is a link that leads nowhere",
        "loop: it is a link that leads nowhere",
        "pipe: it is a pipe, socket or device",
        "private: it cannot be read",
        "train/back: it is a link to a folder that holds it",
    )
    assert "left out gone" in audit(added.item, SOURCES, root, "here").detail


def test_a_folder_whose_disk_is_not_mounted_says_so(root, data):
    (data / "labels.csv").unlink()
    shutil.rmtree(data.parent / "big-disk")

    with pytest.raises(HarnessError, match="train: it is a link that leads nowhere"):
        add_source(root, str(data))
