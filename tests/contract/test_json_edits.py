"""An edit to a JSON file changes only the bytes of the value that it means."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.contract.documents import dump_json
from harness.contract.json_edits import with_items, with_members
from harness.contract.ledger import read_ledger
from harness.contract.problems import Findings
from harness.contract.trees import DraftTree
from tests.support.files import LEDGER, TEMPLATE

texts = st.sampled_from(["a", "ids", '"ids": [', "}, ]", "é\\", ""])
values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
objects = st.dictionaries(texts, values, max_size=3)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])


@settings(max_examples=60)
@given(objects, objects, st.lists(texts, max_size=2), st.sampled_from([None, 0, "\t"]), encodings)
def test_an_edit_reads_back_in_any_layout(data, changes, items, indent, encoding):
    data |= {"ids": items}
    saved = json.dumps(data, indent=indent).replace("\n", "\r\n").encode(encoding)

    assert repr(json.loads(with_members(saved, changes))) == repr(data | changes)
    assert json.loads(with_items(saved, "ids", ["new"])) == data | {"ids": [*items, "new"]}
    assert with_members(saved, data) == saved


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_claim_adds_only_its_id_to_the_ledger(encoding):
    text = '{\r\n\t"completed_task_ids": ["A" ],\n\t"v": 1.10, "\\u00e9": 1e3, "schema_version": 1}'
    ledger = read_ledger(DraftTree(None, {LEDGER: text.encode(encoding)}), Findings())

    assert ledger.with_task("B") == text.replace('"A"', '"A", "B"').encode(encoding)


def test_the_templates_ledger_grows_by_a_line_for_each_id():
    saved = (TEMPLATE / LEDGER).read_bytes()

    for task_id in "AB":
        saved = with_items(saved, "completed_task_ids", [task_id])

    assert saved == dump_json({"schema_version": 1, "completed_task_ids": ["A", "B"]})
