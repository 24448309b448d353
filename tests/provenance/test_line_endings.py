"""What git holds verifies in every clone, however that clone checks it out."""

import hashlib
import json

import pytest

from harness import api
from harness.contract.problems import HarnessError
from harness.contract.registries import ARTIFACTS, SOURCES, items_of
from harness.contract.trees import DiskTree
from harness.provenance.audit import audit
from tests.support.files import write_files

TABLE = "data/at 03:04.csv"
FILES = {TABLE: "a\r\n1\r\n", "data/lf": "a\n", "data/mixed": "a\r\nb\n", "data/bin": "\0\r\n"}


def verdicts(root):
    """The states of all that is registered, and the validator's errors."""
    states = {
        audit(item, kind, root, "here").state
        for kind in (SOURCES, ARTIFACTS)
        for item in items_of(DiskTree(root), kind).values()
    }
    return states, {each.code for each in api.validate(root) if each.severity == "error"}


@pytest.mark.parametrize(
    "rule", ["* text=auto", "* text=auto eol=crlf", "*.csv eol=lf", "autocrlf"]
)
def test_sources_verify_and_validate_in_every_clone(lab, rule):
    if rule == "autocrlf":
        lab.git("config", "core.autocrlf", "true")
    else:
        write_files(lab.root, {".gitattributes": rule})
    write_files(lab.root, FILES)
    for target in (*FILES, "data"):
        api.add_source(lab.root, str(lab.root / target))
    lab.push({})

    clones = [lab.root, lab.clone("linux"), lab.clone("windows", "--config=core.autocrlf=true")]

    for clone in clones:
        assert verdicts(clone) == ({"intact"}, set())
        write_files(clone, {TABLE: "a\r\n2\r\n"})
        assert verdicts(clone) == ({"intact", "changed"}, {"checksum-mismatch"})


def test_entries_with_one_checksum_verify_too_but_not_where_git_converts_nothing(lab):
    crlf = hashlib.sha256(FILES[TABLE].encode()).hexdigest()
    entry = {"artifact_id": "ART-1", "task_id": "T1", "kind": "table", "description": "A table"}
    registry = {"schema_version": 1, "artifacts": [entry | {"location": TABLE, "sha256": crlf}]}
    lab.publish("T1")
    lab.push({".gitattributes": "* text=auto", ARTIFACTS.path: json.dumps(registry), **FILES})
    clone = lab.clone("linux")
    assert verdicts(clone) == ({"intact"}, set())

    write_files(clone, {".gitattributes": "* -text"})

    assert verdicts(clone) == ({"changed"}, {"checksum-mismatch"})


def test_an_lfs_pointer_stands_for_its_content_and_cannot_be_pinned(lab):
    def pointer(content):
        oid = hashlib.sha256(content).hexdigest()
        return {
            "data/big": f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 4\n"
        }

    write_files(lab.root, {"data/big": "real", "data/small": "1"})
    for target in ("data", "data/big"):
        api.add_source(lab.root, str(lab.root / target))

    write_files(lab.root, pointer(b"real"))
    assert verdicts(lab.root) == ({"intact"}, set())
    with pytest.raises(HarnessError, match="data/big is an LFS pointer"):
        api.add_source(lab.root, str(lab.root / "data"))
    write_files(lab.root, pointer(b"fake"))
    assert verdicts(lab.root) == ({"changed"}, {"checksum-mismatch"})
