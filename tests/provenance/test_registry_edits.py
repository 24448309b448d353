"""Adding to a registry keeps every byte that people wrote."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.contract.documents import dump_json
from harness.contract.problems import Findings, HarnessError
from harness.contract.registries import SOURCES, read_registry
from harness.contract.trees import DiskTree, DraftTree
from harness.provenance.register import add_source
from tests.support.files import TEMPLATE, write_files

NEW = {"source_id": "SRC-NEW", "name": "é\n", "left_out": ["a"]}
BY_HAND = """{"lab": "Größe ]", "schema_version": 1,
\t"sources": [
\t\t{"revision": "v1", "source_id": "SRC-1", "kind": "paper", "name": "A", "uri": "x",
\t\t "sha256": "[ask for it]", "weight": 1.10}
\t], "after": [1e3]}"""


def registry_of(saved):
    tree = DraftTree(DiskTree(TEMPLATE), {SOURCES.path: saved})
    return read_registry(tree, SOURCES, Findings())


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_source_add_only_inserts(tmp_path, encoding, ending):
    text = BY_HAND.replace("\n", ending)
    write_files(tmp_path, {SOURCES.path: text.encode(encoding)})

    add_source(tmp_path, "10.1000/xyz")

    saved = (tmp_path / SOURCES.path).read_bytes()
    before, end_of_item, after = text.partition("1.10}")
    now = saved.decode(encoding)
    assert now.startswith(before + end_of_item) and now.endswith(after)
    assert now.count("\n") == now.count(ending)
    assert saved.startswith(codecs.BOM_UTF8) == (encoding == "utf-8-sig")
    assert json.loads(now)["sources"][1]["revision"] == "doi:10.1000/xyz"


def test_a_registry_in_another_encoding_stops_the_command(tmp_path):
    write_files(tmp_path, {SOURCES.path: BY_HAND.encode("cp1252")})

    with pytest.raises(HarnessError, match="not UTF-8"):
        add_source(tmp_path, "10.1000/xyz")

    assert (tmp_path / SOURCES.path).read_bytes() == BY_HAND.encode("cp1252")


@given(st.text(max_size=8), st.integers(0, 2), st.sampled_from([None, 0, 2, 4, "\t"]))
def test_any_layout_is_kept_and_followed(note, count, indent):
    items = [{"source_id": f"SRC-{number}", "notes": note} for number in range(count)]
    data = {"note": note, "sources": items, "x": {"sources": []}}
    saved = json.dumps(data, indent=indent, ensure_ascii=False).encode()

    edited = registry_of(saved).with_items([NEW, *items])

    wanted = data | {"sources": [*items, NEW]}
    assert json.loads(edited) == wanted
    if indent == 2:
        assert edited + b"\n" == dump_json(wanted)


def test_dropping_a_persons_key_is_more_than_adding():
    earlier = registry_of(BY_HAND.encode())

    assert registry_of(earlier.with_items([NEW])).only_adds_to(earlier)
    assert not registry_of(BY_HAND.replace(', "after": [1e3]', "").encode()).only_adds_to(earlier)
