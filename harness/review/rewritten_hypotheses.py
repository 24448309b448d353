"""Finds the hypotheses of a run that were rewritten after its task was published."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.contract.hypotheses import changes_to, read_hypotheses, text_of_hypothesis
from harness.contract.record import HypothesisText, RunRecord
from harness.contract.trees import Tree
from harness.review.run_in_review import RunInReview
from harness.state.remote_state import RemoteState


class Rewriting(NamedTuple):
    hypothesis: str
    text: str


def changes_since_publishing(run: RunInReview, later: Sequence[Tree]) -> list[Rewriting]:
    record = run.record
    pinned = record.hypothesis_texts or published_texts(record, record.hypotheses, run.remote_state)
    if not pinned:
        return []
    found = []
    for tree in later:
        entries = read_hypotheses(tree)
        for text in pinned:
            for change in changes_to(text, entries.get(text.id)):
                found.append(Rewriting(text.id, f"after publishing, {change}"))
    return list(dict.fromkeys(found))


def published_texts(
    record: RunRecord, names: Sequence[str], remote_state: RemoteState
) -> tuple[HypothesisText, ...]:
    """Empty if the publishing commit is lost."""
    if not names or not remote_state.project.mirror.has(record.commits.task):
        return ()
    entries = read_hypotheses(remote_state.tree(record.commits.task))
    return tuple(text_of_hypothesis(entries[name]) for name in names if name in entries)
