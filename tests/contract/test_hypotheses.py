"""Which edits to a hypothesis change what it claims."""

import pytest

from harness.contract.hypotheses import changes_to, text_of_hypothesis
from harness.contract.markdown import parse_sections
from harness.contract.state import find_entries

WITH_HEADINGS = """## H1 — Augmentation helps

**Status:** OPEN

In short: on small sets, it adds
a point or more.

### Rationale

More data.

### Falsification condition

A gain under 0.01.
"""
WITH_LABELS = """## H1 — Augmentation helps

- Status: OPEN
- Claim: In short: on small sets, it adds
a point or more.
- **Rationale:** More data.
- **Falsification condition:** A gain
  under 0.01.
"""


def entry_in(text):
    [entry] = find_entries("HYPOTHESES.md", parse_sections(text))
    return entry


@pytest.mark.parametrize("text", [WITH_HEADINGS, WITH_LABELS])
@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("OPEN", "SUPPORTED (since March)", None),
        ("OPEN\n", "OPEN\n**Tasks:** TASK-1\n", None),
        ("More data.", "Other reasons.", None),
        ("it adds\na point", "it  adds a **point**", None),
        ("0.01.\n", "0.01.\n\n### Evidence for\n\n- Evidence: E1\n", None),
        ("H1 — ", "h-01: ", None),
        ("Augmentation helps", "Augmentation Helps.", None),
        ("0.01.\n", "0.01.\n**Status:** OPEN\n**Evidence:** E1\n", None),
        ("0.01.\n", "0.01.\n\nNotes: see this.\n\n```sh\n./run\n```\n", None),
        ("0.01.\n", "0.01.\n\n### Discussion\n\nWell.\n", None),
        ("0.01.\n", "0.01.\n- **Or:** any loss.\n", "falsification condition"),
        ("0.01.\n", "0.01.\n\n### Falsification criteria\n\nMore.\n", "falsification condition"),
        ("or more.\n", "or more.\n**Only for:** images\n", "claim"),
        ("helps", "does no harm", "claim"),
        ("a point or more", "something", "claim"),
        ("0.01", "-0.01", "falsification condition"),
    ],
)
def test_only_the_claim_and_its_falsification_condition_are_pinned(text, old, new, changed):
    pinned = text_of_hypothesis(entry_in(text))

    changes = changes_to(pinned, entry_in(text.replace(old, new)))

    assert pinned.claim == "Augmentation helps In short: on small sets, it adds a point or more."
    assert pinned.falsification == "A gain under 0.01."
    assert [each.partition(" of H1")[0] for each in changes] == (
        [f"the {changed}"] if changed else []
    )


def test_a_change_at_the_end_of_a_long_text_is_shown():
    long = WITH_HEADINGS.replace("A gain", "Many words. " * 50 + "A gain")

    [change] = changes_to(text_of_hypothesis(entry_in(long)), entry_in(long.replace("0.01", "0")))

    assert 'under 0.01." to "…' in change and change.endswith('under 0."')


def test_a_word_processors_punctuation_is_no_change_and_a_removal_is():
    plain = WITH_HEADINGS.replace("it adds", 'it\'s - "on average" -')
    curled = WITH_HEADINGS.replace("it adds", "it\u2019s \u2013 \u201con average\u201d \u2014")
    pinned = text_of_hypothesis(entry_in(plain))

    assert changes_to(pinned, entry_in(curled)) == []
    assert changes_to(pinned, None) == ["H1 was removed"]
