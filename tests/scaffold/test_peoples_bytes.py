"""`init` and `upgrade` change only the bytes that they mean to in a file of the researcher's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import api
from harness.contract.problems import HarnessError
from harness.contract.saved_text import SavedText
from harness.scaffold.changes import FileAction, UpgradeStep, _merge
from harness.scaffold.init import Answers, _fill_in
from harness.scaffold.merge_workflow import merge_workflow
from harness.scaffold.upgrade import _carry_out
from tests.support.files import POLICY, TRIGGER, write_files

OLD_TRIGGER = '\ufeff{"schema_version": 1,\r\n\t"task_id": "OLD", "status": "ready", "v": 1.10}'


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["a\n", "é \r\n", "\r\n", "b\r", "\u2028\x0c", "\t"]), max_size=8),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_an_edited_line_leaves_every_other_byte(pieces, encoding):
    text = "".join([*pieces, "OLD", *pieces])
    saved = SavedText(text.encode(encoding, "replace"))

    edited = saved.changed_to(saved.text.replace("OLD", "NEW"))

    assert edited == text.replace("OLD", "NEW").encode(encoding, "replace")


def test_adopting_adds_to_the_policy_and_changes_one_word_of_the_trigger(tmp_path, shell):
    root = tmp_path / "old"
    policy = b"# Caf\xe9 rules\r\n\nAsk first.  \r\n\r\n\r\n"
    write_files(root, {TRIGGER: OLD_TRIGGER, POLICY: policy + b"```\r\n"})
    shell("git init -q; git add -A; git commit -qm Old", root)
    with pytest.raises(HarnessError, match="ends inside a code block"):
        api.init(root)
    assert not (root / "harness").exists()
    write_files(root, {POLICY: policy})
    shell("git commit -qam Closed", root)

    api.init(root)

    assert (root / POLICY).read_bytes().startswith(policy + b"\r\n## Enforced limits\r\n")
    assert (root / TRIGGER).read_bytes() == OLD_TRIGGER.replace("ready", "IDLE").encode()


def test_filling_in_a_template_copy_changes_only_the_placeholders(tmp_path):
    mine = {".gitignore": b"caf\xe9/\r\n", "PROJECT_STATE.md": b"\xef\xbb\xbf[PROJECT NAME]\r\nx\n"}

    filled = _fill_in(mine, Answers(name="Ours"), tmp_path, "main")

    assert filled == mine | {"PROJECT_STATE.md": b"\xef\xbb\xbfOurs\r\nx\n"}


def test_a_merged_file_is_saved_as_it_was():
    theirs = "mine\r\na\nb\r\nc\r\n".encode("utf-16")

    step = _merge("AGENTS.md", old=b"a\nb\nc\n", theirs=theirs, new=b"a\nb\nnew\n")

    assert step.data == "mine\r\na\nb\r\nnew\r\n".encode("utf-16")


def test_a_merge_by_keys_keeps_the_users_layout():
    old = "env:\n  A: 1\n  B: 1\nname: x\n"
    theirs = "---\n" + old.replace("B: 1", "B: 2") + "mine:\n    list:\n    -   {a:  ~}\n"

    merged = merge_workflow(old, theirs, old.replace("A: 1", "A: 3"))

    assert merged.text == theirs.replace("A: 1", "A: 3")


def test_force_never_overwrites_what_it_set_aside_before(tmp_path):
    write_files(tmp_path, {"AGENTS.md": "second", "AGENTS.md.orig": "first"})

    _carry_out(UpgradeStep("AGENTS.md", FileAction.CONFLICT, data=b"new"), tmp_path, force=True)

    kept = [path.read_text() for path in sorted(tmp_path.glob("AGENTS.md*"))]
    assert kept == ["new", "first", "second"]
