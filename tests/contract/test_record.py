import dataclasses
import json
import typing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.contract.plain_data import Stored, revive, to_plain
from harness.contract.record import RunRecord
from harness.contract.schema import load_schema

SMALLEST = {
    "schema_version": 1,
    "task_id": "TASK-1",
    "attempt_id": "0" * 32,
    "outcome": "PASS",
    "ended_by": "exit",
    "engine": {"exit_code": 0},
    "gate": {"passed": True, "metrics": {"score": 1}},
    "withheld": [{"path": "a", "reason": "b"}],
}
# Written by every release, and free text to the schema.
UNCHECKED = {"artifacts.kind", "artifacts.description"}

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)
unknown_keys = st.dictionaries(st.sampled_from(["x-lab", "later", "stored"]), json_values)


def kinds_in(hint):
    yield hint
    for argument in typing.get_args(hint):
        yield from kinds_in(argument)


def keys_of_type(kind, prefix=""):
    hints = typing.get_type_hints(kind)
    for field in dataclasses.fields(kind):
        if field.name == "stored":
            continue
        yield prefix + field.name
        for inner in kinds_in(hints[field.name]):
            if isinstance(inner, type) and issubclass(inner, Stored):
                yield from keys_of_type(inner, f"{prefix}{field.name}.")


def keys_of_schema(schema, prefix=""):
    for name, member in schema.get("items", schema).get("properties", {}).items():
        yield prefix + name
        yield from keys_of_schema(member, f"{prefix}{name}.")


def test_the_type_and_the_published_schema_have_the_same_keys():
    assert set(keys_of_type(RunRecord)) - UNCHECKED == set(keys_of_schema(load_schema("run")))


@given(unknown_keys, unknown_keys, unknown_keys)
def test_a_record_is_written_back_as_it_was_read(top, in_engine, in_remark):
    stored = top | SMALLEST
    stored["engine"] = SMALLEST["engine"] | in_engine
    stored["withheld"] = [in_remark | SMALLEST["withheld"][0]]

    assert json.dumps(to_plain(revive(stored, RunRecord))) == json.dumps(stored)


@pytest.mark.parametrize("change", [{"title": "New"}, {"gate": None}])
def test_a_changed_record_keeps_its_unknown_keys_and_gains_no_defaults(change):
    stored = SMALLEST | {"x-lab": [1]}

    assert to_plain(replace(revive(stored, RunRecord), **change)) == stored | change
